"""Nested values, whose parts are features of their own: {"user": {"age": 7}} has `user.age`."""

from collections.abc import Callable, Mapping
from typing import Any

import narwhals.stable.v2 as nw

from tsdt_stream._core.errors import InvalidRowError
from tsdt_stream._core.limits import MAX_NESTING
from tsdt_stream._data.scalars import Name, Row, show

_PLAIN = {str, int, float, bool, type(None)}
_MOST_SPELT = 2**20  # characters: each part's name repeats that of the whole


def flatten(x: Row, is_wanted: Callable[[Name], bool] = lambda _name: True) -> Row:
    """A nested value that is not wanted is left as it is."""
    if _PLAIN.issuperset(map(type, x.values())):
        return x
    flat: dict[Name, Any] = {}
    n_spelt = 0

    def add(name: Name, value: Any, depth: int) -> None:
        nonlocal n_spelt
        if isinstance(value, Mapping) and is_wanted(name):
            if depth == MAX_NESTING:
                raise InvalidRowError(f"feature {show(name)} is nested over {MAX_NESTING} deep")
            if (n_spelt := n_spelt + len(str(name)) * len(value)) > _MOST_SPELT:
                raise InvalidRowError(f"the names within feature {show(name)} are too long in all")
            for key, part in value.items():
                add(f"{name}.{key}", part, depth + 1)
        elif flat.get(name) is None:
            flat[name] = value
        elif value is not None:
            raise InvalidRowError(f"feature {show(name)} is given twice, once in a nested value")

    for name, value in x.items():
        add(name, value, 0)
    return flat


def find_value(x: Row, name: Name) -> Any:
    """As `flatten(x).get(name)`, but it opens only the values that may hold the name."""
    value = x.get(name)
    if value is None and isinstance(name, str) and "." in name:
        return flatten(x, lambda outer: name.startswith(f"{outer}.")).get(name)
    return value


def flatten_frame(frame: nw.DataFrame[Any], is_wanted: Callable[[Name], bool]) -> nw.DataFrame[Any]:
    """With a column for each part of a struct, or of a column of dicts."""
    for name, dtype in frame.schema.items():
        if dtype not in (nw.Struct, nw.Object) or not is_wanted(name):
            continue
        values = frame.get_column(name).to_list()
        if not any(issubclass(kind, Mapping) for kind in set(map(type, values))):
            continue
        rows = [flatten({name: value}, is_wanted) for value in values]
        frame, kind = frame.drop([name]), dtype if dtype == nw.Object else None
        for part in dict.fromkeys(part for row in rows for part in row):
            if part in frame.columns:
                raise InvalidRowError(
                    f"feature {show(part)} is given twice, once in a nested value"
                )
            column = nw.new_series(
                "", [row.get(part) for row in rows], kind, backend=frame.implementation
            )
            frame = frame.with_columns(column.alias(part))
    return frame
