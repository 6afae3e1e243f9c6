"""Bodies that hold one item, a JSON array of them, or one on each line."""

import codecs
import re
from collections.abc import Callable
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
from pydantic_core import from_json

from tsdt_service._api.errors import BadInputError
from tsdt_service._api.limits import MAX_BATCH, too_many_items
from tsdt_service._bodies.json_pieces import check_size, pieces

_ARRAY = re.compile(rb"\s*\[")
_LINE = re.compile(rb"\S[^\n]*")
_FAULT = re.compile(r"(.*?)(?: - at `\$(?:\[(\d+)\])?\.?(\w*)`)?", re.DOTALL)

_TO_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
PARSED_PER_BYTE = 12  # as measured on rows of short names and numbers

Item = TypeVar("Item")


class Body(NamedTuple):
    data: bytes
    is_ndjson: bool = False

    @property
    def is_batch(self) -> bool:
        return self.is_ndjson or bool(_ARRAY.match(self.text))

    @property
    def parsed_bytes(self) -> int:
        return PARSED_PER_BYTE * len(self.data)

    @property
    def text(self) -> bytes:
        return self.data.removeprefix(codecs.BOM_UTF8)


class Parser(Generic[Item]):
    def __init__(self, item: type[Item]) -> None:
        self._item, self._one = item, msgspec.json.Decoder(item)
        self._many = msgspec.json.Decoder(list[item])  # type: ignore[valid-type]

    @property
    def schema(self) -> dict[str, Any]:
        return msgspec.json.schema(self._item)["$defs"][self._item.__name__]  # type: ignore[no-any-return]

    def parse(self, body: Body) -> list[Item]:
        return self._parse(body, _decode)

    def parse_if_valid(self, body: Body) -> list[Item] | None:
        """It gives up at the first thing that is not strictly JSON of these items."""
        try:
            return self._parse(body, lambda decoder, text, *_: decoder.decode(text))
        except (ValueError, RecursionError):
            return None

    def _parse(self, body: Body, decode: Callable[..., Any]) -> list[Item]:
        items: list[Item]
        text = body.text
        if body.is_ndjson:
            check_size(text)
            lines = islice(_LINE.finditer(text), MAX_BATCH + 1)
            items = [decode(self._one, line[0], position) for position, line in enumerate(lines)]
        elif _ARRAY.match(text):
            items = self._parse_array(text, decode)
        else:
            check_size(text)
            items = [decode(self._one, text)]
        if len(items) > MAX_BATCH:
            raise too_many_items()
        return items

    def _parse_array(self, text: bytes, decode: Callable[..., Any]) -> list[Item]:
        items: list[Item] = []
        for offset, piece in pieces(text):
            try:
                more = decode(self._many, piece)
            except BadInputError:
                # Once more in its own place, so that the refusal gives the client's own position.
                _decode(self._many, text[:offset].translate(_TO_BLANKS) + piece, first=len(items))
                raise
            if not more and len(piece) < len(text):
                raise BadInputError("invalid JSON: a comma has no item beside it", len(items))
            items += more
        return items


def _decode(
    decoder: msgspec.json.Decoder[Any], text: bytes, position: int | None = None, first: int = 0
) -> Any:
    """`position` is that of a lone item, and `first` that of an array's first."""
    try:
        try:
            return decoder.decode(text)
        except (ValueError, RecursionError):
            # Python programs write NaN and Infinity, which are not strictly JSON.
            return msgspec.convert(from_json(text), decoder.type)
    except msgspec.ValidationError as invalid:
        cause, place, field = _FAULT.fullmatch(str(invalid)).groups()  # type: ignore[union-attr]
        cause = f"{field}: {cause}" if field else cause
        raise BadInputError(cause[:200], first + int(place) if place else position) from None
    except ValueError as malformed:
        cause = str(malformed).replace("invalid unicode code point", "the text is not UTF-8")
        raise BadInputError(f"invalid JSON: {cause}", position) from None
