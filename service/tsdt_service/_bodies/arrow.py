"""A stream's events, by column, with the checks that JSON's have."""

from collections.abc import Sequence
from reprlib import repr as show
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tsdt_service._api.errors import BadInputError
from tsdt_service._api.limits import MAX_ID
from tsdt_service._api.messages import EventId
from tsdt_service._bodies.arrow_size import not_arrow, require_within
from tsdt_service._bodies.columns import EventColumns, Nested
from tsdt_stream._engine import MAX_NESTING, Coded, Column, pause

_VIEW_BYTES = 16  # of a string view, whose first four are its length


def read_events(data: bytes) -> EventColumns:
    """The stream must have been measured."""
    try:
        options = pa.ipc.IpcReadOptions(use_threads=False)
        table = pa.ipc.open_stream(data, options=options).read_all()
        _check_names(table.schema.names)
        table.validate()
        reader = _Reader()
        for chunk in (chunk for column in table.columns for chunk in column.chunks):
            reader.count_views(chunk)
        table.validate(full=True)
        arrays = {name: _whole(table[name]) for name in table.schema.names}
        if not pa.types.is_struct(arrays["x"].type):
            raise BadInputError(f"x must be a struct of features, not {arrays['x'].type}")
        _require_present(arrays["x"], "x")
        x, y = reader.struct(arrays["x"], 0), reader.column(arrays["y"], "y")
        ids = reader.ids(arrays["id"] if "id" in arrays else pa.nulls(len(table)))
        weights = reader.weights(arrays["w"]) if "w" in arrays else np.ones(len(table))
    except (pa.ArrowException, OSError, ValueError, ArithmeticError) as error:
        raise not_arrow(error) from None
    return EventColumns(x, y, ids, weights)


class _Reader:
    """Counts the text that rows refer to, since views and dictionaries can repeat it for free."""

    def __init__(self) -> None:
        self._n_bytes = 0.0

    def count_views(self, array: pa.Array) -> None:
        """Before the full validation, which reads each view's text."""
        kind = array.type
        if isinstance(kind, pa.BaseExtensionType):
            raise BadInputError(f"a column has the extension type {show(kind.extension_name)}")
        if pa.types.is_struct(kind):
            for position, field in enumerate(kind):
                if not pa.types.is_primitive(field.type):
                    self.count_views(array.field(position))
        elif pa.types.is_dictionary(kind):
            self.count_views(array.dictionary)
        elif pa.types.is_string_view(kind) and len(array):
            views = np.frombuffer(buffer := array.buffers()[1], "<u4", len(buffer) // 4)
            self._count(views[:: _VIEW_BYTES // 4].sum(dtype=np.float64))

    def struct(self, array: pa.StructArray, depth: int) -> Nested:
        names = [field.name for field in array.type]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise BadInputError(f"feature {show(twice)} is given twice")
        if depth > MAX_NESTING:
            raise BadInputError(f"x is nested over {MAX_NESTING} deep")
        return {
            name: self.struct(own, depth + 1)
            if isinstance(own, pa.StructArray)
            else self.column(own, name)
            for name, own in zip(names, array.flatten(), strict=True)
        }

    def column(self, array: pa.Array, name: str) -> Column:
        pause()
        kind = array.type
        if pa.types.is_floating(kind) or (pa.types.is_integer(kind) and not array.null_count):
            numbers: NDArray[Any] = array.to_numpy(zero_copy_only=False)
            return numbers
        if pa.types.is_decimal(kind) or pa.types.is_null(kind):
            return np.array([np.nan if v is None else float(v) for v in array.to_pylist()])
        if pa.types.is_struct(kind):
            raise BadInputError(f"{show(name)} must hold numbers, strings or booleans")
        if pa.types.is_boolean(kind) and not array.null_count:
            return Coded(array.to_numpy(zero_copy_only=False).view(np.uint8), [False, True])
        if not pa.types.is_dictionary(kind):
            array = _without_views(array).dictionary_encode()
            return Coded(_codes(array), [*array.dictionary.to_pylist(), None])
        return self._through_dictionary(array, self.column(array.dictionary, name))

    def _through_dictionary(self, array: pa.DictionaryArray, own: Column) -> Column:
        if not isinstance(own, Coded):
            codes = _codes(array)
            return Coded(codes, [*own.tolist(), None]) if array.null_count else own[codes]
        codes = np.append(own.codes, len(own.values))[_codes(array)]
        lengths = np.array([len(v) if isinstance(v, str) else 0 for v in (*own.values, None)])
        self._count(lengths[codes].sum())
        return Coded(codes, [*own.values, None])

    def ids(self, array: pa.Array) -> list[EventId | None]:
        if pa.types.is_null(array.type):
            return [None] * len(array)
        if pa.types.is_dictionary(array.type):
            self.column(array, "id")
            array = _without_views(array.dictionary).take(array.indices)
        array = _without_views(array)
        if pa.types.is_integer(array.type):
            return array.to_pylist() if array.null_count else array.to_numpy().tolist()  # type: ignore[no-any-return]
        if array.type not in (pa.string(), pa.large_string()):
            raise BadInputError(f"id must hold strings or integers, not {array.type}")
        ids: list[Any] = array.to_numpy(zero_copy_only=False).tolist()
        if (pc.max(pc.binary_length(array)).as_py() or 0) > MAX_ID:  # Bytes are quicker to count.
            for position in (at for at, each in enumerate(ids) if len(each or "") > MAX_ID):
                raise BadInputError(f"id: a string id may have {MAX_ID} characters", position)
        return ids

    def weights(self, array: pa.Array) -> NDArray[np.float64]:
        _require_present(array, "w")
        if isinstance(weights := self.column(array, "w"), Coded):
            raise BadInputError(f"w must hold numbers, not {array.type}")
        return weights.astype(np.float64)

    def _count(self, n_bytes: float) -> None:
        self._n_bytes += n_bytes
        require_within(self._n_bytes)


def _check_names(names: Sequence[str]) -> None:
    if not {"x", "y"} <= set(names) <= {"x", "y", "id", "w"} or len(set(names)) < len(names):
        raise BadInputError(
            "the columns must be x (a struct of features), y and, if wanted, id and w; "
            f"not {show(list(names))}"
        )


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _without_views(array: pa.Array) -> pa.Array:
    return array.cast(pa.large_string()) if pa.types.is_string_view(array.type) else array


def _codes(array: pa.DictionaryArray) -> NDArray[Any]:
    """A null takes the code after the dictionary's last."""
    indices = array.indices
    if array.null_count:
        indices = indices.cast(pa.int64(), safe=False).fill_null(len(array.dictionary))
    return indices.to_numpy()  # type: ignore[no-any-return]


def _require_present(array: pa.Array, name: str) -> None:
    if array.null_count:
        raise BadInputError(f"{name} is null", pc.index(array.is_null(), True).as_py())
