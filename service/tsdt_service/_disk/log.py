"""The writes since a model's snapshot."""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

from tsdt_service._bodies.parsing import Body
from tsdt_service._disk.checksums import checksum, require
from tsdt_service._model.entries import Entry

Logged = tuple[Any, float, Body, bytes]  # an entry's kind, time, body and notes


def append(db: sqlite3.Connection, entries: Sequence[Entry]) -> int:
    """Return the bytes written."""
    rows = [(e.kind, e.time, e.body, e.notes) for e in entries]
    # One statement, since each one gives up the interpreter and must wait to get it back.
    insert = "INSERT INTO log VALUES " + ",".join(["(NULL,?,?,?,?,?,?)"] * len(rows))
    db.execute(insert, [value for row in rows for value in _as_stored(*row)])
    return sum(len(body.data) + len(notes) for _, _, body, notes in rows)


def read(db: sqlite3.Connection, table: str = "log") -> Iterator[Logged]:
    rows = db.execute(f"SELECT * FROM {table} ORDER BY id")
    for expected, (number, stored, kind, time, is_ndjson, data, notes) in enumerate(rows, 1):
        logged = kind, time, Body(data, bool(is_ndjson)), notes
        is_intact = number == expected and stored == _as_stored(*logged)[0]
        require(is_intact, f"entry {expected} of the log is missing or fails its checksum")
        yield logged


def _as_stored(kind: str, time: float, body: Body, notes: bytes) -> tuple[Any, ...]:
    seal = checksum(f"{kind} {time!r} {body.is_ndjson}".encode(), body.data, notes)
    return seal, kind, time, body.is_ndjson, body.data, notes
