"""A write, as it is applied to a model and kept in its log."""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec.structs import asdict
from pydantic_core import PydanticSerializationError, from_json

from tsdt_service._api.errors import BadInputError, TooLargeError
from tsdt_service._api.items import Event, Events, LateLabel, Query
from tsdt_service._api.limits import MAX_UNPACKED_BYTES
from tsdt_service._api.messages import Given, Prediction, Remembered
from tsdt_service._bodies.arrow import ArrowEvents
from tsdt_service._bodies.arrow_size import measure
from tsdt_service._bodies.json_columns import JsonEvents, read_columns
from tsdt_service._bodies.parsing import PARSED_PER_BYTE, Body, Parser, encode_in_pieces
from tsdt_service._model.view import View
from tsdt_stream import InvalidRowError
from tsdt_stream._core.pauses import pause
from tsdt_stream._data.batch import SingleRows
from tsdt_stream._data.nesting import flatten
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.routing import REFUSED, leaf_or_refused

Kind = Literal["events", "arrow", "labels", "predictions"]
EVENTS, LABELS, QUERIES = Parser(Event), Parser(LateLabel), Parser(Query)
_VALUE_BYTES = 64  # of an Arrow value, if it is a distinct string


@dataclass
class Entry:
    # Events and labels are logged as the client sent them; predictions as they were answered.
    kind: Kind
    time: float  # in seconds since 1970
    body: Body
    answers: Sequence[Prediction] = ()  # in full, for the record of decisions and not the log
    parsed_bytes: int = field(default=0, init=False)  # the memory that parsing will take
    _items: list[Any] | None = None
    _events: Events | None = None
    _by_column: ArrowEvents | JsonEvents | None = None

    def __post_init__(self) -> None:
        if self.kind == "arrow":
            size = measure(self.body.data)
            self.parsed_bytes = 2 * size.n_bytes + _VALUE_BYTES * size.n_values
        elif self.kind != "predictions":  # The request for predictions has counted their memory.
            self.parsed_bytes = self.body.parsed_bytes

    @property
    def n_bytes(self) -> int:
        """The body's size or, for a tightly packed body, that of JSON that is as much to parse."""
        return max(len(self.body.data), self.parsed_bytes // PARSED_PER_BYTE)

    @property
    def parsed_rows(self) -> SingleRows | None:
        """The events as rows, or None unless they have already been parsed that way."""
        rows = self._events and self._events.rows
        return rows if isinstance(rows, SingleRows) else None

    def prepare(self) -> None:
        """Parse the body now, and not when the entry is applied."""
        self.events() if self.kind in ("events", "arrow") else self.parse()

    def events(self) -> Events:
        """The events: as columns if they came as Arrow or are many of one shape, else as rows."""
        if self._events is None:
            body = self.body
            self._by_column = ArrowEvents(body.data) if self.kind == "arrow" else read_columns(body)
            self._events = self._by_column.events if self._by_column else by_row(self.parse())
        return self._events

    def parse(self) -> list[Any]:
        if self._items is None:
            if self.kind == "predictions":
                self._items = from_json(self.body.data)
            else:
                self._items = (EVENTS if self.kind == "events" else LABELS).parse(self.body)
        return self._items or []

    def without(self, excluded: Collection[str]) -> "Entry":
        """The entry with null for each excluded value. Names stay, to show they are spelt right."""
        if not excluded or self.kind == "labels":
            return self
        self.prepare()
        if self._by_column:
            data, events = self._by_column.without(excluded)
            return Entry(self.kind, self.time, Body(data), _events=events)
        items = [asdict(item) if self.kind == "events" else copy(item) for item in self.parse()]
        n_bytes = 0
        for position, item in ((at, item) for at, item in enumerate(items) if item):
            pause()
            try:
                item["x"] = withheld(item["x"], excluded)
            except InvalidRowError as error:
                raise BadInputError(error.cause, position) from None
            # A nested value's parts now each spell out its name, which the body gave once.
            if (n_bytes := n_bytes + sum(map(len, item["x"]))) > MAX_UNPACKED_BYTES:
                raise TooLargeError(f"the features' names take over {MAX_UNPACKED_BYTES >> 20} MiB")
        try:
            return Entry(self.kind, self.time, Body(encode_in_pieces(items)), self.answers)
        except PydanticSerializationError:
            raise BadInputError("a value is nested; use a number, a string or a boolean") from None


def by_row(events: Sequence[Event]) -> Events:
    rows = SingleRows([e.x for e in events], [e.y for e in events], [e.w for e in events])
    return Events([event.id for event in events], rows)


def withheld(x: dict[Any, Any], excluded: Collection[str]) -> dict[Any, Any]:
    x = dict(flatten(x, lambda name: name not in excluded))
    return x | dict.fromkeys(x.keys() & excluded)


def predictions_entry(
    queries: Sequence[Query], predictions: Sequence[Prediction], view: View, time: float
) -> Entry:
    """A query without an id leaves a gap, so that a refusal can give the client's position."""
    remembered: list[Remembered | None] = [None] * len(queries)
    for position in (at for at, query in enumerate(queries) if query.id is not None):
        pause()
        query, answer = queries[position], predictions[position]
        given = _given(answer.get("classes", ()), answer["prediction"], answer.get("proba", ()))
        made: Any = {"id": query.id, "x": query.x, **given, "n_seen": view.tree.n_seen}
        if view.release:
            made["live"] = _would_give(view.tree._flat, query.x)
        remembered[position] = made
    return Entry("predictions", time, Body(encode_in_pieces(remembered)), predictions, remembered)


def _would_give(tree: FlatTree, x: dict[str, Any]) -> Given:
    if (leaf := leaf_or_refused(tree.structure, x)) == REFUSED:
        return _given((), None, ())
    return _given(tree.classes, tree.prediction(leaf), tree.proba(leaf) if tree.classes else ())


def _given(classes: Sequence[Any], prediction: Any, proba: Sequence[float]) -> Given:
    pairs = zip(classes, proba, strict=True)
    return {"prediction": prediction, "proba": [(label, share) for label, share in pairs if share]}
