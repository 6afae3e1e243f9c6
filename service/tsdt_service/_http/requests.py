"""What routes take from a request: a model's name, the registry, and a body within its limit."""

from typing import Annotated, Any

from fastapi import Path, Request
from starlette.requests import ClientDisconnect

from tsdt_service._errors import BadInputError, MediaTypeError, TooLargeError
from tsdt_service._limits import MAX_BATCH, MAX_BODY_BYTES, MAX_NAME, NAME_PATTERN
from tsdt_service._parsing import Body
from tsdt_service._registry import Registry

_JSON, _NDJSON = "application/json", "application/x-ndjson"

Name = Annotated[str, Path(pattern=NAME_PATTERN, max_length=MAX_NAME)]


def registry_of(request: Request) -> Registry:
    registry: Registry = request.app.state.registry
    return registry


async def read_body(request: Request) -> Body:
    too_large = f"the body is over the limit of {MAX_BODY_BYTES >> 20} MiB"
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise TooLargeError(too_large)
    chunks, n_bytes = [], 0
    try:
        async for chunk in request.stream():
            chunks.append(chunk)
            n_bytes += len(chunk)
            if n_bytes > MAX_BODY_BYTES:
                raise TooLargeError(too_large)
    except ClientDisconnect:
        raise BadInputError("the body was cut short") from None
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if n_bytes and media_type not in (_JSON, _NDJSON):
        raise MediaTypeError(
            f"the Content-Type must be {_JSON} or {_NDJSON}; `tsdt send` posts other files"
        )
    return Body(b"".join(chunks), media_type == _NDJSON)


def describe_batch(item: dict[str, Any]) -> dict[str, Any]:
    """For OpenAPI: a body of one item, an array of them, or one on each line."""
    many = {"type": "array", "items": item, "maxItems": MAX_BATCH}
    content = {_JSON: {"schema": {"anyOf": [item, many]}}, _NDJSON: {"schema": item}}
    return {"requestBody": {"required": True, "content": content}}


def describe_optional(item: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": False, "content": {_JSON: {"schema": item}}}}
