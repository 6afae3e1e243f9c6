"""A stretch of rows in typed columns, each as narrow as it can be with nothing lost.

Codes, whole numbers and short decimals are stored as unsigned integers. A column that is mostly one
value, as an absent feature is, stores only its other values and their positions.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.errors import require
from tsdt_stream._core.jit import Bytes, Floats, Ints, Records, kernel, record

CHUNK_ROWS = 1024
_UINT8, _UINT16, _UINT32, _FLOAT32, _FLOAT64 = range(5)
_SIZES = (1, 2, 4, 4, 8)  # in bytes, by type
_DIVISORS = (1.0, 10.0, 100.0, 1e3, 1e4, 1e5, 1e6, 1e7)

COLUMN = record(
    [
        # An integer stands for (integer + lowest) / divisor, and the largest of its type for NaN.
        ("lowest", np.float64),
        ("usual", np.float64),  # the value of each row that is not stored
        ("start", np.int32),  # in words of 8 bytes: the values, then any positions
        ("n_stored", np.int16),  # If this is under the chunk's rows, the column is sparse.
        ("type", np.int8),
        ("decimals", np.int8),  # a position in `_DIVISORS`
    ]
)


class Chunk(NamedTuple):
    n_rows: int
    columns: Records
    data: Bytes

    @property
    def n_bytes(self) -> int:
        return self.columns.nbytes + self.data.nbytes


def pack(values: Floats) -> Chunk:
    """`values` has at most `CHUNK_ROWS` rows."""
    columns, scratch = np.zeros(values.shape[1], COLUMN), np.empty(len(values))
    data = np.zeros(8 * plan_columns(values, columns, scratch), np.uint8)
    write_columns(values, columns, data)
    return Chunk(len(values), columns, data)


def checked_chunk(n_rows: int, columns: Records, data: Bytes) -> Chunk:
    """A chunk from a file, which `read_columns` can then read within bounds."""
    types, n_stored = columns["type"], columns["n_stored"].astype(np.int64)
    require(0 < n_rows <= CHUNK_ROWS and len(data) % 8 == 0, "a chunk has the wrong size")
    for field, limit in (("type", len(_SIZES)), ("decimals", len(_DIVISORS)), ("start", 2**28)):
        require(np.all((columns[field] >= 0) & (columns[field] < limit)), "a column is unknown")
    require(np.all((n_stored >= 0) & (n_stored <= n_rows)), "a column has the wrong length")
    n_words = (n_stored * np.take(_SIZES, types) + 7) // 8 + (n_stored < n_rows) * (
        n_stored + 3
    ) // 4
    require(np.all(8 * (columns["start"] + n_words) <= len(data)), "a column is cut short")
    return Chunk(n_rows, columns, data)


@kernel
def plan_columns(values: Floats, columns: Records, scratch: Floats) -> int:
    """Choose each column's layout, and return the words that they take."""
    n_words = 0
    for position in range(len(columns)):
        column, n_rows = columns[position], len(values)
        if _is_incompressible(values, position):
            column.type, column.n_stored = _FLOAT64, n_rows
        else:
            for row in range(n_rows):
                scratch[row] = values[row, position]
            column.usual, n_others = _commonest(scratch)
            _choose_type(scratch, column)
            size = _SIZES[column.type]
            column.n_stored = n_others if n_others * (size + 2) < n_rows * size else n_rows
        column.start = n_words
        n_words += (column.n_stored * _SIZES[column.type] + 7) // 8
        n_words += (column.n_stored + 3) // 4 if column.n_stored < n_rows else 0
    return n_words


@kernel
def _is_incompressible(values: Floats, position: int) -> bool:
    """Whether 16 rows spread over a column all differ and need every bit, which saves a search."""
    last = 0.0
    for step in range(16):
        value = values[step * len(values) // 16, position]
        if value == last or math.isnan(value) or np.rint(value * 1e7) / 1e7 == value:
            return False
        if np.float32(value) == value:
            return False
        last = value
    return True


@kernel
def _commonest(values: Floats) -> tuple[float, int]:
    """The majority's value if there is one (Boyer and Moore), and the count of all others."""
    commonest, lead, n_others = 0.0, 0, 0
    for value in values:
        commonest = value if lead == 0 else commonest
        lead += 2 * _are_same(value, commonest) - 1
    for value in values:
        n_others += not _are_same(value, commonest)
    return commonest, n_others


@kernel
def _choose_type(values: Floats, column: Any) -> None:
    decimals, lowest, highest, is_single = 0, math.inf, -math.inf, True
    for value in values:
        if not math.isnan(value):
            lowest, highest = min(lowest, value), max(highest, value)
            is_single &= np.float32(value) == value
            while decimals < len(_DIVISORS) and not _is_decimal(value, decimals):
                decimals += 1
    column.type = _FLOAT32 if is_single else _FLOAT64
    if decimals < len(_DIVISORS) and lowest <= highest:
        base, top = np.rint(lowest * _DIVISORS[decimals]), np.rint(highest * _DIVISORS[decimals])
        # Below 2^50, a value that has few decimals comes back exactly with more of them too.
        if top - base < 2.0**32 - 1 and max(-base, top) < 2.0**50:
            column.lowest, column.decimals = base, decimals
            column.type = _UINT8 if top - base < 255 else _UINT16 if top - base < 65535 else _UINT32


@kernel
def write_columns(values: Floats, columns: Records, data: Bytes) -> None:
    for position in range(len(columns)):
        column = columns[position]
        packed, is_sparse = data[8 * column.start :], column.n_stored < len(values)
        places = packed[(column.n_stored * _SIZES[column.type] + 7) // 8 * 8 :].view(np.uint16)
        doubles, at = packed.view(np.float64), 0
        if column.type == _FLOAT64 and not is_sparse:
            for row in range(len(values)):
                doubles[row] = values[row, position]
            continue
        for row in range(len(values)):
            value = values[row, position]
            if is_sparse and _are_same(value, column.usual):
                continue
            _write(column, packed, at, value)
            if is_sparse:
                places[at] = row
            at += 1


@kernel
def _write(column: Any, packed: NDArray[Any], at: int, value: float) -> None:
    if column.type == _FLOAT64:
        packed.view(np.float64)[at] = value
    elif column.type == _FLOAT32:
        packed.view(np.float32)[at] = value
    else:
        code = (1 << 8 * _SIZES[column.type]) - 1
        if not math.isnan(value):
            code = int(np.rint(value * _DIVISORS[column.decimals]) - column.lowest)
        if column.type == _UINT8:
            packed[at] = code
        elif column.type == _UINT16:
            packed.view(np.uint16)[at] = code
        else:
            packed.view(np.uint32)[at] = code


@kernel
def read_columns(
    n_rows: int, columns: Records, data: Bytes, rows: Ints, wanted: Ints, out: Floats
) -> None:
    """Put the `wanted` columns of some rows, which are in order, in their places in `out`."""
    for position in wanted:
        if position >= len(columns):  # The feature came later.
            for at in range(len(rows)):
                out[at, position] = math.nan
            continue
        column = columns[position]
        packed, divisor = data[8 * column.start :], _DIVISORS[column.decimals]
        if column.n_stored < n_rows:
            _read_sparse(column, packed, rows, out, position)
        elif column.type == _FLOAT64:
            doubles = packed.view(np.float64)
            for at in range(len(rows)):
                out[at, position] = doubles[np.uint32(rows[at])]
        elif column.type == _UINT8 and divisor == 1.0:
            for at in range(len(rows)):
                code = packed[np.uint32(rows[at])]
                out[at, position] = math.nan if code == 255 else code + column.lowest
        else:
            for at in range(len(rows)):
                out[at, position] = _read(column, packed, rows[at])


@kernel
def _read_sparse(column: Any, packed: Bytes, rows: Ints, out: Floats, position: int) -> None:
    places, stored = (
        packed[(column.n_stored * _SIZES[column.type] + 7) // 8 * 8 :].view(np.uint16),
        0,
    )
    for at in range(len(rows)):
        while stored < column.n_stored and places[stored] < rows[at]:
            stored += 1
        is_stored = stored < column.n_stored and places[stored] == rows[at]
        out[at, position] = _read(column, packed, stored) if is_stored else column.usual


@kernel
def _read(column: Any, packed: NDArray[Any], at: int) -> float:
    if column.type == _FLOAT64:
        return float(packed.view(np.float64)[at])
    if column.type == _FLOAT32:
        return float(packed.view(np.float32)[at])
    if column.type == _UINT8:
        code = int(packed[at])
    else:
        code = int(
            packed.view(np.uint16)[at] if column.type == _UINT16 else packed.view(np.uint32)[at]
        )
    if code == (1 << 8 * _SIZES[column.type]) - 1:
        return math.nan
    return float((code + column.lowest) / _DIVISORS[column.decimals])


@kernel
def _is_decimal(value: float, decimals: int) -> bool:
    return bool(np.rint(value * _DIVISORS[decimals]) / _DIVISORS[decimals] == value)


@kernel
def _are_same(value: float, other: float) -> bool:
    return (value == other) | (math.isnan(value) & math.isnan(other))
