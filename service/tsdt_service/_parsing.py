"""Bodies that hold one item, a JSON array of them, or one on each line."""

import codecs
import re
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
from pydantic_core import from_json

from tsdt_service._errors import BadInputError, TooLargeError
from tsdt_service._limits import MAX_BATCH

_ARRAY = re.compile(rb"\s*\[")
_LINE = re.compile(rb"\S[^\n]*")
_FAULT = re.compile(r"(.*?)(?: - at `\$(?:\[(\d+)\])?\.?(\w*)`)?", re.DOTALL)

Item = TypeVar("Item")


class Body(NamedTuple):
    data: bytes
    is_ndjson: bool = False

    @property
    def is_batch(self) -> bool:
        return self.is_ndjson or bool(_ARRAY.match(self.text))

    @property
    def text(self) -> bytes:
        return self.data.removeprefix(codecs.BOM_UTF8)


class Parser(Generic[Item]):
    def __init__(self, item: type[Item]) -> None:
        self._one = msgspec.json.Decoder(item)
        self._many = msgspec.json.Decoder(list[item])  # type: ignore[valid-type]
        self.schema: dict[str, Any] = msgspec.json.schema(item)["$defs"][item.__name__]

    def parse(self, body: Body) -> list[Item]:
        items: list[Item]
        if body.is_ndjson:
            lines = islice(_LINE.finditer(body.text), MAX_BATCH + 1)
            items = [_decode(self._one, line[0], position) for position, line in enumerate(lines)]
        elif body.is_batch:
            items = _decode(self._many, body.text)
        else:
            items = [_decode(self._one, body.text)]
        if len(items) > MAX_BATCH:
            raise TooLargeError(f"a batch may hold at most {MAX_BATCH:,} items")
        return items


def _decode(decoder: msgspec.json.Decoder[Any], text: bytes, position: int | None = None) -> Any:
    try:
        try:
            return decoder.decode(text)
        except (ValueError, RecursionError):
            # Python programs write NaN and Infinity, which are not strictly JSON.
            return msgspec.convert(from_json(text), decoder.type)
    except msgspec.ValidationError as invalid:
        cause, place, field = _FAULT.fullmatch(str(invalid)).groups()  # type: ignore[union-attr]
        cause = f"{field}: {cause}" if field else cause
        raise BadInputError(cause[:200], int(place) if place else position) from None
    except ValueError as malformed:
        cause = str(malformed).replace("invalid unicode code point", "the text is not UTF-8")
        raise BadInputError(f"invalid JSON: {cause}", position) from None
