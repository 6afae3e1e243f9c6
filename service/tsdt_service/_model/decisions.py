"""What a model and its record of decisions, which is on disk alone, tell each other."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tsdt_service._api.messages import EventId, Remembered


class Decided(NamedTuple):
    made: Remembered  # what its label will need
    rest: dict[str, Any]  # the rest of the answer, and the time
    is_labelled: bool  # The id has had a label already.
    is_waiting: bool


class Labelled(NamedTuple):
    id: EventId
    y: Any
    event: int  # the number under which its row was learnt, or 0 or less


class Earlier(NamedTuple):
    """What the record has under a write's ids."""

    waiting: Mapping[EventId, Remembered] = {}  # in the order in which they were made
    labels: Mapping[EventId, Any] = {}  # of the decisions that have one


class Backlog(NamedTuple):
    n_pending: int = 0
    n_expired: int = 0  # predictions that stopped waiting before their labels came
