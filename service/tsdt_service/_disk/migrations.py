"""Brings a model's file of an earlier format up to this release's.

The saved model and the state in its snapshot have separate migrations.
"""

import sqlite3
from collections.abc import Callable

from tsdt_service._api.errors import DamagedError
from tsdt_service._disk.format_3 import to_format_3

_OF_FORMAT_2 = """
CREATE TABLE releases (
    number INTEGER PRIMARY KEY,
    time REAL, note TEXT, version INT, n_seen INT, n_leaves INT, checksum INT, tree BLOB
);
CREATE TABLE serving (id INTEGER PRIMARY KEY, time REAL, release INT);
CREATE TABLE decisions (
    turn INTEGER PRIMARY KEY, id BLOB, time REAL, checksum INT, record BLOB, y BLOB
);
CREATE INDEX decisions_by_id ON decisions (id);
CREATE INDEX decisions_by_time ON decisions (time)
"""


def _to_format_2(db: sqlite3.Connection) -> None:
    for statement in _OF_FORMAT_2.split(";"):  # A script would commit the transaction.
        db.execute(statement)


# Each step changes the tables. The first leads from format 1 to format 2, and so on.
MIGRATIONS: list[Callable[[sqlite3.Connection], object]] = [_to_format_2, to_format_3]


def current_format() -> int:
    return 1 + len(MIGRATIONS)


def check_format(db: sqlite3.Connection) -> int:
    [found] = db.execute("PRAGMA user_version").fetchone()
    if found > current_format():
        raise DamagedError(
            f"it is in format {found}, and this release reads formats up to {current_format()}; "
            "upgrade tsdt-stream"
        )
    if found < 1:
        raise DamagedError("the file holds no model")
    return int(found)


def migrate(db: sqlite3.Connection, found: int) -> None:
    """All the steps are one transaction, so a crash leaves the file in its old format."""
    if found == current_format():
        return
    db.execute("BEGIN IMMEDIATE")
    with db:
        for migration in MIGRATIONS[found - 1 :]:
            migration(db)
        db.execute(f"PRAGMA user_version = {current_format()}")
