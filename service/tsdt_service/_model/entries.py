"""A write, as it is applied to a model and kept in its log."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, Literal

from msgspec.structs import asdict
from pydantic_core import PydanticSerializationError, from_json

from tsdt_service._api.errors import BadInputError, TooLargeError
from tsdt_service._api.items import Event, LateLabel, Query
from tsdt_service._api.limits import MAX_UNPACKED_BYTES
from tsdt_service._api.messages import Given, Prediction, Remembered
from tsdt_service._bodies.arrow import read_events
from tsdt_service._bodies.arrow_size import measure
from tsdt_service._bodies.columns import EventColumns
from tsdt_service._bodies.json_columns import read_columns
from tsdt_service._bodies.json_pieces import encode_in_pieces
from tsdt_service._bodies.parsing import PARSED_PER_BYTE, Body, Parser
from tsdt_service._model.view import View
from tsdt_stream import InvalidRowError
from tsdt_stream._engine import flatten, pause, predict_rows

Kind = Literal["events", "arrow", "labels", "predictions"]
EVENTS, LABELS, QUERIES = Parser(Event), Parser(LateLabel), Parser(Query)
_VALUE_BYTES = 64  # of an Arrow value, if it must be put in a row


@dataclass
class Entry:
    # Events and labels are logged as the client sent them; predictions as they were answered.
    kind: Kind
    time: float  # in seconds since 1970
    body: Body
    answers: Sequence[Prediction] = ()  # in full, for the record of decisions and not the log
    parsed_bytes: int = field(init=False)
    _items: list[Any] | None = None
    _columns: EventColumns | None = None
    _has_columns_read: bool = False

    def __post_init__(self) -> None:
        self.parsed_bytes = self._measure()

    def _measure(self) -> int:
        """The memory that it is yet to take. The request for predictions has counted theirs."""
        if self.kind == "arrow":
            size = measure(self.body.data)
            return 2 * size.n_bytes + _VALUE_BYTES * size.n_values
        return 0 if self.kind == "predictions" else self.body.parsed_bytes

    @property
    def n_bytes(self) -> int:
        """Those of its body or, if that is tightly packed, of JSON that is as much to parse."""
        return max(len(self.body.data), self.parsed_bytes // PARSED_PER_BYTE)

    @property
    def parsed_events(self) -> list[Event] | None:
        return self._items if self.kind == "events" else None

    def prepare(self) -> None:
        """Do now what would otherwise be done when it is applied."""
        if not self.columns():
            self.parse()

    def columns(self) -> EventColumns | None:
        """None unless they are events, and either Arrow's or many of one shape."""
        if not self._has_columns_read:
            if self.kind == "arrow":
                self._columns = read_events(self.body.data)
            elif self.kind == "events":
                self._columns = read_columns(self.body)
            self._has_columns_read = True
        return self._columns

    def parse(self) -> list[Any]:
        if self._items is None:
            if self.kind == "predictions":
                self._items = from_json(self.body.data)
            elif self.kind == "arrow" and (columns := self.columns()):
                self._items = columns.events()
            else:
                self._items = (EVENTS if self.kind == "events" else LABELS).parse(self.body)
        return self._items or []

    def without(self, excluded: Collection[str]) -> "Entry":
        """With null for each excluded value. The name stays, to show that it was spelt right."""
        if not excluded or self.kind == "labels":
            return self
        kind: Kind = "predictions" if self.kind == "predictions" else "events"
        items = [asdict(item) if kind == "events" else copy(item) for item in self.parse()]
        n_bytes = 0
        for item in filter(None, items):
            pause()
            item["x"] = withheld(item["x"], excluded)
            # Each row now spells out in full the names that its body gave once.
            if (n_bytes := n_bytes + sum(map(len, item["x"]))) > MAX_UNPACKED_BYTES:
                raise TooLargeError(f"the features' names take over {MAX_UNPACKED_BYTES >> 20} MiB")
        try:
            return Entry(kind, self.time, Body(encode_in_pieces(items)), self.answers)
        except PydanticSerializationError:
            raise BadInputError("a value is nested; use a number, a string or a boolean") from None


def withheld(x: dict[Any, Any], excluded: Collection[str]) -> dict[Any, Any]:
    with suppress(InvalidRowError):  # The learner refuses such a row, with its position.
        x = dict(flatten(x, lambda name: name not in excluded))
    return x | dict.fromkeys(x.keys() & excluded)


def predictions_entry(
    queries: Sequence[Query], predictions: Sequence[Prediction], view: View, time: float
) -> Entry:
    """A query without an id leaves a gap, so that a refusal can give the client's own position."""
    remembered: list[Remembered | None] = [None] * len(queries)
    positions = [position for position, query in enumerate(queries) if query.id is not None]
    live = predict_rows(view.tree, [queries[at].x for at in positions if view.release])
    for position, other in zip_longest(positions, live):
        pause()
        query, answer = queries[position], predictions[position]
        given = given_by(answer.get("classes", ()), answer["prediction"], answer.get("proba", ()))
        made: Any = {"id": query.id, "x": query.x, **given, "n_seen": view.tree.n_seen}
        if other:
            made["live"] = given_by(view.tree.classes, *other)
        remembered[position] = made
    return Entry("predictions", time, Body(encode_in_pieces(remembered)), predictions, remembered)


def given_by(classes: Sequence[Any], prediction: Any, proba: Sequence[float]) -> Given:
    pairs = zip(classes, proba, strict=False)  # A row that was refused has no probabilities.
    return {"prediction": prediction, "proba": [(label, share) for label, share in pairs if share]}
