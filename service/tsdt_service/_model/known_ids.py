"""The ids of the latest events, by which a retry is known."""

import sys
from collections import deque
from collections.abc import Sequence
from typing import Any

from tsdt_service._messages import EventId

HORIZON = 100_000
_SLOT_BYTES = 60  # in the set and the queue


class KnownIds:
    def __init__(self, ids: Sequence[EventId] = ()) -> None:
        self.in_order = deque(ids)
        self._members = set(ids)

    def __contains__(self, event_id: EventId) -> bool:
        return event_id in self._members

    @property
    def n_bytes(self) -> int:
        """An estimate: the ids of one stream are much alike."""
        ids = self.in_order
        return len(ids) * (_SLOT_BYTES + sys.getsizeof(ids[-1])) if ids else 0

    def find_new(self, ids: Sequence[EventId | None]) -> Sequence[int]:
        """The positions that have no id, or the first mention of an unknown one."""
        distinct = set(ids)
        n_repeated_gaps = ids.count(None) - 1 if None in distinct else 0
        if len(distinct) + n_repeated_gaps == len(ids) and self._members.isdisjoint(distinct):
            return range(len(ids))
        positions, met, known = [], set(), self._members
        for position, event_id in enumerate(ids):
            if event_id is None or not (event_id in known or event_id in met):
                positions.append(position)
                met.add(event_id)
        return positions

    def add(self, new_ids: Sequence[Any]) -> None:
        self.in_order.extend(new_ids)
        self._members.update(new_ids)
        oldest = [self.in_order.popleft() for _ in range(len(self.in_order) - HORIZON)]
        self._members.difference_update(oldest)
