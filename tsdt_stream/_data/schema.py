"""The schema, learnt on the way: a column per feature, and a code per category and class."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from tsdt_stream._core.errors import InvalidRowError
from tsdt_stream._core.jit import Flags
from tsdt_stream._core.limits import MAX_CATEGORIES, MAX_CLASSES, Budget
from tsdt_stream._core.savepoint import Restore, savepoint
from tsdt_stream._data.nesting import flatten
from tsdt_stream._data.scalars import (
    Name,
    Row,
    Scalar,
    as_category,
    as_row,
    clean_label,
    clean_row,
    clean_target,
    is_number,
    not_a_number,
    show,
)

MISSING = math.nan
UNNAMED = 0.0  # the code of every category that has no code of its own

FOR_AMOUNTS = (
    'To predict a number, use a regressor: TSDTRegressor, SparseTreeRegressor, "task": '
    '"regression" or --task regression'
)

Vocabulary = dict[Scalar, float]  # a feature's categories, with codes that count from 1

_ENTRY_BYTES = 160  # a slot in a dict, with a short key and its code


class Schema:
    """Turns a row into a list of floats. Features and categories past a limit go unnamed."""

    def __init__(
        self,
        nominal: Iterable[Name] | None = None,
        budget: Budget | None = None,
        monotone: Mapping[Name, int] | None = None,
        excluded: Iterable[Name] | None = None,
        *,
        is_regression: bool = False,
    ) -> None:
        self.is_regression = is_regression  # If so, it never has a class.
        self._budget = budget or Budget()
        self.nominal = frozenset(nominal or ())
        self.monotone = {name: sign for name, sign in (monotone or {}).items() if sign}
        self.excluded = frozenset(excluded or ())  # These get no column.
        self.withheld: frozenset[Name] = frozenset()  # the excluded features that rows have had
        self.typed: frozenset[Name] = frozenset()  # as `nominal`, but by their columns' types
        # Numeric features that have had text, and so go on taking it, as missing.
        self.takes_text: frozenset[Name] = frozenset()
        self.notes: dict[str, Any] = {}  # a host's, on how it reads the values
        self._expected: Mapping[Name, bool] = {}
        self.classes: dict[Scalar, int] = {}
        self.labels: list[Scalar] = []  # the classes again, by code
        self._class_bytes = 0
        self.set_features([])

    def set_features(self, features: Iterable[tuple[Name, Sequence[Scalar] | None]]) -> None:
        """Replace all features, each given with its categories, or with None if it is numeric."""
        self.columns: dict[Name, int] = {}
        self.vocabularies: dict[Name, Vocabulary] = {}
        self.full: frozenset[str] = frozenset()  # the limits that have turned something away
        self._numeric_columns: dict[Name, int] = {}
        self._blank: list[float] = []
        self._feature_bytes = 0
        for name, categories in features:
            self._add_feature(name, categorical=categories is not None)
            for category in categories or ():
                self._add_category(name, category)

    def features(self) -> list[tuple[Name, list[Scalar] | None]]:
        """The features in column order, as `set_features` takes them."""
        known = self.vocabularies
        return [(name, list(known[name]) if name in known else None) for name in self.columns]

    def savepoint(self) -> Restore:
        """Its containers only ever grow or are replaced, so their lengths are all that it needs."""
        containers: list[Any] = [self.classes, self.labels, self.columns, self.vocabularies]
        containers += [self._numeric_columns, self._blank, *self.vocabularies.values()]
        lengths, restore_attributes = list(map(len, containers)), savepoint([self])

        def restore() -> None:
            restore_attributes()
            for container, length in zip(containers, lengths, strict=True):
                while len(container) > length:
                    container.popitem() if isinstance(container, dict) else container.pop()

        return restore

    @property
    def n_bytes(self) -> int:
        return self._feature_bytes + self._class_bytes

    @property
    def n_counts(self) -> int:
        """Those that a leaf keeps: one for each class, or one for all of a regression's rows."""
        return len(self.classes) + self.is_regression

    @contextmanager
    def expecting(self, categorical: Mapping[Name, bool]) -> Iterator[None]:
        """Let new features start as categories, whatever their first values. True is for good."""
        try:
            self._expected = categorical
            yield
        finally:
            self._expected = {}

    def is_nominal(self, name: Name) -> bool:
        return name in self.nominal or name in self.typed

    def categorical_flags(self) -> Flags:
        return np.array([name in self.vocabularies for name in self.columns], np.bool_)

    def n_codes(self) -> list[int]:
        """By column: its categories and the code for the unnamed, or 0 if it is numeric."""
        known = self.vocabularies
        return [len(known[name]) + 1 if name in known else 0 for name in self.columns]

    def directions(self) -> dict[Name, int]:
        """Those of the monotone features, for the target or for the class that came second."""
        if not (self.monotone and (self.is_regression or len(self.labels) == 2)):
            return {}
        keys = [(isinstance(label, str), label) for label in self.labels]
        sign = 1 if keys == sorted(keys) else -1
        return {name: sign * own for name, own in self.monotone.items() if name in self.columns}

    def clean_row(self, x: object) -> dict[Name, Scalar]:
        """The values that are present, as built-in types. Of an excluded one, only the name."""
        flat = flatten(as_row(x), self.is_wanted)
        if named := self.excluded and self.excluded.intersection(flat):
            flat = {**flat, **dict.fromkeys(named, 0.0)}
        return clean_row(flat)

    def is_wanted(self, name: Name) -> bool:
        return name not in self.excluded

    def clean_label(self, y: object) -> Scalar:
        return clean_target(y) if self.is_regression else clean_label(y)

    def is_new_label(self, y: Scalar) -> bool:
        return not (self.is_regression or y in self.classes)

    def encode_label(self, y: Scalar) -> float:
        return float(y) if self.is_regression else self.classes[y]

    def encode_fast(self, x: Row) -> list[float] | None:
        """Encode a row of known, built-in values, or else return None."""
        row = self._blank.copy()
        numeric = self._numeric_columns
        try:
            for name, value in x.items():
                kind = type(value)
                if kind is float and name in numeric:
                    row[numeric[name]] = value
                elif kind is int and name in numeric:
                    row[numeric[name]] = float(value)
                elif name in self.excluded:
                    if name not in self.withheld:
                        return None
                elif value is not None and value == value:
                    row[self.columns[name]] = self.vocabularies[name][value]
        except (KeyError, TypeError, ValueError, ArithmeticError, AttributeError):
            return None
        return row

    def encode(self, x: dict[Name, Scalar]) -> list[float]:
        """Encode a clean row. What the schema has no place for is missing or unnamed."""
        row = self._blank.copy()
        for name, value in x.items():
            if name in self.columns:
                row[self.columns[name]] = self.encode_value(name, value)
        return row

    def encode_value(self, name: Name, value: Scalar) -> float:
        if name in self.vocabularies:
            return self.vocabularies[name].get(value, UNNAMED)
        return float(value) if is_number(value) else MISSING

    def is_new(self, name: Name, value: Scalar) -> bool:
        """Whether admitting this value would change anything, even only the limits met."""
        if name in self.excluded:
            return name not in self.withheld
        if name not in self.columns:
            return "max_features" not in self.full
        vocabulary = self.vocabularies.get(name)
        if vocabulary is None or value in vocabulary or as_category(value) is None:
            return False
        return "max_categories" not in self.full or self._has_room_for_category(name, value)

    def extend(self, x: dict[Name, Scalar], y: Scalar) -> None:
        """Give columns and codes to whatever is new in a checked row."""
        self.add_class(y)
        self.add_values(x)

    def add_values(self, x: dict[Name, Scalar]) -> None:
        # Sorted, so that neither the order of a row's keys nor their case makes a difference.
        for name in sorted((name for name in x if self.is_new(name, x[name])), key=_in_order):
            if name in self.excluded:
                self.withheld |= {name}
            elif name not in self.columns:
                self._add_feature_if_room(name, x[name])
            if name in self.vocabularies:
                self._add_category_if_room(name, x[name])

    def add_class(self, label: Scalar) -> None:
        if self.is_new_label(label):
            self.classes[label] = len(self.classes)
            self.labels.append(label)
            self._class_bytes += _size(label)

    def is_categorical(self, name: Name, first_value: Scalar) -> bool:
        """A feature's kind, which for a new one goes by its first value."""
        if name in self.columns:
            return name in self.vocabularies
        is_declared = name in self.nominal or name in self._expected
        is_category = is_declared or isinstance(first_value, str | bool)
        return is_category and name not in self.monotone

    def check_room_for_classes(self, labels: Collection[Scalar]) -> None:
        """Raise unless all these new labels fit. Unlike a category, a class is never dropped."""
        if self.monotone and len(self.classes) + len(labels) > 2:
            raise InvalidRowError(
                f"the label {show(list(labels)[-1])} is a third class, and monotone applies to two"
            )
        n_bytes = self._class_bytes + sum(map(_size, labels))
        if len(self.classes) + len(labels) > MAX_CLASSES or n_bytes > self._budget.names_bytes:
            raise InvalidRowError(
                f"the label {show(list(labels)[-1])} is one class too many (the limit is "
                f"{MAX_CLASSES}, or fewer if max_size is small); is the label an id or an amount? "
                f"{FOR_AMOUNTS}"
            )

    def _add_feature_if_room(self, name: Name, value: Scalar) -> None:
        has_room = len(self.columns) < self._budget.max_features and self._fits(name)
        if has_room and "max_features" not in self.full:
            self._add_feature(name, categorical=self.is_categorical(name, value))
            self.typed |= {name} if self._expected.get(name) else set()
        else:
            self.full |= {"max_features"}

    def _add_category_if_room(self, name: Name, value: Scalar) -> None:
        category = as_category(value)
        if category is not None and self._has_room_for_category(name, category):
            self._add_category(name, category)
        elif category is not None:
            self.full |= {"max_categories"}

    def _has_room_for_category(self, name: Name, value: Scalar) -> bool:
        return len(self.vocabularies[name]) < MAX_CATEGORIES and self._fits(as_category(value))

    def _fits(self, entry: Any) -> bool:
        return self._feature_bytes + _size(entry) <= self._budget.names_bytes

    def _add_feature(self, name: Name, *, categorical: bool) -> None:
        if categorical:
            self.vocabularies[name] = {}
        else:
            self._numeric_columns[name] = len(self.columns)
        self.columns[name] = len(self.columns)
        self._blank.append(MISSING)
        self._feature_bytes += _size(name)

    def _add_category(self, name: Name, category: Scalar) -> None:
        vocabulary = self.vocabularies[name]
        vocabulary[category] = len(vocabulary) + 1.0
        self._feature_bytes += _size(category)


class Checker:
    """Checks rows against a schema and against each other, and changes nothing."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._is_categorical: dict[Name, bool] = {}
        self._new_labels: dict[Scalar, None] = {}

    @property
    def n_classes(self) -> int:
        return len(self._schema.classes) + len(self._new_labels)

    def check_row(self, x: object) -> dict[Name, Scalar]:
        """The values that are present in a row, as built-in types."""
        row = self._schema.clean_row(x)
        for name, value in row.items():
            self.check_value(name, value)
        return row

    def fitting_part(self, x: object) -> dict[Any, Scalar]:
        """A row that was checked earlier, less its strings in features that are now numeric."""
        fitting = {}
        for name, value in self._schema.clean_row(x).items():
            with suppress(InvalidRowError):
                self.check_value(name, value)
                fitting[name] = value
        return fitting

    def check_value(self, name: Name, value: Scalar) -> None:
        if name not in self._is_categorical:
            self._is_categorical[name] = self._schema.is_categorical(name, value)
        if not (self._is_categorical[name] or is_number(value) or name in self._schema.takes_text):
            raise not_a_number(name, value, is_ordered=name in self._schema.monotone)

    def check_label(self, y: object) -> Scalar:
        """The label, as a built-in type."""
        label = self._schema.clean_label(y)
        if self._schema.is_new_label(label) and label not in self._new_labels:
            self._new_labels[label] = None
            self._schema.check_room_for_classes(self._new_labels)
        return label


def _in_order(name: Name) -> tuple[str, str]:
    return repr(name).casefold(), repr(name)


def _size(entry: Any) -> int:
    # Not `sys.getsizeof`: a string's own size varies with what has been done to it.
    return _ENTRY_BYTES + (2 * len(entry) if isinstance(entry, str) else 0)
