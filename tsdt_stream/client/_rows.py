"""Users' rows and columns, as the items that routes take."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
from pydantic_core import to_json

from tsdt_stream._data.frames import read_frame, typed_columns
from tsdt_stream._data.nesting import flatten
from tsdt_stream._data.scalars import as_row, clean_row, clean_value

Item = dict[str, Any]


def items_of(X: Any, **columns: Any) -> list[Item]:
    """`X` is a frame, dicts, or None. A column may also be None, or one number for all rows."""
    lists = {
        key: as_list(own)
        for key, own in columns.items()
        if own is not None and not isinstance(own, Real)
    }
    if X is not None:
        lists["x"] = list(_rows_of(X))
    if len(lengths := {len(own) for own in lists.values()}) > 1:
        raise ValueError(f"{' and '.join(lists)} differ in length: {sorted(lengths)}")
    n_rows = lengths.pop()
    given: dict[str, Iterable[Any]] = {
        key: repeat(own, n_rows) for key, own in columns.items() if isinstance(own, Real)
    }
    given |= lists
    return [dict(zip(given, row, strict=True)) for row in zip(*given.values(), strict=True)]


def numbered_categories(X: Any) -> list[str]:
    """The columns whose type alone says that their numbers are categories, as JSON cannot."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return []
    coded = {name for name, dtype in frame.schema.items() if dtype in (nw.Categorical, nw.Enum)}
    return list(map(str, typed_columns(read_frame(frame, coded.__contains__))))


def encode(value: Any) -> bytes:
    """The scalars of NumPy and pandas go as the built-in ones that a learner takes them for."""
    return to_json(value, fallback=lambda other: clean_value("a value", other))


def _rows_of(X: Any) -> Iterator[dict[Any, Any]]:
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, Mapping):
        raise TypeError("X must be a frame or a list of dicts; for one dict, use the _one method")
    for x in frame.iter_rows(named=True) if isinstance(frame, nw.DataFrame) else X:
        flat = flatten(as_row(x))
        yield dict.fromkeys(flat) | clean_row(flat)


def as_list(column: Any) -> list[Any]:
    if isinstance(column, str) or getattr(column, "ndim", 1) != 1:
        raise TypeError("y, w and ids each take a list or a series, with a value for each row")
    series = nw.from_native(column, series_only=True, pass_through=True)
    return series.to_list() if isinstance(series, nw.Series) else list(column)
