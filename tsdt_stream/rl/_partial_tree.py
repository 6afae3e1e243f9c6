"""The tree of the current episode, as it grows."""

import numpy as np

from tsdt_stream.rl._branches import Branch, Cut, Splitter
from tsdt_stream.rl._config import Growth
from tsdt_stream.rl._data import Dataset
from tsdt_stream.rl._fitted import weighted_f1


class PartialTree:
    def __init__(self, data: Dataset, growth: Growth) -> None:
        self.data, self.growth = data, growth
        self.splitter = Splitter(data, growth.min_leaf_rows)
        self.reset()

    def reset(self) -> None:
        self.root = self.splitter.root()
        self.leaves = [self.root]
        self.cuts: dict[Branch, Cut] = {}  # in the order in which they were made
        self.n_steps = 0
        self._measure()
        self.next_leaf = self._most_impure_leaf()  # None once the tree is finished

    @property
    def observed_leaf(self) -> Branch:
        return self.next_leaf or self.root

    def grow(self, cut: Cut | None) -> None:
        """Split the next leaf. With no cut, the step is spent all the same."""
        self.n_steps += 1
        if self.next_leaf and cut:
            self.cuts[self.next_leaf] = cut
            self.leaves.remove(self.next_leaf)
            self.leaves += self.splitter.split(self.next_leaf, cut)
            self._measure()
        growth = self.growth
        is_good = bool(self.cuts) and (
            self.f1 >= growth.target_f1 or self.gini <= growth.target_gini
        )
        self.next_leaf = (
            None if is_good or self.n_steps >= growth.max_splits else self._most_impure_leaf()
        )

    def _measure(self) -> None:
        self.f1 = weighted_f1(np.array([leaf.counts for leaf in self.leaves]))
        self.gini = sum(leaf.gini * len(leaf.rows) for leaf in self.leaves) / len(self.root.rows)

    def _most_impure_leaf(self) -> Branch | None:
        """The splittable leaf with the most impurity by rows, so that tiny ones waste no split."""
        for leaf in sorted(self.leaves, key=lambda leaf: -leaf.gini * len(leaf.rows)):
            may_split = leaf.gini > 0 and len(leaf.path) < self.growth.max_depth
            if may_split and self.splitter.options(leaf).allowed.any():
                return leaf
        return None
