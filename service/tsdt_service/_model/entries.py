"""Events or labels, as they are applied to a model and kept in its log."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, Literal

from msgspec.structs import asdict
from pydantic_core import PydanticSerializationError, from_json, to_json

from tsdt_service._api.errors import BadInputError, TooLargeError
from tsdt_service._api.items import Event, Events, LateLabel, Query
from tsdt_service._api.limits import MAX_UNPACKED_BYTES
from tsdt_service._bodies.arrow import ArrowEvents
from tsdt_service._bodies.arrow_size import measure
from tsdt_service._bodies.json_columns import JsonEvents, read_columns
from tsdt_service._bodies.parsing import PARSED_PER_BYTE, Body, Parser, encode_in_pieces
from tsdt_service._model.decisions import Earlier
from tsdt_service._model.keys import keys_of
from tsdt_service._model.sifting import OnConflict
from tsdt_service._model.sources import Span
from tsdt_stream import InvalidRowError
from tsdt_stream._core.jit import Words
from tsdt_stream._core.pauses import pause
from tsdt_stream._data.batch import SingleRows
from tsdt_stream._data.nesting import flatten

Kind = Literal["events", "arrow", "labels"]
EVENTS, LABELS, QUERIES = Parser(Event), Parser(LateLabel), Parser(Query)
_VALUE_BYTES = 64  # of an Arrow value, if it is a distinct string


@dataclass
class Entry:
    """The log has the body as it was sent, and the predictions that it found waiting."""

    kind: Kind
    time: float  # in seconds since 1970
    body: Body
    on_conflict: OnConflict = "refuse"
    span: Span | None = None
    earlier: Earlier = field(default_factory=Earlier)
    parsed_bytes: int = field(default=0, init=False)  # the memory that parsing will take
    _items: list[Any] | None = None
    _events: Events | None = None
    _by_column: ArrowEvents | JsonEvents | None = None

    def __post_init__(self) -> None:
        if self.kind == "arrow":
            size = measure(self.body.data)
            self.parsed_bytes = 2 * size.n_bytes + _VALUE_BYTES * size.n_values
        else:
            self.parsed_bytes = self.body.parsed_bytes

    @classmethod
    def logged(cls, kind: Kind, time: float, body: Body, notes: bytes) -> "Entry":
        span, waiting, *how = from_json(notes) if notes else (None, [])
        earlier = Earlier({made["id"]: made for made in waiting})
        return cls(kind, time, body, how[0] if how else "refuse", span and Span(*span), earlier)

    @property
    def notes(self) -> bytes:
        """What a replay needs beside the body."""
        how = () if self.on_conflict == "refuse" else (self.on_conflict,)
        notes = self.span, list(self.earlier.waiting.values()), *how
        return to_json(notes) if any(notes) else b""

    @property
    def n_bytes(self) -> int:
        """The body's size or, for a tightly packed body, that of JSON that is as much to parse."""
        return max(len(self.body.data), self.parsed_bytes // PARSED_PER_BYTE)

    @property
    def parsed_rows(self) -> SingleRows | None:
        """The events as rows, or None unless they have already been parsed that way."""
        rows = self._events and self._events.rows
        return rows if isinstance(rows, SingleRows) else None

    @cached_property
    def ids(self) -> list[Any]:
        return [label.id for label in self.parse()] if self.kind == "labels" else self.events().ids

    @cached_property
    def keys(self) -> Words:
        return keys_of(self.ids)

    def prepare(self) -> None:
        """Parse the body now, and not when the entry is applied."""
        self.parse() if self.kind == "labels" else self.events()

    def events(self) -> Events:
        """The events: as columns if they came as Arrow or are many of one shape, else as rows."""
        if self._events is None:
            body = self.body
            self._by_column = ArrowEvents(body.data) if self.kind == "arrow" else read_columns(body)
            self._events = self._by_column.events if self._by_column else _by_row(self.parse())
        return self._events

    def parse(self) -> list[Any]:
        if self._items is None:
            self._items = (EVENTS if self.kind == "events" else LABELS).parse(self.body)
        return self._items

    def without(self, excluded: Collection[str]) -> "Entry":
        """The entry with null for each excluded value. Names stay, to show they are spelt right."""
        if not excluded or self.kind == "labels":
            return self
        self.prepare()
        if self._by_column:
            data, events = self._by_column.without(excluded)
            return replace(self, body=Body(data), _events=events, _by_column=None)
        items = self.parse()
        xs = withheld_rows([item.x for item in items], excluded, range(len(items)))
        try:
            data = encode_in_pieces([asdict(e) | {"x": x} for e, x in zip(items, xs, strict=True)])
        except PydanticSerializationError:
            raise BadInputError("a value is nested; use a number, a string or a boolean") from None
        return replace(self, body=Body(data), _items=None, _events=None)


def _by_row(events: Sequence[Event]) -> Events:
    rows = SingleRows([e.x for e in events], [e.y for e in events], [e.w for e in events])
    return Events([event.id for event in events], rows)


def withheld_rows(xs: list[Any], excluded: Collection[str], positions: Sequence[int]) -> list[Any]:
    """Some rows of a request, at these positions in it: flat, with null for what is excluded."""
    if not (excluded or dict in map(type, chain.from_iterable(map(dict.values, xs)))):
        return xs
    kept, n_bytes = [], 0
    for position, x in zip(positions, xs, strict=True):
        pause()
        try:
            kept.append(withheld(x, excluded))
        except InvalidRowError as error:
            raise BadInputError(error.cause, position) from None
        # A nested value's parts now each spell out its name, which the body gave once.
        if (n_bytes := n_bytes + sum(map(len, kept[-1]))) > MAX_UNPACKED_BYTES:
            raise TooLargeError(f"the features' names take over {MAX_UNPACKED_BYTES >> 20} MiB")
    return kept


def withheld(x: dict[Any, Any], excluded: Collection[str]) -> dict[Any, Any]:
    flat = flatten(x, lambda name: name not in excluded)
    return {name: None if name in excluded else value for name, value in flat.items()}
