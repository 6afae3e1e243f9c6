"""Which decisions wait and how many, and their end: by age, by count, or by erasure."""

import math
import sqlite3
from collections.abc import Sequence
from functools import cached_property

from tsdt_service._api.parameters import Parameters
from tsdt_service._disk.decision_rows import Row
from tsdt_service._disk.records import Records, among
from tsdt_service._model.decisions import Backlog

_MOST_AT_ONCE = 100_000  # as many as one batch can add
_SWEEP_SECONDS = 1  # at least, between two sweeps, since each must also empty the WAL
_OLDEST = """SELECT
    (SELECT min(waiting_since) FROM decisions WHERE waiting_since NOT NULL),
    (SELECT min(stamp) FROM decisions WHERE waiting_since IS NULL)"""
_NEWEST = _OLDEST.replace("min(", "max(")
_WAITING = "SELECT turn FROM decisions WHERE waiting_since < ? ORDER BY waiting_since LIMIT ?"
_SETTLED = "SELECT * FROM decisions WHERE waiting_since IS NULL AND stamp < ? LIMIT ?"
_FROM_THE_FUTURE = (
    "UPDATE decisions SET waiting_since = :now, stamp = min(stamp, :now) "
    "WHERE waiting_since > :now",
    "UPDATE decisions SET stamp = :now WHERE waiting_since IS NULL AND stamp > :now",
)


class Retention:
    """Changes are made within the caller's transaction. A prediction stays while it waits."""

    def __init__(self, db: sqlite3.Connection, records: Records) -> None:
        self._db, self._records = db, records
        self._oldest: tuple[float, float] | None = None  # waiting, and not
        self._swept_at = -math.inf
        self._latest_stamp: float | None = None

    @cached_property
    def backlog(self) -> Backlog:
        return Backlog(*self._db.execute("SELECT * FROM backlog").fetchone())

    def next_sweep(self, parameters: Parameters) -> float:
        """The time from which something has expired."""
        if self._oldest is None:
            waiting, settled = self._db.execute(_OLDEST).fetchone()
            self._oldest = (
                (math.inf if waiting is None else waiting),
                (math.inf if settled is None else settled),
            )
        waiting, settled = self._oldest
        due = min(waiting + parameters.pending_seconds, settled + parameters.decision_seconds)
        return max(due, self._swept_at + _SWEEP_SECONDS)

    def sweep(self, parameters: Parameters, now: float) -> bool:
        """Let go of what has expired by now. Return whether any decision has been deleted."""
        self._expire(now - parameters.pending_seconds, _MOST_AT_ONCE)
        given = now - parameters.decision_seconds, _MOST_AT_ONCE
        if rows := [Row(*row) for row in self._db.execute(_SETTLED, given)]:
            self.delete(rows)
            self._records.free_before(
                self._db.execute("SELECT min(turn) FROM decisions").fetchone()[0]
            )
        self._swept_at = now
        return bool(rows)

    def limit_waiting(self, most: int | None) -> None:
        if most is not None and self.backlog.n_pending > most:
            self._expire(math.inf, self.backlog.n_pending - most)

    def may_be_ahead_of(self, now: float) -> bool:
        """Whether a stamp may be from a clock that was ahead, and so keep its decision too long."""
        if self._latest_stamp is None:
            self._latest_stamp = max(each or 0.0 for each in self._db.execute(_NEWEST).fetchone())
        return self._latest_stamp > now

    def bring_back_to(self, now: float) -> None:
        for update in _FROM_THE_FUTURE:
            self._db.execute(update, {"now": now})
        self._oldest, self._swept_at, self._latest_stamp = None, -math.inf, now

    def insert(self, rows: Sequence[Row]) -> None:
        self._db.executemany("INSERT INTO decisions VALUES (?,?,?,?,?,?,?)", rows)
        self._count(sum(row.waiting_since is not None for row in rows))

    def delete(self, rows: Sequence[Row]) -> None:
        self._records.blank([number for row in rows for number in (row.record, row.label)])
        test, turns = among([row.turn for row in rows])
        self._db.execute(f"DELETE FROM decisions WHERE turn {test}", turns)
        self._count(-sum(row.waiting_since is not None for row in rows))

    def wait(self, turns: Sequence[int], since: float | None) -> None:
        test, given = among(turns)
        self._db.execute(
            f"UPDATE decisions SET waiting_since = ? WHERE turn {test}", (since, *given)
        )
        self._count(-len(turns) if since is None else len(turns))

    def stop_waiting(self, turns: Sequence[int]) -> None:
        if turns:
            self.wait(turns, None)

    def _expire(self, before: float, most: int) -> None:
        if turns := [turn for [turn] in self._db.execute(_WAITING, (before, most))]:
            self.stop_waiting(turns)
            self._count(0, len(turns))

    def _count(self, n_more_pending: int, n_more_expired: int = 0) -> None:
        n_pending, n_expired = self.backlog
        self.backlog = Backlog(n_pending + n_more_pending, n_expired + n_more_expired)
        self._db.execute("UPDATE backlog SET n_pending = ?, n_expired = ?", self.backlog)
        self._oldest = self._latest_stamp = None
