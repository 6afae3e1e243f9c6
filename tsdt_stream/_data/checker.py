"""Tells whether values could be learnt one after another, and changes nothing."""

import sys
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from tsdt_stream._core.errors import InvalidRowError
from tsdt_stream._core.jit import Floats
from tsdt_stream._core.limits import MAX_CLASSES
from tsdt_stream._core.pauses import pause
from tsdt_stream._data.columns import Coded, Column, RawColumn, as_coded, as_list
from tsdt_stream._data.encoding import encode_fast
from tsdt_stream._data.kinds import Kind, is_marker
from tsdt_stream._data.nesting import flatten
from tsdt_stream._data.opening import read_row
from tsdt_stream._data.scalars import (
    MAX_TARGET,
    MAX_WEIGHT,
    MIN_WEIGHT,
    Name,
    Scalar,
    as_category,
    as_row,
    clean_name,
    clean_target,
    clean_value,
    clean_weight,
    not_a_number,
    show,
)
from tsdt_stream._data.schema import Declared, Schema


class Limits(NamedTuple):
    """A server's limits, which are stricter than the library's."""

    n_classes: int = MAX_CLASSES
    n_features: int = sys.maxsize  # in one row
    n_characters: int = sys.maxsize  # in a name, a value or a label


NO_LIMITS = Limits()


class Checker:
    def __init__(
        self, schema: Schema, limits: Limits = NO_LIMITS, declared: Declared | None = None
    ) -> None:
        self.schema, self._limits = schema, limits
        self._kinds = dict.fromkeys(declared.typed if declared else (), Kind.CATEGORIES)
        self._orders = {**schema.orders, **declared.orders} if declared else schema.orders
        for order in declared.orders.values() if declared else ():
            for category in order:
                self._check_length(category)
        self._new_labels: dict[Scalar, None] = {}

    def check_row(self, x: object) -> dict[Name, Scalar]:
        """The values that are present in a row, as built-in types."""
        row = read_row(self.schema, x)
        self._check_width(len(row))
        for name, value in row.items():
            self._check_value(name, value)
        return row

    def fitting_part(self, x: dict[Any, Any]) -> dict[Any, Any]:
        """A row that was checked earlier, less the values that its features no longer take."""
        if encode_fast(self.schema, x) is not None:
            return x
        flat = flatten(as_row(x), self.schema.is_wanted)
        if self._takes(flat):
            return dict(flat)
        return {name: value for name, value in flat.items() if self._takes({name: value})}

    def _takes(self, x: object) -> bool:
        with suppress(InvalidRowError):
            self.check_row(x)
            return True
        return False

    def check_label(self, y: object) -> Scalar:
        """The label, as a built-in type."""
        label = self.schema.clean_label(y)
        if self.schema.is_new_label(label) and label not in self._new_labels:
            self._check_length(label)
            self._new_labels[label] = None
            self.schema.check_room_for_classes(self._new_labels, self._limits.n_classes)
        return label

    def check_columns(self, columns: Mapping[Any, RawColumn]) -> dict[Name, Column]:
        """The columns with clean names and values. Only a numeric feature's is an array."""
        checked = {clean_name(name): self._check_column(name, c) for name, c in columns.items()}
        if len(checked) > self._limits.n_features:
            widths: Any = sum(_is_present(column) * 1 for column in checked.values())
            self._check_width(int(widths.max(initial=0)))
        return checked

    def check_labels(self, y: RawColumn) -> Column:
        if self.schema.is_regression:
            return _checked_numbers(y, clean_target, -MAX_TARGET, MAX_TARGET)
        return _checked(as_coded(y), self.schema.classes, self.check_label)

    def _check_column(self, name: Name, column: RawColumn) -> Column:
        pause()
        schema = self.schema
        may_be_numeric = (
            name not in schema.vocabularies and name not in self._orders and _holds_numbers(column)
        )
        if may_be_numeric and self._kind_with(name, 0.0).is_numeric:
            return cast(Column, column)

        def check(given: object) -> Scalar | None:
            value = clean_value(name, given)
            return value if value is None else self._check_value(name, value)

        return _checked(as_coded(column), schema.lookups.get(name, ()), check)

    def _check_value(self, name: Name, value: Scalar) -> Scalar:
        if (order := self._orders.get(name)) is not None:
            self._check_length(name)
            if not (as_category(value) in order or is_marker(value)):
                raise InvalidRowError(
                    f"feature {show(name)} has the ordered categories {show(list(order))}, but "
                    f"got {show(value)}; add it in its place to an ordered categorical column"
                )
            return value
        kind = self._kind_with(name, value)
        if isinstance(value, str):
            self._check_length(value)
            if kind is Kind.NUMBERS and not is_marker(value):
                raise not_a_number(name, value, is_ordered=name in self.schema.monotone)
        return value

    def _kind_with(self, name: Name, value: Scalar) -> Kind:
        if (kind := self._kinds.get(name, Kind.UNDECIDED)) is Kind.UNDECIDED:
            self._check_length(name)
            kind = self._kinds[name] = self.schema.kind_with(name, value)
        return kind

    def _check_length(self, text: object) -> None:
        if isinstance(text, str) and len(text) > (most := self._limits.n_characters):
            raise InvalidRowError(f"{show(text)} is over the limit of {most:,} characters")

    def _check_width(self, n_features: int) -> None:
        if n_features > (most := self._limits.n_features):
            raise InvalidRowError(f"x has {n_features:,} features; the limit is {most:,}")


class WeightlessChecker(Checker):
    """For rows with no weight. They must be sound, but neither decide nor meet a feature's kind."""

    def _check_value(self, name: Name, value: Scalar) -> Scalar:
        self._check_length(value)
        return value


def check_weights(weights: RawColumn) -> Floats:
    return _checked_numbers(weights, clean_weight, MIN_WEIGHT, MAX_WEIGHT)


def _checked(column: Coded, known: Collection[Scalar], check: Callable[[Any], Any]) -> Coded:
    """Check each value that is not `known`, in the order in which rows have them."""
    is_new = partial(_is_new, known)
    values = [None if is_new(value) else value for value in column.values]
    for position in column.firsts(is_new, 0, len(column)):
        try:
            values[column.codes[position]] = check(column.item(position))
        except InvalidRowError as error:
            raise InvalidRowError(error.cause, position) from None
    return Coded(values, column.codes)


def _is_new(known: Collection[Scalar], value: object) -> bool:
    return type(value) not in (str, bool, int, float) or value not in known


def _checked_numbers(
    column: RawColumn, clean: Callable[[object], float], lowest: float, highest: float
) -> Floats:
    if isinstance(column, list) and {int, float}.issuperset(map(type, column)):
        column = np.array(column)
    if _holds_numbers(column):
        numbers = np.asarray(column, np.float64)
        if np.all((numbers >= lowest) & (numbers <= highest)):
            return numbers
    cleaned: list[float] = []
    try:
        cleaned.extend(map(clean, as_list(column)))
    except InvalidRowError as error:
        raise InvalidRowError(error.cause, len(cleaned)) from None
    return np.array(cleaned, np.float64)


def _holds_numbers(column: RawColumn) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind in "iuf"


def _is_present(column: Column) -> Any:
    numbers = column.encode(lambda _: 0.0, 0, len(column)) if isinstance(column, Coded) else column
    return numbers == numbers
