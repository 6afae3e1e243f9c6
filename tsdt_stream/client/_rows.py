"""Users' rows and columns, as the items that routes take."""

from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
from pydantic_core import to_json

from tsdt_stream._data.frames import read_frame, typed_columns
from tsdt_stream._data.nesting import flatten
from tsdt_stream._data.scalars import Row, as_row, clean_row, clean_value
from tsdt_stream._data.times import as_text, is_time, read_time

Item = dict[str, Any]


class TimeText(str):
    """A time on its way into JSON, which has no type for one."""

    __slots__ = ()


def times_in(items: list[Item]) -> set[str]:
    rows = (flatten(item["x"]) for item in items if isinstance(item.get("x"), dict))
    return {str(name) for x in rows for name, value in x.items() if type(value) is TimeText}


def items_of(X: Any, **columns: Any) -> list[Item]:
    """`X` is a frame, dicts, or None. A column may also be None, or one number for all rows."""
    given = {key: column for key, column in columns.items() if column is not None}
    constants = {key: column for key, column in given.items() if isinstance(column, Real)}
    lists = {key: as_list(column) for key, column in given.items() if key not in constants}
    if X is not None:
        lists["x"] = list(_rows_of(X))
    if len(lengths := {len(column) for column in lists.values()}) > 1:
        raise ValueError(f"{' and '.join(lists)} differ in length: {sorted(lengths)}")
    rows = zip(*lists.values(), strict=True)
    return [dict(zip(lists, row, strict=True), **constants) for row in rows]


def numbered_categories(X: Any) -> list[str]:
    """The columns whose type alone says that their numbers are categories, as JSON cannot."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return []
    coded = {name for name, dtype in frame.schema.items() if dtype in (nw.Categorical, nw.Enum)}
    columns = read_frame(frame, coded.__contains__)
    return [str(name) for name in typed_columns(columns) if not columns[name].levels]


def encode(value: Any) -> bytes:
    """The scalars of NumPy and pandas go as the built-in ones that a learner takes them for."""
    return to_json(value, fallback=lambda other: clean_value("a value", other))


def _rows_of(X: Any) -> Iterator[dict[Any, Any]]:
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, Mapping):
        raise TypeError("X must be a frame or a list of dicts; for one dict, use the _one method")
    for x in frame.iter_rows(named=True) if isinstance(frame, nw.DataFrame) else X:
        flat = flatten(as_row(x))
        times = {name: read_time(name, value) for name, value in flat.items() if is_time(value)}
        texts = {name: TimeText(as_text(time)) for name, time in times.items() if time is not None}
        clean = dict.fromkeys(flat) | clean_row({**flat, **texts}) | texts
        yield clean if flat is x else _nested_like(x, clean)


def _nested_like(x: Row, clean: dict[Any, Any], prefix: str = "") -> dict[Any, Any]:
    """The clean values, nested as they came, since `exclude` may name a nested value as a whole."""
    nested: dict[Any, Any] = {}
    for key, value in x.items():
        name = f"{prefix}{key}" if prefix else key
        if isinstance(value, Mapping):
            nested[str(key)] = _nested_like(value, clean, f"{name}.")
        else:
            nested[str(key)] = None if value is None else clean[name]
    return nested


def as_list(column: Any) -> list[Any]:
    if isinstance(column, str) or getattr(column, "ndim", 1) != 1:
        raise TypeError("y, w and ids each take a list or a series, with a value for each row")
    series = nw.from_native(column, series_only=True, pass_through=True)
    return series.to_list() if isinstance(series, nw.Series) else list(column)
