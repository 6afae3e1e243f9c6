"""Encodes a host's columns in one step, where the schema already knows all that they hold."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.jit import Floats
from tsdt_stream._data.scalars import MAX_TARGET, MAX_WEIGHT, MIN_WEIGHT, Name, Scalar
from tsdt_stream._data.schema import Schema


class Coded(NamedTuple):
    codes: NDArray[Any]  # each row's position in `values`
    values: Sequence[Scalar | None]


Column = NDArray[Any] | Coded  # An array holds numbers, with NaN for a missing one.


class Columns(NamedTuple):
    features: Mapping[Name, Column]
    y: Column
    weights: Floats


class Encoded(NamedTuple):
    values: dict[int, NDArray[Any]]  # by their columns in the schema
    labels: Floats
    weights: Floats

    def block(self, rows: slice, width: int) -> tuple[Floats, Floats, Floats]:
        """Only a block is made dense, since the schema may be far wider than the batch."""
        labels = self.labels[rows]
        matrix = np.full((len(labels), width), math.nan)
        for position, column in self.values.items():
            matrix[:, position] = column[rows]
        return matrix, labels, self.weights[rows]


def encode_known(schema: Schema, columns: Columns) -> Encoded | None:
    """None if any row needs the checks of a single row."""
    features, y, weights = columns
    if not (len(weights) and MIN_WEIGHT <= weights.min() <= weights.max() <= MAX_WEIGHT):
        return None
    values = {}
    for name, column in features.items():
        encoded: NDArray[Any] | None
        if name in schema.excluded:  # The schema must note that a row has had it.
            return None
        if name not in schema.columns:
            encoded = _look_up(column, lambda _: None, math.nan)
        elif name in schema.vocabularies:
            encoded = _look_up(column, schema.vocabularies[name].get, math.nan)
        else:
            encoded = _look_up(column, _number, math.nan) if isinstance(column, Coded) else column
        if encoded is None:
            return None
        if name in schema.columns:
            values[schema.columns[name]] = encoded
    labels = _targets(y) if schema.is_regression else _look_up(y, schema.classes.get, None)
    return None if labels is None else Encoded(values, labels, weights)


def _targets(y: Column) -> Floats | None:
    targets = None if isinstance(y, Coded) else y.astype(np.float64)
    return targets if targets is not None and np.abs(targets).max() <= MAX_TARGET else None


def _number(value: Scalar) -> float | None:
    return None if isinstance(value, str) else float(value)


def _look_up(
    column: Column, code_of: Callable[[Scalar], float | None], missing: float | None
) -> Floats | None:
    """None if that is the code of a value that some row has."""
    if not isinstance(column, Coded):
        distinct, positions = np.unique(column, return_inverse=True)
        column = Coded(positions, distinct.tolist())
    codes = [missing if v is None or v != v else code_of(v) for v in column.values]
    if None in codes and np.array([code is None for code in codes])[column.codes].any():
        return None
    return np.array(codes, np.float64)[column.codes]  # type: ignore[no-any-return]
