"""The two forms in which many rows come: a batch of columns, and a list of single rows."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.errors import InvalidRowError
from tsdt_stream._core.jit import Floats, Longs
from tsdt_stream._data.checker import NO_LIMITS, Checker, Limits, WeightlessChecker, check_weights
from tsdt_stream._data.columns import Coded, RawColumn, as_list, take
from tsdt_stream._data.encoding import encode_columns
from tsdt_stream._data.nesting import flatten_columns
from tsdt_stream._data.opening import flat_columns
from tsdt_stream._data.scalars import Name, Scalar
from tsdt_stream._data.schema import Declared, Schema


class Batch(NamedTuple):
    """Columns as they came. A struct is a dict of columns."""

    features: dict[Any, Any]
    y: RawColumn
    weights: RawColumn
    typed: frozenset[Name] = frozenset()  # the features whose type makes their numbers categories

    def take(self, positions: Longs) -> "Batch":
        return Batch._make([*(take(part, positions) for part in self[:3]), self.typed])

    def by_row(self) -> "SingleRows":
        columns = flatten_columns(self.features, lambda _name: True)
        values = zip(*map(as_list, columns.values()), y := as_list(self.y), strict=True)
        xs = [dict(zip(columns, row, strict=False)) for row in values]
        return SingleRows(xs, y, as_list(self.weights))


class SingleRows(NamedTuple):
    """Rows that are too few, or too unlike each other, to be worth turning into columns."""

    xs: list[Any]
    y: list[Any]
    weights: list[float]

    def take(self, positions: Longs) -> "SingleRows":
        return SingleRows._make(take(part, positions) for part in self)

    def by_row(self) -> "SingleRows":
        return self


class CheckedBatch:
    """A batch's rows that have any weight. Codes are looked up as the schema grows."""

    def __init__(self, batch: Batch, schema: Schema, limits: Limits = NO_LIMITS) -> None:
        features, zones = flat_columns(schema, batch.features)
        wanted = {name: column for name, column in features.items() if schema.is_wanted(name)}
        orders = schema.new_orders(wanted)
        typed = batch.typed.intersection(wanted).difference(
            schema.columns, schema.typed, schema.orders
        )
        withheld = schema.excluded.met_in(features) - schema.withheld
        self.declared = Declared(typed.difference(orders), withheld, zones, orders)
        self._schema, self._limits = schema, limits
        batch = Batch(wanted, batch.y, weights := check_weights(batch.weights))
        if weights.all():
            self._check(batch, Checker)
            return
        for is_chosen, kind in ((weights == 0, WeightlessChecker), (weights, Checker)):
            positions = np.flatnonzero(is_chosen)
            try:
                self._check(batch.take(positions), kind)
            except InvalidRowError as error:
                raise InvalidRowError(error.cause, positions.item(error.position or 0)) from None

    def _check(self, batch: Batch, kind: type[Checker]) -> None:
        checker = kind(self._schema, self._limits, self.declared)
        self.columns = checker.check_columns(batch.features)
        self.labels, self.weights = checker.check_labels(batch.y), np.asarray(batch.weights)

    def __len__(self) -> int:
        return len(self.weights)

    def new_classes(self) -> list[Scalar]:
        labels, is_new = self.labels, self._schema.is_new_label
        if not isinstance(labels, Coded):
            return []
        return list(
            map(labels.item, labels.firsts(lambda y: y is not None and is_new(y), 0, len(self)))
        )

    def row(self, position: int) -> tuple[dict[Name, Scalar], Any, float]:
        values = ((name, column.item(position)) for name, column in self.columns.items())
        x = {name: value for name, value in values if value is not None and value == value}
        return x, self.labels.item(position), self.weights.item(position)

    def first_new(self, start: int, stop: int) -> int:
        """The first position with a feature, a category or a class that the schema lacks."""
        schema, firsts = self._schema, [stop]
        if isinstance(labels := self.labels, Coded):
            firsts += labels.firsts(lambda y: y is not None and schema.is_new_label(y), start, stop)
        for name, column in self.columns.items():
            if name in schema.columns and name not in schema.vocabularies:
                continue
            if isinstance(column, Coded):
                firsts += column.firsts(partial(_is_new, schema, name), start, stop)[:1]
            elif schema.is_new(name, 0.0):
                firsts += (start + np.flatnonzero(~np.isnan(column[start:stop]))[:1]).tolist()
        return min(firsts)

    def block(self, start: int, stop: int) -> tuple[Floats, NDArray[Any], Floats]:
        """The encoded values, the classes' codes or the targets, and the weights."""
        labels, values = self.labels, encode_columns(self._schema, self.columns, start, stop)
        if isinstance(labels, Coded):
            codes = labels.encode(lambda y: self._schema.classes.get(y, -1), start, stop)
            return values, codes.astype(np.int32), self.weights[start:stop]
        return values, labels[start:stop], self.weights[start:stop]


def _is_new(schema: Schema, name: Name, value: Scalar | None) -> bool:
    return value is not None and schema.is_new(name, value)
