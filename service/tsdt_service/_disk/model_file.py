"""One model's SQLite file. Every write is a transaction that is on disk when it returns."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from pydantic_core import to_json

from tsdt_service._api.messages import HistoryItem
from tsdt_service._bodies.parsing import Body
from tsdt_service._disk.checksums import checksum, require
from tsdt_service._disk.decisions import Decisions
from tsdt_service._disk.migrations import check_format, migrate
from tsdt_service._disk.releases import Releases
from tsdt_service._disk.snapshot import Snapshot
from tsdt_service._model.entries import Entry
from tsdt_service._model.view import View
from tsdt_stream._metrics.recorder import RETAINED_CHANGES, ChangeEvent

_FORMAT_1 = """
PRAGMA page_size = 16384;
CREATE TABLE snapshot (checksum INT, description BLOB, state BLOB, pending BLOB, learner BLOB);
CREATE TABLE log (
    id INTEGER PRIMARY KEY, checksum INT, kind TEXT, time REAL, is_ndjson INT, body BLOB
);
CREATE TABLE history (
    id INTEGER PRIMARY KEY,
    change TEXT, time REAL, n_seen INT, version INT, n_leaves INT, checksum INT, tree BLOB
);
CREATE INDEX versions ON history (version, change);
"""
_SETTINGS = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA secure_delete = FAST;
PRAGMA journal_size_limit = 8388608;
PRAGMA wal_autocheckpoint = 256;
PRAGMA cache_size = -128;
"""
# Trees and alarms are counted apart. The index spares the query from reading the trees.
_TRIM = """DELETE FROM history WHERE id IN (
    SELECT id FROM history INDEXED BY versions WHERE (change = 'structure') = ?
    ORDER BY id DESC LIMIT -1 OFFSET ?
)"""
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
_PROBE_BYTES = range(2**18, 2**28)  # A probe must outgrow the cache to reach the disk.


class ModelFile:
    """The log holds the writes since the snapshot. Used by one thread at a time."""

    def __init__(self, path: Path) -> None:
        self.refusal: sqlite3.Error | None = None  # why the file could be opened for reading only
        try:
            self._db = _opened(path)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF not in _NO_ROOM:
                raise
            # Even a reader needs room on the disk for the index of the WAL, except in these modes.
            wal = path.with_name(f"{path.name}-wal")
            mode = "readonly_shm" if wal.exists() and wal.stat().st_size else "immutable"
            self._db, self.refusal = connect(path, f"ro&{mode}=1"), error
        self.releases, self.decisions = Releases(self._db), Decisions(self._db)

    @staticmethod
    def write_new(path: Path, snapshot: Snapshot) -> None:
        """Write a draft, which the caller is to make durable."""
        with closing(connect(path, "rwc")) as db:
            db.executescript(f"PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; {_FORMAT_1}")
            _insert_snapshot(db, snapshot)
            migrate(db, 1)
            db.execute("PRAGMA journal_mode = WAL")

    def close(self) -> None:
        self._db.close()

    def read_snapshot(self) -> Snapshot:
        rows = self._db.execute("SELECT * FROM snapshot").fetchall()
        require(len(rows) == 1, "the snapshot is missing")
        [(stored, *parts)] = rows
        require(stored == checksum(*parts), "the snapshot fails its checksum")
        return Snapshot(*parts)

    def read_description(self) -> tuple[bytes, bool]:
        """The snapshot's description, and whether any writes have been logged since."""
        query = "SELECT description, EXISTS (SELECT 1 FROM log) FROM snapshot"
        row = self._db.execute(query).fetchone()
        require(row is not None, "the snapshot is missing")
        return row[0], bool(row[1])

    def read_log(self) -> Iterator[Entry]:
        rows = self._db.execute("SELECT * FROM log ORDER BY id")
        for expected, (number, stored, kind, time, is_ndjson, data) in enumerate(rows, 1):
            body = Body(data, bool(is_ndjson))
            is_intact = number == expected and stored == _entry_checksum(kind, time, body)
            require(is_intact, f"entry {expected} of the log is missing or fails its checksum")
            yield Entry(kind, time, body)

    def verify(self) -> None:
        """Raise unless all that loading needs passes its checksum."""
        self.read_snapshot()
        for _ in self.read_log():
            pass

    def replace_snapshot(self, snapshot: Snapshot) -> None:
        """Replace the snapshot and empty the log, within the caller's transaction."""
        self._db.execute("DELETE FROM snapshot")
        self._db.execute("DELETE FROM log")
        _insert_snapshot(self._db, snapshot)

    def append(self, entries: Sequence[Entry]) -> None:
        # One statement, since each one gives up the interpreter and must wait to get it back.
        insert = "INSERT INTO log VALUES " + ",".join(["(NULL,?,?,?,?,?)"] * len(entries))
        rows = (
            (_entry_checksum(e.kind, e.time, e.body), e.kind, e.time, e.body.is_ndjson, e.body.data)
            for e in entries
        )
        self._db.execute(insert, [value for row in rows for value in row])

    def read_history(self) -> list[HistoryItem]:
        query = (
            "SELECT change, time, n_seen, version, n_leaves FROM history WHERE id > 0 ORDER BY id"
        )
        return [
            HistoryItem(
                change=change,
                time=datetime.fromtimestamp(time, UTC),
                n_seen=n_seen,
                version=version,
                n_leaves=n_leaves,
            )
            for change, time, n_seen, version, n_leaves in self._db.execute(query)
        ]

    def read_tree(self, version: int) -> bytes | None:
        query = "SELECT tree, checksum FROM history WHERE version = ? AND change = 'structure'"
        row = self._db.execute(query, (version,)).fetchone()
        require(not row or checksum(row[0]) == row[1], f"version {version} fails its checksum")
        return row[0] if row else None

    def require_room(self, n_bytes: int) -> None:
        """Raise unless the disk would take a write of this size. Nothing is changed."""
        if self.refusal:
            raise self.refusal
        db, n_bytes = self.transaction(), min(_PROBE_BYTES.start + n_bytes, _PROBE_BYTES.stop)
        try:
            db.execute("INSERT INTO log (body) VALUES (zeroblob(?))", (n_bytes,))
        finally:
            db.rollback()

    def transaction(self) -> sqlite3.Connection:
        """Begin a transaction for a `with` to end. Outside one, each statement commits."""
        self._db.execute("BEGIN IMMEDIATE")
        return self._db

    def extend_history(self, changes: Sequence[ChangeEvent], last: View) -> None:
        """Add changes, within the caller's transaction. `last` is what readers saw until now."""
        if not changes:
            return
        db = self._db
        if last.tree.n_seen:
            # A first leaf or an uploaded tree was no change. As number 0, it is trimmed first.
            db.execute(
                "INSERT OR IGNORE INTO history (id, change, version) SELECT 0, 'structure', :v "
                "WHERE NOT EXISTS "
                "(SELECT 1 FROM history WHERE version = :v AND change = 'structure')",
                {"v": last.tree.version},
            )
        for change, time, tree in changes:
            document = to_json(tree.to_dict()) if change == "structure" else b""
            facts = (change, time, tree.n_seen, tree.version, tree.n_leaves)
            row = (*facts, checksum(document), document)
            db.execute("INSERT INTO history VALUES (NULL,?,?,?,?,?,?,?)", row)
        # A version that readers saw is kept as they last saw it.
        db.execute(
            "UPDATE history SET checksum = ?, tree = ? WHERE version = ? AND change = 'structure'",
            (checksum(last.tree_json), last.tree_json, last.tree.version),
        )
        for is_tree in {change == "structure" for change, *_ in changes}:
            db.execute(_TRIM, (is_tree, RETAINED_CHANGES))


def _opened(path: Path) -> sqlite3.Connection:
    db = connect(path, "rw")
    try:
        found = check_format(db)
        db.executescript(_SETTINGS)
        migrate(db, found)
    except BaseException:
        db.close()
        raise
    return db


def connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(
        uri, uri=True, isolation_level=None, check_same_thread=False, cached_statements=32
    )


def _insert_snapshot(db: sqlite3.Connection, snapshot: Snapshot) -> None:
    db.execute("INSERT INTO snapshot VALUES (?,?,?,?,?)", (checksum(*snapshot), *snapshot))


def _entry_checksum(kind: str, time: float, body: Body) -> int:
    return checksum(f"{kind} {time!r} {body.is_ndjson}".encode(), body.data)
