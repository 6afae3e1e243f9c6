"""An Arrow stream's events, with the checks that JSON's have. The stream must be measured first."""

from collections.abc import Collection, Iterator, Sequence
from reprlib import repr as show
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdt_service._api.errors import BadInputError
from tsdt_service._api.items import Events
from tsdt_service._api.limits import MAX_ID
from tsdt_service._bodies.arrow_size import not_arrow, require_within
from tsdt_stream._core.limits import MAX_NESTING
from tsdt_stream._data.arrow_chunks import joined, without_views
from tsdt_stream._data.batch import Batch
from tsdt_stream._data.columns import as_list
from tsdt_stream._data.frames import read_arrow

_VIEW_BYTES = 16  # of a string view; the first four bytes hold the text's length


class ArrowEvents:
    def __init__(self, data: bytes) -> None:
        try:
            options = pa.ipc.IpcReadOptions(use_threads=False)
            table = pa.ipc.open_stream(data, options=options).read_all()
            _check_names(table.schema.names)
            table.validate()
            chunks = (chunk for column in table.columns for chunk in column.chunks)
            require_within(sum(size for chunk in chunks for size in _view_bytes(chunk, 0)))
            table.validate(full=True)
            self._table, self.events = table, _events(table)
        except (pa.ArrowException, OSError, ValueError, ArithmeticError) as error:
            raise not_arrow(error) from None

    def without(self, excluded: Collection[str]) -> tuple[bytes, Events]:
        """The stream and its events, with null for each excluded value."""
        columns = {name: joined(self._table[name]) for name in self._table.schema.names}
        x = _withheld(columns.pop("x"), excluded, "")
        table = pa.table({"x": x} | {name: _used_part(part) for name, part in columns.items()})
        with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as stream:
            stream.write_table(table)
        return sink.getvalue().to_pybytes(), _events(table)


def _events(table: pa.Table) -> Events:
    if not pa.types.is_struct(table["x"].type):
        raise BadInputError(f"x must be a struct of features, not {table['x'].type}")
    if table["x"].null_count:
        raise BadInputError("x is null", pc.index(table["x"].is_null(), True).as_py())
    columns = {name: read_arrow(table[name]) for name in table.schema.names if name != "id"}
    for name in ("y", "w"):
        if name in columns and (
            isinstance(columns[name], dict) or pa.types.is_temporal(table[name].type)
        ):
            raise BadInputError(f"{name} must hold numbers, strings or booleans")
    ids = _ids(joined(table["id"])) if "id" in table.schema.names else [None] * len(table)
    return Events(ids, Batch(columns["x"], columns["y"], columns.get("w", np.ones(len(table)))))


def _ids(array: pa.Array) -> list[Any]:
    kind = getattr(array.type, "value_type", array.type)
    is_text = kind in (pa.string(), pa.large_string(), pa.string_view())
    if not (is_text or pa.types.is_integer(kind) or pa.types.is_null(kind)):
        raise BadInputError(f"id must hold strings or integers, not {kind}")
    if pa.types.is_dictionary(array.type):
        ids = as_list(read_arrow(array))
    else:
        ids = (
            array.to_pylist() if array.null_count else array.to_numpy(zero_copy_only=False).tolist()
        )
    if is_text and max(map(len, filter(None, ids)), default=0) > MAX_ID:
        position = next(at for at, each in enumerate(ids) if len(each or "") > MAX_ID)
        raise BadInputError(f"id: a string id may have {MAX_ID} characters", position)
    return ids


def _view_bytes(array: pa.Array, depth: int) -> Iterator[float]:
    """The bytes of text behind string views. Views repeat text freely, and validation reads all."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        raise BadInputError(f"a column has the extension type {show(kind.extension_name)}")
    if pa.types.is_struct(kind):
        if len(set(names := kind.names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise BadInputError(f"feature {show(twice)} is given twice")
        if depth > MAX_NESTING:
            raise BadInputError(f"x is nested over {MAX_NESTING} deep")
        for position, field in enumerate(kind):
            if not pa.types.is_primitive(field.type):
                yield from _view_bytes(array.field(position), depth + 1)
    elif pa.types.is_dictionary(kind):
        yield from _view_bytes(array.dictionary, depth)
    elif pa.types.is_string_view(kind) and len(array):
        views = np.frombuffer(buffer := array.buffers()[1], "<u4", len(buffer) // 4)
        yield views[:: _VIEW_BYTES // 4].sum(dtype=np.float64)


def _withheld(array: pa.Array, excluded: Collection[str], prefix: str) -> pa.Array:
    if prefix and prefix[:-1] in excluded:
        return pa.nulls(len(array))
    if not (pa.types.is_struct(array.type) and (names := array.type.names)):
        return _used_part(array)
    parts = zip(names, array.flatten(), strict=True)
    kept = [_withheld(part, excluded, f"{prefix}{name}.") for name, part in parts]
    return pa.StructArray.from_arrays(kept, names)


def _used_part(array: pa.Array) -> pa.Array:
    """A copy with only what its rows show, since the rest may be an excluded column's.

    Columns can share a dictionary or a buffer, and a null can have a value beneath it.
    """
    if not pa.types.is_dictionary(kind := array.type):
        return without_views(array).take(np.arange(len(array)))
    indices, values = array.indices, without_views(array.dictionary)
    if kind.ordered and not pa.types.is_struct(kind.value_type):  # The order needs every entry.
        return pa.DictionaryArray.from_arrays(_used_part(indices), _used_part(values), ordered=True)
    used = indices.dictionary_encode()
    return pa.DictionaryArray.from_arrays(used.indices, values.take(used.dictionary))


def _check_names(names: Sequence[str]) -> None:
    if not {"x", "y"} <= set(names) <= {"x", "y", "id", "w"} or len(set(names)) < len(names):
        raise BadInputError(
            "the columns must be x (a struct of features), y and, if wanted, id and w; "
            f"not {show(list(names))}"
        )
