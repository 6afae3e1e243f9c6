"""Request bodies that hold one item, a JSON array of them, or one on each line."""

from typing import Any, Generic, TypeVar

from fastapi import Request
from pydantic import TypeAdapter, ValidationError

from tsdt_service._errors import BadInputError, MediaTypeError, TooLargeError

MAX_BODY_BYTES = 32 * 2**20
MAX_BATCH = 100_000
_JSON, _NDJSON = "application/json", "application/x-ndjson"

Item = TypeVar("Item")


class Batches(Generic[Item]):
    """Parses straight from bytes, which is several times as fast as FastAPI's own way."""

    def __init__(self, item: type[Item]) -> None:
        self._one = TypeAdapter(item)
        self._many = TypeAdapter(list[item])  # type: ignore[valid-type]

    @property
    def openapi(self) -> dict[str, Any]:
        one = self._one.json_schema()
        many = {"type": "array", "items": one, "maxItems": MAX_BATCH}
        content = {_JSON: {"schema": {"anyOf": [one, many]}}, _NDJSON: {"schema": one}}
        return {"requestBody": {"required": True, "content": content}}

    async def read(self, request: Request) -> tuple[list[Item], bool]:
        """The items, and whether they came as a batch."""
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if media_type not in (_JSON, _NDJSON):
            raise MediaTypeError(f"the Content-Type must be {_JSON} or {_NDJSON}")
        text = await _read_text(request)
        if media_type == _NDJSON:
            lines = [line for line in text.split("\n") if line.strip()]
            _check_length(lines)
            return [_parse(self._one, line, position) for position, line in enumerate(lines)], True
        if text.lstrip().startswith("["):
            items = _parse(self._many, text)
            _check_length(items)
            return items, True
        return [_parse(self._one, text)], False


async def _read_text(request: Request) -> str:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise TooLargeError(f"the body is over the limit of {MAX_BODY_BYTES >> 20} MiB")
    try:
        return body.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInputError(f"the body is not UTF-8 text (byte {error.start})") from None


def _check_length(items: list[Any]) -> None:
    if len(items) > MAX_BATCH:
        raise TooLargeError(f"a batch may hold {MAX_BATCH:,} items, not {len(items):,}")


def _parse(adapter: TypeAdapter[Item], text: str, position: int | None = None) -> Item:
    try:
        return adapter.validate_json(text)
    except ValidationError as invalid:
        error = invalid.errors(include_input=False)[0]
        place = list(error["loc"])
        if place and isinstance(place[0], int):
            position = int(place.pop(0))
        raise BadInputError(": ".join([*map(str, place[:1]), error["msg"]]), position) from None
