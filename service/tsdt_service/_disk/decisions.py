"""The record of predictions that had ids. Those without a label wait in it."""

import math
import sqlite3
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from itertools import compress
from reprlib import repr as show
from typing import Any, cast

import numpy as np
from pydantic_core import from_json, to_json

from tsdt_service._api.errors import ConflictError, NotFoundError, TooLargeError
from tsdt_service._api.limits import MAX_JOINED_BYTES
from tsdt_service._api.messages import Decision, EventId
from tsdt_service._disk.decision_rows import (
    HIDDEN,
    KEY_BYTES,
    Row,
    latest_rows,
    read_made,
    read_rest,
    row_keys,
    write_record,
)
from tsdt_service._disk.key_filter import KeyFilter
from tsdt_service._disk.records import Records
from tsdt_service._disk.retention import Retention
from tsdt_service._model.decisions import Decided, Earlier, Labelled
from tsdt_service._model.entries import withheld
from tsdt_service._model.keys import keys_of
from tsdt_stream._core.jit import Words
from tsdt_stream._core.pauses import pause

MAX_EARLIER = 100  # in one answer
_MOST_REWRITTEN = 1000  # records in memory at a time
_KEY = np.dtype([("run", ">u4"), ("hash", ">u8")])


class Decisions:
    """Changes are made within the caller's transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self._records = db, Records(db)
        self.retention = Retention(db, self._records)
        self._filter: KeyFilter | None = None

    @property
    def n_bytes(self) -> int:
        return self._filter.bits.nbytes if self._filter else 0

    def add(self, decided: Sequence[Decided], stamp: float) -> None:
        """A later prediction with an id takes the place of the one that waits."""
        ids = [each.made["id"] for each in decided]
        keys, lasts = row_keys(ids), dict(zip(ids, range(len(ids)), strict=True))
        earlier = latest_rows(self._db, keys)
        self.retention.stop_waiting(
            [r.turn for r in earlier.values() if r.waiting_since is not None]
        )
        turns = self._records.put([write_record(*each[:2]) for each in decided])
        rows = []
        for at, (turn, key, each) in enumerate(zip(turns, keys, decided, strict=True)):
            since = stamp if each.is_waiting and lasts[ids[at]] == at else None
            label = event = None
            if each.is_labelled and (before := earlier.get(key)) and before.label:
                [label], event = self._records.put(self._records.get([before.label])), before.event
            rows.append(Row(turn, key, stamp, since, turn, label, event))
        self.retention.insert(rows)
        if self._filter:
            self._filter.add(keys_of(ids))

    def label(self, labelled: Sequence[Labelled]) -> None:
        keys = row_keys([each.id for each in labelled])
        rows = latest_rows(self._db, keys)
        pairs = [(rows[key], each) for key, each in zip(keys, labelled, strict=True) if key in rows]
        self.retention.stop_waiting([row.turn for row, _ in pairs if row.waiting_since is not None])
        self._records.blank([row.label for row, _ in pairs if row.label])
        numbers = self._records.put([to_json(each.y) for _, each in pairs])
        self._db.executemany(
            "UPDATE decisions SET label = ?, event = coalesce(?, event) WHERE turn = ?",
            (
                (number, each.event if each.event > 0 else None, row.turn)
                for number, (row, each) in zip(numbers, pairs, strict=True)
            ),
        )

    def earlier(self, ids: Sequence[EventId], since: float) -> Earlier:
        """What is on record under these ids. A prediction from before `since` waits no more."""
        by_key = dict(zip(row_keys(ids), ids, strict=True))
        rows, records = latest_rows(self._db, list(by_key)).values(), self._records
        waiting = [
            row for row in rows if row.waiting_since is not None and row.waiting_since >= since
        ]
        numbers, labelled = [row.record for row in waiting], [row for row in rows if row.label]
        if len(numbers) > 1 and records.measure(numbers) > MAX_JOINED_BYTES:
            raise TooLargeError(
                f"the predictions of these ids take over {MAX_JOINED_BYTES >> 20} MiB; send fewer"
            )
        made = map(read_made, records.get(numbers))
        labels = map(from_json, records.get([row.label or 0 for row in labelled]))
        return Earlier(
            dict(zip((by_key[row.key] for row in waiting), made, strict=True)),
            dict(zip((by_key[row.key] for row in labelled), labels, strict=True)),
        )

    @property
    def is_filter_ready(self) -> bool:
        return self._filter is not None and not self._filter.is_full

    def that_may_wait(self, ids: Sequence[Any], keys: Words) -> list[EventId]:
        if not (self._filter and self.is_filter_ready):
            waiting = self._db.execute("SELECT key FROM decisions WHERE waiting_since NOT NULL")
            joined = np.fromiter((key for [key] in waiting), f"V{KEY_BYTES}")
            self._filter = KeyFilter(joined.view(_KEY)["hash"].astype(np.uint64))
        may_wait = self._filter.may_have(keys)
        return (
            [each for each in compress(ids, may_wait) if each is not None] if may_wait.any() else []
        )

    def rows_of(self, ids: Sequence[EventId]) -> list[Row]:
        query = "SELECT * FROM decisions WHERE key = ?"
        return [Row(*row) for key in set(row_keys(ids)) for row in self._db.execute(query, (key,))]

    def unlabel(self, first: int, last: int, stamp: float) -> None:
        """The decisions that these events labelled wait again, from now."""
        query = "SELECT * FROM decisions WHERE event BETWEEN ? AND ?"
        rows = [Row(*row) for row in self._db.execute(query, (first, last))]
        self._records.blank([row.label for row in rows])
        query = "UPDATE decisions SET label = NULL, event = NULL WHERE event BETWEEN ? AND ?"
        self._db.execute(query, (first, last))
        latest = latest_rows(self._db, [row.key for row in rows]).values()
        self.retention.wait([r.turn for r in latest if not (r.label or r.waiting_since)], stamp)
        self._filter = None

    def untrace(self, n_events: int) -> None:
        """The events after so many have lost their numbers."""
        self._db.execute("UPDATE decisions SET event = NULL WHERE event > ?", (n_events,))

    def withhold(self, excluded: Collection[str], *, in_all: bool) -> None:
        """Take features out of the predictions that wait: all, or those that are no decision."""
        query = (
            "SELECT turn, record FROM decisions WHERE waiting_since NOT NULL AND (? OR stamp = ?)"
        )
        rows = self._db.execute(query, (in_all, HIDDEN)).fetchall()
        for start in range(0, len(rows), _MOST_REWRITTEN):
            pause()
            turns, numbers = zip(*rows[start : start + _MOST_REWRITTEN], strict=True)
            records = [_without(record, excluded) for record in self._records.get(numbers)]
            self._records.blank(numbers)
            moves = zip(self._records.put(records), turns, strict=True)
            self._db.executemany("UPDATE decisions SET record = ? WHERE turn = ?", moves)

    def find_one(self, ids: Sequence[EventId], now: float, seconds: float, offset: int) -> Decision:
        """Find a decision by its string or integer id."""
        since = max(now - seconds, math.nextafter(HIDDEN, 1))
        with self._db:
            self._db.execute("BEGIN")  # A record may be blanked between two statements.
            found = list(filter(None, (self._find(each, since, offset) for each in ids)))
        if not found:
            raise NotFoundError(
                f"no decision has the id {show(ids[0])}: none was recorded, or it has been "
                f"erased, or it has expired, as each does after {timedelta(seconds=seconds)} "
                "(decision_seconds)"
            )
        if len(found) > 1:
            raise ConflictError("a string and an integer have this id; add ?type=string or integer")
        return found[0]

    def _find(self, event_id: EventId, since: float, offset: int) -> Decision | None:
        """The latest decision with this id, and the earlier ones after skipping `offset`."""
        kept, given = "FROM decisions WHERE key = ? AND stamp >= ?", (*row_keys([event_id]), since)
        [[n_kept]] = self._db.execute(f"SELECT count(*) {kept}", given)
        if not n_kept:
            return None
        query = f"SELECT record, label {kept} ORDER BY turn DESC LIMIT ? OFFSET ?"
        [latest] = map(self._read, self._db.execute(query, (*given, 1, 0)))
        earlier = map(self._read, self._db.execute(query, (*given, MAX_EARLIER, 1 + offset)))
        rest = {"earlier": list(earlier), "n_earlier": n_kept - 1}
        return cast(Decision, {"id": event_id} | latest | rest)

    def _read(self, numbers: tuple[int, int | None]) -> Any:
        record, *label = self._records.get(list(filter(None, numbers)))
        decision = {"release": None, "x": read_made(record)["x"], **read_rest(record)}
        return decision | {
            "x": from_json(to_json(decision["x"], inf_nan_mode="strings")),
            "time": datetime.fromtimestamp(decision["time"], UTC),
            "y": from_json(label[0]) if label else None,
        }


def _without(record: bytes, excluded: Collection[str]) -> bytes:
    made, rest = read_made(record), read_rest(record)
    rest.pop("x", None)  # A migrated record may have its row on both lines.
    return write_record(made | {"x": withheld(made["x"], excluded)}, rest)
