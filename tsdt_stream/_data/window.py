"""The latest encoded rows, with how each was predicted before its label was seen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.jit import Floats, Ints, Longs
from tsdt_stream._core.tallying import tally
from tsdt_stream._data.chunks import CHUNK_ROWS, Chunk, pack
from tsdt_stream._data.schema import MISSING
from tsdt_stream._data.values import Values

_KEPT_UNPACKED = 1  # The counting kernel adds each row's miss to those of the row before.
_UNPACKED_CELLS = 2**17  # A matrix of 1 MiB stays in the processor's cache.
NO_TARGETS = np.empty(0)

_NO_MERGED, _NO_EVENTS = np.empty(0, np.int32), np.empty(0, np.int64)

_Outcomes = tuple[Ints, Floats, Longs, Floats, Ints]  # the fields of `Rows` after its values


class Routed(NamedTuple):
    """The leaves that some rows have in a tree, so that it need not read them again."""

    tree: object  # stands for the tree, by its identity
    leaves: Ints

    def part(self, start: int, stop: int) -> "Routed":
        return self if self.tree is None else Routed(self.tree, self.leaves[start:stop])


_UNROUTED = Routed(None, _NO_MERGED)


@dataclass(frozen=True, slots=True)
class Rows:
    """A regression's rows are all of class 0, and only they have targets."""

    values: Values
    labels: Ints
    weights: Floats
    misses: Longs  # wrong predictions in the whole stream, up to and including each row
    targets: Floats = field(default_factory=lambda: NO_TARGETS)
    # The rows that thinning has merged into each row, whose weight includes theirs.
    merged: Ints = field(default_factory=lambda: _NO_MERGED)
    routed: Routed = _UNROUTED

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def outcomes(self) -> _Outcomes:
        return self.labels, self.weights, self.misses, self.targets, self.merged

    @property
    def y(self) -> NDArray[Any]:
        """The targets if there are any, or else the classes' codes."""
        return self.targets if len(self.targets) else self.labels

    @property
    def sizes(self) -> Ints:
        """The rows of the stream that each stands for."""
        return self.merged + 1 if len(self.merged) else np.ones(len(self), np.int32)

    @property
    def is_thinned(self) -> bool:
        return bool(np.count_nonzero(self.merged))

    def totals(self, codes: Ints, n_codes: int = 0) -> Floats:
        """For each of the rows' codes, the rows of the stream that they stand for."""
        return tally(codes, n_codes, self.merged)

    @property
    def relative_weights(self) -> Floats:
        return self.weights / (float(self.weights.sum()) / max(len(self), 1))

    def effective_weights(self) -> Floats:
        """The weights, scaled to sum to Kish's effective sample size, (Σw)² / Σw²."""
        weights = self.weights
        if weights.min() == weights.max():
            return np.ones(len(weights))
        scaled: Floats = weights * (weights.sum() / np.square(weights).sum())
        return scaled

    def unthinned(self) -> "Rows":
        """The latest rows, as far back as each stands for itself alone."""
        return (
            self.part(np.flatnonzero(self.merged)[-1].item() + 1, len(self))
            if self.is_thinned
            else self
        )

    def latest(self, n_rows: int) -> "Rows":
        return self.part(max(len(self) - n_rows, 0), len(self))

    def part(self, start: int, stop: int) -> "Rows":
        outcomes = _sliced(self.outcomes, slice(start, stop))
        return Rows(self.values.part(start, stop), *outcomes, self.routed.part(start, stop))


class Latest(NamedTuple):
    """The rows that are not yet packed, with room for more."""

    values: Floats  # (capacity, n_features or more)
    labels: Ints
    weights: Floats
    misses: Longs
    targets: Floats


class Window:
    """Rows are numbered from the start of the stream. Those from `start` to `stop` are held.

    Rows that are moved or thinned take the numbers of their new places. Their event numbers, which
    count from 1 in the order of arrival, never change.

    Nothing that is held is ever changed in place, so its attributes are all that a savepoint needs.
    """

    def __init__(self, *, has_targets: bool = False) -> None:
        self._has_targets = has_targets
        self.start = self.stop = 0
        self.origin = 0  # the number of the first row in `latest`
        self.n_skipped = 0  # events that came before the rows were last numbered anew
        # A row's number, and the event numbers of the rows just before it. Later ones are in order.
        self.moved: tuple[int, Longs] = 0, _NO_EVENTS
        self._chunks: tuple[tuple[int, Chunk], ...] = ()  # each with the number of its first row
        self._routed_from, self._routed = 0, _UNROUTED  # with room for the leaves of later rows
        self._first = 0  # the number of the first row in `_outcomes`
        self._outcomes = self._allocate(0)  # of which `latest` has a view
        self.latest = Latest(np.empty((0, 0)), *self._outcomes[:-1])

    @classmethod
    def of(cls, chunks: Sequence[Chunk], outcomes: _Outcomes, stop: int, width: int) -> "Window":
        """A window that holds what `packed` gave, which is at least a row."""
        window = cls(has_targets=len(outcomes[3]) > 0)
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
        arrays = (self.latest.values, *self._outcomes, self.moved[1], self._routed.leaves)
        return sum(a.nbytes for a in arrays) + sum(chunk.n_bytes for _, chunk in self._chunks)

    @property
    def n_misses(self) -> int:
        """The wrong predictions in the whole stream."""
        return self._outcomes[2].item(self.stop - 1 - self._first) if self.stop > self.start else 0

    def rows(self, start: int, stop: int | None = None) -> Rows:
        """A view of the rows held, from number `start` on."""
        start, stop = max(start, self.start), self.stop if stop is None else stop
        held = slice(start - self._first, stop - self._first)
        values = Values(self._chunks, self.latest.values, self.origin, start, stop)
        first = self._routed_from
        routed = self._routed.part(start - first, stop - first) if start >= first else _UNROUTED
        return Rows(values, *_sliced(self._outcomes, held), routed)

    def note_leaves(self, tree: object, leaves: Ints) -> None:
        """Keep the leaves that the latest rows have in the served tree."""
        self._routed_from, self._routed = self.stop - len(leaves), Routed(tree, leaves)

    def room_for_leaves(self, tree: object, n_rows: int) -> Ints:
        """Where the served tree is to write the leaves of the rows to come."""
        if self._routed.tree is not tree:
            self.note_leaves(tree, _NO_MERGED)
        leaves, at = self._routed.leaves, self.stop - self._routed_from
        if at + n_rows > len(leaves):
            n_kept = min(at, self.stop - self.start)
            grown = np.empty((n_kept + n_rows) * 3 // 2, np.int32)
            grown[:n_kept] = leaves[at - n_kept : at]
            self._routed_from, self._routed, at = self.stop - n_kept, Routed(tree, grown), n_kept
        return self._routed.leaves[at:]

    def events(self) -> Longs:
        """The event number of each row held."""
        events, (stop, moved) = np.arange(self.start, self.stop) + self.n_skipped + 1, self.moved
        if (n_moved := min(stop - self.start, len(moved))) > 0:
            events[stop - self.start - n_moved : stop - self.start] = moved[-n_moved:]
        return events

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
        self._hold(chunks, self.rows(self.start).outcomes, n_features, self.moved)

    def reorder(self, first: int, order: Longs) -> None:
        """Put the rows from number `first` on in this order, as far as it goes."""
        numbers = np.arange(self.start, self.stop)
        numbers[first - self.start :][: len(order)] = first + order
        self._keep(numbers)

    def thin(self, stop: int, kept: Longs, sizes: Ints, weights: Floats) -> None:
        """Of the rows before number `stop`, keep only some, which then stand for others too."""
        self._keep(np.concatenate([kept, np.arange(stop, self.stop)]))
        rows = self.rows(self.start)
        rows.merged[: len(kept)], rows.weights[: len(kept)] = sizes - 1, weights

    def _keep(self, numbers: Longs) -> None:
        """Hold just these rows, in new arrays. A chunk whose rows have not moved is used again."""
        rows, places, first = self.rows(self.start), numbers - self.start, self.stop - len(numbers)
        ready, chunks = {(at, chunk.n_rows): chunk for at, chunk in self._chunks}, []
        for start, stop in stretches(first, self.stop):
            sources = places[start - first : stop - first]
            chunk = ready.get((start, stop - start))
            if chunk is None or np.any(sources + self.start != np.arange(start, stop)):
                order = np.argsort(sources)
                chunk = pack(rows.values.take(sources[order])[np.argsort(order)])
            chunks.append(chunk)
        missed = np.diff(rows.misses, prepend=rows.misses[0])[places].cumsum()
        targets = rows.targets[places] if self._has_targets else rows.targets
        outcomes = (
            rows.labels[places], rows.weights[places], missed + (rows.misses[-1] - missed[-1]),
            targets, rows.merged[places],
        )  # fmt: skip
        self._hold(chunks, outcomes, rows.values.width, (self.stop, self.events()[places]))

    def _hold(
        self, chunks: Sequence[Chunk], outcomes: _Outcomes, width: int, moved: tuple[int, Longs]
    ) -> None:
        state = vars(Window.of(chunks, outcomes, self.stop, width))
        vars(self).update(state, n_skipped=self.n_skipped, moved=moved)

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
        if stop - origin + n_rows > most or stop - origin < _KEPT_UNPACKED:
            origin = max((stop - _KEPT_UNPACKED) // CHUNK_ROWS * CHUNK_ROWS, start)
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
            held = self.rows(start).outcomes
            self._first, self._outcomes = (
                start,
                self._allocate((origin + capacity - start) * 3 // 2),
            )
            for target, source in zip(self._outcomes, held, strict=True):
                target[: stop - start] = source  # type: ignore[index]
        self.start, self.origin, self._chunks = start, origin, tuple(chunks)
        unpacked = _sliced(self._outcomes, slice(origin - self._first, None))
        self.latest = Latest(values, *unpacked[:-1])

    def _allocate(self, n_rows: int) -> _Outcomes:
        (labels, merged), misses = np.zeros((2, n_rows), np.int32), np.empty(n_rows, np.int64)
        return labels, np.empty(n_rows), misses, np.empty(n_rows * self._has_targets), merged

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
    labels, weights, misses, targets, merged = outcomes
    return labels[part], weights[part], misses[part], targets[part], merged[part]
