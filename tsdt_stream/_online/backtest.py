"""A backtest grows a tree on a stretch of the latest rows, and tries it on the rows after those."""

from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Ints
from tsdt_stream._data.window import Rows, Window
from tsdt_stream._online.counted import CountedTree, Grow
from tsdt_stream._online.monitor import RECENT_ROWS, Monitor

_SHORTEST_TEST = 8
_LOCAL_Z = 4.0  # By chance, a leaf passes this once in 30,000 tests.


# The loss that a backtest saved, in rows of mean weight; its variance; and the rows tested.
Evidence = tuple[float, float, float]


class Backtest(NamedTuple):
    tree: CountedTree
    tested: Rows
    leaf_ids: Ints  # of the tested rows
    n_rows: int  # grown on and tested
    handicap: float = 0.0  # added to each loss

    def losses(self) -> Floats:
        return self.tree.losses_in(self.leaf_ids, self.tested) + self.handicap

    def evidence(self, served: CountedTree, monitor: Monitor, n_seen: int) -> Evidence:
        """How it compares with the predictions that were really made for the tested rows."""
        n_rows = len(self.leaf_ids)
        recent = monitor.recent_losses[np.arange(n_seen - n_rows, n_seen) % RECENT_ROWS]
        recent = served.losses_of(recent) if served.is_regression else recent
        weights = self.tested.weights / self.tested.weights.mean()
        saved = weights * (recent - self.losses())
        variance = self._variances(served, served.route(self.tested)).sum()
        variance = monitor.persistence * max(np.square(saved).sum(), variance)
        return float(saved.sum()), float(variance), n_rows

    def leads_somewhere(self, served: CountedTree, monitor: Monitor) -> bool:
        """Whether it does significantly better on the rows of any served leaf, or on them all."""
        rows, leaf_ids = self.tested, served.route(self.tested)
        saved = served.losses_in(leaf_ids, rows) - self.losses()
        saved *= rows.weights / rows.weights.mean()
        terms = saved, saved**2, self._variances(served, leaf_ids)
        leads, squares, variances = (np.append(np.bincount(leaf_ids, t), t.sum()) for t in terms)
        variances = monitor.persistence * np.maximum(squares, variances)
        return bool(np.any(leads > _LOCAL_Z * np.sqrt(variances)))

    def _variances(self, served: CountedTree, leaf_ids: Ints) -> Floats:
        """By row, if the served tree is right. Unlike those seen, they allow for rare losses."""
        if served.is_regression:
            steps = served.predictions[leaf_ids] - self.tree.predictions[self.leaf_ids]
            return 2.0 * served.losses_of(steps)
        leaves = served.leaves
        class_weights = leaves.counts[0] / np.maximum(leaves.row_counts[0], 1.0)
        class_weights *= leaves.row_counts[0].sum() / leaves.counts[0].sum()
        # Rows that share both leaves are alike, so many classes cost little.
        pairs, inverse = np.unique(
            leaf_ids * np.int64(len(self.tree.leaves.losses)) + self.leaf_ids, return_inverse=True
        )
        own, other = np.divmod(pairs, len(self.tree.leaves.losses))
        squares = np.square(leaves.losses[own] - self.tree.leaves.losses[other])
        return ((leaves.proba[own] * squares) @ class_weights)[inverse]  # type: ignore[no-any-return]


def n_tested(length: int) -> int:
    """The rows on which a tree of this many rows is tried: about as many as it would serve."""
    return min(max(length // 4, _SHORTEST_TEST), RECENT_ROWS)


def run_backtest(
    window: Window, length: int, served: CountedTree, grow: Grow, split_penalty: float
) -> Backtest | None:
    n_rows = length + n_tested(length)
    if n_rows > window.stop - window.start:
        return None
    rows = window.rows(window.stop - n_rows)
    tree, tested = grow(rows.part(0, length), served.structure), rows.part(length, n_rows)
    # Where errors are small beside the targets' spread, a split that barely earns its cost is a
    # large lead, and no change.
    n_extra = max(len(tree.structure.splits) - len(served.structure.splits), 0)
    handicap = n_extra * split_penalty / (2 * served.noise) if served.noise else 0.0
    return Backtest(tree, tested, tree.route(tested), n_rows, handicap)
