"""Single rows as packed bytes, which cost less to make and to join than lists of floats."""

import struct
from collections.abc import Callable, Sequence
from operator import getitem, itemgetter
from typing import Any

import numpy as np

from tsdt_stream._core.jit import Floats
from tsdt_stream._data.encoding import encode_fast, encode_row
from tsdt_stream._data.scalars import MAX_TARGET, Name, Scalar
from tsdt_stream._data.schema import Schema


class Packer:
    """Packs a row's numbers, codes, label and weight as floats. It fits one state of a schema."""

    def __init__(self, schema: Schema) -> None:
        self._schema, self._classes = schema, schema.classes
        self._columns, self._width = schema.columns, len(schema.columns)
        numeric = [name for name in schema.columns if name not in schema.lookups]
        self._numbers_of = _getter(numeric)
        self._categories_of = _getter(list(schema.lookups))
        self._vocabularies = list(schema.lookups.values())
        packed_columns = [schema.columns[name] for name in (*numeric, *schema.lookups)]
        self._reorder = _getter(packed_columns)
        self._places = np.argsort(packed_columns)
        self._pack = struct.Struct(f"{self._width + 2}d").pack
        self._pack_values = struct.Struct(f"{self._width}d").pack
        self._endings = {y: struct.pack("2d", code, 1.0) for y, code in schema.classes.items()}

    @property
    def is_outdated(self) -> bool:
        sizes = len(self._columns), len(self._classes)
        return self._columns is not self._schema.columns or sizes != (
            self._width,
            len(self._endings),
        )

    def pack_fast(self, x: Any, y: Any, weight: float) -> bytes | None:
        """Pack an unchecked row, or return None if anything in it is new or odd."""
        try:
            # Most rows have every feature, and then C code does all the work.
            if len(x) == self._width and type(x) is dict:
                if weight == 1.0 and not self._vocabularies:
                    return self._pack_values(*self._numbers_of(x)) + self._endings[y]
                codes = map(getitem, self._vocabularies, self._categories_of(x))
                return self._pack(*self._numbers_of(x), *codes, self._classes[y], weight)
        except (KeyError, TypeError, struct.error):
            pass
        values = encode_fast(self._schema, x)
        if values is None or type(y) not in (str, int, bool, float) or y not in self._classes:
            return None
        return self._pack(*self._reorder(values), self._classes[y], weight)

    def pack_clean(self, x: dict[Name, Scalar], y: Scalar, weight: float) -> bytes:
        return self._pack(
            *self._reorder(encode_row(self._schema, x)), self._schema.encode_label(y), weight
        )

    def unpack(self, rows: Sequence[bytes]) -> tuple[Floats, Floats, Floats]:
        """The values, in the schema's columns; the labels; and the weights."""
        table = np.ndarray((len(rows), self._width + 2), np.float64, b"".join(rows))
        values = table.take(self._places, axis=1) if self._vocabularies else table[:, :-2]
        return values, table[:, -2], table[:, -1]


class _TargetPacker(Packer):
    def pack_fast(self, x: Any, y: Any, weight: float) -> bytes | None:
        if not ((isinstance(y, float) or type(y) is int) and -MAX_TARGET <= y <= MAX_TARGET):
            return None
        try:
            if len(x) == self._width and type(x) is dict:
                codes = map(getitem, self._vocabularies, self._categories_of(x))
                return self._pack(*self._numbers_of(x), *codes, y, weight)
        except (KeyError, TypeError, struct.error):
            pass
        values = encode_fast(self._schema, x)
        return None if values is None else self._pack(*self._reorder(values), y, weight)


def new_packer(schema: Schema) -> Packer:
    return _TargetPacker(schema) if schema.is_regression else Packer(schema)


def _getter(keys: list[Any]) -> Callable[[Any], Any]:
    if len(keys) > 1:
        return itemgetter(*keys)
    # `itemgetter` takes no empty list, and returns a single item bare.
    return (lambda row: (row[keys[0]],)) if keys else (lambda _row: ())
