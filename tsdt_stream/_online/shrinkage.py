"""From counts to outputs: each node's class rates, shrunk towards those of its parent.

A node with deviance G from its parent keeps G / (G + c) of its own rates, as in James and Stein's
estimator. So a small or unremarkable leaf is shrunk far, and a large, distinct one hardly at all.
"""

import math

from tsdt_stream._core.jit import Floats, Ints, Records, kernel
from tsdt_stream._core.posterior import entropy_term
from tsdt_stream._loss.losses import row_loss, values_answers
from tsdt_stream._online.leaves import Leaves
from tsdt_stream._online.means import predict_mean, refresh_predictions
from tsdt_stream._online.pooling import pool_violators

# The search picks the splits that stand out, so one that is chance still has a deviance of several
# units. The figure is empirical, from the log loss in `make bench`.
_CHANCE_DEVIANCE = 4.0
_PRIOR_ROWS = 0.5  # at the root's rates, so that no run of splits takes a class to near zero
# Outputs are worked out anew once the tree's counts have grown by the first share, or a leaf's by
# the second. Until then a prediction need not wait for the rows that are buffered.
_TREE_GROWTH, _LEAF_GROWTH = 1 / 64, 1 / 8
_LEAST_PATIENCE = 64.0  # rows, which take as long to learn as a small tree does to refresh


@kernel
def refresh_outputs(leaves: Leaves, classes: Records, loss: int) -> float:
    """Work out every node's outputs. Return the weight for which they will do."""
    _sum_up(leaves.parents, leaves.counts)
    _sum_up(leaves.parents, leaves.row_counts)
    if len(leaves.moments) > 0:
        refresh_predictions(leaves)
    else:
        for node in range(len(leaves.parents)):
            leaves.sizes[leaves.parents[node]], leaves.sizes[node] = 0.0, _sum(leaves.counts[node])
            _shrink(leaves, classes, loss, node)
        pool_violators(leaves.pairs, leaves.sizes, leaves.proba, leaves.pools)
    patience = _tree_patience(leaves)
    for node in range(len(leaves.parents)):
        _answer(leaves, classes, loss, node)
        if len(leaves.pairs) > 0:  # Leaves that are kept in order cannot move alone.
            patience, leaves.patience[node] = min(patience, leaves.patience[node]), math.inf
    return patience


@kernel
def _tree_patience(leaves: Leaves) -> float:
    """It is shorter where a class is rare, since a run of that would soon move its rates."""
    total = rarest = _sum(leaves.counts[0])
    for count in leaves.counts[0]:
        rarest = min(rarest, count) if count > 0.0 else rarest
    affordable = max(_LEAST_PATIENCE, leaves.counts.size / 8) * total / _sum(leaves.row_counts[0])
    return min(_TREE_GROWTH * total, max(_LEAF_GROWTH * rarest, affordable))


@kernel
def refresh_leaf(leaves: Leaves, classes: Records, loss: int, leaf: int) -> None:
    """Work out one leaf's outputs, and leave all others as they are."""
    if len(leaves.moments) > 0:
        predict_mean(leaves, leaf)
    else:
        _shrink(leaves, classes, loss, leaf)
    _answer(leaves, classes, loss, leaf)


@kernel
def _shrink(leaves: Leaves, classes: Records, loss: int, node: int) -> None:
    counts, total = leaves.counts[node], _sum(leaves.counts[node])
    pull = _pull(leaves, node, total) if node > 0 else 0.0
    thinness = _PRIOR_ROWS / (_PRIOR_ROWS + _sum(leaves.row_counts[node]))
    best = cheapest_answer(counts, classes)
    while True:
        _blend(leaves, node, total, pull, thinness if total > 0.0 else 0.0)
        answer = cheapest_answer(leaves.proba[node], classes)
        is_as_good = classes[answer].cost * counts[answer] >= classes[best].cost * counts[best]
        if is_as_good or not values_answers(loss) or thinness < 1e-9:
            return
        pull, thinness = pull / 2.0, thinness / 2.0


@kernel
def _answer(leaves: Leaves, classes: Records, loss: int, node: int) -> None:
    """Set a node's answer and losses, and its patience, which ends before its counts could turn."""
    counts, proba = leaves.counts[node], leaves.proba[node]
    leaves.patience[node] = _LEAF_GROWTH * _sum(counts)
    if len(leaves.moments) > 0:
        return
    if len(leaves.pairs) > 0:
        proba[0] = 1.0 - proba[1]
    leaves.answers[node] = answer = cheapest_answer(proba, classes)
    best = cheapest_answer(counts, classes)
    for label in range(len(proba)):
        cost = classes[label].cost
        leaves.losses[node, label] = row_loss(loss, proba[label], label == answer, cost)
        if label != best:
            margin = classes[best].cost * counts[best] / cost - counts[label]
            leaves.patience[node] = min(leaves.patience[node], margin)


@kernel
def cheapest_answer(weights: Floats, classes: Records) -> int:
    """The class that would cost most to miss."""
    answer, largest = 0, -1.0
    for label in range(len(weights)):
        if classes[label].cost * weights[label] > largest:
            answer, largest = label, classes[label].cost * weights[label]
    return answer


@kernel
def _pull(leaves: Leaves, node: int, total: float) -> float:
    """The share of a node's rates that comes from its parent."""
    above, deviance = leaves.proba[leaves.parents[node]], 0.0
    for label in range(len(above)):
        if leaves.counts[0, label] > 0.0:  # Each class is counted in rows of its own mean weight.
            count, expected = leaves.counts[node, label], total * above[label]
            excess = expected - count - entropy_term(count, expected)
            deviance += 2.0 * excess * leaves.row_counts[0, label] / leaves.counts[0, label]
    return _CHANCE_DEVIANCE / (_CHANCE_DEVIANCE + max(deviance, 0.0))


@kernel
def _blend(leaves: Leaves, node: int, total: float, pull: float, thinness: float) -> None:
    proba, above = leaves.proba[node], leaves.proba[leaves.parents[node]]
    own = (1.0 - pull) / total if total > 0.0 else 0.0
    for label in range(len(proba)):
        rate = own * leaves.counts[node, label] + pull * above[label]
        base = leaves.proba[0, label] if node > 0 else 1.0 / len(proba)
        proba[label] = (1.0 - thinness) * rate + thinness * base


@kernel
def _sum_up(parents: Ints, counts: Floats) -> None:
    for node in range(1, len(parents)):
        for label in range(counts.shape[1]):
            counts[parents[node], label] = 0.0
    for node in range(len(parents) - 1, 0, -1):
        for label in range(counts.shape[1]):
            counts[parents[node], label] += counts[node, label]


@kernel
def _sum(weights: Floats) -> float:
    total = 0.0
    for weight in weights:
        total += weight
    return total
