"""Adapters from pandas, polars and Arrow to a batch's columns, and back to a series."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from tsdt_stream._data.batch import Batch
from tsdt_stream._data.columns import Coded, RawColumn, Times
from tsdt_stream._data.kinds import is_number
from tsdt_stream._data.scalars import Name, clean_weight
from tsdt_stream._data.times import known_zone, zone_name

_NOT_FOR_ARROW = ("period", "interval")
_EXACT = 2**53  # A larger integer, as a category, would not survive as a float.


def as_frame(X: Any) -> nw.DataFrame[Any]:
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise TypeError(f"X must be a pandas, polars or pyarrow frame, not {type(X).__name__}")
    return frame


def read_batch(X: Any, y: Any, w: Any, is_wanted: Callable[[Name], bool]) -> Batch:
    # narwhals takes as long to check a pandas frame's names as a thousand rows take to learn.
    is_plain = _is_pandas(X) and len(set(names := X.columns.tolist())) == len(names)
    features = (
        _read_pandas_frame(X, names, is_wanted) if is_plain else read_frame(as_frame(X), is_wanted)
    )
    return Batch(features, *read_outcomes(y, w, len(X)), typed_columns(features))


def read_outcomes(y: Any, w: Any, n_rows: int) -> tuple[RawColumn, RawColumn]:
    weights = np.full(n_rows, clean_weight(w)) if np.isscalar(w) else _read_beside("w", w, n_rows)
    return _read_beside("y", y, n_rows), weights


def read_frame(frame: nw.DataFrame[Any], is_wanted: Callable[[Name], bool]) -> dict[Any, Any]:
    """A column that is not wanted is never read, and is None."""
    if frame.implementation.is_pandas():
        return _read_pandas_frame(frame.to_native(), frame.columns, is_wanted)
    wanted = filter(is_wanted, frame.columns)
    return dict.fromkeys(frame.columns) | {n: _read_series(frame.get_column(n)) for n in wanted}


def _read_pandas_frame(
    X: Any, names: list[Any], is_wanted: Callable[[Name], bool]
) -> dict[Any, Any]:
    columns = dict.fromkeys(names)
    for place, name in enumerate(names):
        if is_wanted(name):
            array = X._get_column_array(place)  # To wrap it in a series takes 20 times as long.
            columns[name] = _widened(array) if _is_plain(array.dtype) else _read_pandas(X[name])
    return columns


def typed_columns(features: dict[Any, Any]) -> frozenset[Name]:
    """The features whose type alone says that their numbers are categories."""
    coded = ((name, column) for name, column in features.items() if isinstance(column, Coded))
    firsts = (
        (name, next((v for v in c.values if v is not None and v == v), "")) for name, c in coded
    )
    return frozenset(name for name, first in firsts if is_number(first))


def read_arrow(array: Any) -> Any:
    """A column, or a struct's dict of columns."""
    import pyarrow as pa  # noqa: PLC0415 (slow to import)

    from tsdt_stream._data.arrow_chunks import joined, without_views  # noqa: PLC0415

    if isinstance(array, pa.ChunkedArray):
        array = joined(array)
    kind = array.type
    if pa.types.is_struct(kind):
        parts = zip(kind.names, array.flatten(), strict=True)
        return {name: read_arrow(part) for name, part in parts}
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        array = without_views(array).dictionary_encode()
    if isinstance(array, pa.DictionaryArray):
        values, codes = [*array.dictionary.to_pylist(), None], array.indices
        codes = codes.cast(pa.int64()).fill_null(len(values) - 1) if codes.null_count else codes
        return Coded(values, codes.to_numpy(), values[:-1] if array.type.ordered else ())
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        return _read_temporal(array)
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or kind == pa.bool_():
        numbers = array.to_numpy(zero_copy_only=False)
        is_rounded = (
            pa.types.is_integer(kind) and array.null_count and np.any(abs(numbers) >= _EXACT)
        )
        if numbers.dtype != object and not is_rounded:
            return _widened(numbers)
    return array.to_pylist()


def _read_temporal(array: Any) -> Any:
    import pyarrow as pa  # noqa: PLC0415 (slow to import)

    kind = array.type
    if is_clock := pa.types.is_time(kind):
        array = array.cast(pa.time64("ns")).view(pa.timestamp("ns"))
    values, zone = array.to_numpy(zero_copy_only=False), getattr(kind, "tz", None)
    if pa.types.is_duration(kind):
        return _seconds(values)
    return Times(values, zone and known_zone(zone), not is_clock, not pa.types.is_date(kind))


def take_series(
    values: list[Any], codes: NDArray[Any], places: NDArray[Any], *, like: nw.DataFrame[Any]
) -> Any:
    """`values[codes[places]]` as a series of the frame's kind, in a type that holds them all."""
    backend = nw.get_native_namespace(like)
    if like.implementation.is_pandas_like():
        distinct = backend.Series(values)
        source = distinct.to_numpy() if isinstance(distinct.dtype, np.dtype) else distinct.array
        taken = source.take(codes).take(places)
        return backend.Series(taken, like.to_native().index, distinct.dtype, copy=False)
    distinct = nw.new_series(None, values, backend=backend).to_native()  # type: ignore[arg-type]
    positions = codes.take(places)
    return (
        distinct.gather(positions) if like.implementation.is_polars() else distinct.take(positions)
    )


def frame_like(matrix: NDArray[Any], names: Sequence[Any], *, like: nw.DataFrame[Any]) -> Any:
    """A frame of the same kind, with its index. Only pandas takes names that are no strings."""
    backend = nw.get_native_namespace(like)
    if like.implementation.is_pandas_like():
        return backend.DataFrame(matrix, like.to_native().index, list(names), copy=False)
    return nw.from_numpy(matrix, list(map(str, names)), backend=backend).to_native()


def _read_series(series: nw.Series[Any]) -> Any:
    if series.implementation.is_pandas_like():
        return _read_pandas(series.to_native())
    if series.dtype in (nw.Object, nw.Int128, nw.UInt128):  # Arrow has no such types.
        return series.to_list()
    return read_arrow(
        series.to_arrow() if series.implementation.is_polars() else series.to_native()
    )


def _read_pandas(series: Any) -> Any:
    if _is_plain(series.dtype):
        return _widened(series.to_numpy())
    if series.dtype == "category":
        codes, distinct = series.factorize(use_na_sentinel=False)
        levels = series.cat.categories.tolist() if series.cat.ordered else ()
        return Coded(distinct.tolist(), codes, levels)
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "mM":
        return (Times if series.dtype.kind == "M" else _seconds)(series.to_numpy())
    if zone := getattr(series.dtype, "tz", None):
        return Times(series.dt.tz_convert(None).to_numpy(), zone_name(zone))
    # Arrow would give a period's number, and an interval's ends.
    if hasattr(series.array, "__arrow_array__") and not str(series.dtype).startswith(
        _NOT_FOR_ARROW
    ):
        return read_arrow(series.array.__arrow_array__())
    return series.tolist()


def _read_beside(name: str, series: Any, n_rows: int) -> RawColumn:
    """The labels or the weights of a frame's rows."""
    column: Any
    if isinstance(series, list | tuple):
        column = list(series)
    elif _is_plain(getattr(series, "dtype", None)) and hasattr(series, "iloc"):
        column = _widened(series.to_numpy())
    elif hasattr(series, "to_pylist"):
        column = read_arrow(series)
    elif isinstance(
        wrapped := nw.from_native(series, series_only=True, pass_through=True), nw.Series
    ):
        column = _read_series(wrapped)
    elif (array := np.asarray(series)).ndim != 1:
        column = {}
    elif np.ma.is_masked(series):
        column = series.tolist()
    else:
        column = _widened(array) if _is_plain(array.dtype) else list(array)
    if isinstance(column, dict):
        raise TypeError(f"{name} must be a series or a list, not {type(series).__name__}")
    if len(column) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but {name} has {len(column)}")
    return column.tolist() if isinstance(column, Times) else column


def _is_pandas(X: Any) -> bool:
    return isinstance(X, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _seconds(durations: NDArray[np.timedelta64]) -> NDArray[Any]:
    return durations / np.timedelta64(1, "s")


def _widened(numbers: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(numbers, np.float64) if numbers.dtype.kind == "f" else numbers
