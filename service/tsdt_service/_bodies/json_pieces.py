"""Large JSON, which is measured before any of it is built, and read and written in pieces.

Decoded, `{},` takes twenty times its bytes, and a decoder holds the interpreter until it is done.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic_core import to_json

from tsdt_service._api.errors import TooLargeError
from tsdt_service._api.limits import MAX_BATCH, MAX_CONTAINERS, MAX_ITEM_VALUES, too_many_items
from tsdt_stream._engine import pause

PIECE_BYTES = 2**19  # A text of this size can do no harm.
_ITEMS_AT_ONCE = 1000
_QUOTE, _COMMA, _OPEN, _CLOSE = range(1, 5)
_MARKS = dict(zip(b'",[{]}', (_QUOTE, _COMMA, _OPEN, _OPEN, _CLOSE, _CLOSE), strict=True))
_TO_MARKS = bytes(_MARKS.get(byte, 0) for byte in range(256))


def check_size(text: bytes) -> None:
    """For one item, or one on each line."""
    if len(text) > PIECE_BYTES:
        _cuts(text, is_array=False)


def pieces(array: bytes) -> Iterator[tuple[int, bytes]]:
    """Arrays that together hold this one's items, each with the offset at which it would stand."""
    cuts = _cuts(array, is_array=True) if len(array) > PIECE_BYTES else []
    for start, stop in pairwise([0, *cuts, len(array)]):
        pause()
        opened = b"[" + array[start + 1 : stop] if start else array[:stop]
        yield start, opened + b"]" * (stop < len(array))


def encode_in_pieces(items: Sequence[Any]) -> bytes:
    """As `to_json`, with pauses."""
    parts = []
    for start in range(0, len(items), _ITEMS_AT_ONCE):
        pause()
        parts.append(to_json(items[start : start + _ITEMS_AT_ONCE])[1:-1])
    return b"[%b]" % b",".join(parts)


def _cuts(text: bytes, *, is_array: bool) -> list[int]:
    """Raise past a limit. Otherwise, give the offset of a comma between items in each piece."""
    cuts: list[int] = []
    n_quotes = depth = n_items = n_containers = n_values = 0
    plain = text.replace(b"\\\\", b"__").replace(b'\\"', b"__") if b"\\" in text else text
    for start in range(0, len(plain), PIECE_BYTES):
        pause()
        marks = np.frombuffer(plain[start : start + PIECE_BYTES].translate(_TO_MARKS), np.uint8)
        offsets = np.flatnonzero(marks != 0)
        marks = marks[offsets]
        is_quote = marks == _QUOTE
        is_outside = (np.logical_xor.accumulate(is_quote) == bool(n_quotes % 2)) & ~is_quote
        offsets, marks = offsets[is_outside], marks[is_outside]
        opens, closes, commas = marks == _OPEN, marks == _CLOSE, marks == _COMMA
        depths = depth + np.cumsum(opens.astype(np.int32) - closes)
        ends = np.flatnonzero(commas & (depths == 1) if is_array else closes & (depths == 0))
        lengths = np.diff(ends, prepend=-n_values, append=len(marks))
        n_quotes, n_items = n_quotes + int(np.count_nonzero(is_quote)), n_items + len(ends)
        n_containers, n_values = n_containers + int(np.count_nonzero(opens)), lengths[-1]
        depth = depths[-1] if len(depths) else depth
        if n_items + is_array > MAX_BATCH:
            raise too_many_items()
        if lengths.max() > MAX_ITEM_VALUES:
            raise TooLargeError(f"an item may hold at most {MAX_ITEM_VALUES:,} values")
        if n_containers > MAX_CONTAINERS:
            raise TooLargeError(f"a body may hold at most {MAX_CONTAINERS:,} objects and arrays")
        cuts += (start + offsets[ends[-1:]]).tolist()
    return cuts
