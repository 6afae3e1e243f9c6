"""The schema, learnt on the way: a column per feature, and a code per category and class."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from tsdt_stream._core.errors import InvalidRowError
from tsdt_stream._core.jit import Flags
from tsdt_stream._core.limits import MAX_CATEGORIES, Budget
from tsdt_stream._core.savepoint import Restore, savepoint
from tsdt_stream._data.columns import Coded
from tsdt_stream._data.kinds import Kind, is_marker, is_number, is_word, kind_for, kind_of
from tsdt_stream._data.nesting import Excluded
from tsdt_stream._data.orders import Order, ranked
from tsdt_stream._data.scalars import Name, Scalar, as_category, clean_label, clean_target, show
from tsdt_stream._data.times import Zone, find_part

MISSING = math.nan
UNNAMED = 0.0  # the code of every category that has no code of its own

FOR_AMOUNTS = (
    'To predict a number, use a regressor: TSDTRegressor, SparseTreeRegressor, "task": '
    '"regression" or --task regression'
)

Vocabulary = dict[Scalar, float]  # a feature's categories, with codes that count from 1
# What rows bring, by name: its categories, None if it is numeric, or "time".
Features = dict[Name, list[Scalar] | Literal["time"] | None]

_ENTRY_BYTES = 160  # a slot in a dict, with a short key and its code


class Declared(NamedTuple):
    """What a batch's columns tell beyond their values, and a schema does not know yet."""

    typed: frozenset[Name] = frozenset()
    withheld: frozenset[Name] = frozenset()
    zones: Mapping[Name, Zone] = {}
    orders: Mapping[Name, Order] = {}


class TimedRow(dict[Name, Scalar]):
    """A clean row with the parts of times that its schema has not met."""

    zones: dict[Name, Zone]


class Schema:
    """Features and categories past a limit go unnamed."""

    is_regression = False
    label_type: type = np.int32
    markers_decide = False  # Earlier releases took a feature's first marker for a category.

    def __init__(
        self,
        nominal: Iterable[Name] | None = None,
        budget: Budget | None = None,
        monotone: Mapping[Name, int] | None = None,
        excluded: Iterable[Name] | None = None,
        times: Iterable[Name] | None = None,
    ) -> None:
        """With `times` None, times are refused, and ordered categories are plain ones."""
        self.named_times = None if times is None else frozenset(times)
        self.zones: dict[Name, Zone] = {}  # of the times that rows have had
        self.orders: dict[Name, Order] = {}
        self._budget = budget or Budget()
        self.nominal = frozenset(nominal or ())
        self.monotone = {name: sign for name, sign in (monotone or {}).items() if sign}
        self.excluded = Excluded(excluded or ())  # An excluded feature gets no column.
        self.withheld: frozenset[Name] = frozenset()  # the excluded features that rows have had
        self.typed: frozenset[Name] = frozenset()  # as `nominal`, but by their columns' types
        # Numeric features that have had text, and so go on taking it, as missing.
        self.takes_text: frozenset[Name] = frozenset()
        self.notes: dict[str, Any] = {}  # a host's, on how it reads the values
        self.classes: dict[Scalar, int] = {}
        self.labels: list[Scalar] = []  # the classes again, by code
        self._class_bytes = 0
        self.set_features([])

    def set_features(self, features: Iterable[tuple[Name, Sequence[Scalar] | None]]) -> None:
        """Replace all features, each given with its categories, or with None if it is numeric."""
        self.columns: dict[Name, int] = {}
        self.vocabularies: dict[Name, Vocabulary] = {}
        self.lookups: dict[Name, Vocabulary] = {}  # the vocabularies, and the columns' orders
        self.full: frozenset[str] = frozenset()  # the limits that have turned something away
        self.numeric_columns: dict[Name, int] = {}
        self._feature_bytes = 0
        for name, categories in features:
            self._add_feature(name, categorical=categories is not None)
            for category in categories or ():
                self._add_category(name, category)

    def features(self) -> list[tuple[Name, list[Scalar] | None]]:
        """The features in column order, as `set_features` takes them."""
        known = self.vocabularies
        return [(name, list(known[name]) if name in known else None) for name in self.columns]

    def as_given(self) -> Features:
        """The features as rows bring them: with each time whole, and not in its parts."""
        known, own = self.lookups, (n for n in self.columns if not find_part(n, self.zones))
        features: Features = {name: list(known[name]) if name in known else None for name in own}
        return features | dict.fromkeys(self.zones, "time")

    def savepoint(self) -> Restore:
        """The containers only grow or are replaced, so a savepoint needs only their lengths."""
        containers: list[Any] = [self.classes, self.labels, self.columns, self.vocabularies]
        containers += [self.numeric_columns, self.lookups, *self.vocabularies.values()]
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
        """The counts that a leaf keeps."""
        return len(self.classes)

    def declare(self, declared: Declared) -> None:
        self.typed, self.withheld = self.typed | declared.typed, self.withheld | declared.withheld
        self.zones, self.orders = (
            {**self.zones, **declared.zones},
            {**self.orders, **declared.orders},
        )
        if declared.orders:
            full = self.full
            self.set_features(self.features())
            self.full = full

    def new_orders(self, columns: Mapping[Name, Any]) -> dict[Name, Order]:
        """A feature that began without an order, or is named as nominal, keeps none."""
        orders = {}
        for name, column in columns.items() if self.named_times is not None else ():
            known = self.orders.get(name, {})
            if isinstance(column, Coded) and 0 < len(column.levels) <= MAX_CATEGORIES:
                is_free = name not in self.columns and not self.is_nominal(name)
                order = ranked(name, column.levels, known) if known or is_free else known
                if len(known) < len(order) <= MAX_CATEGORIES and self._fits(*order):
                    orders[name] = order
        return orders

    def make_numeric(self, name: Name, kind: Kind) -> None:
        self.set_features([(n, None if n == name else known) for n, known in self.features()])
        self.takes_text |= {name} if kind is Kind.NUMBERS_AND_TEXT else set()

    def drop_excluded(self) -> None:
        self.withheld = self.excluded.met_in({*self.withheld, *self.columns})
        self.set_features([(n, known) for n, known in self.features() if self.may_have_column(n)])
        self.zones = {name: zone for name, zone in self.zones.items() if self.is_wanted(name)}

    def may_have_column(self, name: Name) -> bool:
        part = find_part(name, self.zones)
        return (
            self.is_wanted(part.name if part else name)
            and self.is_wanted(name)
            and name not in (self.named_times or ())
        )

    def is_nominal(self, name: Name) -> bool:
        return name in self.nominal or name in self.typed

    def categorical_flags(self) -> Flags:
        return np.array([name in self.vocabularies for name in self.columns], np.bool_)

    def n_codes(self) -> list[int]:
        """By column: its categories and the code for the unnamed, or 0 if it is numeric."""
        known = self.vocabularies
        return [len(known[name]) + 1 if name in known else 0 for name in self.columns]

    def directions(self) -> dict[Name, int]:
        """Each monotone feature's direction, for the target or the class that came second."""
        if not (self.monotone and (self.is_regression or len(self.labels) == 2)):
            return {}
        keys = [(isinstance(label, str), label) for label in self.labels]
        sign = 1 if keys == sorted(keys) else -1
        return {
            name: sign * direction
            for name, direction in self.monotone.items()
            if name in self.columns
        }

    def is_wanted(self, name: Name) -> bool:
        return not (self.excluded and name in self.excluded)

    def clean_label(self, y: object) -> Scalar:
        return clean_label(y)

    def is_new_label(self, y: Scalar) -> bool:
        return y not in self.classes

    def encode_label(self, y: Scalar) -> float:
        return self.classes[y]

    def has_new(self, x: dict[Name, Scalar]) -> bool:
        return isinstance(x, TimedRow) or any(map(self.is_new, x, x.values()))

    def is_new(self, name: Name, value: Scalar) -> bool:
        """Whether admitting this value would change anything, even only the limits met."""
        if name in self.excluded:
            return self.excluded.covering(name) not in self.withheld
        if name not in self.columns:
            return "max_features" not in self.full
        vocabulary = self.vocabularies.get(name)
        if vocabulary is None or value in vocabulary or as_category(value) is None:
            return False
        if as_category(value) in vocabulary:
            return False
        return "max_categories" not in self.full or self._has_room_for_category(name, value)

    def extend(self, x: dict[Name, Scalar], y: Scalar) -> None:
        """Give columns and codes to whatever is new in a checked row."""
        self.add_class(y)
        if isinstance(x, TimedRow):
            self.declare(Declared(zones=x.zones))
        # Sorted, so that neither the order of a row's keys nor their case makes a difference.
        for name in sorted((name for name in x if self.is_new(name, x[name])), key=name_order):
            if name in self.excluded:
                self.withheld |= self.excluded.met_in([name])
            elif name not in self.columns:
                self.add_feature(name, self.kind_with(name, x[name]))
            if name in self.vocabularies:
                self.add_category(name, x[name])

    def add_class(self, label: Scalar) -> None:
        if self.is_new_label(label):
            self.classes[label] = len(self.classes)
            self.labels.append(label)
            self._class_bytes += _size(label)

    def set_classes(self, labels: Sequence[Scalar]) -> None:
        self.classes, self.labels, self._class_bytes = {}, [], 0
        for label in labels:
            self.add_class(label)

    def kind_with(self, name: Name, value: Scalar) -> Kind:
        """A feature's kind once it has had this value, unless numbers then outweigh its words."""
        if name in self.numeric_columns or name in self.monotone or name in self.orders:
            return Kind.NUMBERS_AND_TEXT if name in self.takes_text else Kind.NUMBERS
        if self.is_nominal(name) or not self.is_undecided(name):
            return Kind.CATEGORIES
        return Kind.CATEGORIES if self.markers_decide and is_marker(value) else kind_of([value])

    def kind_with_number(self, name: Name) -> Kind:
        """The kind that a feature of categories takes on with one more distinct number."""
        known = self.vocabularies[name]
        # Rare words may have been forgotten, but a feature that was decided has had one.
        n_words = max(sum(map(is_word, known)), not self.is_undecided(name))
        return kind_for(1 + sum(map(is_number, known)), n_words)

    def is_undecided(self, name: Name) -> bool:
        known = self.vocabularies.get(name)
        return known is None or (
            bool(known) and not self.markers_decide and all(map(is_marker, known))
        )

    def check_room_for_classes(self, labels: Collection[Scalar], most: int) -> None:
        """Raise unless all these new labels fit. Unlike a category, a class is never dropped."""
        if self.monotone and len(self.classes) + len(labels) > 2:
            raise InvalidRowError(
                f"the label {show(list(labels)[-1])} is a third class, and monotone applies to two"
            )
        n_bytes = self._class_bytes + sum(map(_size, labels))
        if len(self.classes) + len(labels) > most or n_bytes > self._budget.names_bytes:
            raise InvalidRowError(
                f"the label {show(list(labels)[-1])} is one class too many (the limit is "
                f"{most:,}, or fewer if max_size is small); is the label an id or an amount? "
                f"{FOR_AMOUNTS}"
            )

    def add_feature(self, name: Name, kind: Kind) -> None:
        has_room = len(self.columns) < self._budget.max_features and self._fits(name)
        if has_room and "max_features" not in self.full:
            self._add_feature(name, categorical=not kind.is_numeric)
            self.takes_text |= {name} if kind is Kind.NUMBERS_AND_TEXT else set()
        else:
            self.full |= {"max_features"}

    def add_category(self, name: Name, value: Scalar) -> None:
        category = as_category(value)
        if category is None or category in self.vocabularies[name]:
            return
        if self._has_room_for_category(name, category):
            self._add_category(name, category)
        else:
            self.full |= {"max_categories"}

    def _has_room_for_category(self, name: Name, value: Scalar) -> bool:
        return len(self.vocabularies[name]) < MAX_CATEGORIES and self._fits(as_category(value))

    def _fits(self, *entries: Any) -> bool:
        return self._feature_bytes + sum(map(_size, entries)) <= self._budget.names_bytes

    def _add_feature(self, name: Name, *, categorical: bool) -> None:
        if categorical:
            self.vocabularies[name] = self.lookups[name] = {}
        elif name in self.orders:
            self.lookups[name] = self.orders[name]
            self._feature_bytes += sum(map(_size, self.orders[name]))
        else:
            self.numeric_columns[name] = len(self.columns)
        self.columns[name] = len(self.columns)
        self._feature_bytes += _size(name)

    def _add_category(self, name: Name, category: Scalar) -> None:
        vocabulary = self.vocabularies[name]
        vocabulary[category] = len(vocabulary) + 1.0
        self._feature_bytes += _size(category)


class TargetSchema(Schema):
    """A regression's schema, which has no classes: a leaf counts all its rows together."""

    is_regression, label_type = True, np.float64

    @property
    def n_counts(self) -> int:
        return 1

    def clean_label(self, y: object) -> Scalar:
        return clean_target(y)

    def is_new_label(self, y: Scalar) -> bool:
        return False

    def encode_label(self, y: Scalar) -> float:
        return float(y)


def name_order(name: Name) -> tuple[str, str]:
    return repr(name).casefold(), repr(name)


def _size(entry: Any) -> int:
    # Not `sys.getsizeof`: a string's own size varies with what has been done to it.
    return _ENTRY_BYTES + (2 * len(entry) if isinstance(entry, str) else 0)
