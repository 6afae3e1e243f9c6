"""Predictions that wait for their labels."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from pydantic_core import from_json, to_json

from tsdt_service._api.messages import EventId, Remembered
from tsdt_service._api.parameters import Parameters

_ENTRY_BYTES = 350  # beside a prediction's JSON: the id, the time, the turn, and a slot in the dict


class _Held(NamedTuple):
    time: float
    prediction: bytes  # as JSON, which takes a fifth of the memory
    turn: int  # orders the predictions that have the same time


class Pending:
    """The oldest predictions leave first, when they expire or to make room."""

    def __init__(self, parameters: Parameters, max_size: float) -> None:
        self._lifetime, self._max_count = parameters.pending_seconds, parameters.max_pending
        self._max_bytes = max_size * 2**20 / 2
        self._held: OrderedDict[EventId, _Held] = OrderedDict()
        self._turns = count()
        self.n_bytes = 0

    def __len__(self) -> int:
        return len(self._held)

    def __contains__(self, event_id: EventId) -> bool:
        return event_id in self._held

    def __iter__(self) -> Iterator[_Held]:
        return iter(self._held.values())

    def has_any(self, ids: Iterable[EventId | None]) -> bool:
        return bool(self._held) and not self._held.keys().isdisjoint(ids)

    def could_hold(self, prediction: Remembered) -> bool:
        return _ENTRY_BYTES + len(to_json(prediction)) <= self._max_bytes

    def add(self, prediction: Remembered, time: float) -> None:
        self.discard(prediction["id"])
        self._held[prediction["id"]] = held = _Held(time, to_json(prediction), next(self._turns))
        self.n_bytes += _ENTRY_BYTES + len(held.prediction)
        while len(self) > self._max_count or self.n_bytes > self._max_bytes:
            self.discard(next(iter(self._held)))

    def find(self, event_id: EventId, now: float) -> Remembered | None:
        held = self._held.get(event_id)
        return from_json(held.prediction) if held and now - held.time <= self._lifetime else None

    def turn_of(self, event_id: EventId) -> int:
        """A number that rises with each prediction."""
        return self._held[event_id].turn

    def discard(self, event_id: EventId) -> None:
        if held := self._held.pop(event_id, None):
            self.n_bytes -= _ENTRY_BYTES + len(held.prediction)

    def expire(self, now: float) -> None:
        while self._held and now - next(iter(self)).time > self._lifetime:
            self.discard(next(iter(self._held)))
