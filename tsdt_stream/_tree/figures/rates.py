"""From counts to outputs: each node's class rates, shrunk towards those of its parent.

A node with deviance G from its parent keeps G / (G + c) of its own rates, as in James and Stein's
estimator. So a small or unremarkable leaf is shrunk far, and a large, distinct one hardly at all.
"""

from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, Records, kernel
from tsdt_stream._core.posterior import entropy_term
from tsdt_stream._loss.losses import row_loss, values_answers
from tsdt_stream._tree.figures.counts import LEAF_GROWTH, Counts, settle_patience, sum_up, total_of
from tsdt_stream._tree.figures.pooling import pool_violators

# The search picks the splits that stand out, so one that is chance still has a deviance of several
# units. The figure is empirical, from the log loss in `make bench`.
_CHANCE_DEVIANCE = 4.0
_PRIOR_ROWS = 0.5  # at the root's rates, so that no run of splits takes a class to near zero


class Rates(NamedTuple):
    """By node, and then by class. All but the scores follow from the counts at each refresh."""

    scores: Floats  # (n_nodes, 2): recent hits and misses, predicted before the label was seen
    proba: Floats
    answers: Ints
    losses: Floats


def new_rates(counts: Counts) -> Rates:
    n_nodes, _ = shape = counts.weights.shape
    return Rates(
        np.zeros((n_nodes, 2)), np.zeros(shape), np.zeros(n_nodes, np.int32), np.zeros(shape)
    )


@kernel
def refresh_rates(counts: Counts, rates: Rates, classes: Records, loss: int) -> float:
    """Work out every node's outputs. Return the weight for which they will do."""
    sum_up(counts)
    for node in range(len(counts.parents)):
        _shrink(counts, rates, classes, loss, node)
    pool_violators(counts.pairs, counts.sizes, rates.proba, counts.pools)
    for node in range(len(counts.parents)):
        _answer(counts, rates, classes, loss, node)
    return settle_patience(counts)


@kernel
def refresh_leaf(counts: Counts, rates: Rates, classes: Records, loss: int, leaf: int) -> None:
    """Work out one leaf's outputs, and leave all others as they are."""
    _shrink(counts, rates, classes, loss, leaf)
    _answer(counts, rates, classes, loss, leaf)


@kernel
def _shrink(counts: Counts, rates: Rates, classes: Records, loss: int, node: int) -> None:
    weights, total = counts.weights[node], total_of(counts.weights[node])
    pull = _pull(counts, rates, node, total) if node > 0 else 0.0
    thinness = _PRIOR_ROWS / (_PRIOR_ROWS + total_of(counts.rows[node]))
    best = cheapest_answer(weights, classes)
    while True:
        _blend(counts, rates, node, total, pull, thinness if total > 0.0 else 0.0)
        answer = cheapest_answer(rates.proba[node], classes)
        is_as_good = classes[answer].cost * weights[answer] >= classes[best].cost * weights[best]
        if is_as_good or not values_answers(loss) or thinness < 1e-9:
            return
        pull, thinness = pull / 2.0, thinness / 2.0


@kernel
def _answer(counts: Counts, rates: Rates, classes: Records, loss: int, node: int) -> None:
    """Set a node's answer and losses, and its patience, which ends before its counts could turn."""
    weights, proba = counts.weights[node], rates.proba[node]
    counts.patience[node] = LEAF_GROWTH * total_of(weights)
    if len(counts.pairs) > 0:
        proba[0] = 1.0 - proba[1]
    rates.answers[node] = answer = cheapest_answer(proba, classes)
    best = cheapest_answer(weights, classes)
    for label in range(len(proba)):
        cost = classes[label].cost
        rates.losses[node, label] = row_loss(loss, proba[label], label == answer, cost)
        if label != best:
            margin = classes[best].cost * weights[best] / cost - weights[label]
            counts.patience[node] = min(counts.patience[node], margin)


@kernel
def cheapest_answer(weights: Floats, classes: Records) -> int:
    """The class that would cost most to miss."""
    answer, largest = 0, -1.0
    for label in range(len(weights)):
        if classes[label].cost * weights[label] > largest:
            answer, largest = label, classes[label].cost * weights[label]
    return answer


@kernel
def _pull(counts: Counts, rates: Rates, node: int, total: float) -> float:
    """The share of a node's rates that comes from its parent."""
    above, deviance = rates.proba[counts.parents[node]], 0.0
    for label in range(len(above)):
        if counts.weights[0, label] > 0.0:  # Each class is counted in rows of its own mean weight.
            count, expected = counts.weights[node, label], total * above[label]
            excess = expected - count - entropy_term(count, expected)
            deviance += 2.0 * excess * counts.rows[0, label] / counts.weights[0, label]
    return _CHANCE_DEVIANCE / (_CHANCE_DEVIANCE + max(deviance, 0.0))


@kernel
def _blend(
    counts: Counts, rates: Rates, node: int, total: float, pull: float, thinness: float
) -> None:
    proba, above = rates.proba[node], rates.proba[counts.parents[node]]
    kept = (1.0 - pull) / total if total > 0.0 else 0.0
    for label in range(len(proba)):
        rate = kept * counts.weights[node, label] + pull * above[label]
        base = rates.proba[0, label] if node > 0 else 1.0 / len(proba)
        proba[label] = (1.0 - thinness) * rate + thinness * base
