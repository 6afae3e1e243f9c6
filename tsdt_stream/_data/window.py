"""The latest encoded rows, with how each was predicted before its label was seen."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.jit import Floats, Ints, Longs
from tsdt_stream._data.chunks import CHUNK_ROWS, Chunk, pack
from tsdt_stream._data.schema import MISSING
from tsdt_stream._data.values import Values

KEPT_UNPACKED = 8  # the latest rows, which the counting kernel compares with each other
_UNPACKED_CELLS = 2**17  # This is 1 MiB, which stays in the processor's cache.
NO_TARGETS = np.empty(0)

_Outcomes = tuple[Ints, Floats, Longs, Floats]  # labels, weights, misses and targets


class Rows(NamedTuple):
    """A regression's rows are all of class 0, and only they have targets."""

    values: Values
    labels: Ints
    weights: Floats
    misses: Longs  # wrong predictions in the whole stream, up to and including each row
    targets: Floats = NO_TARGETS

    def effective_weights(self) -> Floats:
        """The weights, scaled to sum to Kish's effective sample size, (Σw)² / Σw²."""
        weights = self.weights
        if weights.min() == weights.max():
            return np.ones(len(weights))
        scaled: Floats = weights * (weights.sum() / np.square(weights).sum())
        return scaled

    def part(self, start: int, stop: int) -> "Rows":
        return Rows(self.values.part(start, stop), *_sliced(self[1:], slice(start, stop)))


class Latest(NamedTuple):
    """The rows that are not yet packed, with room for more."""

    values: Floats  # (capacity, n_features or more)
    labels: Ints
    weights: Floats
    misses: Longs
    targets: Floats


class Window:
    """Rows are numbered from the start of the stream. Those from `start` to `stop` are held.

    Nothing that is held is ever changed in place, so its attributes are all that a savepoint needs.
    """

    def __init__(self, *, has_targets: bool = False) -> None:
        self._has_targets = has_targets
        self.start = self.stop = 0
        self.origin = 0  # the number of the first row in `latest`
        self._chunks: tuple[tuple[int, Chunk], ...] = ()  # each with the number of its first row
        self._first = 0  # the number of the first row in `_outcomes`
        self._outcomes = self._allocate(0)  # of which `latest` has a view
        self.latest = Latest(np.empty((0, 0)), *self._outcomes)

    @classmethod
    def of(cls, chunks: Sequence[Chunk], outcomes: _Outcomes, stop: int, width: int) -> "Window":
        """A window that holds what `packed` gave, which is at least a row."""
        window = cls(has_targets=len(outcomes[-1]) > 0)
        window.start = window._first = first = stop - len(outcomes[0])
        for chunk in chunks:
            window._chunks += ((first, chunk),)
            first += chunk.n_rows
        window.stop = window.origin = stop
        window._outcomes, window.latest = (
            outcomes,
            window.latest._replace(values=np.empty((0, width))),
        )
        return window

    @property
    def n_bytes(self) -> int:
        arrays = (self.latest.values, *self._outcomes)
        return sum(a.nbytes for a in arrays) + sum(chunk.n_bytes for _, chunk in self._chunks)

    def rows(self, start: int) -> Rows:
        """A view of the rows held, from number `start` on."""
        start = max(start, self.start)
        held = slice(start - self._first, self.stop - self._first)
        values = Values(self._chunks, self.latest.values, self.origin, start, self.stop)
        return Rows(values, *_sliced(self._outcomes, held))

    def stage(self, values: Floats, labels: NDArray[Any], weights: Floats, max_rows: int) -> None:
        """Write rows just past those held. A regression's `labels` are its targets."""
        n_rows, n_features = values.shape
        capacity, width = self.latest.values.shape
        if self.stop + n_rows - self.origin > capacity or n_features > width:
            self._make_room(n_rows, n_features, max_rows)
        latest, at = self.latest, self.stop - self.origin
        latest.values[at : at + n_rows, :n_features] = values
        if n_features < latest.values.shape[1]:
            latest.values[at : at + n_rows, n_features:] = MISSING
        (latest.targets if self._has_targets else latest.labels)[at : at + n_rows] = labels
        latest.weights[at : at + n_rows] = weights

    def advance(self, n_rows: int, max_rows: int) -> None:
        """Take in staged rows, and let the oldest go."""
        self.stop += n_rows
        self.start = max(self.start, self.stop - max_rows)

    def packed(self, n_features: int) -> Iterator[Chunk]:
        """Exactly the rows held, in chunks that do not depend on how the rows were batched."""
        ready = {(first, c.n_rows, len(c.columns)): c for first, c in self._chunks}
        for start, stop in stretches(self.start, self.stop):
            chunk = ready.get((start, stop - start, n_features))
            yield chunk or pack(self._matrix(start, stop, n_features))

    def transform(self, change: Callable[[Floats], Floats], n_features: int) -> None:
        """Swap in other columns for the rows held, a block at a time."""
        width = self.latest.values.shape[1]
        chunks = [pack(change(self._matrix(*s, width))) for s in stretches(self.start, self.stop)]
        vars(self).update(vars(Window.of(chunks, self.rows(self.start)[1:], self.stop, n_features)))

    def _make_room(self, n_rows: int, n_features: int, max_rows: int) -> None:
        """Pack the older rows if they are many, and start a matrix for the rest and more."""
        start, stop, width = (
            max(self.start, self.stop - max_rows),
            self.stop,
            self.latest.values.shape[1],
        )
        # Spare columns keep a stream of new features from copying the matrix for each one.
        new_width = max(n_features, width + width // 4) if n_features > width else width
        origin, most = max(start, self.origin), longest_unpacked(new_width)
        if stop - origin + n_rows > most or stop - origin < KEPT_UNPACKED:
            origin = max((stop - KEPT_UNPACKED) // CHUNK_ROWS * CHUNK_ROWS, start)
        chunks = [(at, c) for at, c in self._chunks if start < at + c.n_rows <= origin]
        for first, last in stretches(max(start, self.origin), origin):
            rows = self.latest.values[first - self.origin : last - self.origin]
            chunks.append(
                (first, pack(rows if width <= n_features else rows[:, :n_features].copy()))
            )
        needed = stop - origin + n_rows
        capacity = max(needed, min(4 * needed, max_rows * 3 // 2, most))
        values = np.empty((capacity, new_width))
        for place, block in self.rows(origin).values.blocks():
            values[place, :width] = block
        values[: stop - origin, width:] = MISSING
        if origin + capacity > self._first + len(self._outcomes[0]):
            _, *held = self.rows(start)
            self._first, self._outcomes = (
                start,
                self._allocate((origin + capacity - start) * 3 // 2),
            )
            for target, source in zip(self._outcomes, held, strict=True):
                target[: stop - start] = source  # type: ignore[index]
        self.start, self.origin, self._chunks = start, origin, tuple(chunks)
        self.latest = Latest(values, *_sliced(self._outcomes, slice(origin - self._first, None)))

    def _allocate(self, n_rows: int) -> _Outcomes:
        labels, misses = np.zeros(n_rows, np.int32), np.empty(n_rows, np.int64)
        return labels, np.empty(n_rows), misses, np.empty(n_rows * self._has_targets)

    def _matrix(self, start: int, stop: int, n_features: int) -> Floats:
        matrix = np.empty((stop - start, n_features))
        for place, block in self.rows(start).values.part(0, stop - start).blocks():
            matrix[place] = block[:, :n_features]
        return matrix


def longest_unpacked(n_features: int) -> int:
    """The most rows that stay in a matrix."""
    return max(_UNPACKED_CELLS // max(n_features, 8), 2 * CHUNK_ROWS)


def stretches(start: int, stop: int) -> Iterator[tuple[int, int]]:
    """The parts of a range that lie between multiples of `CHUNK_ROWS`."""
    while start < stop:
        yield start, (end := min(start // CHUNK_ROWS * CHUNK_ROWS + CHUNK_ROWS, stop))
        start = end


def _sliced(outcomes: _Outcomes, part: slice) -> _Outcomes:
    labels, weights, misses, targets = outcomes
    return labels[part], weights[part], misses[part], targets[part]
