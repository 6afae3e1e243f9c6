"""How a decision is stored: a row that holds no value of a user's, and records that do.

A decision's record is two lines of JSON: what its label needs, and the rest of the answer.
"""

import sqlite3
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from tsdt_service._api.messages import EventId, Remembered
from tsdt_service._model.keys import keys_of

KEY_BYTES = 12
HIDDEN = 0.0  # the stamp of a prediction from format 1, which waits but is no decision
_LATEST = f"""
WITH RECURSIVE places(at) AS (
    SELECT 1 UNION ALL SELECT at + {KEY_BYTES} FROM places WHERE at + {KEY_BYTES} < length(:keys)
)
SELECT DISTINCT decisions.* FROM places CROSS JOIN decisions
ON turn = (SELECT max(turn) FROM decisions WHERE key = substr(:keys, at, {KEY_BYTES}))
ORDER BY turn"""


class Row(NamedTuple):
    turn: int  # No record of this decision or of a later one has a lower number.
    key: bytes
    stamp: float  # the time from which its age is counted
    waiting_since: float | None  # None unless it waits for a label
    record: int
    label: int | None  # the number of the label's record
    event: int | None  # the number under which its row was learnt


def row_keys(ids: Sequence[EventId]) -> list[bytes]:
    """Ids that differ only at their ends begin alike, so that a run of them shares few pages."""
    hashes = zip(ids, keys_of(ids).tolist(), strict=True)
    return [
        (zlib.crc32(to_json(each)[:-4]) << 64 | key).to_bytes(KEY_BYTES) for each, key in hashes
    ]


def latest_rows(db: sqlite3.Connection, keys: Sequence[bytes]) -> dict[bytes, Row]:
    """The last decision under each key that has any, in the order in which they were made."""
    return {row[1]: Row(*row) for row in db.execute(_LATEST, {"keys": b"".join(keys)})}


def write_record(made: Remembered, rest: dict[str, Any]) -> bytes:
    return b"%b\n%b" % (to_json(made), to_json(rest))


def read_made(record: bytes) -> Remembered:
    made: Remembered = from_json(record[: record.index(b"\n")])
    return made


def read_rest(record: bytes) -> dict[str, Any]:
    return dict(from_json(record[record.index(b"\n") :]))
