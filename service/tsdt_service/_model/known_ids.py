"""The ids of the latest events, by which a retry is known."""

import sys
from collections import deque
from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

from tsdt_service._api.messages import EventId

HORIZON = 100_000
_SLOT_BYTES = 60  # in the set and the queue


class KnownIds:
    def __init__(self, ids: Sequence[EventId] = ()) -> None:
        self.in_order, self._members = deque(ids, HORIZON), set(ids)

    def __contains__(self, event_id: EventId) -> bool:
        return event_id in self._members

    @property
    def n_bytes(self) -> int:
        """An estimate, from a sample."""
        ids = self.in_order
        sample = [ids[at] for at in range(0, len(ids), 1 + len(ids) // 8)]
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
        """Any None among them is passed over."""
        order, members = self.in_order, self._members
        members.update(new_ids)
        if None in members:
            members.discard(None)
            new_ids = [each for each in new_ids if each is not None]
        if (n_forgotten := len(order) + len(new_ids) - HORIZON) > 0:
            members.difference_update(islice(chain(order, new_ids), n_forgotten))
        order += new_ids
