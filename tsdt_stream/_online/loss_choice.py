"""`objective="auto"`: accuracy, or log loss wherever accuracy cannot tell trees apart."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tsdt_stream._core.jit import Floats
from tsdt_stream._data.window import Rows
from tsdt_stream._loss.objective import ACCURACY, LOG_LOSS
from tsdt_stream._online.leaves.base import CountedTree
from tsdt_stream._tree.flat import DOMINANT

_LEAST_MARGIN = 0.01  # A dominant share must fall by this, and by three standard deviations.
_SHORTEST_WAIT, _LONGEST_WAIT = 16, 16_384  # rows
# A tree must remove this share of the majority's errors, and a quarter more to win accuracy back.
_TELLING_SHARE, _HYSTERESIS = 1 / 8, 1.25
_FEWEST_ERRORS = 100  # An eighth of fewer is within chance.
_MAJORITY_LEAD = 1.2  # Between classes that are more even, any difference in risk turns an answer.


@dataclass
class LossChoice:
    """The other loss must stay the right one while the stream doubles in length."""

    loss: int = ACCURACY
    switch_at: int | None = None  # as a count of rows seen
    next_review: int = 0

    def review(
        self, rows: Rows, n_seen: int, tree_of_all: Callable[[], CountedTree], costs: Floats
    ) -> None:
        if n_seen < self.next_review:
            return
        self.next_review, is_held = n_seen + len(rows) // 32, self.loss == LOG_LOSS
        margin = max(3 * math.sqrt(DOMINANT * (1 - DOMINANT) / len(rows)), _LEAST_MARGIN)
        is_wanted = is_dominated(rows, margin * is_held) or (
            _has_majority(np.bincount(rows.labels, rows.weights, len(costs)) * costs)
            and removes_little(tree_of_all(), costs, _HYSTERESIS if is_held else 1.0)
        )
        if is_wanted == is_held:
            self.switch_at = None
        elif self.switch_at is None:
            self.switch_at = n_seen + min(max(n_seen, _SHORTEST_WAIT), _LONGEST_WAIT)
        elif n_seen >= self.switch_at:
            self.loss, self.switch_at = LOG_LOSS if is_wanted else ACCURACY, None


def is_dominated(rows: Rows, margin: float = 0.0) -> bool:
    """Whether one class has nine tenths of the rows, or of their weight."""
    totals = (np.bincount(rows.labels, weights) for weights in (rows.sizes, rows.weights))
    return any(by_class.max() >= (DOMINANT - margin) * by_class.sum() for by_class in totals)


def removes_little(tree: CountedTree, costs: Floats, factor: float = 1.0) -> bool:
    """Whether the leaves' majorities get hardly fewer rows wrong than one clear majority does."""
    places = tree.structure.leaves
    by_leaf, sizes = tree.counts.weights[places] * costs, tree.counts.rows[places].sum(axis=0)
    totals = by_leaf.sum(axis=0)
    if sizes.sum() - sizes.max() < _FEWEST_ERRORS or not _has_majority(totals):
        return False
    removed = by_leaf.max(axis=1).sum() - totals.max()
    return bool(removed < factor * _TELLING_SHARE * (totals.sum() - totals.max()))


def _has_majority(totals: Floats) -> bool:
    return bool(np.count_nonzero(_MAJORITY_LEAD * totals > totals.max()) == 1)
