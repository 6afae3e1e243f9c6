"""A row's content in 64 bits, which are the same in whatever form the row came.

The high half is of its values, and the low half of its label and weight. Digests are stored, so
the arithmetic here must never change.
"""

import datetime as dt
import math
import zlib
from collections.abc import Set
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from tsdt_stream._core.bits import scramble
from tsdt_stream._core.errors import InvalidRowError
from tsdt_stream._core.jit import Floats, Longs, Words, kernel
from tsdt_stream._data.batch import Batch, SingleRows
from tsdt_stream._data.columns import Coded, Times, as_coded
from tsdt_stream._data.nesting import flatten, flatten_columns
from tsdt_stream._data.scalars import Name, clean_value
from tsdt_stream._data.times import is_time, read_time

OF_LABEL = 2**32 - 1
OF_VALUES = OF_LABEL << 32
_TEXT_UNIT = 2.0**-900  # Text stands as a multiple of this, where no user's number lies.
_FIRST_DAY = dt.datetime(1970, 1, 1)
_NUMBERS = {float, int, bool, type(None)}


def digest_rows(rows: Batch | SingleRows, times: Set[Name] = frozenset()) -> Words:
    """Neither half of a digest is 0. The text of the features in `times` is read as a time."""
    sums = _by_column(rows, times) if isinstance(rows, Batch) else _by_row(rows.xs, times)
    join_halves(sums, _numbers(rows.y, is_timed=False), _numbers(rows.weights, is_timed=False))
    return sums


def _by_column(rows: Batch, times: Set[Name]) -> Words:
    sums = np.zeros(n_rows := len(rows.y), np.uint64)
    places = np.arange(n_rows)
    for name, column in flatten_columns(rows.features, lambda _name: True).items():
        salts = np.array([_salt(name)], np.uint64)
        add_values(sums, places, salts, _numbers(column, is_timed=name in times))
    return sums


def _by_row(xs: list[Any], times: Set[Name]) -> Words:
    values = list(chain.from_iterable(map(dict.values, xs)))
    if dict in map(type, values):
        xs = list(map(flatten, xs))
        values = list(chain.from_iterable(map(dict.values, xs)))
    names = list(chain.from_iterable(xs))
    if times:
        values = [_number(v, is_timed=n in times) for n, v in zip(names, values, strict=True)]
    sums, places = np.zeros(len(xs), np.uint64), np.arange(len(xs)).repeat(list(map(len, xs)))
    salts = np.fromiter(map(_salt, names), np.uint64, len(names))
    add_values(sums, places, salts, _numbers(values, is_timed=False))
    return sums


@lru_cache(4096)
def _salt(name: Name) -> int:
    return zlib.crc32(str(name).encode(errors="surrogatepass"))


def _numbers(column: Any, *, is_timed: bool) -> Floats:
    """A new array, with a number for each value, and NaN where it is missing."""
    if isinstance(column, Times):
        if not (column.has_date and column.has_clock):
            return _numbers(column.tolist(), is_timed=True)
        seconds = column.values.astype("M8[s]")
        return np.where(np.isnat(seconds), np.nan, seconds.astype(np.int64))
    if isinstance(column, Coded):
        distinct = [_number(value, is_timed=is_timed) for value in column.values]
        return np.array(distinct, np.float64).take(column.codes)
    if isinstance(column, np.ndarray):
        if column.dtype.kind in "biuf":
            return column.astype(np.float64)
        column = column.tolist()
    if _NUMBERS.issuperset(map(type, column)):
        with suppress(OverflowError):
            return np.array(column, np.float64)
    return _numbers(as_coded(column), is_timed=is_timed)


def _number(value: Any, *, is_timed: bool) -> float:
    """A value that no learner takes counts as missing, since its row will be refused."""
    try:
        if is_timed or (type(value) is not str and is_time(value)):
            return _seconds(read_time("", value))
        clean = value if type(value) in (str, float) else clean_value("", value)
    except InvalidRowError:
        return math.nan
    if isinstance(clean, str):
        return _TEXT_UNIT * (1 + zlib.crc32(clean.encode(errors="surrogatepass")))
    return math.nan if clean is None else float(clean)


def _seconds(time: dt.date | dt.time | None) -> float:
    if time is None:
        return math.nan
    if isinstance(time, dt.time):
        time = dt.datetime.combine(_FIRST_DAY, time.replace(tzinfo=None))
    elif not isinstance(time, dt.datetime):
        time = dt.datetime.combine(time, dt.time())
    first = _FIRST_DAY.replace(tzinfo=time.tzinfo and dt.UTC)
    return (time - first) // dt.timedelta(seconds=1)


@kernel
def _hashed(number: float, salt: np.uint64) -> np.uint64:
    bits = np.float64(number + 0.0).view(np.uint64)  # The sum makes one of 0 and -0.
    return scramble(bits ^ scramble(salt + np.uint64(1)))


@kernel
def add_values(sums: Words, places: Longs, salts: Words, numbers: Floats) -> None:
    """Add each number that is present to its row's sum. One salt may serve for all."""
    for at in range(len(numbers)):
        if numbers[at] == numbers[at]:
            sums[places[at]] += _hashed(numbers[at], salts[min(at, len(salts) - 1)])


@kernel
def join_halves(sums: Words, labels: Floats, weights: Floats) -> None:
    """Turn each row's sum into its digest."""
    half, one = np.uint64(32), np.uint64(1)
    for row in range(len(sums)):
        outcome = _hashed(labels[row], _hashed(weights[row], one))
        sums[row] = max(sums[row] >> half, one) << half | max(outcome >> half, one)
