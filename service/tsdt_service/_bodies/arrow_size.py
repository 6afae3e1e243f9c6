"""What a stream would take in memory, from its metadata alone.

Arrow's reader allocates whatever a stream declares, and offers no limit. So the few fields that
declare sizes are read here, from the flatbuffers that the format's Message.fbs describes.
"""

import struct
from collections.abc import Iterator
from functools import lru_cache
from reprlib import repr as show
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tsdt_service._api.errors import BadInputError, TooLargeError
from tsdt_service._api.limits import (
    MAX_ARROW_FIELDS,
    MAX_ARROW_MESSAGES,
    MAX_ARROW_VALUES,
    MAX_BATCH,
    MAX_UNPACKED_BYTES,
    too_many_items,
)

# The numbers of fields, in the tables Message, DictionaryBatch, RecordBatch, Schema and Field.
_HEADER = 2
_ID, _DATA, _IS_DELTA = range(3)
_N_ROWS, _NODES, _BUFFERS, _COMPRESSION = range(4)
_FIELDS, _SCHEMA_NOTES = 1, 2
_NAME, _TYPE_KIND, _CHILDREN, _FIELD_NOTES = 0, 2, 5, 6
# In Schema.fbs: Null, Int, FloatingPoint, Utf8, Bool, Decimal, Date, Time, Timestamp, Struct,
# Duration, LargeUtf8 and Utf8View.
_KINDS = (1, 2, 3, 5, 6, 7, 8, 9, 10, 13, 18, 20, 24)


class Size(NamedTuple):
    n_bytes: int  # of its buffers, unpacked
    n_values: int


class _Table(NamedTuple):
    """A table in a flatbuffer that Arrow has verified."""

    data: bytes
    start: int

    def place(self, field: int) -> int:
        """The field's position in the data, or 0 if the field is absent."""
        layout = self.start - self.read("<i", self.start)
        is_listed = 4 + 2 * field < self.read("<H", layout)
        offset = self.read("<H", layout + 4 + 2 * field) if is_listed else 0
        return offset and self.start + offset

    def read(self, form: str, place: int) -> int:
        return struct.unpack_from(form, self.data, place)[0]  # type: ignore[no-any-return]

    def number(self, field: int, form: str) -> int:
        return (place := self.place(field)) and self.read(form, place)

    def follow(self, place: int) -> "_Table":
        return _Table(self.data, place + self.read("<I", place))

    def table(self, field: int) -> "_Table":
        if not (place := self.place(field)):
            raise ValueError("a message is empty")
        return self.follow(place)

    def vector(self, field: int) -> tuple[int, int]:
        """A vector's length, and the place of its first item. A string is a vector too."""
        start = (place := self.place(field)) and self.follow(place).start
        return start and self.read("<I", start), start + 4

    def tables(self, field: int) -> Iterator["_Table"]:
        length, start = self.vector(field)
        return map(self.follow, range(start, start + 4 * length, 4))

    def pairs(self, field: int) -> NDArray[np.int64]:
        length, start = self.vector(field)
        return np.frombuffer(self.data, "<i8", 2 * length, start).reshape(-1, 2)


def measure(data: bytes) -> Size:
    """Raises a refusal if the stream is past a limit, or is not one whole stream."""
    if data.startswith(b"ARROW1"):
        raise BadInputError("this is Arrow's file format; send its stream format")
    source = pa.BufferReader(data)
    try:
        size = _measure(pa.ipc.MessageReader.open_stream(source))
    except (pa.ArrowException, OSError, ValueError, IndexError, struct.error) as error:
        raise not_arrow(error) from None
    if source.tell() < len(data):
        raise BadInputError("the body goes on after the end of its Arrow stream")
    return size


def not_arrow(error: Exception) -> BadInputError:
    return BadInputError(f"the body is not a valid Arrow stream: {str(error)[:200]}")


def require_within(n_bytes: float) -> None:
    if n_bytes > MAX_UNPACKED_BYTES:
        raise TooLargeError(
            f"the stream is over {MAX_UNPACKED_BYTES >> 20} MiB once it is unpacked"
        )


def _measure(messages: Iterator[pa.Message]) -> Size:
    n_bytes = n_values = 0.0
    of_dictionaries: dict[int, float] = {}
    n_rows = 0
    for number, message in enumerate(messages, 1):
        if number > MAX_ARROW_MESSAGES:
            raise TooLargeError(f"a stream may hold at most {MAX_ARROW_MESSAGES:,} messages")
        metadata, kind = message.metadata.to_pybytes(), message.type
        if kind == "schema":
            _check_schema(metadata)
            continue
        if b"ARROW:experimental_compression" in metadata:
            raise ValueError("its compression is that of Arrow 0.17")
        header = _header(metadata)
        batch = header.table(_DATA) if kind == "dictionary" else header
        n_unpacked = _unpacked_bytes(batch, message.body)
        if kind == "dictionary":
            key = header.number(_ID, "<q")
            if header.number(_IS_DELTA, "?"):  # The reader copies a whole dictionary to extend it.
                n_unpacked += of_dictionaries.get(key, 0)
            of_dictionaries[key] = n_unpacked
        else:
            n_rows += abs(batch.number(_N_ROWS, "<q"))
        n_bytes, n_values = n_bytes + n_unpacked, n_values + _total(batch.pairs(_NODES)[:, 0])
        require_within(n_bytes)
        if n_rows > MAX_BATCH:
            raise too_many_items()
        if n_values > MAX_ARROW_VALUES:
            raise TooLargeError(f"a stream may hold at most {MAX_ARROW_VALUES:,} values")
    return Size(int(n_bytes), int(n_values))


def _header(metadata: bytes) -> _Table:
    return _Table(metadata, 0).follow(0).table(_HEADER)


def _unpacked_bytes(batch: _Table, body: pa.Buffer) -> float:
    """Buffers may overlap, so their total can exceed the body even with no compression."""
    offsets, lengths = batch.pairs(_BUFFERS).T
    if batch.place(_COMPRESSION) and lengths.any():
        # Each buffer begins with its unpacked length, or with -1 if it is not compressed.
        starts = np.frombuffer(body, np.uint8)[offsets[lengths != 0, None] + np.arange(8)]
        lengths = np.maximum(starts.view("<i8")[:, 0], lengths[lengths != 0])
    return _total(lengths)


def _total(lengths: NDArray[np.int64]) -> float:
    return float(sum(map(abs, lengths.tolist())))  # NumPy's integers could wrap around.


def _require_known_kind(field: _Table) -> None:
    if field.number(_TYPE_KIND, "B") not in _KINDS:
        length, start = field.vector(_NAME)
        name = field.data[start : start + length].decode(errors="replace")
        raise BadInputError(
            f"the column {show(name)} must hold numbers, text, booleans, times or structs of them"
        )


@lru_cache(2)
def _check_schema(metadata: bytes) -> None:
    """Fields may share their names and their children, so a short schema can spell a vast one."""
    schema, n_fields = _header(metadata), 0
    left = [(schema, _FIELDS, _SCHEMA_NOTES, 0)]
    n_bytes = len(metadata)
    while left and n_bytes <= MAX_UNPACKED_BYTES and n_fields <= MAX_ARROW_FIELDS:
        table, children, notes, prefix_bytes = left.pop()
        n_fields += table.vector(children)[0] + table.vector(notes)[0]
        if n_fields <= MAX_ARROW_FIELDS:
            n_bytes += sum(note.vector(0)[0] + note.vector(1)[0] for note in table.tables(notes))
            for field in table.tables(children):
                _require_known_kind(field)
                name_bytes = prefix_bytes + field.vector(_NAME)[0]  # as a feature's, with its dots
                n_bytes += name_bytes
                left.append((field, _CHILDREN, _FIELD_NOTES, name_bytes + 1))
    require_within(n_bytes)
    if n_fields > MAX_ARROW_FIELDS:
        raise TooLargeError(f"a stream's schema may hold at most {MAX_ARROW_FIELDS:,} fields")
