"""Nested values, whose parts are features of their own: {"user": {"age": 7}} has `user.age`."""

from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Any

from tsdt_stream._core.errors import InvalidRowError
from tsdt_stream._core.limits import MAX_NESTING
from tsdt_stream._data.columns import as_list
from tsdt_stream._data.scalars import Name, Row, clean_value, show

_PLAIN = {str, int, float, bool, type(None)}
_MOST_SPELT = 2**20  # characters: each part's name repeats that of the whole


class Excluded(frozenset[Any]):
    """Features' names. Each stands for its parts too, whether they come nested or with a dot."""

    def __contains__(self, name: object) -> bool:
        return bool(self) and self.covering(name) is not None

    def covering(self, name: Any) -> Name | None:
        """The name that is this one, or is that of a whole of which this is a part."""
        while not super().__contains__(name):
            if not (isinstance(name, str) and "." in name):
                return None
            name = name.rpartition(".")[0]
        return name  # type: ignore[no-any-return]

    def met_in(self, names: Iterable[Name]) -> frozenset[Name]:
        return frozenset(map(self.covering, names)) - {None} if self else frozenset()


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
                raise _too_deep(name)
            if (n_spelt := n_spelt + len(str(name)) * len(value)) > _MOST_SPELT:
                raise InvalidRowError(f"the names within feature {show(name)} are too long in all")
            for key, part in value.items():
                add(f"{name}.{key}", part, depth + 1)
        elif flat.get(name) is None:
            flat[name] = value
        elif value is not None:
            raise _given_twice(name)

    for name, value in x.items():
        add(name, value, 0)
    return flat


def find_value(x: Row, name: Name) -> Any:
    """As `flatten(x).get(name)`, but it opens only the values that may hold the name."""
    value = x.get(name)
    if value is None and isinstance(name, str) and "." in name:
        return flatten(x, lambda outer: name.startswith(f"{outer}.")).get(name)
    return value


def flatten_columns(
    columns: Mapping[Any, Any], is_wanted: Callable[[Name], bool], depth: int = 0
) -> dict[Name, Any]:
    """The columns, with one for each part of a struct or of a column of dicts."""
    flat: dict[Name, Any] = {}
    for name, column in columns.items():
        parts = {name: column}
        if isinstance(column, dict) and is_wanted(name):
            if depth == MAX_NESTING:
                raise _too_deep(name)
            named = {f"{name}.{key}": part for key, part in column.items()}
            parts = flatten_columns(named, is_wanted, depth + 1)
        elif isinstance(column, list) and is_wanted(name) and _has_dicts(column):
            rows = [flatten({name: value}, is_wanted) for value in column]
            names = dict.fromkeys(chain.from_iterable(rows))
            parts = {part: [row.get(part) for row in rows] for part in names}
        for part, values in parts.items():
            is_twice = part in flat and is_wanted(part)
            flat[part] = _merged(part, flat[part], values) if is_twice else values
    return flat


def is_nested(column: Any) -> bool:
    return isinstance(column, dict) or (isinstance(column, list) and _has_dicts(column))


def _has_dicts(values: list[Any]) -> bool:
    return any(issubclass(kind, Mapping) for kind in set(map(type, values)))


def _merged(name: Name, *columns: Any) -> list[Any]:
    """Two columns of one name, as where some rows nest a feature and others spell it with a dot."""
    rows = zip(*map(as_list, columns), strict=True)
    present = [[value for value in row if clean_value(name, value) is not None] for row in rows]
    if any(len(values) > 1 for values in present):
        raise _given_twice(name)
    return [values[0] if values else None for values in present]


def _too_deep(name: Name) -> InvalidRowError:
    return InvalidRowError(f"feature {show(name)} is nested over {MAX_NESTING} deep")


def _given_twice(name: Name) -> InvalidRowError:
    return InvalidRowError(f"feature {show(name)} is given twice, once in a nested value")
