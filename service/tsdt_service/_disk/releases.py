"""A model's frozen trees, and when each was served. Nothing here is ever trimmed."""

import sqlite3
from datetime import UTC, datetime
from itertools import zip_longest

from tsdt_service._api.messages import ReleaseItem
from tsdt_service._disk.checksums import checksum, require
from tsdt_stream import Tree


class Releases:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, tree: Tree, document: bytes, note: str | None, time: float) -> ReleaseItem:
        row = (time, note, tree.version, tree.n_seen, tree.n_leaves, checksum(document), document)
        self._db.execute("INSERT INTO releases VALUES (NULL,?,?,?,?,?,?,?)", row)
        return self.read_all()[-1]

    def note_served(self, number: int | None, time: float) -> None:
        self._db.execute("INSERT INTO serving VALUES (NULL,?,?)", (time, number))

    def read_tree(self, number: int) -> bytes | None:
        query = "SELECT tree, checksum FROM releases WHERE number = ?"
        row = self._db.execute(query, (number,)).fetchone()
        require(not row or checksum(row[0]) == row[1], f"release {number} fails its checksum")
        return row[0] if row else None

    def read_all(self) -> list[ReleaseItem]:
        query = "SELECT number, time, note, version, n_seen, n_leaves FROM releases ORDER BY number"
        items = {
            number: ReleaseItem(
                release=number,
                time=_moment(time),
                note=note,
                version=version,
                n_seen=n_seen,
                n_leaves=n_leaves,
                is_served=False,
                served=[],
            )
            for number, time, note, version, n_seen, n_leaves in self._db.execute(query)
        }
        turns = self._db.execute("SELECT time, release FROM serving ORDER BY id").fetchall()
        for (start, number), following in zip_longest(turns, turns[1:]):
            if number is not None:
                end = _moment(following[0]) if following else None
                items[number]["served"].append({"start": _moment(start), "end": end})
                items[number]["is_served"] = not following
        return list(items.values())


def _moment(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)
