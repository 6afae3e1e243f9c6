"""A batch's columns. In one of categories or mixed values, each distinct value is handled once."""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.jit import Floats, Longs


@dataclass(frozen=True, slots=True)
class Coded:
    values: Sequence[Any]  # None is missing.
    codes: NDArray[Any]  # each row's position in `values`
    levels: Sequence[Any] = ()  # all the categories, used or not, if their type gives them an order

    def __len__(self) -> int:
        return len(self.codes)

    def item(self, position: int) -> Any:
        return self.values[self.codes[position]]

    def firsts(self, is_wanted: Callable[[Any], bool], start: int, stop: int) -> list[int]:
        """In order, the position from `start` to `stop` at which each wanted value first comes."""
        part = self._part(start, stop)
        wanted = np.array(list(map(is_wanted, part.values)), np.bool_)
        if not wanted.any():
            return []
        firsts = np.full(len(wanted), len(part))
        firsts[part.codes[::-1]] = np.arange(len(part))[::-1]
        return sorted((start + firsts[wanted & (firsts < len(part))]).tolist())

    def encode(self, code_of: Callable[[Any], float], start: int, stop: int) -> Floats:
        part = self._part(start, stop)
        codes = [np.nan if value is None else code_of(value) for value in part.values]
        return np.array(codes, np.float64).take(part.codes)

    def _part(self, start: int, stop: int) -> "Coded":
        """Some rows, with no more values than rows, so that a short part costs little."""
        codes = self.codes[start:stop]
        if len(self.values) <= len(codes):
            return Coded(self.values, codes)
        present, codes = np.unique(codes, return_inverse=True)
        return Coded([self.values[code] for code in present.tolist()], codes)


@dataclass(frozen=True, slots=True)
class Times:
    values: NDArray[np.datetime64]  # in UTC if there is a zone, and otherwise as written
    zone: str | None = None
    has_date: bool = True
    has_clock: bool = True

    def __len__(self) -> int:
        return len(self.values)

    def tolist(self) -> list[Any]:
        times: list[Any] = self.values.astype("M8[s]" if self.has_clock else "M8[D]").tolist()
        if self.zone:
            zone = ZoneInfo(self.zone)
            return [time and time.replace(tzinfo=dt.UTC).astimezone(zone) for time in times]
        return times if self.has_date else [time and time.time() for time in times]


Column = NDArray[Any] | Coded  # An array holds numbers or booleans, and NaN is missing.
RawColumn = Column | list[Any]  # as a user gave it


def as_coded(column: RawColumn) -> Coded:
    """True and 1 share a code, as they do among a schema's categories and classes."""
    if isinstance(column, Coded):
        return column
    if isinstance(column, np.ndarray):
        if column.dtype.kind in "biu" and len(column) and column.min() >= 0 and column.max() <= 1:
            return Coded(np.array([0, 1], column.dtype).tolist(), column.astype(np.intp))
        import pandas as pd  # noqa: PLC0415 (slow to import, and loaded already by most callers)

        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        return Coded(distinct.tolist(), codes)
    try:
        places = {value: code for code, value in enumerate(dict.fromkeys(column))}
    except TypeError:  # A value such as a list is refused later, with its position.
        return Coded(column, np.arange(len(column)))
    return Coded(list(places), np.fromiter(map(places.__getitem__, column), np.intp, len(column)))


def as_list(column: RawColumn | Times) -> list[Any]:
    if isinstance(column, Coded):
        return list(map(column.values.__getitem__, column.codes.tolist()))
    return column if isinstance(column, list) else column.tolist()


def take(column: Any, positions: Longs) -> Any:
    """Some rows of a column, or of each column in a struct's dict."""
    if isinstance(column, dict):
        return {name: take(part, positions) for name, part in column.items()}
    if isinstance(column, Coded):
        return replace(column, codes=column.codes[positions])
    if isinstance(column, Times):
        return replace(column, values=column.values[positions])
    if isinstance(column, list):
        return list(map(column.__getitem__, positions.tolist()))
    return column[positions]
