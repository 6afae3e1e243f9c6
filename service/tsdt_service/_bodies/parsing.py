"""Bodies that hold one item, a JSON array of them, or one on each line."""

import codecs
import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
from pydantic_core import from_json, to_json

from tsdt_service._api.errors import BadInputError, TooLargeError
from tsdt_service._api.limits import MAX_BATCH, MAX_CONTAINERS, MAX_VALUES, too_many_items
from tsdt_stream._core.pauses import pause

_ARRAY = re.compile(rb"\s*\[")
_LINE = re.compile(rb"\S[^\n]*")
_FAULT = re.compile(r"(.*?)(?: - at `\$(?:\[(\d+)\])?\.?(\w*)`)?", re.DOTALL)
_SPLITTER = msgspec.json.Decoder(list[msgspec.Raw])
# A decoder holds the interpreter until it is done, so a longer array is decoded in pieces.
_PIECE_BYTES, _PIECE_ITEMS = 2**19, 1000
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
        """The items, or None if the body is not strictly valid JSON for them."""
        try:
            return self._parse(body, lambda decoder, text, *_: decoder.decode(text))
        except (ValueError, RecursionError):
            return None

    def _parse(self, body: Body, decode: Callable[..., Any]) -> list[Item]:
        items: list[Item] = []
        check_size(text := body.text)
        if body.is_ndjson:
            lines = islice(_LINE.finditer(text), MAX_BATCH + 1)
            items = [decode(self._one, line[0], position) for position, line in enumerate(lines)]
        elif _ARRAY.match(text):
            for piece in _pieces(text):
                pause()
                items += decode(self._many, piece, None, len(items))
        else:
            items = [decode(self._one, text)]
        if len(items) > MAX_BATCH:
            raise too_many_items()
        return items


def encode_in_pieces(items: Sequence[Any], encode: Callable[[Any], bytes] = to_json) -> bytes:
    """A JSON array, written with pauses."""
    parts = []
    for start in range(0, len(items), _PIECE_ITEMS):
        pause()
        parts.append(encode(items[start : start + _PIECE_ITEMS])[1:-1])
    return b"[%b]" % b",".join(parts)


def check_size(text: bytes) -> None:
    """Count brackets and commas before parsing, since a parsed `{},` takes 20 times its bytes."""
    if len(text) > MAX_CONTAINERS and text.count(b"{") + text.count(b"[") > MAX_CONTAINERS:
        raise TooLargeError(f"a body may hold at most {MAX_CONTAINERS:,} objects and arrays")
    if len(text) > MAX_VALUES and text.count(b",") > MAX_VALUES:
        raise TooLargeError(f"a body may hold at most {MAX_VALUES:,} values")


def _pieces(array: bytes) -> list[bytes]:
    """Split a long JSON array into short ones."""
    try:
        items = _SPLITTER.decode(array) if len(array) > _PIECE_BYTES else []
    except (ValueError, RecursionError):  # `_decode` accepts NaN, or else names the fault.
        items = []
    if len(items) > MAX_BATCH:
        raise too_many_items()
    starts = range(0, len(items), _PIECE_ITEMS)
    return [msgspec.json.encode(items[start : start + _PIECE_ITEMS]) for start in starts] or [array]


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
