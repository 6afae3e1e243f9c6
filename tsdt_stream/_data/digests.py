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
from tsdt_stream._data.columns import Coded, Times, as_coded, as_list
from tsdt_stream._data.nesting import flatten, flatten_columns
from tsdt_stream._data.scalars import Name, clean_value
from tsdt_stream._data.times import is_time, read_time

OF_LABEL = 2**32 - 1
OF_VALUES = OF_LABEL << 32
_TEXT_UNIT = 2.0**-900  # Text stands as a multiple of this, where no user's number lies.
_FIRST_DAY = dt.datetime(1970, 1, 1)
_END_OF_ROW = -1
_NUMBERS = {float, int, bool, type(None)}


def digest_rows(rows: Batch | SingleRows, times: Set[Name] = frozenset()) -> Words:
    """Neither half of a digest is 0. The text of the features in `times` is read as a time."""
    digests = np.zeros(n_rows := len(rows.y), np.uint64)
    if isinstance(rows, Batch):
        for name, column in flatten_columns(rows.features, lambda _name: True).items():
            add_column(digests, _salt(name), _numbers(column, is_timed=name in times))
        numbers = np.concatenate([_numbers(part, is_timed=False) for part in rows[1:3]])
    else:
        xs = rows.xs
        if dict in map(type, values := list(chain.from_iterable(map(dict.values, xs)))):
            xs = list(map(flatten, xs))
            values = list(chain.from_iterable(map(dict.values, xs)))
        if times:
            named = zip(chain.from_iterable(xs), values, strict=True)
            values = [_number(v, is_timed=True) if n in times else v for n, v in named]
        # One array serves the whole request, since a lone event's time goes in calls to NumPy.
        numbers = _numbers([*values, *rows.y, *rows.weights], is_timed=False)
        add_rows(digests, np.frombuffer(b"".join(map(_salts, map(tuple, xs))), np.int64), numbers)
    join_halves(digests, numbers[len(numbers) - 2 * n_rows :])
    return digests


@lru_cache(64)
def _salts(names: tuple[Name, ...]) -> bytes:
    return np.array([*map(_salt, names), _END_OF_ROW], np.int64).tobytes()


@lru_cache(4096)
def _salt(name: Name) -> int:
    return zlib.crc32(str(name).encode(errors="surrogatepass"))


def _numbers(column: Any, *, is_timed: bool) -> Floats:
    """A new array, with a number for each value, and NaN where it is missing."""
    if isinstance(column, Times) and column.has_date and column.has_clock:
        seconds = column.values.astype("M8[s]")
        return np.where(np.isnat(seconds), np.nan, seconds.astype(np.int64))
    if is_timed and isinstance(column, list):  # Times repeat, and take long to parse.
        column = as_coded(column)
    if isinstance(column, Coded):
        distinct = [_number(value, is_timed=is_timed) for value in column.values]
        return np.array(distinct, np.float64).take(column.codes)
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return column.astype(np.float64)
    column = as_list(column)
    if _NUMBERS.issuperset(map(type, column)):
        with suppress(OverflowError):
            return np.array(column, np.float64)
    return np.array([v if type(v) is float else _number(v, is_timed=False) for v in column])


def _number(value: Any, *, is_timed: bool) -> float:
    """A value that no learner takes counts as missing, since its row will be refused."""
    clean = value
    try:
        if is_timed or type(value) not in (str, float, bool):
            if is_timed or is_time(value):
                return _seconds(read_time("", value))
            clean = clean_value("", value)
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
def add_column(sums: Words, salt: int, numbers: Floats) -> None:
    for row in range(len(sums)):
        if numbers[row] == numbers[row]:
            sums[row] += _hashed(numbers[row], np.uint64(salt))


@kernel
def add_rows(sums: Words, salts: Longs, numbers: Floats) -> None:
    """`salts` has one for each number, and `_END_OF_ROW` after each row's."""
    row = 0
    for at in range(len(salts)):
        if salts[at] == _END_OF_ROW:
            row += 1
        elif numbers[at - row] == numbers[at - row]:
            sums[row] += _hashed(numbers[at - row], np.uint64(salts[at]))


@kernel
def join_halves(sums: Words, outcomes: Floats) -> None:
    """Turn each row's sum into its digest. `outcomes` has all the labels, and then the weights."""
    half, one = np.uint64(32), np.uint64(1)
    for row in range(len(sums)):
        outcome = _hashed(outcomes[row], _hashed(outcomes[len(sums) + row], one))
        sums[row] = max(sums[row] >> half, one) << half | max(outcome >> half, one)
