"""Brings a model's file of an earlier format up to this release's.

The saved model in its snapshot has a format and migrations of its own, and a new parameter's
declaration says what value older models take.
"""

import sqlite3
from collections.abc import Callable

from tsdt_service._errors import DamagedError

# Each changes the tables. The first leads from format 1 to format 2, and so on.
MIGRATIONS: list[Callable[[sqlite3.Connection], object]] = []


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
