"""The counts in the served tree's leaves, which take in every row."""

from typing import NamedTuple

import numpy as np

from tsdt_stream._jit import Floats, Ints, kernel
from tsdt_stream._tree.routing import Router, find_leaf
from tsdt_stream._window.window import Rows

_STALE = -1.0


class Leaves(NamedTuple):
    """Indexed by node. The entries of splits stay zero."""

    counts: Floats  # (n_nodes, n_classes)
    scores: Floats  # (n_nodes, 2): recent hits and misses, predicted before the label was seen
    majority: Ints
    margins: Floats  # the majority's lead over the next class


def new_leaves(n_nodes: int, n_classes: int) -> Leaves:
    return Leaves(
        np.zeros((n_nodes, n_classes)),
        np.zeros((n_nodes, 2)),
        np.zeros(n_nodes, np.int32),
        np.zeros(n_nodes),
    )


def leaves_from_counts(counts: Floats, scores: Floats) -> Leaves:
    leaves = new_leaves(*counts.shape)._replace(counts=counts, scores=scores)
    leaves.margins[counts.any(axis=1)] = _STALE
    rank_classes(leaves)
    return leaves


@kernel
def predict_and_count(router: Router, leaves: Leaves, rows: Rows, start: int, stop: int) -> None:
    """Predict each row and note the result, then count it in its leaf."""
    for row in range(start, stop):
        leaf = find_leaf(router, 0, rows.values[row])
        label, majority = rows.labels[row], leaves.majority[leaf]
        missed = int(label != majority)
        if row > 0:  # only the stream's first row has none before it, and no prediction
            rows.misses[row] = rows.misses[row - 1] + missed
            leaves.scores[leaf, missed] += 1.0
        else:
            rows.misses[row] = 0
        counts = leaves.counts[leaf]
        counts[label] += rows.weights[row]
        lead = counts[label] - counts[majority]
        if lead > 0.0 or (lead == 0.0 and label < majority):
            leaves.majority[leaf] = label
        leaves.margins[leaf] = _STALE


@kernel
def recount(router: Router, leaves: Leaves, rows: Rows, first_scored: int) -> None:
    """Fill empty leaves from the window, with the scores of the rows from `first_scored` on."""
    for row in range(len(rows.labels)):
        leaf = find_leaf(router, 0, rows.values[row])
        leaves.counts[leaf, rows.labels[row]] += rows.weights[row]
        leaves.margins[leaf] = _STALE
        if row >= max(first_scored, 1):
            leaves.scores[leaf, rows.misses[row] - rows.misses[row - 1]] += 1.0
    rank_classes(leaves)


@kernel
def rank_classes(leaves: Leaves) -> None:
    """Find the majority and margin of each leaf whose counts have changed."""
    for leaf in range(len(leaves.margins)):
        if leaves.margins[leaf] != _STALE:
            continue
        counts, best, second = leaves.counts[leaf], 0, 0.0
        for label in range(1, len(counts)):
            second = max(second, min(counts[label], counts[best]))
            best = label if counts[label] > counts[best] else best
        leaves.majority[leaf], leaves.margins[leaf] = best, counts[best] - second
