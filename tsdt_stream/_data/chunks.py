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
_SAMPLE_STEP = 17  # A prime keeps step with few periodic streams.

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
    write_columns(values, columns, data, scratch)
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
        n_words += _value_bytes(column) // 8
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
    """The value of a sample's majority, if any (Boyer and Moore), and the count of all others."""
    commonest, lead, n_others = 0.0, 0, 0
    for value in values[::_SAMPLE_STEP]:
        commonest = value if lead == 0 else commonest
        lead += 2 * _are_same(value, commonest) - 1
    for row in range(len(values)):
        n_others += not _are_same(values[row], commonest)
    return commonest, n_others


@kernel
def _choose_type(values: Floats, column: Any) -> None:
    decimals, lowest, highest, is_single = 0, math.inf, -math.inf, True
    for value in values:  # NaN changes none of these.
        lowest, highest = value if value < lowest else lowest, value if value > highest else highest
        is_single &= _are_same(np.float64(np.float32(value)), value)
    while decimals < len(_DIVISORS) and not (
        _are_decimal(values[:_SAMPLE_STEP], decimals) and _are_decimal(values, decimals)
    ):
        decimals += 1
    column.type = _FLOAT32 if is_single else _FLOAT64
    if decimals < len(_DIVISORS) and lowest <= highest:
        base, top = np.rint(lowest * _DIVISORS[decimals]), np.rint(highest * _DIVISORS[decimals])
        # Below 2^50, sums of whole numbers are exact.
        if top - base < 2.0**32 - 1 and max(-base, top) < 2.0**50:
            column.lowest, column.decimals = base, decimals
            column.type = _UINT8 if top - base < 255 else _UINT16 if top - base < 65535 else _UINT32


@kernel
def write_columns(values: Floats, columns: Records, data: Bytes, scratch: Floats) -> None:
    for position in range(len(columns)):
        column = columns[position]
        packed, stored = data[8 * column.start :], scratch[: column.n_stored]
        if column.n_stored < len(values):
            places, at = packed[_value_bytes(column) :].view(np.uint16), 0
            for row in range(len(values)):
                if not _are_same(values[row, position], column.usual):
                    stored[at], places[at], at = values[row, position], row, at + 1
        else:
            for row in range(len(values)):
                stored[row] = values[row, position]
        if column.type == _FLOAT64:
            _copy(stored, packed.view(np.float64))
        elif column.type == _FLOAT32:
            _copy(stored, packed.view(np.float32))
        elif column.type == _UINT32:
            _encode(column, stored, packed.view(np.uint32))
        elif column.type == _UINT16:
            _encode(column, stored, packed.view(np.uint16))
        else:
            _encode(column, stored, packed)


@kernel
def _copy(source: NDArray[Any], target: NDArray[Any]) -> None:
    for at in range(min(len(source), len(target))):
        target[at] = source[at]


@kernel
def _encode(column: Any, values: Floats, codes: NDArray[Any]) -> None:
    lowest, divisor, missing = column.lowest, _DIVISORS[column.decimals], _missing_code(column)
    for at in range(len(values)):
        code = np.rint(values[at] * divisor) - lowest
        codes[at] = np.int64(code if code == code else missing)


@kernel
def read_columns(
    n_rows: int, columns: Records, data: Bytes, rows: Ints, wanted: Ints, out: Floats
) -> None:
    """Put the `wanted` columns of some rows, which are in order, in their places in `out`."""
    for position in wanted:
        own = out[: len(rows), position]
        if position >= len(columns):  # The feature came later.
            for at in range(len(rows)):
                own[at] = math.nan
            continue
        column = columns[position]
        packed = data[8 * column.start :]
        if column.type == _FLOAT64:
            _read(column, packed.view(np.float64), packed, n_rows, rows, own)
        elif column.type == _FLOAT32:
            _read(column, packed.view(np.float32), packed, n_rows, rows, own)
        elif column.type == _UINT32:
            _read(column, packed.view(np.uint32), packed, n_rows, rows, own)
        elif column.type == _UINT16:
            _read(column, packed.view(np.uint16), packed, n_rows, rows, own)
        else:
            _read(column, packed, packed, n_rows, rows, own)


@kernel
def _read(
    column: Any, stored: NDArray[Any], packed: Bytes, n_rows: int, rows: Ints, out: Floats
) -> None:
    """`stored` is `packed` in the column's type. Each type is compiled apart, for tight loops."""
    is_coded, is_sparse = column.type < _FLOAT32, column.n_stored < n_rows
    if not (is_coded or is_sparse):
        for at in range(len(rows)):
            out[at] = stored[np.uint32(rows[at])]
        return
    lowest, divisor, missing = column.lowest, _DIVISORS[column.decimals], _missing_code(column)
    places, place = packed[_value_bytes(column) :].view(np.uint16), 0
    for at in range(len(rows)):
        if is_sparse:
            while place < column.n_stored and places[place] < rows[at]:
                place += 1
            if place == column.n_stored or places[place] != rows[at]:
                out[at] = column.usual
                continue
        value: float = np.float64(stored[np.uint32(place if is_sparse else rows[at])])
        if is_coded:
            value = math.nan if value == missing else (value + lowest) / divisor
        out[at] = value


@kernel
def _value_bytes(column: Any) -> int:
    """In whole words. A sparse column's positions follow."""
    return int((column.n_stored * _SIZES[column.type] + 7) // 8 * 8)


@kernel
def _missing_code(column: Any) -> float:
    return float((1 << 8 * min(_SIZES[column.type], 4)) - 1)


@kernel
def _are_decimal(values: Floats, decimals: int) -> bool:
    divisor, n_exact = _DIVISORS[decimals], 0
    for row in range(len(values)):
        n_exact += _are_same(np.rint(values[row] * divisor) / divisor, values[row])
    return n_exact == len(values)


@kernel
def _are_same(value: float, other: float) -> bool:
    return (value == other) | (math.isnan(value) & math.isnan(other))
