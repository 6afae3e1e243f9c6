"""A tree's counts, which take in every row, and the outputs that follow from them."""

import math
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, Longs, Records, kernel, record
from tsdt_stream._core.posterior import beta_moments
from tsdt_stream._data.window import Latest
from tsdt_stream._stream.listener import NO_GUESS
from tsdt_stream._tree.structure import Structure

_NO_PAIRS = np.empty((0, 2), np.int32)
# A node's moments. Both sums of squares are weighted: about its mean, and about its leaves' means.
MEAN, SQUARES, UNEXPLAINED, PREDICTION = range(4)
SCALE = record(
    [
        ("lowest", np.float64),  # of the targets that were not wild, as of the last round
        ("highest", np.float64),
        ("floor", np.float64),  # the same, with the rows since then
        ("ceiling", np.float64),
        ("n_wild", np.int64),  # since then
        ("noise", np.float64),  # the share of the targets' variance that the tree leaves
        ("unit", np.float64),  # the root mean square of the errors that it is expected to make
    ]
)
_NO_MOMENTS, _NO_SCALE = np.empty((0, 4)), np.empty(0, SCALE)


class Leaves(NamedTuple):
    """Indexed by node, and then by class. A split's counts are sums, as of the last refresh."""

    parents: Ints
    counts: Floats
    row_counts: Floats  # without the weights
    scores: Floats  # (n_nodes, 2): recent hits and misses, predicted before the label was seen
    # These five follow from the counts at each refresh.
    sizes: Floats  # a leaf's weight, and 0 in a split
    proba: Floats
    answers: Ints
    losses: Floats
    patience: Floats  # the weight that a leaf may take in before its own are worked out anew
    pairs: Ints  # (n_pairs, 2): the leaves that `monotone` keeps in order
    pools: Ints  # scratch
    # These two are empty but in a regression, whose rows are all counted as one class.
    moments: Floats = _NO_MOMENTS
    scale: Records = _NO_SCALE  # one record


def new_leaves(structure: Structure, n_classes: int, pairs: Ints = _NO_PAIRS) -> Leaves:
    n_nodes = len(structure.nodes)
    parents, answers, pools = np.zeros((3, n_nodes), np.int32)
    parents[1:] = list(structure.parents.values())
    counts, row_counts, proba, losses = np.zeros((4, n_nodes, n_classes))
    outputs = np.zeros(n_nodes), proba, answers, losses, np.zeros(n_nodes)
    return Leaves(parents, counts, row_counts, np.zeros((n_nodes, 2)), *outputs, pairs, pools)


def with_moments(leaves: Leaves) -> Leaves:
    scale = np.array([(-math.inf, math.inf, math.inf, -math.inf, 0, 1.0, 0.0)], SCALE)
    return leaves._replace(moments=np.zeros((len(leaves.parents), 4)), scale=scale)


def with_another_class(leaves: Leaves) -> Leaves:
    by_class = ("counts", "row_counts", "proba", "losses")
    zeros = np.zeros((len(leaves.parents), 1))
    return leaves._replace(**{name: np.hstack([getattr(leaves, name), zeros]) for name in by_class})


@kernel
def note_prediction(leaves: Leaves, rows: Latest, row: int, leaf: int, forecast: Floats) -> None:
    """Score a leaf's answer on a row. Unless it is empty, fill `forecast` as `Listener` says."""
    label, answer = np.uint32(rows.labels[row]), leaves.answers[leaf]
    is_miss = np.uint32(label != answer)
    if row == 0:  # Only the stream's first row has none before it, and no prediction.
        rows.misses[row] = 0
    else:
        rows.misses[row] = rows.misses[row - 1] + is_miss
        leaves.scores[leaf, is_miss] += 1.0
    if len(forecast) > 0:
        forecast[0] = float(answer) if row > 0 else float(NO_GUESS)
        forecast[1] = leaves.proba[leaf, label]
        for column in range(len(forecast) - 2):
            forecast[2 + column] = leaves.proba[leaf, column]


@kernel
def list_counted(leaf_ids: Ints, length: int, wanted: Ints, places: Longs) -> int:
    """List the latest `length` rows, and older ones of each leaf that is still `wanted` more.

    The list is in order, at the end of `places`. Return where it starts.
    """
    first = len(leaf_ids)
    for row in range(len(leaf_ids) - 1, -1, -1):
        leaf = np.uint32(leaf_ids[row])
        if wanted[leaf] > 0 or row >= len(leaf_ids) - length:
            wanted[leaf] -= 1
            first -= 1
            places[first] = row
    return first


@kernel
def recount(
    leaves: Leaves, places: Longs, leaf_ids: Ints, labels: Ints, weights: Floats, merged: Ints
) -> None:
    """Fill empty leaves with the rows at some places."""
    for place in places:
        row = np.uint64(place)
        leaf, label = np.uint32(leaf_ids[row]), np.uint32(labels[row])
        leaves.counts[leaf, label] += weights[row]
        leaves.row_counts[leaf, label] += 1.0 + (merged[row] if len(merged) > 0 else 0.0)


@kernel
def rescore(scores: Floats, leaf_ids: Ints, misses: Longs, first_scored: int) -> None:
    """Fill empty scores with the hits and misses of the rows from `first_scored` on."""
    for row in range(max(first_scored, 1), len(leaf_ids)):
        scores[np.uint32(leaf_ids[row]), np.uint32(misses[row] - misses[row - 1])] += 1.0


@kernel
def measure_slack(
    answers: Ints, leaf_ids: Ints, labels: Ints, misses: Longs, first_scored: int
) -> float:
    """By how many rows the scores, which earlier trees made, may misjudge this tree.

    At most by the rows that it would have called differently, on balance. But the search has
    seen those, so they count only as far as chance and the scores' own trend can explain them.
    """
    first, last = max(first_scored, 1), len(leaf_ids) - 1
    if first < 2:
        return 0.0
    n_scored, n_misses = last + 1 - first, misses[last] - misses[first - 1]
    n_wrong_now = 0
    for row in range(first, last + 1):
        n_wrong_now += answers[np.uint32(leaf_ids[row])] != labels[row]
    n_before = first // 2
    misses_before = misses[first - 1] - misses[first - 1 - n_before]
    trend = max(misses_before * n_scored / n_before - n_misses, 0.0)
    chance = n_scored * math.sqrt(beta_moments(float(n_scored - n_misses), float(n_misses))[1])
    return min(float(abs(n_misses - n_wrong_now)), chance + trend / 2)
