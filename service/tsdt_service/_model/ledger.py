"""The ids that a model knows: each one's key, the digest of its row, and its event's number."""

from typing import Self

import numpy as np

from tsdt_service._model.keys import ABSENT, NO_KEY, find_keys, index_keys, new_slots
from tsdt_stream._core.jit import Flags, Ints, Longs, Words

HORIZON = 100_000
# In place of an event's number: its row had no weight, cannot be traced, or was erased by its id.
# An erased row that had a number has `ERASED` less that number, since a saved model may hold it.
UNLEARNT, UNTRACED, ERASED = 0, -1, -2
NO_CONTENT = 0  # A half of a digest that is 0 agrees with any.


class Ledger:
    """Has the latest `HORIZON` ids, those of the rows that the learner holds, and erased ones."""

    _table: Words  # (3, capacity): the keys, the digests and the events
    _keys: Words
    _slots: Ints
    _size: int

    def __init__(self, table: Words | None = None, limit: int = 0) -> None:
        self._limit = limit or HORIZON * 3 // 2  # the size at which older ids leave
        self._hold(np.empty((3, 0), np.uint64) if table is None else table, 0)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        words = np.frombuffer(data, "<u8")
        return cls(words[1:].reshape(3, -1), int(words[0]))

    def to_bytes(self) -> bytes:
        parts = np.array([self._limit], np.uint64), *self._table[:, : self._size]
        return np.concatenate(parts, dtype="<u8").tobytes()

    @property
    def n_bytes(self) -> int:
        return self._table.nbytes + self._slots.nbytes

    @property
    def is_crowded(self) -> bool:
        return self._size >= self._limit

    @property
    def digests(self) -> Words:
        return self._table[1, : self._size]

    @property
    def events(self) -> Longs:
        return self._table[2, : self._size].view(np.int64)

    def find(self, keys: Words) -> Longs | None:
        """Each key's place in `digests` and `events`, or `ABSENT`. None if all are absent."""
        places = np.empty(len(keys), np.int64)
        return places if find_keys(self._slots, self._keys, keys, places) else None

    def has_erased(self, keys: Words) -> bool:
        places = self.find(keys)
        return places is not None and bool((self.events[places[places != ABSENT]] <= ERASED).any())

    def erased_events(self) -> Longs:
        return ERASED - self.events[self.events < ERASED]

    def untrace(self, n_events: int) -> None:
        """The events after so many have lost their numbers."""
        self.events[self.events > n_events] = UNTRACED
        self.events[self.events < ERASED - n_events] = ERASED

    def note(self, keys: Words, digests: Words, events: Longs) -> None:
        """Add or overwrite entries. The keys are distinct, or `NO_KEY`."""
        if (places := self.find(keys)) is not None:
            known = places != ABSENT
            self.digests[places[known]], self.events[places[known]] = digests[known], events[known]
            keys = np.where(known, np.uint64(NO_KEY), keys)
        self.append(keys, digests, events)

    def append(self, keys: Words, digests: Words, events: Longs) -> None:
        """As `note`, for keys that are all new."""
        if (n_new := int(np.count_nonzero(keys))) < len(keys):
            if not n_new:
                return
            keys, digests, events = (part[keys != NO_KEY] for part in (keys, digests, events))
        start, stop = self._size, self._size + n_new
        if stop > len(self._keys):
            self._hold(self._table[:, :start], n_new)
        table = self._table
        table[0, start:stop], table[1, start:stop], table[2, start:stop] = keys, digests, events
        index_keys(self._slots, self._keys, start, stop)
        self._size = stop

    def forget(self, is_gone: Flags) -> None:
        self._hold(self._table[:, : self._size].compress(~is_gone, axis=1), 0)

    def forget_old(self, held_events: Longs) -> None:
        older, is_gone = self.events[:-HORIZON], np.zeros(self._size, np.bool_)
        held = held_events[held_events <= older.max(initial=0)]
        is_gone[: len(older)] = (older > ERASED) & ~np.isin(older, held)
        self.forget(is_gone)
        self._limit = self._size * 3 // 2

    def _hold(self, table: Words, n_more: int) -> None:
        """Copy the entries to a table with room for these more, and for growth."""
        self._size = size = table.shape[1]
        self._table = np.empty((3, n_more + size * 5 // 3), np.uint64)
        self._table[:, :size] = table
        self._keys, self._slots = self._table[0], new_slots(self._table.shape[1])
        index_keys(self._slots, self._keys, 0, size)
