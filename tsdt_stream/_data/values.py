"""The values of a stretch of rows, which are read a block at a time from wherever they lie."""

from collections.abc import Iterator, Sequence

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, Longs
from tsdt_stream._data.chunks import CHUNK_ROWS, Chunk, read_columns

_POSITIONS = np.arange(CHUNK_ROWS, dtype=np.int32)


class Values:
    """Rows `start` to `stop` of a stream. Older ones are in chunks, and the latest in a matrix.

    Each chunk comes with the number of its first row. NaN stands for a missing value.
    """

    def __init__(
        self,
        chunks: Sequence[tuple[int, Chunk]],
        latest: Floats,
        origin: int,
        start: int,
        stop: int,
    ) -> None:
        self._chunks, self._latest, self._origin = chunks, latest, origin
        self._start, self._stop = start, stop
        self.width = latest.shape[1]  # The matrix may have spare columns.

    @classmethod
    def of(cls, matrix: Floats) -> "Values":
        return cls((), matrix, 0, 0, len(matrix))

    def __len__(self) -> int:
        return self._stop - self._start

    def part(self, start: int, stop: int) -> "Values":
        return Values(
            self._chunks, self._latest, self._origin, self._start + start, self._start + stop
        )

    def blocks(self, columns: Ints | None = None) -> Iterator[tuple[slice, Floats]]:
        """Each block and its place. The next block overwrites it, and only `columns` are read."""
        start, stop, origin = self._start, self._stop, self._origin
        if start < origin:
            wanted, out = self._wanted(columns), np.empty((CHUNK_ROWS, self.width))
            for first, chunk in self._chunks:
                low, high = max(start, first), min(stop, first + chunk.n_rows)
                if low < high:
                    read_columns(*chunk, _POSITIONS[low - first : high - first], wanted, out)
                    yield slice(low - start, high - start), out[: high - low]
        if stop > origin:
            low = max(start, origin)
            yield slice(low - start, stop - start), self._latest[low - origin : stop - origin]

    def take(self, positions: Longs) -> Floats:
        """The rows at some positions, which are in order."""
        if self._start >= self._origin:
            return self._latest.take(positions + (self._start - self._origin), axis=0)
        numbers, wanted = positions + np.int64(self._start), self._wanted(None)
        out = np.empty((len(numbers), self.width))
        ends = np.searchsorted(
            numbers, [*(first for first, _ in self._chunks), self._origin]
        ).tolist()
        for (first, chunk), low, high in zip(self._chunks, ends, ends[1:], strict=False):
            if low < high:
                rows = (numbers[low:high] - first).astype(np.int32)
                read_columns(*chunk, rows, wanted, out[low:high])
        out[ends[-1] :] = self._latest[numbers[ends[-1] :] - self._origin]
        return out

    def column(self, column: int) -> Floats:
        out = np.empty(len(self))
        for place, block in self.blocks(np.array([column], np.int32)):
            out[place] = block[:, column]
        return out

    def _wanted(self, columns: Ints | None) -> Ints:
        return np.arange(self.width, dtype=np.int32) if columns is None else columns
