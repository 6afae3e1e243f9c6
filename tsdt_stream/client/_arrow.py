"""A frame's events as an Arrow stream, where that says exactly what JSON would."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa

from tsdt_stream._data.arrow_chunks import joined
from tsdt_stream.client._rows import as_list

MEDIA_TYPE = "application/vnd.apache.arrow.stream"
_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}


def table_of(X: Any, columns: Mapping[str, Any]) -> pa.Table | None:
    """None unless `X` is a frame, and each column has one plain type and the frame's length."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not (isinstance(frame, nw.DataFrame) and frame.columns and len(frame)):
        return None
    try:
        features = [_feature(frame.get_column(name)) for name in frame.columns]
        arrays = {
            key: _array(part, len(frame)) for key, part in columns.items() if part is not None
        }
        return pa.table({"x": pa.StructArray.from_arrays(features, frame.columns), **arrays})
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        return None


def encode_table(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return sink.getvalue().to_pybytes()  # type: ignore[no-any-return]


def _feature(column: nw.Series[Any]) -> pa.Array:
    """A column goes straight to Arrow, since `read_frame` would code its text for nothing."""
    array = _plain(column.to_arrow())
    # Arrow would make numbers of the booleans among a column's objects.
    is_coerced = column.dtype == nw.Object and array.type not in (pa.string(), pa.bool_())
    if is_coerced or not isinstance(column.name, str):
        raise TypeError(column.name)
    return array


def _plain(array: Any) -> pa.Array:
    """An array with no dictionary or views, since each slice would carry all of those."""
    array = joined(array) if isinstance(array, pa.ChunkedArray) else array
    if pa.types.is_dictionary(array.type) and array.type.ordered:  # Its dictionary is its order.
        return pa.DictionaryArray.from_arrays(array.indices, _plain(array.dictionary), ordered=True)
    array = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
    kind = array.type
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return array.cast(pa.string())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind in (pa.bool_(), pa.null()):
        return array
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        return array
    raise TypeError(kind)


def _array(column: Any, n_rows: int) -> pa.Array:
    if isinstance(column, Real):
        return pa.array(np.full(n_rows, column))
    if isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "biuf":
        return pa.array(column)
    values = as_list(column)
    [kind] = set(map(type, values))  # Arrow would turn the class 1 into 1.0 beside 1.5.
    if kind not in _TYPES:
        raise TypeError(kind)
    return pa.array(values, _TYPES[kind])
