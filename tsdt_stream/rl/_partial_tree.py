"""The tree of one episode, as it grows."""

import numpy as np

from tsdt_stream.rl._branches import Branch, Cut, Splitter
from tsdt_stream.rl._config import Growth
from tsdt_stream.rl._fitted import weighted_f1


class PartialTree:
    def __init__(self, splitter: Splitter, growth: Growth) -> None:
        self._splitter, self._growth = splitter, growth
        self.root = splitter.root()
        self.leaves = [self.root]
        self.cuts: dict[Branch, Cut] = {}  # in the order in which they were made
        self.n_steps = 0
        self._measure()
        self.next_leaf = (
            self._most_impure_leaf()
        )  # the leaf to split next; None once it is finished

    def grow(self, cut: Cut | None) -> None:
        """Split the next_leaf. With no cut, the step is spent all the same."""
        self.n_steps += 1
        if self.next_leaf and cut:
            self.cuts[self.next_leaf] = cut
            self.leaves.remove(self.next_leaf)
            self.leaves += self._splitter.split(self.next_leaf, cut)
            self._measure()
        growth = self._growth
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
        """By its share of the tree's impurity, or tiny leaves would use up the splits."""
        for leaf in sorted(self.leaves, key=lambda leaf: -leaf.gini * len(leaf.rows)):
            may_split = leaf.gini > 0 and len(leaf.path) < self._growth.max_depth
            if may_split and self._splitter.options(leaf).allowed.any():
                return leaf
        return None
