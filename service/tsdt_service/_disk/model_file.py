"""One model's SQLite file. Every write is a transaction that is on disk when it returns."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from tsdt_service._disk import log
from tsdt_service._disk.checksums import require
from tsdt_service._disk.decisions import Decisions
from tsdt_service._disk.history import History
from tsdt_service._disk.migrations import check_format, current_format, migrate
from tsdt_service._disk.releases import Releases
from tsdt_service._disk.snapshot import Snapshot, read_snapshot, write_snapshot
from tsdt_service._model.entries import Entry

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
PRAGMA secure_delete = ON;
PRAGMA journal_size_limit = 8388608;
PRAGMA wal_autocheckpoint = 256;
PRAGMA cache_size = -256;
"""
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
_PROBE_BYTES = range(2**19, 2**28)  # A probe must outgrow the cache to reach the disk.
_BUSY_SECONDS = 5


class ModelFile:
    """The log holds the writes since the snapshot. Used by one thread at a time."""

    def __init__(self, path: Path) -> None:
        self.refusal: sqlite3.Error | None = None  # why the file could be opened for reading only
        try:
            self._db = _opened(path)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF not in _NO_ROOM:
                raise
            self._db, self.refusal = _opened_without_room(path, error), error
        db = self._db
        self.history, self.releases, self.decisions = History(db), Releases(db), Decisions(db)

    @staticmethod
    def write_new(path: Path, snapshot: Snapshot) -> None:
        """Write a draft, which the caller is to make durable."""
        with closing(connect(path, "rwc")) as db:
            db.executescript(f"PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; {_FORMAT_1}")
            migrate(db, 1)
            write_snapshot(db, snapshot)
            db.execute("PRAGMA journal_mode = WAL")

    def close(self) -> None:
        self._db.close()

    def read_snapshot(self) -> Snapshot:
        return read_snapshot(self._db)

    def read_description(self) -> tuple[bytes, bool]:
        """The snapshot's description, and whether any writes have been logged since."""
        query = "SELECT description, EXISTS (SELECT 1 FROM log) FROM snapshot ORDER BY rowid"
        row = self._db.execute(query).fetchone()
        require(row is not None, "the snapshot is missing")
        return row[0], bool(row[1])

    def read_log(self) -> Iterator[log.Logged]:
        return log.read(self._db)

    def verify(self) -> None:
        """Raise unless all that loading needs passes its checksum."""
        self.read_snapshot()
        for _ in self.read_log():
            pass

    def replace_snapshot(self, snapshot: Snapshot) -> None:
        """Replace the snapshot and empty the log, within the caller's transaction."""
        self._db.execute("DELETE FROM log")
        write_snapshot(self._db, snapshot)

    def append(self, entries: Sequence[Entry]) -> int:
        """Return the bytes written."""
        return log.append(self._db, entries)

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
        """Begin one, unless one is open, for `commit` or a `with` to end.

        Outside a transaction, each statement commits.
        """
        if not self._db.in_transaction:
            self._db.execute("BEGIN IMMEDIATE")
        return self._db

    def commit(self) -> None:
        self._db.commit()

    def empty_wal(self, patience: float) -> bool:
        """The WAL has earlier copies of pages. Return False if a reader still needs them."""
        self._db.execute(f"PRAGMA busy_timeout = {int(1000 * patience)}")
        [[is_blocked, *_]] = self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self._db.execute(f"PRAGMA busy_timeout = {1000 * _BUSY_SECONDS}")
        return not is_blocked


def _opened(path: Path) -> sqlite3.Connection:
    db = connect(path, "rw")
    try:
        found = check_format(db)
        db.executescript(_SETTINGS)
        if found < current_format():
            db.execute("VACUUM")  # Earlier releases left deleted values in free space.
            migrate(db, found)
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    except BaseException:
        db.close()
        raise
    return db


def _opened_without_room(path: Path, cause: sqlite3.Error) -> sqlite3.Connection:
    """Even a reader needs room on the disk for the index of the WAL, except in these modes."""
    wal = path.with_name(f"{path.name}-wal")
    mode = "readonly_shm" if wal.exists() and wal.stat().st_size else "immutable"
    db = connect(path, f"ro&{mode}=1")
    if check_format(db) < current_format():
        db.close()
        raise cause
    return db


def connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(
        uri, _BUSY_SECONDS, 0, None, check_same_thread=False, cached_statements=64, uri=True
    )
