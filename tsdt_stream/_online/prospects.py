"""Thompson draws that say whether another tree could now win, and in which leaves.

The served tree won on the rows of the last round. Where later rows lose more in a leaf than those
did, its lead there was partly luck.
"""

import math
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.bits import normal
from tsdt_stream._core.jit import Floats, Ints, Longs, Records, Words, kernel, record
from tsdt_stream._data.window import Rows
from tsdt_stream._online.leaves.base import CountedTree

# Each pair has the sum over the rows that were searched, and that over the later ones.
LEAF_LOSSES = record(
    [
        ("weights", (np.float64, 2)),
        ("losses", (np.float64, 2)),
        ("squares", np.float64),
        ("row", np.int64),  # the position of its latest
    ]
)


class Prospects(NamedTuple):
    may_pay: bool
    leads: Longs  # the position of a row in each leaf that has fallen short, the worst first


def draw_prospects(served: CountedTree, rows: Rows, n_new: int, random: Words) -> Prospects:
    """A round may pay if the drawn shortfall passes the standard deviation of the tree's value."""
    leaf_ids, n_nodes = served.route(rows), len(served.counts.sizes)
    leaves, shortfalls = np.zeros(n_nodes, LEAF_LOSSES), np.zeros(n_nodes)
    losses = served.losses_in(leaf_ids, rows)
    sum_losses(leaf_ids, losses, rows.relative_weights, len(rows) - n_new, leaves)
    margin = draw_shortfalls(leaves, random, shortfalls)
    worst = np.argsort(-shortfalls, kind="stable")[: np.count_nonzero(shortfalls > 0)]
    return Prospects(bool(shortfalls.sum() > margin), leaves["row"][worst])


@kernel
def sum_losses(
    leaf_ids: Ints, losses: Floats, weights: Floats, n_searched: int, leaves: Records
) -> None:
    for row in range(len(leaf_ids)):
        leaf, is_later = leaves[np.uint32(leaf_ids[row])], np.uint32(row >= n_searched)
        leaf.weights[is_later] += weights[row]
        leaf.losses[is_later] += weights[row] * losses[row]
        leaf.squares += weights[row] * losses[row] ** 2
        leaf.row = row


@kernel
def draw_shortfalls(leaves: Records, random: Words, shortfalls: Floats) -> float:
    """Draw by how much each leaf's later rows lose more than the searched ones foretold.

    Return the standard deviation of all the rows' loss.
    """
    of_tree = 0.0
    for node in range(len(leaves)):
        leaf = leaves[node]
        searched, later = leaf.weights[0], leaf.weights[1]
        if searched > 0.0:
            total, loss = searched + later, leaf.losses[0] + leaf.losses[1]
            # One more row, with a loss of 1, keeps a leaf that has never erred from being certain.
            variance = (max(leaf.squares - loss * loss / total, 0.0) + 1.0) / (total + 1.0)
            mean = leaf.losses[1] - later * leaf.losses[0] / searched
            spread = math.sqrt(variance * later * total / searched)
            shortfalls[node] = mean + spread * normal(random)
            of_tree += variance * total
    return math.sqrt(of_tree)
