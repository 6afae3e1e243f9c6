"""What a write adds to the record of decisions, which is kept on disk alone."""

from typing import Any, NamedTuple

from tsdt_service._api.messages import EventId


class Decided(NamedTuple):
    id: EventId
    time: float
    record: dict[str, Any]  # the row, and all of the answer
    is_labelled: bool  # An earlier prediction with this id has had its label.


class Labelled(NamedTuple):
    id: EventId
    y: Any


Addition = Decided | Labelled
