"""A frame's column of categories or mixed values, in which each distinct value is handled once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.errors import InvalidRowError
from tsdt_stream._core.jit import Floats
from tsdt_stream._data.scalars import Name, Scalar, clean_value
from tsdt_stream._data.schema import MISSING, Checker, Schema

# Within either set, values that are equal also mean the same. True and 1 need not.
_ALIKE = ({str, int, float, type(None)}, {str, bool, type(None)})


@dataclass(frozen=True)
class Coded:
    values: list[Scalar | None]  # clean, with None for the missing
    ids: NDArray[np.intp]  # by row: its place in `values`

    def item(self, position: int) -> Scalar | None:
        return self.values[int(self.ids[position])]

    def take(self, positions: list[int]) -> "Coded":
        return Coded(self.values, self.ids[positions])

    def firsts(self, is_wanted: Callable[[Scalar], bool], start: int, stop: int) -> list[int]:
        """The position, from `start` to `stop`, at which each wanted value first appears."""
        values, ids = self._part(start, stop)
        wanted = np.array([value is not None and is_wanted(value) for value in values], np.bool_)
        if not wanted.any():
            return []
        positions = np.flatnonzero(wanted[ids])
        _, firsts = np.unique(ids[positions], return_index=True)
        return list(map(int, start + positions[firsts]))

    def encode(self, code_of: Callable[[Scalar], float], start: int, stop: int) -> Floats:
        values, ids = self._part(start, stop)
        codes = [MISSING if value is None else code_of(value) for value in values]
        return np.array(codes).take(ids)

    def _part(self, start: int, stop: int) -> tuple[list[Scalar | None], NDArray[np.intp]]:
        """Some rows, with no more values than rows, so that short parts cost little."""
        ids = self.ids[start:stop]
        if len(self.values) <= len(ids):
            return self.values, ids
        present, ids = np.unique(ids, return_inverse=True)
        return [self.values[value_id] for value_id in present.tolist()], ids


Column = Floats | Coded  # plain numbers have NaN for the missing


def read_numbers(column: nw.Series[Any] | NDArray[Any]) -> Floats:
    if isinstance(column, np.ndarray):
        return column.astype(np.float64)
    if column.implementation.is_pandas_like():
        return np.asarray(column.to_native().to_numpy(np.float64, na_value=MISSING))
    is_polars = column.implementation.is_polars()  # Its widest integers have no NumPy type.
    return np.asarray((column.cast(nw.Float64) if is_polars else column).to_numpy(), np.float64)


def read_column(name: Name, column: nw.Series[Any] | NDArray[Any], schema: Schema) -> Coded:
    """Clean a series, or an array of integers or booleans, and check it against the schema."""
    values, ids = _code_array(column) if isinstance(column, np.ndarray) else _code_series(column)
    if isinstance(column, nw.Series) and column.dtype in (nw.Categorical, nw.Enum):
        used, ids = factorise(ids)  # Its list may have others, and in any order.
        values = [values[value_id] for value_id in used]
    checker = Checker(schema)
    try:
        for value_id, raw in enumerate(values):
            values[value_id] = value = clean_value(name, raw)
            if value is not None:
                checker.check_value(name, value)
    except InvalidRowError as error:
        raise InvalidRowError(error.cause, int(np.argmax(ids == value_id))) from None
    return Coded(values, ids)


def _code_series(series: nw.Series[Any]) -> tuple[list[Any], NDArray[np.intp]]:
    if (array := as_plain_array(series)) is not None and array.dtype.kind != "f":
        return _code_array(array)
    native = series.to_native()
    if str(getattr(native, "dtype", "")) == "category":  # pandas' own, which may hold anything
        places, distinct = native.factorize(use_na_sentinel=False)
        return distinct.tolist(), places
    if (
        series.dtype in (nw.String, nw.Categorical, nw.Enum)
        and str(getattr(native, "dtype", "")) != "object"
    ):
        return _code_by_arrow(series)
    values = as_list(series)
    kinds = set(map(type, values))
    is_alike = any(kinds <= alike for alike in _ALIKE)
    return factorise(values) if is_alike else (values, np.arange(len(values)))


def as_plain_array(series: nw.Series[Any]) -> NDArray[Any] | None:
    """Its values, if all are present, and NumPy has their type of number or boolean."""
    dtype = series.dtype
    is_plain = dtype.is_boolean() or dtype.is_float() or dtype.is_integer()
    if not is_plain or dtype in (nw.Int128, nw.UInt128) or series.null_count():
        return None
    return array if (array := series.to_numpy()).dtype.kind in "biuf" else None


def as_list(series: nw.Series[Any]) -> list[Any]:
    native = series.to_native()
    is_of_arrow = hasattr(getattr(native, "dtype", None), "pyarrow_dtype")
    return list(series.to_arrow().to_pylist() if is_of_arrow else series.to_list())


def _code_by_arrow(series: nw.Series[Any]) -> tuple[list[Any], NDArray[np.intp]]:
    import pyarrow as pa  # noqa: PLC0415 (slow to import)

    column = series.to_arrow()
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    coded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    distinct = coded.dictionary.to_pylist()
    places = coded.indices.cast(pa.int64()).fill_null(len(distinct)).to_numpy()
    return [*distinct, None], places


def _code_array(column: NDArray[Any]) -> tuple[list[Any], NDArray[np.intp]]:
    """As `factorise`, but a column of 0s and 1s serves as its own ids."""
    if len(column) and column.min() >= 0 and column.max() <= 1:
        return np.array([0, 1], column.dtype).tolist(), column.astype(np.intp, copy=False)
    return factorise(column)


def factorise(values: NDArray[Any] | list[Any]) -> tuple[list[Any], NDArray[np.intp]]:
    """The distinct values in order of appearance, and each row's place among them."""
    if isinstance(values, np.ndarray):
        import pandas as pd  # noqa: PLC0415 (slow to import, and loaded already by most callers)

        places, distinct = pd.factorize(values, use_na_sentinel=False)
        return distinct.tolist(), places
    ids = {value: value_id for value_id, value in enumerate(dict.fromkeys(values))}
    return list(ids), np.fromiter(map(ids.__getitem__, values), np.intp, len(values))
