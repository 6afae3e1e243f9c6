"""What routes take from a request: a model's name, the registry, and a body within its limit."""

import asyncio
import gzip
import io
import zlib
from collections.abc import AsyncIterator
from reprlib import repr as show
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Path, Request
from pydantic import TypeAdapter, ValidationError
from starlette.requests import ClientDisconnect

from tsdt_service._errors import BadInputError, EncodingError, MediaTypeError, TooLargeError
from tsdt_service._limits import MAX_BATCH, MAX_BODY_BYTES, MAX_NAME, NAME_PATTERN
from tsdt_service._parsing import Body
from tsdt_service._registry import Registry

_JSON, _NDJSON = "application/json", "application/x-ndjson"
# Clients also put their character set in Content-Encoding, so an unknown one is no fault.
_OTHER_CODINGS = ("br", "compress", "deflate", "zstd")

_Object = TypeVar("_Object")
Name = Annotated[str, Path(pattern=NAME_PATTERN, max_length=MAX_NAME)]


def registry_of(request: Request) -> Registry:
    registry: Registry = request.app.state.registry
    return registry


async def _refuse_unknown_query(request: Request) -> None:
    """A name that starts with an underscore is the client's own, as when it defeats a cache."""
    known = [field.alias for field in request.scope["route"].dependant.query_params]
    for name in request.query_params:
        if name not in known and not name.startswith("_"):
            offered = f"only {', '.join(known)}" if known else "no parameters"
            raise BadInputError(f"the query has {show(name)}, but this route takes {offered}")


KNOWN_QUERY = Depends(_refuse_unknown_query)


async def chunks_of(request: Request, most_bytes: int) -> AsyncIterator[bytes]:
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise TooLargeError(_too_large(most_bytes))
    n_bytes = 0
    try:
        async for chunk in request.stream():
            n_bytes += len(chunk)
            if n_bytes > most_bytes:
                raise TooLargeError(_too_large(most_bytes))
            yield chunk
    except ClientDisconnect:
        raise BadInputError("the body was cut short") from None


def _too_large(most_bytes: int) -> str:
    return f"the body is over the limit of {most_bytes >> 20} MiB"


def media_type_of(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def read_body(request: Request) -> Body:
    data = b"".join([chunk async for chunk in chunks_of(request, MAX_BODY_BYTES)])
    media_type = media_type_of(request)
    if data and media_type not in (_JSON, _NDJSON):
        raise MediaTypeError(
            f"the Content-Type must be {_JSON} or {_NDJSON}; `tsdt send` posts other files"
        )
    coding = request.headers.get("content-encoding", "").strip().lower()
    if coding in ("gzip", "x-gzip"):
        data = await asyncio.to_thread(_unpacked, data)
    elif coding in _OTHER_CODINGS or "," in coding:
        raise EncodingError(f"the Content-Encoding must be gzip or none, not {show(coding)}")
    return Body(data, media_type == _NDJSON)


async def read_object(request: Request, kind: TypeAdapter[_Object]) -> _Object:
    """An empty body is an object with no fields."""
    body = await read_body(request)
    try:
        return kind.validate_json(body.text or b"{}")
    except ValidationError as invalid:
        error = invalid.errors(include_input=False)[0]
        raise BadInputError(": ".join([*map(str, error["loc"]), error["msg"]])[:200]) from None


def _unpacked(data: bytes) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BODY_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise BadInputError(f"the body is not whole gzip: {error}") from None
    if len(unpacked) > MAX_BODY_BYTES:
        raise TooLargeError(f"{_too_large(MAX_BODY_BYTES)} once it is unpacked")
    return unpacked


def describe_batch(item: dict[str, Any]) -> dict[str, Any]:
    """For OpenAPI: a body of one item, an array of them, or one on each line."""
    many = {"type": "array", "items": item, "maxItems": MAX_BATCH}
    content = {_JSON: {"schema": {"anyOf": [item, many]}}, _NDJSON: {"schema": item}}
    return {"requestBody": {"required": True, "content": content}}


def describe_object(item: dict[str, Any], *, is_required: bool = False) -> dict[str, Any]:
    return {"requestBody": {"required": is_required, "content": {_JSON: {"schema": item}}}}
