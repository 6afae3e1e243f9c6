"""A model's changes of structure with their trees, its drifts, and its amendments."""

import sqlite3
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from pydantic_core import from_json, to_json

from tsdt_service._api.messages import Amendment, HistoryItem
from tsdt_service._disk.checksums import checksum, require
from tsdt_service._model.view import View
from tsdt_stream._metrics.recorder import RETAINED_CHANGES, ChangeEvent

_TREES, _ALARMS = "change = 'structure'", "change IN ('drift', 'false_alarm')"
# The index spares a query from reading the trees.
_LATEST = "SELECT id FROM history INDEXED BY versions WHERE {} ORDER BY id DESC"
_CORRECTIONS = _LATEST.format("change = 'correction'")
_LISTED = f"""SELECT change, time, n_seen, version, n_leaves, CASE WHEN NOT {_TREES} THEN tree END
FROM history WHERE id > 0 AND id NOT IN ({_CORRECTIONS} LIMIT -1 OFFSET {RETAINED_CHANGES})
ORDER BY id"""
_INSERT = "INSERT INTO history VALUES (NULL,?,?,?,?,?,?,?)"


class History:
    """Changes are made within the caller's transaction. Amendments are never trimmed."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def read(self) -> list[HistoryItem]:
        items: list[Any] = []
        for change, time, n_seen, version, n_leaves, details in self._db.execute(_LISTED):
            item = {"change": change, "time": datetime.fromtimestamp(time, UTC), "n_seen": n_seen}
            item |= {"version": version, "n_leaves": n_leaves}
            items.append(item | (from_json(details) if details else {}))
        return items

    def read_tree(self, version: int) -> bytes | None:
        query = f"SELECT tree, checksum FROM history WHERE version = ? AND {_TREES}"
        row = self._db.execute(query, (version,)).fetchone()
        require(not row or checksum(row[0]) == row[1], f"version {version} fails its checksum")
        return row[0] if row else None

    def note(self, amendments: Sequence[Amendment], time: float, view: View) -> None:
        for amendment in amendments:
            facts = amendment["change"], time, view.n_seen, view.tree.version, view.tree.n_leaves
            self._db.execute(_INSERT, (*facts, checksum(text := to_json(amendment)), text))

    def extend(self, changes: Sequence[ChangeEvent], last: View) -> None:
        """`last` is what readers saw until now."""
        if not changes:
            return
        db = self._db
        if last.tree.n_seen:
            # A first leaf or an uploaded tree was no change. As number 0, it is trimmed first.
            db.execute(
                "INSERT OR IGNORE INTO history (id, change, version) SELECT 0, 'structure', :v "
                f"WHERE NOT EXISTS (SELECT 1 FROM history WHERE version = :v AND {_TREES})",
                {"v": last.tree.version},
            )
        for change, time, tree in changes:
            document = to_json(tree.to_dict()) if change == "structure" else b""
            facts = change, time, tree.n_seen or last.n_seen, tree.version, tree.n_leaves
            db.execute(_INSERT, (*facts, checksum(document), document))
        # A version that readers saw is kept as they last saw it.
        db.execute(
            f"UPDATE history SET checksum = ?, tree = ? WHERE version = ? AND {_TREES}",
            (checksum(last.tree_json), last.tree_json, last.tree.version),
        )
        for kind in {_TREES if change == "structure" else _ALARMS for change, *_ in changes}:
            older = f"{_LATEST.format(kind)} LIMIT -1 OFFSET {RETAINED_CHANGES}"
            db.execute(f"DELETE FROM history WHERE id IN ({older})")
