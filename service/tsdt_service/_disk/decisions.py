"""The record of predictions that had ids. An id is kept as JSON, so that 7 and "7" differ."""

import math
import sqlite3
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from reprlib import repr as show
from typing import Any, cast

from pydantic_core import from_json, to_json

from tsdt_service._api.errors import ConflictError, NotFoundError
from tsdt_service._api.messages import Decision, EventId
from tsdt_service._disk.checksums import checksum, require
from tsdt_service._model.decisions import Addition, Decided

MAX_EARLIER = 100  # in one answer
_MOST_DROPPED = 100_000  # at a time: as many as one batch can add
_LATEST = "FROM decisions WHERE id = :id ORDER BY turn DESC"
_DECIDE = f"""INSERT INTO decisions VALUES (
    NULL, :id, :time, :checksum, :record, CASE WHEN :is_labelled THEN (SELECT y {_LATEST}) END
)"""
_LABEL = f"UPDATE decisions SET y = :y WHERE turn = (SELECT turn {_LATEST})"


class Decisions:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._oldest: float | None = None  # The oldest decision's time, to spare writes a query.

    def add(self, additions: Sequence[Addition]) -> None:
        """Record decisions and labels, within the transaction that logs their writes."""
        for kind, alike in groupby(additions, type):
            self._db.executemany(_DECIDE if kind is Decided else _LABEL, map(_as_row, alike))
            self._oldest = None

    def drop_before(self, time: float) -> None:
        if self._oldest is None:
            [[oldest]] = self._db.execute("SELECT min(time) FROM decisions")
            self._oldest = math.inf if oldest is None else oldest
        if self._oldest < time:
            expired = f"SELECT turn FROM decisions WHERE time < ? LIMIT {_MOST_DROPPED}"
            self._db.execute(f"DELETE FROM decisions WHERE turn IN ({expired})", (time,))
            self._oldest = None

    def find_one(self, ids: Sequence[EventId], now: float, seconds: float, offset: int) -> Decision:
        """Find a decision by its string or integer id."""
        found = list(filter(None, (self._find(each, now - seconds, offset) for each in ids)))
        if not found:
            raise NotFoundError(
                f"no decision has the id {show(ids[0])}: none was recorded, or it has expired, "
                f"as each does after {timedelta(seconds=seconds)} (decision_seconds)"
            )
        if len(found) > 1:
            raise ConflictError("a string and an integer have this id; add ?type=string or integer")
        return found[0]

    def _find(self, event_id: EventId, since: float, offset: int) -> Decision | None:
        """The latest decision with this id, and the earlier ones after skipping `offset`."""
        kept, given = "FROM decisions WHERE id = ? AND time >= ?", (to_json(event_id), since)
        [[n_kept]] = self._db.execute(f"SELECT count(*) {kept}", given)
        if not n_kept:
            return None
        query = f"SELECT time, checksum, record, y {kept} ORDER BY turn DESC LIMIT ? OFFSET ?"
        [latest] = map(_read, self._db.execute(query, (*given, 1, 0)))
        earlier = map(_read, self._db.execute(query, (*given, MAX_EARLIER, 1 + offset)))
        rest = {"earlier": list(earlier), "n_earlier": n_kept - 1}
        return cast(Decision, {"id": event_id} | latest | rest)


def _as_row(addition: Addition) -> dict[str, Any]:
    row = addition._asdict() | {"id": to_json(addition.id)}
    if isinstance(addition, Decided):
        record = to_json(addition.record, inf_nan_mode="strings")
        return row | {"record": record, "checksum": checksum(record)}
    return row | {"y": to_json(addition.y)}


def _read(row: tuple[float, int, bytes, bytes | None]) -> Any:
    time, expected, record, y = row
    require(checksum(record) == expected, "a decision fails its checksum")
    label = None if y is None else from_json(y)
    return {
        "release": None,
        **from_json(record),
        "time": datetime.fromtimestamp(time, UTC),
        "y": label,
    }
