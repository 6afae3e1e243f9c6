"""Losses along the whole stream, in a bounded number of stretches.

Neighbours are merged as the stream grows: the narrowest first, and last of all those whose losses
clearly differ. So a short collapse keeps a separate stretch, however long the stream.
"""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from tsdt_stream._core.jit import Floats, Longs

BLOCK = 100  # the events in the narrowest stretch
_MOST_KEPT, _MOST_SHOWN = 256, 160
# Chance gives a difference of this many standard errors once in 100,000 comparisons.
_CLEAR_Z = 4.4

# A stretch's columns, all of which are sums. The rest count each class's labels.
N_EVENTS, N_SCORED, SUMS, SQUARES, CLASSES = 0, 1, slice(2, 4), slice(4, 6), slice(6, None)


@dataclass(frozen=True, eq=False)
class Curve:
    """An event has two losses: a miss and a log loss, or the model's and the baseline's error."""

    start: int = 0  # the events before the first stretch
    stretches: Floats = field(default_factory=lambda: np.zeros((0, CLASSES.start)))
    # (n_events, 3): the two losses and the class of the events that do not yet fill a block
    tail: Floats = field(default_factory=lambda: np.zeros((0, 3)))

    def plus(self, events: Floats, n_classes: int) -> "Curve":
        """`events` is as `tail`, with NaN as the first loss of an unscored event."""
        events = np.concatenate([self.tail, events])
        n_whole = len(events) - len(events) % BLOCK
        stretches = _widened(self.stretches, n_classes)
        blocks = _summed(events[:n_whole].reshape(-1, BLOCK, 3), n_classes)
        while len(blocks):  # Merging at fixed points keeps the result free of the batches' sizes.
            room = 2 * _MOST_KEPT - len(stretches)
            stretches, blocks = np.concatenate([stretches, blocks[:room]]), blocks[room:]
            if len(stretches) == 2 * _MOST_KEPT:
                stretches = _merged(stretches, _MOST_KEPT, may_blur=True)
        return Curve(self.start, stretches, events[n_whole:].copy())

    def shown(self, loss: int) -> tuple[Longs, Floats]:
        """Each stretch's last event and its sums, with enough of this loss in each to be read."""
        stretches = self.stretches
        if len(self.tail):
            rest = _summed(self.tail[None], stretches[:, CLASSES].shape[1])
            stretches = np.concatenate([stretches, rest])
        total, squares = (np.nansum(stretches[:, part][:, loss]) for part in (SUMS, SQUARES))
        n_losses = total**2 / squares if squares else 0  # the effective number of losses
        n_points = int(np.clip(np.sqrt(n_losses), 1, _MOST_SHOWN))  # as for a histogram's bins
        if len(stretches) > 1 and len(self.tail):  # A few events alone would be mostly noise.
            stretches = np.add.reduceat(stretches, np.arange(len(stretches) - 1))
        stretches = _merged(stretches, n_points, may_blur=False)
        return self.start + stretches[:, N_EVENTS].cumsum().astype(np.int64), stretches

    def to_json(self) -> dict[str, Any]:
        tables = {"stretches": self.stretches.T.tolist(), "tail": self.tail.T.tolist()}
        return {"start": self.start, **tables}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        tables = (np.array(stored[name], float).T.copy() for name in ("stretches", "tail"))
        return cls(stored["start"], *tables)


def _widened(stretches: Floats, n_classes: int) -> Floats:
    n_new = CLASSES.start + n_classes - stretches.shape[1]
    return np.pad(stretches, ((0, 0), (0, n_new))) if n_new else stretches


def _summed(blocks: Floats, n_classes: int) -> Floats:
    """A stretch for each of (n_blocks, n_events, 3)."""
    n_blocks, n_events, _ = blocks.shape
    first, second, labels = blocks.transpose(2, 0, 1)
    is_scored = ~np.isnan(first)
    losses = np.where(is_scored, [first, second], 0.0)
    sums = [np.full(n_blocks, n_events), is_scored.sum(axis=1), *losses.sum(axis=2)]
    cells = (np.arange(n_blocks)[:, None] * n_classes + labels)[is_scored & (n_classes > 0)]
    counts = np.bincount(cells.astype(np.intp), minlength=n_blocks * n_classes)
    return np.column_stack([*sums, *(losses**2).sum(axis=2), counts.reshape(n_blocks, n_classes)])


def _merged(stretches: Floats, most: int, *, may_blur: bool) -> Floats:
    """Merge down to `most` stretches. Neighbours that clearly differ merge only if `may_blur`."""
    while (n_over := len(stretches) - most) > 0:
        left, right = stretches[:-1, : CLASSES.start], stretches[1:, : CLASSES.start]
        clarity, pairs = _clarity(left, right), np.arange(len(left))
        ranks = np.full(len(pairs) + 2, len(pairs))
        # Of equal pairs every other one goes first, so that a round can merge them all.
        ranks[1 + np.lexsort((pairs % 2, left[:, N_EVENTS] + right[:, N_EVENTS], clarity))] = pairs
        is_chosen = ranks[1:-1] < np.minimum(np.minimum(ranks[:-2], ranks[2:]), n_over)
        is_chosen &= may_blur | (clarity == 0)
        if not is_chosen.any():
            break
        stretches = np.add.reduceat(stretches, np.flatnonzero(np.append(True, ~is_chosen)))
    return stretches


def _clarity(left: Floats, right: Floats) -> Floats:
    """For each pair of stretches, the larger z² of the two losses; 0 if chance explains it."""
    n_left, n_right, both = left[:, N_SCORED, None], right[:, N_SCORED, None], left + right
    with np.errstate(divide="ignore", invalid="ignore"):
        gap = left[:, SUMS] / n_left - right[:, SUMS] / n_right
        mean, square = (both[:, part] / (n_left + n_right) for part in (SUMS, SQUARES))
        z_squared = gap**2 / ((square - mean**2) * (1 / n_left + 1 / n_right))
    is_clear = np.isfinite(z_squared) & (z_squared > _CLEAR_Z**2)
    return np.asarray(np.where(is_clear, z_squared, 0.0).max(axis=1))
