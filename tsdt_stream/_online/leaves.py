"""The counts in the served tree's leaves, which take in every row."""

import math
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, kernel
from tsdt_stream._core.posterior import beta_moments
from tsdt_stream._data.window import Rows
from tsdt_stream._stream.listener import NO_GUESS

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
def predict_and_count(
    leaves: Leaves, rows: Rows, start: int, leaf_ids: Ints, forecasts: Floats
) -> None:
    """Predict each row from `start` on and note the result, then count it in its place.

    Unless it is empty, `forecasts` gets each row's prediction and its label's probability.
    """
    n_misses = rows.misses[start - 1] if start > 0 else 0
    for offset in range(len(leaf_ids)):
        row, leaf = np.uint32(start + offset), np.uint32(leaf_ids[offset])
        label, majority = np.uint32(rows.labels[row]), np.uint32(leaves.majority[leaf])
        if row > 0:  # only the stream's first row has none before it, and no prediction
            n_misses += label != majority
            leaves.scores[leaf, np.uint32(label != majority)] += 1.0
        rows.misses[row] = n_misses
        if len(forecasts) > 0:
            total = 0.0
            for count in leaves.counts[leaf]:
                total += count
            forecasts[offset, 0] = float(majority) if row > 0 else float(NO_GUESS)
            forecasts[offset, 1] = leaves.counts[leaf, label] / total if row > 0 else 0.0
        leaves.counts[leaf, label] += rows.weights[row]
        lead = leaves.counts[leaf, label] - leaves.counts[leaf, majority]
        if (lead > 0.0) | ((lead == 0.0) & (label < majority)):
            leaves.majority[leaf] = label
        leaves.margins[leaf] = _STALE


@kernel
def recount(leaves: Leaves, rows: Rows, leaf_ids: Ints, first_scored: int) -> None:
    """Fill empty leaves from the window, with the scores of the rows from `first_scored` on."""
    for row in range(len(leaf_ids)):
        leaf = np.uint32(leaf_ids[row])
        leaves.counts[leaf, np.uint32(rows.labels[row])] += rows.weights[row]
        leaves.margins[leaf] = _STALE
        if row >= max(first_scored, 1):
            leaves.scores[leaf, np.uint32(rows.misses[row] - rows.misses[row - 1])] += 1.0
    rank_classes(leaves)


@kernel
def measure_slack(majority: Ints, rows: Rows, leaf_ids: Ints, first_scored: int) -> float:
    """By how many rows the scores, which earlier trees made, may misjudge this tree.

    At most by the rows that it would have called differently, on balance. But the search has
    seen those, so they count only as far as chance and the scores' own trend can explain them.
    """
    first, last = max(first_scored, 1), len(leaf_ids) - 1
    if first < 2:
        return 0.0
    n_scored, n_misses = last + 1 - first, rows.misses[last] - rows.misses[first - 1]
    n_wrong_now = 0
    for row in range(first, last + 1):
        n_wrong_now += majority[np.uint32(leaf_ids[row])] != rows.labels[row]
    n_before = first // 2
    misses_before = rows.misses[first - 1] - rows.misses[first - 1 - n_before]
    trend = max(misses_before * n_scored / n_before - n_misses, 0.0)
    chance = n_scored * math.sqrt(beta_moments(float(n_scored - n_misses), float(n_misses))[1])
    return min(float(abs(n_misses - n_wrong_now)), chance + trend / 2)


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
