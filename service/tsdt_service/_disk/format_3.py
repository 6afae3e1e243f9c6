"""The step from format 2 to format 3, in which waiting predictions are on disk alone.

Format 2 kept them in the snapshot and the log, as far as they fitted in memory. Those that did not
fit were still decisions, and now wait again. Ids were kept as they came, and without their content.
"""

import sqlite3
from collections import OrderedDict
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from tsdt_service._api.messages import EventId, Remembered
from tsdt_service._disk import log
from tsdt_service._disk.checksums import checksum
from tsdt_service._disk.decision_rows import HIDDEN, Row, latest_rows, row_keys, write_record
from tsdt_service._disk.records import Records
from tsdt_service._disk.retention import Retention
from tsdt_service._disk.snapshot import read_snapshot, write_snapshot
from tsdt_service._model.decisions import Earlier
from tsdt_service._model.entries import Entry
from tsdt_service._model.keys import keys_of
from tsdt_service._model.ledger import NO_CONTENT, UNTRACED, Ledger

_TABLES = """
ALTER TABLE snapshot RENAME pending TO ids;
ALTER TABLE log ADD notes BLOB DEFAULT x'';
ALTER TABLE log RENAME TO old_log;
CREATE TABLE log (
    id INTEGER PRIMARY KEY, checksum INT, kind TEXT, time REAL, is_ndjson INT, body BLOB, notes BLOB
);
ALTER TABLE decisions RENAME TO old_decisions;
CREATE TABLE records (number INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE decisions (
    turn INTEGER PRIMARY KEY,
    key BLOB, stamp REAL, waiting_since REAL, record INT, label INT, event INT
);
CREATE INDEX decisions_by_key ON decisions (key);
CREATE INDEX decisions_by_age ON decisions (waiting_since, stamp);
CREATE INDEX decisions_by_event ON decisions (event) WHERE event NOT NULL;
CREATE TABLE backlog (n_pending INT, n_expired INT);
INSERT INTO backlog VALUES (0, 0)
"""
_OLD_DECISIONS = """SELECT id, time, checksum, record, y,
    turn = (SELECT max(turn) FROM old_decisions WHERE id = this.id)
FROM old_decisions AS this ORDER BY turn"""
_HELD_BYTES, _ROWS_AT_ONCE = 350, 1000


class _Pending(OrderedDict[EventId, tuple[float, Remembered]]):
    """The predictions in memory, with their times, under the limits that format 2 had."""

    def __init__(self, parameters: dict[str, Any]) -> None:
        self._parameters, self._n_bytes = parameters, 0

    def hold(self, time: float, made: Remembered) -> None:
        self.take(made["id"])
        self[made["id"]] = time, made
        self._n_bytes += _HELD_BYTES + len(to_json(made))
        most, most_bytes = self._parameters["max_pending"], self._parameters["max_size"] * 2**19
        while len(self) > most or self._n_bytes > most_bytes:
            self.take(next(iter(self)))

    def take(self, event_id: EventId, now: float = 0.0) -> Remembered | None:
        time, made = self.pop(event_id, (0.0, None))
        self._n_bytes -= _HELD_BYTES + len(to_json(made)) if made else 0
        return made if now - time <= self._parameters["pending_seconds"] else None


def to_format_3(db: sqlite3.Connection) -> None:
    for statement in _TABLES.split(";"):  # A script would commit the transaction.
        db.execute(statement)
    if db.execute("SELECT 1 FROM snapshot").fetchone():  # A new file has none yet.
        snapshot = read_snapshot(db)
        state = from_json(snapshot.state)
        known_ids, pending = state.pop("known_ids"), _Pending(state["parameters"])
        for time, made in (line.split(b" ", 1) for line in snapshot.ids.splitlines()):
            pending.hold(float(time), from_json(made))
        keys, ledger = keys_of(known_ids), Ledger()
        ledger.append(keys, np.full_like(keys, NO_CONTENT), np.full(len(keys), UNTRACED))
        write_snapshot(db, snapshot._replace(state=to_json(state), ids=ledger.to_bytes()))
        _move_decisions(db, pending, _move_log(db, pending, set(known_ids)))
    db.execute("DROP TABLE old_log")
    db.execute("DROP TABLE old_decisions")


def _move_log(db: sqlite3.Connection, pending: _Pending, known: set[EventId]) -> set[EventId]:
    """Give each write the predictions that it found waiting. Return the ids that are then known."""
    for kind, time, body, _ in log.read(db, "old_log"):
        if kind == "predictions":
            for made in from_json(body.data):
                if made and made["id"] not in known:
                    pending.hold(time, made)
            continue
        entry = Entry(kind, time, body, "skip")
        wanted = pending.keys() & entry.ids
        in_order = [each for each in pending if each in wanted] if len(wanted) > 1 else wanted
        waiting = {each: made for each in in_order if (made := pending.take(each, time))}
        known.update(waiting if kind == "labels" else entry.ids)
        entry.earlier = Earlier(waiting)
        log.append(db, [entry])
    return known


def _move_decisions(db: sqlite3.Connection, pending: _Pending, known: set[EventId]) -> None:
    records, old = Records(db), db.execute(_OLD_DECISIONS)
    retention = Retention(db, records)
    while some := old.fetchmany(_ROWS_AT_ONCE):
        ids, contents, times = [from_json(row[0]) for row in some], [], []
        for event_id, (_, time, stored, text, y, is_latest) in zip(ids, some, strict=True):
            is_whole = checksum(text) == stored
            is_waiting = is_whole and is_latest and y is None and event_id not in known
            times.append((time, time if is_waiting else None))
            made = pending.take(event_id) if is_waiting else None
            contents.append(_record(event_id, text, time, made) if is_whole else b"")
        turns, labels = records.put(contents), iter(records.put([r[4] for r in some if r[4]]))
        # A damaged decision must not stop the rest. As a blank, it still fails its checksum.
        records.blank([turn for turn, content in zip(turns, contents, strict=True) if not content])
        retention.insert(
            [
                Row(turn, key, *both, turn, row[4] and next(labels), None)
                for turn, key, both, row in zip(turns, row_keys(ids), times, some, strict=True)
            ]
        )
    keys = row_keys(list(pending))
    decided = latest_rows(db, keys)
    left = [
        (key, *held) for key, held in zip(keys, pending.values(), strict=True) if key not in decided
    ]
    turns = records.put([write_record(made, {}) for _, _, made in left])
    pairs = zip(turns, left, strict=True)
    retention.insert([Row(at, key, HIDDEN, time, at, None, None) for at, (key, time, _) in pairs])


def _record(event_id: EventId, text: bytes, time: float, made: Remembered | None) -> bytes:
    """`made` is None if the prediction was no longer in memory."""
    rest = from_json(text) | {"time": time}
    proba = list(zip(rest.get("classes", ()), rest.get("proba", ()), strict=True))
    given = Remembered(id=event_id, x=rest["x"], prediction=rest["prediction"], proba=proba)
    if (made := made or given)["x"] == rest["x"]:
        del rest["x"]
    return write_record(made, rest)
