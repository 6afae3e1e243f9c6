"""A JSON batch as columns, if its events are all like its first few. No row becomes a dict."""

import json
import re
import struct
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import starmap
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from tsdt_service._api.items import Event, Events
from tsdt_service._bodies.parsing import Body, Parser, encode_in_pieces
from tsdt_stream._core.limits import MAX_FEATURES
from tsdt_stream._core.pauses import pause
from tsdt_stream._data.batch import Batch
from tsdt_stream._data.columns import Coded, as_coded

_FEWEST_BYTES = 2**14  # A shorter batch is learnt faster by rows.
_FEWEST_VALUE_BYTES, _FEWEST_EVENT_BYTES, _FEW_SLOTS = 4, len('{"x":{},"y":0}'), 2**18
_HEAD_BYTES, _N_SAMPLED = 2**16, 8
_DECODER, _GAP = json.JSONDecoder(), re.compile(r"[\s,[]*")
_NUMBERS = ({int}, {float}, {int, float})
_EXACT = 2.0**53  # A larger integer, as a category, would not survive as a float.
_Scalar = str | int | float | bool | None


class JsonEvents(NamedTuple):
    structs: list[Any]
    events: Events

    def without(self, excluded: Collection[str]) -> tuple[bytes, Events]:
        """The body and its events, with null for each excluded value."""
        (ids, batch), features = self.events, dict(self.events.rows[0])
        for at, name in enumerate(features):
            if name in excluded:
                features[name], field = np.full(len(ids), np.nan), f"f{at}"
                for event in self.structs:
                    setattr(event.x, field, None)
        body = encode_in_pieces(self.structs, msgspec.json.encode)
        return body, Events(ids, Batch(features, batch.y, batch.weights))


def read_columns(body: Body) -> JsonEvents | None:
    """The batch as columns, or None to leave it to the parser of rows, which names any fault."""
    if len(body.data) < _FEWEST_BYTES or not (shape := _shape_of_first(body.text)):
        return None
    try:
        parser = _parser_for(shape)
    except ValueError:  # msgspec takes no field with a quote or a backslash in its name.
        return None
    # Each row takes a slot for every feature, which wastes memory if rows are sparse.
    is_small = len(body.data) // _FEWEST_EVENT_BYTES * len(shape) <= _FEW_SLOTS
    is_dense = is_small or (
        body.data.count(b"{") // 2 * len(shape) * _FEWEST_VALUE_BYTES <= len(body.data)
    )
    if not (is_dense and (events := parser.parse_if_valid(body))):
        return None
    xs, ys, ids, ws = _transposed(events)
    features = dict(zip((name for name, _ in shape), _columns(xs, shape), strict=True))
    numbers = [column for column in features.values() if not isinstance(column, Coded)]
    if numbers and (np.abs(numbers) >= _EXACT).any():
        return None
    return JsonEvents(events, Events(list(ids), Batch(features, list(ys), _numbers(ws))))


def _shape_of_first(text: bytes) -> tuple[tuple[str, bool], ...]:
    """The features in a body's first few events, each with whether its values are numbers."""
    head, end = text[:_HEAD_BYTES].decode(errors="ignore"), 0
    kinds: dict[str, set[type]] = {}
    with suppress(ValueError, RecursionError, LookupError, TypeError, AttributeError):
        for _ in range(_N_SAMPLED):
            event, end = _DECODER.raw_decode(head, _GAP.match(head, end).end())  # type: ignore[union-attr]
            for name, value in event["x"].items():
                kinds.setdefault(name, set()).add(type(value))
    shape = ((name, types - {type(None)} in _NUMBERS) for name, types in kinds.items())
    return tuple(shape) if len(kinds) <= MAX_FEATURES else ()


@lru_cache(32)
def _parser_for(shape: tuple[tuple[str, bool], ...]) -> Parser[Any]:
    fields: Any = [
        (f"f{at}", float | None if is_number else _Scalar, None)
        for at, (_, is_number) in enumerate(shape)
    ]
    names = {f"f{at}": name for at, (name, _) in enumerate(shape)}
    row = msgspec.defstruct("Row", fields, rename=names, forbid_unknown_fields=True, gc=False)
    typed: Any = [("x", row), ("y", _Scalar)]
    return Parser(msgspec.defstruct("Event", typed, bases=(Event,)))


def _columns(xs: Sequence[Any], shape: tuple[tuple[str, bool], ...]) -> Iterable[Any]:
    if all(is_number for _, is_number in shape):
        with suppress(struct.error):  # Rows with no gaps need never become Python's columns.
            pause()
            packed = starmap(struct.Struct(f"{len(shape)}d").pack, map(msgspec.structs.astuple, xs))
            return np.frombuffer(b"".join(packed)).reshape(len(xs), -1).T
    columns = zip(shape, _transposed(xs), strict=True)
    return [_numbers(c) if is_number else as_coded(list(c)) for (_, is_number), c in columns]


def _transposed(structs: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    return zip(*map(msgspec.structs.astuple, structs), strict=True)


def _numbers(values: Sequence[Any]) -> NDArray[np.float64]:
    pause()
    try:
        return np.frombuffer(struct.pack(f"{len(values)}d", *values))
    except struct.error:  # NumPy is slower, but takes None.
        return np.array(values, np.float64)
