"""Rows in random order, in bounded memory."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa

_MOST_BYTES, _PART_BYTES, _N_PILES = 2**26, 2**23, 16


def shuffled(batches: Iterable[list[pa.Array]], seed: int) -> Iterator[list[pa.Array]]:
    named = (pa.record_batch(columns, list(map(str, range(len(columns))))) for columns in batches)
    for rows in _shuffled(named, np.random.default_rng(seed % 2**64)):
        yield rows.columns


def _shuffled(
    batches: Iterable[pa.RecordBatch], rng: np.random.Generator
) -> Iterator[pa.RecordBatch]:
    """Rows that do not fit are dealt at random to piles on disk, and each pile is shuffled."""
    loads = _loads(batches)
    if (rows := next(loads, None)) is None:
        return
    if (more := next(loads, None)) is None:
        n_parts = min(1 + rows.get_total_buffer_size() // _PART_BYTES, len(rows))
        yield from map(rows.take, np.array_split(rng.permutation(len(rows)), n_parts))
        return
    with tempfile.TemporaryDirectory(prefix="tsdt-") as folder:
        piles = [str(Path(folder, str(number))) for number in range(_N_PILES)]
        with ExitStack() as stack:
            files = [stack.enter_context(pa.OSFile(pile, "wb")) for pile in piles]
            writers = [stack.enter_context(pa.ipc.new_stream(f, rows.schema)) for f in files]
            while rows is not None:
                dealt = rng.integers(_N_PILES, size=len(rows))
                for number, writer in enumerate(writers):
                    writer.write(rows.take(np.flatnonzero(dealt == number)))
                rows, more = more, next(loads, None)
        for pile in piles:
            with pa.OSFile(pile) as file:
                yield from _shuffled(pa.ipc.open_stream(file), rng)


def _loads(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The batches, joined into as many rows as are held at once."""
    held, n_bytes = [], 0
    for batch in filter(len, batches):
        held.append(batch)
        n_bytes += batch.get_total_buffer_size()
        if n_bytes >= _MOST_BYTES:
            load, held, n_bytes = _joined(held), [], 0
            yield load
    if held:
        yield _joined(held)


def _joined(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    columns = zip(*(batch.columns for batch in batches), strict=True)
    return pa.record_batch(list(map(pa.concat_arrays, columns)), schema=batches[0].schema)
