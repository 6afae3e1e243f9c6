"""Users' values on disk, kept so that erasing one leaves no copy, whatever the table's size.

When SQLite moves rows between pages, it may leave old bytes behind, even under `secure_delete`.
So no row here ever moves: each is appended, and later overwritten with zeros where it lies.
"""

import sqlite3
from collections.abc import Sequence

from pydantic_core import to_json

from tsdt_service._disk.checksums import checksum, require

# A deletion rearranges up to three pages, so it keeps four of them away from any live row.
_GAP_BYTES, _MOST_IN_PAGE = 4 * 2**14, 2000  # A row with overflow keeps over 2,000 in its page.
_AMONG = "IN (SELECT value FROM json_each(?))"


def among(numbers: Sequence[int | None]) -> tuple[str, tuple[str]]:
    """SQL that ends a test of membership, and its parameters."""
    return _AMONG, (to_json(numbers).decode(),)


class Records:
    """Changes are made within the caller's transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def put(self, contents: Sequence[bytes]) -> range:
        [[first]] = self._db.execute("SELECT coalesce(max(number), 0) + 1 FROM records")
        numbers = range(first, first + len(contents))
        sealed = (checksum(each).to_bytes(4) + each for each in contents)
        self._db.executemany("INSERT INTO records VALUES (?,?)", zip(numbers, sealed, strict=True))
        return numbers

    def get(self, numbers: Sequence[int]) -> list[bytes]:
        test, given = among(numbers)
        found = dict(self._db.execute(f"SELECT * FROM records WHERE number {test}", given))
        return [_unsealed(found.get(number)) for number in numbers]

    def measure(self, numbers: Sequence[int]) -> int:
        test, given = among(numbers)
        query = f"SELECT total(length(data)) FROM records WHERE number {test}"
        return int(self._db.execute(query, given).fetchone()[0])

    def blank(self, numbers: Sequence[int | None]) -> None:
        test, given = among(numbers)
        blanking = "UPDATE records SET data = zeroblob(length(data)) WHERE number"
        self._db.execute(f"{blanking} {test}", given)

    def free_before(self, first_live: int | None) -> None:
        """Give back the room of the blank rows at the table's start."""
        query = "SELECT number, length(data) FROM records WHERE number < ? ORDER BY number DESC"
        earlier, n_bytes = self._db.execute(query, (first_live or 2**63 - 1,)), 0
        for number, size in earlier:
            if (n_bytes := n_bytes + min(size, _MOST_IN_PAGE)) > _GAP_BYTES:
                earlier.close()
                self._db.execute("DELETE FROM records WHERE number < ?", (number,))
                return


def _unsealed(data: bytes | None) -> bytes:
    content = data[4:] if type(data) is bytes else b""
    is_whole = bool(content) and checksum(content).to_bytes(4) + content == data
    require(is_whole, "a decision is missing or fails its checksum")
    return content
