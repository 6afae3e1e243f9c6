"""The latest encoded rows, with how each was predicted before its label was seen."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.jit import Floats, Ints, Longs, kernel
from tsdt_stream._core.savepoint import Restore, savepoint
from tsdt_stream._data.schema import MISSING


class Rows(NamedTuple):
    values: Floats  # (n_rows, n_features or more), with NaN for the missing
    labels: Ints
    weights: Floats
    misses: Longs  # wrong predictions in the whole stream, up to and including each row

    def effective_weights(self) -> Floats:
        """The weights, scaled to sum to Kish's effective sample size, (Σw)² / Σw²."""
        weights = self.weights
        if weights.min() == weights.max():
            return np.ones(len(weights))
        scaled: Floats = weights * (weights.sum() / np.square(weights).sum())
        return scaled

    def part(self, start: int, stop: int) -> "Rows":
        values, labels, weights, misses = self
        return Rows(values[start:stop], labels[start:stop], weights[start:stop], misses[start:stop])


class Window:
    """Rows lie in stream order in one buffer with spare room, so any stretch is a plain view.

    Rows are numbered from the start of the stream. Those from `start` to `stop` are held.
    """

    def __init__(self, rows: Rows | None = None, stop: int = 0) -> None:
        self.buffer = rows or _allocate(0, 0)
        self.stop = stop
        self.start = stop - len(self.buffer.labels)
        # The number of the buffer's first row. It is in an array so that one kernel can move the
        # rows and note where they now are, and no interrupt can fall between the two.
        self._origin = np.array([self.start])

    @property
    def origin(self) -> int:
        return int(self._origin.item())

    def savepoint(self) -> Restore:
        restore_attributes = savepoint([self])

        def restore() -> None:
            restore_attributes()
            self.start = max(self.start, self.origin)

        return restore

    def rows(self, start: int) -> Rows:
        """A view of the rows held, from number `start` on."""
        return self.buffer.part(max(start, self.start) - self.origin, self.stop - self.origin)

    def stage(self, values: Floats, labels: NDArray[Any], weights: Floats, max_rows: int) -> None:
        """Write rows just past those held."""
        n_rows, n_features = values.shape
        self._reserve(n_rows, n_features, max_rows)
        buffer, at = self.buffer, self.stop - self.origin
        buffer.values[at : at + n_rows, :n_features] = values
        if n_features < buffer.values.shape[1]:
            buffer.values[at : at + n_rows, n_features:] = MISSING
        buffer.labels[at : at + n_rows] = labels
        buffer.weights[at : at + n_rows] = weights

    def advance(self, n_rows: int, max_rows: int) -> None:
        """Take in staged rows, and let the oldest go."""
        self.stop += n_rows
        self.start = max(self.start, self.stop - max_rows)

    def replace_values(self, values: NDArray[Any]) -> None:
        """Swap in other columns for the rows held."""
        self.buffer = self.rows(self.start)._replace(values=np.ascontiguousarray(values))
        self._origin = np.array([self.start])

    def _reserve(self, n_rows: int, n_features: int, max_rows: int) -> None:
        """Make room in the buffer for more rows, perhaps wider than those before."""
        capacity, width = self.buffer.values.shape
        if self.stop + n_rows - self.origin <= capacity and n_features <= width:
            return
        held = self.rows(self.stop - max_rows)
        n_held = len(held.labels)
        wanted = min(4 * (n_held + n_rows), max(2 * max_rows, n_held + n_rows))
        self.start = self.stop - n_held
        if n_features <= width and wanted == capacity:
            _slide(*self.buffer, self._origin, self.start, n_held)
            return
        # Spare columns keep a stream of new features from copying the window for each one.
        new_width = max(n_features, width + width // 4) if n_features > width else width
        self.buffer, self._origin = _allocate(wanted, new_width), np.array([self.start])
        self.buffer.values[:n_held, width:] = MISSING
        self.buffer.values[:n_held, :width] = held.values
        for target, source in zip(self.buffer[1:], held[1:], strict=True):
            target[:n_held] = source  # type: ignore[index]


@kernel
def _slide(
    values: Floats, labels: Ints, weights: Floats, misses: Longs, origin: Longs, start: int, n: int
) -> None:
    """Move the `n` rows from number `start` on to the front of the buffer."""
    shift, width = start - origin[0], values.shape[1]
    target, source = values[:n], values[shift : shift + n]
    for cell in range(n * width):
        target.flat[cell] = source.flat[cell]
    for row in range(n):
        old = np.uint64(row + shift)
        labels[row], weights[row], misses[row] = labels[old], weights[old], misses[old]
    origin[0] = start


def _allocate(n_rows: int, n_features: int) -> Rows:
    return Rows(
        np.empty((n_rows, n_features)),
        np.empty(n_rows, np.int32),
        np.empty(n_rows),
        np.empty(n_rows, np.int64),
    )
