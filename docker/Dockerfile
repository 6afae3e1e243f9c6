# Any image with Python 3.11 or newer, and its venv module.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY tsdt_stream tsdt_stream
COPY service service
COPY cli cli
RUN python3 -m venv /opt/tsdt \
 && /opt/tsdt/bin/pip install --no-cache-dir --quiet --constraint constraints.txt .
# Numba's cache holds each source's exact time, and an image keeps only whole seconds. Without -I,
# Python would compile the copy in /source.
RUN find /opt/tsdt -path '*/tsdt_stream/*.py' -exec touch --date @1000000000 {} + \
 && NUMBA_CACHE_DIR=/var/cache/tsdt /opt/tsdt/bin/python -I -c \
    'from tsdt_stream._engine import compile_kernels; compile_kernels()'

FROM ${BASE}
RUN useradd --uid 10001 --no-create-home tsdt && install -d -m 700 -o tsdt -g tsdt /data
COPY --from=build /opt/tsdt /opt/tsdt
COPY --from=build --chown=10001:10001 /var/cache/tsdt /var/cache/tsdt
ENV PATH=/opt/tsdt/bin:/usr/local/bin:/usr/bin:/bin \
    NUMBA_CACHE_DIR=/var/cache/tsdt \
    TSDT_HOST=0.0.0.0 \
    TSDT_PORT=8000 \
    TSDT_DATA_DIR=/data
USER 10001:10001
VOLUME /data
EXPOSE 8000
# On another kind of processor, the first start compiles the kernels again.
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s CMD ["python", "-c", \
    "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', os.environ['TSDT_PORT']); c.request('GET', '/health/ready'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["tsdt"]
CMD ["serve"]
