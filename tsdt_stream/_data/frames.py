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
from tsdt_stream._data.columns import (
    Coded,
    Column,
    as_list,
    as_plain_array,
    factorise,
    read_column,
    read_numbers,
)
from tsdt_stream._data.evidence import outweighs_first_number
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


def expected_categories(frame: nw.DataFrame[Any], schema: Schema) -> dict[Name, bool]:
    """For `Schema.expecting`: the new columns whose type, or whose mix of values, says so."""
    expected: dict[Name, bool] = {}
    for name, dtype in frame.schema.items():
        if name in schema.columns or name in schema.excluded:
            continue
        if dtype in (nw.Categorical, nw.Enum):
            values = frame.get_column(name).drop_nulls()[:1].to_list()
            if values and not isinstance(values[0], str | bool):
                expected[clean_name(name)] = True
        elif dtype in (nw.Object, nw.String) and frame.implementation.is_pandas_like():
            column = frame.get_column(name).to_native()
            if column.dtype == object and outweighs_first_number(column.tolist()):
                expected[clean_name(name)] = False
    return expected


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
        # One call costs less than one per column. Integers become floats later, a block at a time.
        if len(numeric) == len(dtypes) and (matrix := _as_matrix(frame)) is not None:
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


def _as_matrix(frame: nw.DataFrame[Any]) -> NDArray[Any] | None:
    """A frame of numbers or booleans, unless NumPy would have to hold them as objects."""
    dtypes = frame.schema.dtypes()
    if not dtypes or nw.Int128 in dtypes or nw.UInt128 in dtypes:
        return None
    if frame.implementation.is_pandas_like() and not all(
        isinstance(own, np.dtype) for own in frame.to_native().dtypes
    ):
        return None
    return matrix if (matrix := frame.to_numpy()).dtype.kind in "biuf" else None


def _raw_columns(frame: nw.DataFrame[Any], dtypes: list[Any], names: list[Any]) -> Iterable[Any]:
    """Arrays if the whole frame is of one kind of integer or of booleans, or else series."""
    if len(names) == len(dtypes) and len(set(dtypes)) == 1:
        kind = dtypes[0]
        matrix = _as_matrix(frame) if kind.is_integer() or kind.is_boolean() else None
        if matrix is not None and matrix.dtype.kind in "biu":  # so nothing is missing
            return np.ascontiguousarray(matrix.T)
    return map(frame.get_column, names)


def _read_series(what: str, series: Any, n_rows: int) -> Any:
    """A NumPy array if the values are all numbers or all booleans, or else a list."""
    values: Any
    if isinstance(series, list | tuple):
        values = list(series)
    elif hasattr(series, "to_pylist") and hasattr(series, "offset"):  # one chunk of Arrow's
        values = (
            series.to_numpy()
            if str(series.type) in ("double", "int64") and not series.null_count
            else series.to_pylist()
        )
    elif isinstance(own := nw.from_native(series, series_only=True, pass_through=True), nw.Series):
        values = as_list(own) if (array := as_plain_array(own)) is None else array
    else:
        values = series.tolist() if np.ma.is_masked(series) else np.asarray(series)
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
