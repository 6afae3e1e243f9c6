"""What a search maximises: the sum of its leaves' values, less a charge for each split."""

from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, borrowed

ACCURACY, LOG_LOSS, SQUARED_ERROR = range(3)
HITS = 3  # no loss of its own, but a way to rank the splits that are to have leaves as children
ANY_SIZE = 2**30


@borrowed
class Objective(NamedTuple):
    """Values and charges are in the loss's own unit: rows for accuracy, and nats for the others."""

    loss: int
    emphasis: Floats  # by class, the factor that turns a branch's weights into its statistics
    split_cost: float
    caution: float  # the standard deviations charged to a leaf
    # The best of many splits gains something even from noise. A split that is surely chance is
    # charged `selection_penalty` for that.
    selection_penalty: float
    prior_log_odds: float  # that a split is chance
    # The constraints follow. `directions` is by feature, for a leaf's level; or it is empty.
    max_depth: int
    max_leaves: int = ANY_SIZE
    min_leaf_rows: int = 1
    directions: Ints = np.empty(0, np.int32)
    # By class, for log loss alone: costs that are not in `emphasis`, and a prior on a leaf's rates.
    costs: Floats = np.empty(0)
    prior: Floats = np.empty(0)
    # For accuracy alone: the nats that a split of a pure branch needs, for its children to grow.
    least_evidence: float = 0.0
    # Unless this is empty, the root must split by every bin of the last feature, to these depths.
    top_depths: Ints = np.empty(0, np.int32)

    @property
    def keeps_sizes(self) -> bool:
        """Whether the best subtree of a branch depends on the rest of the tree."""
        return self.max_leaves < ANY_SIZE or len(self.directions) > 0


class Sample(NamedTuple):
    """What a loss may know of the rows, in order to set its charges."""

    totals: Floats  # by class, the sum of the weights, which are scaled to the effective size
    squares: Floats  # by class, the sum of their squares
    costs: Floats  # by class
    n_candidates: int  # the splits on offer at the root
    noise: float  # the recent errors, as a share of those that a lone leaf would make
    n_together: int = 1  # the splits that the search chooses at once, each from all those on offer
    n_splits: int = 0  # of the tree that is served
