"""The ids of the latest events, by which a retry is known."""

import sys
from collections.abc import Sequence
from typing import Any

from tsdt_service._api.messages import EventId

HORIZON = 100_000
_SLOT_BYTES = 60  # in the set and the list
_MOST_FORGOTTEN = 4096  # Old ids leave the list together, since each removal moves the rest.


class KnownIds:
    def __init__(self, ids: Sequence[EventId] = ()) -> None:
        self._order, self._members = list(ids), set(ids)
        self._n_forgotten = 0  # at the start of the list

    def __contains__(self, event_id: EventId) -> bool:
        return event_id in self._members

    @property
    def in_order(self) -> list[EventId]:
        return self._order[self._n_forgotten :]

    @property
    def n_bytes(self) -> int:
        """The ids' memory, estimated from a sample."""
        ids = self._order
        sample = ids[:: 1 + len(ids) // 8]
        return len(ids) * (_SLOT_BYTES + sum(map(sys.getsizeof, sample)) // max(len(sample), 1))

    def _are_new(self, ids: Sequence[EventId | None]) -> bool:
        distinct = set(ids)
        n_repeated_gaps = ids.count(None) - 1 if None in distinct else 0
        return len(distinct) + n_repeated_gaps == len(ids) and self._members.isdisjoint(distinct)

    def find_new(self, ids: Sequence[EventId | None]) -> Sequence[int]:
        """The positions that have no id, or the first mention of an unknown one."""
        if self._are_new(ids):
            return range(len(ids))
        positions, met, known = [], set(), self._members
        for position, event_id in enumerate(ids):
            if event_id is None or not (event_id in known or event_id in met):
                positions.append(position)
                met.add(event_id)
        return positions

    def add(self, new_ids: Sequence[Any]) -> None:
        """Remember these ids, except None, and forget the oldest beyond the horizon."""
        order, members = self._order, self._members
        members.update(new_ids)
        if None in members:
            members.discard(None)
            new_ids = [each for each in new_ids if each is not None]
        order += new_ids
        if (first_kept := len(order) - HORIZON) > self._n_forgotten:
            members.difference_update(order[self._n_forgotten : first_kept])
            self._n_forgotten = first_kept
        if self._n_forgotten >= _MOST_FORGOTTEN:
            del order[: self._n_forgotten]
            self._n_forgotten = 0
