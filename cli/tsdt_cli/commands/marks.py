"""Marks of a source's first so many rows, by which rows that were sent before are known again.

A mark is the sum of each row's hash times a power of a constant, so the difference of two marks
depends only on the rows between them. Rows and their ids are summed apart.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tsdt_cli.files.examples import LabelledRows
from tsdt_service._model import ledger
from tsdt_service._model.keys import keys_of
from tsdt_stream._core.jit import Flags, Words
from tsdt_stream._data.batch import Batch
from tsdt_stream._data.digests import digest_rows
from tsdt_stream._data.frames import read_arrow

# Two sources may begin with a few rows that are alike by chance, but not with this many.
TELLING_ROWS = 1024
_BASE, _MODULUS = 0x9E3779B97F4A7C15, 2**64

Mark = tuple[int, int]  # of the rows, and of their ids, or 0 if they have none
Ranges = list[tuple[int, Mark]]  # where each of a source's ranges stops, and its mark there


def hash_rows(rows: LabelledRows, *, with_ids: bool) -> Words:
    """(n_rows, 2): each row's digest, and its id's key."""
    features = {name: read_arrow(rows.X[name]) for name in rows.X.column_names}
    digests = digest_rows(Batch(features, rows.y, np.broadcast_to(rows.w, len(rows.y))))
    keys = keys_of(rows.ids.to_pylist()) if with_ids else np.zeros_like(digests)
    return np.column_stack([digests, keys])


def marks_of(hashes: Words, n_before: int = 0, before: Mark = (0, 0)) -> Words:
    """The mark before these rows, and after each."""
    factors = np.full(len(hashes), _BASE, np.uint64)
    factors[:1] = pow(_BASE, n_before, _MODULUS)
    terms = np.vstack([np.array(before, np.uint64), hashes * factors.cumprod()[:, None]])
    return terms.cumsum(axis=0, out=terms)


def spell(mark: Any) -> str:
    return f"{mark[0]:016x}{mark[1]:016x}"


def read_ranges(listed: Mapping[str, Sequence[Any]]) -> dict[str, Ranges]:
    """The ranges that have marks of this kind."""
    return {
        source: [
            (each["stop"], (int(each["mark"][:16], 16), int(each["mark"][16:], 16)))
            for each in ranges
            if len(each["mark"]) == 32 and not each["mark"].strip("0123456789abcdef")
        ]
        for source, ranges in listed.items()
    }


def agree(ours: Any, theirs: Mark) -> bool:
    rows, ids = map(int, ours)
    return rows == theirs[0] and (ids == theirs[1] or not (ids and theirs[1]))


class Recognised(NamedTuple):
    is_known: Flags
    changed: range  # the first rows that differ from those of a source with many of the others


def recognise(marks: Words, sources: Mapping[str, Ranges]) -> Recognised:
    """Find the rows of a file that has been sent before, and may have grown at either end."""
    n_rows = len(marks) - 1
    is_known, differing, n_last = np.zeros(n_rows, np.bool_), [], 0
    for ranges in filter(None, sources.values()):
        size, whole = ranges[-1]
        shift = pow(_BASE, max(n_rows - size, 0), _MODULUS)
        if size <= n_rows and agree(marks[size], whole):
            is_known[:size] = True
        elif size < n_rows and agree(marks[-1] - marks[-1 - size], _times(whole, shift)):
            n_last = max(n_last, size)
        else:
            same, other = _compare(marks, ranges)
            for part in same if sum(map(len, same)) >= TELLING_ROWS else ():
                is_known[part.start : part.stop] = True
                differing += other
                other = []
    if not is_known[0]:  # If the file has grown at its end, its last rows are new, however alike.
        is_known[n_rows - n_last :] = True
    unknown = (part for part in differing if not is_known[part.start : part.stop].all())
    return Recognised(is_known, min(unknown, key=lambda part: part.start, default=range(0)))


def find_edits(marks: Words, sources: Mapping[str, Ranges]) -> Flags:
    """The ranges with a large source's ids and other rows. The model may know those ids no more."""
    is_edited = np.zeros(len(marks) - 1, np.bool_)
    for ranges in sources.values():
        for part, ours, theirs in _by_range(marks, ranges):
            is_large = ranges[-1][0] > ledger.HORIZON
            if is_large and ours and ours[1] == theirs[1] != 0 and ours[0] != theirs[0]:
                is_edited[part.start : part.stop] = True
    return is_edited


def _compare(marks: Words, ranges: Ranges) -> tuple[list[range], list[range]]:
    """The ranges in which the file has a source's rows, and those in which it has others."""
    same, other = list[range](), list[range]()
    for part, ours, theirs in _by_range(marks, ranges):
        (same if ours and agree(ours, theirs) else other).append(part)
    return same, other


def _by_range(marks: Words, ranges: Ranges) -> Iterator[tuple[range, Mark | None, Mark]]:
    """Each range, with the file's mark of its rows, unless it ends before, and the source's."""
    for (start, before), (stop, after) in zip([(0, (0, 0)), *ranges], ranges, strict=False):
        theirs = (after[0] - before[0]) % _MODULUS, (after[1] - before[1]) % _MODULUS
        ours = tuple((marks[stop] - marks[start]).tolist()) if stop < len(marks) else None
        yield range(start, min(stop, len(marks) - 1)), ours, theirs


def _times(mark: Mark, factor: int) -> Mark:
    return mark[0] * factor % _MODULUS, mark[1] * factor % _MODULUS
