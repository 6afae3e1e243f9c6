"""Data frames of any backend, read once into plain columns and encoded a slice at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import repeat
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.errors import InvalidRowError
from tsdt_stream._core.jit import Floats, Ints
from tsdt_stream._data.columns import Coded, Column, factorise, read_column, read_numbers
from tsdt_stream._data.scalars import (
    MAX_TARGET,
    MAX_WEIGHT,
    MIN_WEIGHT,
    Name,
    Scalar,
    clean_label,
    clean_name,
    clean_target,
    clean_weight,
)
from tsdt_stream._data.schema import MISSING, Checker, Schema


def as_frame(X: Any) -> nw.DataFrame[Any]:
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise TypeError(f"X must be a pandas, polars or pyarrow frame, not {type(X).__name__}")
    return frame


def take_series(values: list[Any], positions: NDArray[Any], *, like: nw.DataFrame[Any]) -> Any:
    """A series of the frame's kind, with its index. Its type is that which holds all `values`."""
    backend = nw.get_native_namespace(like)
    distinct = nw.new_series(None, values, backend=backend).to_native()  # type: ignore[arg-type]
    if like.implementation.is_pandas_like():
        taken = distinct.array.take(positions)
        return backend.Series(taken, nw.maybe_get_index(like), distinct.dtype, copy=False)
    return (
        distinct.gather(positions) if like.implementation.is_polars() else distinct.take(positions)
    )


class Features:
    """The columns of a frame, checked against a schema."""

    def __init__(self, frame: nw.DataFrame[Any], schema: Schema, names: list[Any]) -> None:
        self._schema = schema
        dtypes = frame.schema
        excluded = [name for name in names if name in schema.excluded]
        names = [name for name in names if name not in schema.excluded]
        numeric = {
            name
            for name in names
            if (dtypes[name].is_float() or dtypes[name].is_integer())
            and not schema.is_categorical(name, 0.0)
        }
        self._matrix: NDArray[Any] | None = None
        columns: Iterable[Column]
        if numeric and len(numeric) == len(dtypes):  # One call costs less than one per column.
            matrix = frame.to_numpy()  # Integers become floats later, a block at a time.
            self._matrix = matrix if matrix.dtype.kind in "iu" else np.asarray(matrix, np.float64)
            columns = self._matrix.T
        else:
            columns = (
                read_numbers(column) if name in numeric else read_column(name, column, schema)
                for name, column in zip(
                    names, _raw_columns(frame, dtypes.dtypes(), names), strict=True
                )
            )
        self.columns = dict(zip(map(clean_name, names), columns, strict=True))
        # The schema notes that an excluded column came, and none of its values is read.
        self.columns |= {clean_name(name): np.zeros(len(frame)) for name in excluded}

    def keep(self, positions: Any) -> None:
        self._matrix = None
        self.columns = {name: column.take(positions) for name, column in self.columns.items()}

    def row(self, position: int) -> dict[Name, Scalar]:
        values = ((name, column.item(position)) for name, column in self.columns.items())
        return {name: value for name, value in values if value is not None and value == value}

    def rows_with_unseen_values(self, start: int, stop: int) -> Iterator[int]:
        """The positions at which a feature or category that the schema lacks first appears."""
        schema = self._schema
        for name, column in self.columns.items():
            if name in schema.columns and name not in schema.vocabularies:
                continue
            if isinstance(column, Coded):
                yield from column.firsts(partial(schema.is_new, name), start, stop)
            elif schema.is_new(name, 0.0):
                yield from (start + np.flatnonzero(~np.isnan(column[start:stop]))[:1]).tolist()

    def extend_schema(self) -> None:
        """Give every column its place, in order."""
        schema = self._schema
        for name, column in self.columns.items():
            values = (
                [v for v in column.values if v is not None] if isinstance(column, Coded) else []
            )
            for value in values or [0.0]:
                if schema.is_new(name, value):
                    schema.add_values({name: value})

    def encode(self, start: int, stop: int) -> Floats:
        schema = self._schema
        if self._matrix is not None and list(self.columns) == list(schema.columns):
            return np.asarray(self._matrix[start:stop], np.float64)
        values = np.empty((stop - start, len(schema.columns)), order="F")
        absent = [column for name, column in schema.columns.items() if name not in self.columns]
        values[:, absent] = MISSING
        for name, column in self.columns.items():
            if name not in schema.columns:
                continue
            if isinstance(column, Coded):
                part = column.encode(partial(schema.encode_value, name), start, stop)
            else:
                part = column[start:stop]
            values[:, schema.columns[name]] = part
        return values


class Labels:
    """A column of labels, checked against a schema."""

    def __init__(self, y: Any, n_rows: int, schema: Schema) -> None:
        self._schema = schema
        self._distinct, self._ids = factorise(_hashable(_read_series("y", y, n_rows)))
        checker = Checker(schema)
        for label_id, label in enumerate(self._distinct):
            try:
                self._distinct[label_id] = checker.check_label(label)
            except InvalidRowError as error:
                raise InvalidRowError(error.cause, int(np.argmax(self._ids == label_id))) from None

    def keep(self, positions: list[int]) -> None:
        self._ids = self._ids[positions]

    def row(self, position: int) -> Scalar:
        label: Scalar = self._distinct[self._ids[position]]
        return label

    def rows_with_unseen_values(self, start: int, stop: int) -> Iterator[int]:
        """The positions at which a class that the schema lacks first appears."""
        if all(label in self._schema.classes for label in self._distinct):
            return
        unknown = np.flatnonzero(self.encode(start, stop) < 0)
        _, firsts = np.unique(self._ids[start:stop][unknown], return_index=True)
        yield from (start + unknown[firsts]).tolist()

    def encode(self, start: int, stop: int) -> Ints:
        codes = np.fromiter(map(self._schema.classes.get, self._distinct, repeat(-1)), np.int32)
        return np.asarray(codes.take(self._ids[start:stop]))


class Targets:
    """A column of a regression's targets, checked. It offers what `Labels` does."""

    def __init__(self, y: Any, n_rows: int) -> None:
        series = _read_series("y", y, n_rows)
        is_numeric = isinstance(series, np.ndarray) and series.dtype.kind != "b"
        if not (is_numeric and np.all(np.abs(series := series.astype(np.float64)) <= MAX_TARGET)):
            series = _cleaned(series, clean_target)
        self._values: Floats = series

    def keep(self, positions: list[int]) -> None:
        self._values = self._values[positions]

    def row(self, position: int) -> float:
        return self._values.item(position)

    def rows_with_unseen_values(self, _start: int, _stop: int) -> Iterator[int]:
        return iter(())

    def encode(self, start: int, stop: int) -> Floats:
        return self._values[start:stop]


def read_weights(w: Any, n_rows: int) -> Floats:
    if np.isscalar(w):
        return np.full(n_rows, clean_weight(w))
    series = _read_series("w", w, n_rows)
    if isinstance(series, np.ndarray):
        series = series.astype(np.float64)
        if np.all((series >= MIN_WEIGHT) & (series <= MAX_WEIGHT)):
            return np.asarray(series)
    return _cleaned(series, clean_weight)


def _cleaned(series: Any, clean: Callable[[object], float]) -> Floats:
    numbers: list[float] = []
    try:
        numbers.extend(map(clean, series))
    except InvalidRowError as error:
        raise InvalidRowError(error.cause, len(numbers)) from None
    return np.array(numbers, np.float64)


@contextmanager
def at_row(position: int) -> Iterator[None]:
    """Add a row's position to the error that it causes."""
    try:
        yield
    except InvalidRowError as error:
        raise InvalidRowError(error.cause, position) from None


def _raw_columns(frame: nw.DataFrame[Any], dtypes: list[Any], names: list[Any]) -> Iterable[Any]:
    """Arrays if the whole frame is of one kind of integer or of booleans, or else series."""
    if len(names) == len(dtypes) and len(set(dtypes)) == 1:
        kind = dtypes[0]
        matrix = frame.to_numpy() if kind.is_integer() or kind.is_boolean() else None
        if matrix is not None and matrix.dtype.kind in "biu":  # so nothing is missing
            return np.ascontiguousarray(matrix.T)
    return map(frame.get_column, names)


def _read_series(what: str, series: Any, n_rows: int) -> Any:
    """A NumPy array if the values are all numbers or all booleans, or else a list."""
    values: Any = list(series) if isinstance(series, list | tuple) else np.asarray(series)
    if isinstance(values, np.ndarray) and values.ndim != 1:
        raise TypeError(f"{what} must be a series or a list, not {type(series).__name__}")
    if len(values) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but {what} has {len(values)}")
    return values if isinstance(values, list) or values.dtype.kind in "biuf" else list(values)


def _hashable(labels: Any) -> Any:
    if isinstance(labels, list) and not set(map(type, labels)) <= {str, bool, int, float}:
        for position, label in enumerate(labels):
            with at_row(position):
                labels[position] = clean_label(label)
    return labels
