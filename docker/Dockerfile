# Any image with Python 3.11 or newer, and its venv module.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY tsdt_stream tsdt_stream
COPY service service
COPY cli cli
COPY docker/build-wheel docker/
RUN python3 -m venv /opt/tsdt \
 && /opt/tsdt/bin/pip install --no-cache-dir --quiet --constraint constraints.txt '.[kafka,onnx]' \
 && docker/build-wheel /opt/tsdt/bin/python \
 && /opt/tsdt/bin/pip install --no-cache-dir --quiet --force-reinstall --no-deps dist/*.whl

FROM ${BASE}
RUN useradd --uid 10001 --no-create-home tsdt \
 && install -d -m 700 -o tsdt -g tsdt /data /var/cache/tsdt
COPY --from=build /opt/tsdt /opt/tsdt
ENV PATH=/opt/tsdt/bin:/usr/local/bin:/usr/bin:/bin \
    NUMBA_CACHE_DIR=/var/cache/tsdt \
    TSDT_HOST=0.0.0.0 \
    TSDT_PORT=8000 \
    TSDT_DATA_DIR=/data
USER 10001:10001
VOLUME /data
EXPOSE 8000
# On a processor that cannot load the wheel's kernels, the first start compiles them.
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s CMD ["python", "-c", \
    "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', os.environ['TSDT_PORT']); c.request('GET', '/health/ready'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["tsdt"]
CMD ["serve"]
