"""A request's body, within its limits of size and time, and counted from its first byte."""

import asyncio
import gzip
import io
import zlib
from collections.abc import Awaitable, Callable
from reprlib import repr as show
from typing import Any, TypeVar

from fastapi import Request
from pydantic import TypeAdapter, ValidationError

from tsdt_service._api.errors import (
    BadInputError,
    EncodingError,
    MediaTypeError,
    StalledError,
    TooLargeError,
)
from tsdt_service._api.limits import MAX_BATCH, MAX_BODY_BYTES, STALL_BYTES, STALL_SECONDS
from tsdt_service._bodies.parsing import Body, check_size
from tsdt_service._hosting.memory import Claim
from tsdt_service._http.requests import registry_of

_JSON, _NDJSON = "application/json", "application/x-ndjson"
ARROW = "application/vnd.apache.arrow.stream"
# Clients also put their character set in Content-Encoding, so an unknown coding is ignored.
_OTHER_CODINGS = ("br", "compress", "deflate", "zstd")
_CROWDED_STALL_SECONDS = 1  # in place of `STALL_SECONDS`, when others need the memory

_Object = TypeVar("_Object")


def body_claim(request: Request) -> Claim:
    return Claim(registry_of(request).bodies)


def media_type_of(request: Request) -> str:
    return header(request, b"content-type").partition(";")[0].strip().lower()


def header(request: Request, name: bytes) -> str:
    """A header's value, or "". This is over twice as fast as Starlette's `headers.get`."""
    for key, value in request.scope["headers"]:
        if key == name:
            return value.decode("latin-1")  # type: ignore[no-any-return]
    return ""


async def receive(
    request: Request,
    most_bytes: int,
    claim: Claim,
    keep: Callable[[bytes], Awaitable[object] | None],
) -> None:
    """Hand each chunk of the body to `keep`."""
    if int(header(request, b"content-length") or 0) > most_bytes:
        raise TooLargeError(_too_large(most_bytes))
    n_bytes = 0

    async def take_chunk() -> bool:
        nonlocal n_bytes
        message = await request.receive()
        if message["type"] != "http.request":
            raise BadInputError("the body was cut short")
        chunk = message.get("body", b"")
        if (n_bytes := n_bytes + len(chunk)) > most_bytes:
            raise TooLargeError(_too_large(most_bytes))
        claim.take(len(chunk))
        if (keeping := keep(chunk)) is not None:
            await keeping
        return bool(message.get("more_body"))

    # Most bodies come in one chunk, and need no timer. `Protocol` drops a body that never begins.
    if await take_chunk():
        try:
            await _unless_stalled(take_chunk, claim)
        except TimeoutError:
            raise StalledError(f"the body stalled after {n_bytes:,} bytes") from None


async def _unless_stalled(take_chunk: Callable[[], Awaitable[bool]], claim: Claim) -> None:
    now = asyncio.get_running_loop().time
    n_due, progressed = claim.n_bytes + STALL_BYTES, now()

    def evict_if_stalled() -> None:
        if now() - progressed >= _CROWDED_STALL_SECONDS and not timeout.expired():
            claim.release()
            timeout.reschedule(now())

    claim.budget.evictions[claim] = evict_if_stalled
    try:
        async with asyncio.timeout(STALL_SECONDS) as timeout:
            while await take_chunk():
                if claim.n_bytes >= n_due:
                    n_due, progressed = claim.n_bytes + STALL_BYTES, now()
                    timeout.reschedule(progressed + STALL_SECONDS)
    finally:
        del claim.budget.evictions[claim]


async def read_body(request: Request, claim: Claim, *other_types: str) -> Body:
    chunks: list[bytes] = []
    try:
        await receive(request, MAX_BODY_BYTES, claim, chunks.append)
        data = b"".join(chunks)
    finally:
        chunks.clear()  # A refusal's traceback would keep the chunks in memory.
    media_type = media_type_of(request)
    if data and media_type not in (taken := (_JSON, _NDJSON, *other_types)):
        raise MediaTypeError(
            f"the Content-Type must be {' or '.join(taken)}; `tsdt send` posts other files"
        )
    coding = header(request, b"content-encoding").strip().lower()
    if coding in ("gzip", "x-gzip"):
        data = await asyncio.to_thread(_unpacked, data)
        claim.release()
        claim.take(len(data))
    elif coding in _OTHER_CODINGS or "," in coding:
        raise EncodingError(f"the Content-Encoding must be gzip or none, not {show(coding)}")
    return Body(data, media_type == _NDJSON)


async def read_text(request: Request) -> bytes:
    """The JSON of one object. An empty body is an object with no fields."""
    with body_claim(request) as claim:
        text = (await read_body(request, claim)).text
        await asyncio.to_thread(check_size, text)
    return text or b"{}"


async def read_object(request: Request, kind: TypeAdapter[_Object]) -> _Object:
    try:
        return kind.validate_json(await read_text(request))
    except ValidationError as invalid:
        error = invalid.errors(include_input=False)[0]
        raise BadInputError(": ".join([*map(str, error["loc"]), error["msg"]])[:200]) from None


def _too_large(most_bytes: int) -> str:
    return f"the body is over the limit of {most_bytes >> 20} MiB"


def _unpacked(data: bytes) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BODY_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise BadInputError(f"the body is not whole gzip: {error}") from None
    if len(unpacked) > MAX_BODY_BYTES:
        raise TooLargeError(f"{_too_large(MAX_BODY_BYTES)} once it is unpacked")
    return unpacked


def describe_batch(item: dict[str, Any], *other_types: str) -> dict[str, Any]:
    """For OpenAPI: a body of one item, an array of them, or one on each line."""
    many = {"type": "array", "items": item, "maxItems": MAX_BATCH}
    content = {_JSON: {"schema": {"anyOf": [item, many]}}, _NDJSON: {"schema": item}}
    content |= {other: {"schema": {"type": "string", "format": "binary"}} for other in other_types}
    return {"requestBody": {"required": True, "content": content}}


def describe_object(item: dict[str, Any], *, is_required: bool = False) -> dict[str, Any]:
    return {"requestBody": {"required": is_required, "content": {_JSON: {"schema": item}}}}
