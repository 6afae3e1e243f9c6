"""A regression tree's leaves: each one's mean and spread, and its prediction.

A prediction is the leaf's mean, shrunk towards its parent's prediction as class rates are.
"""

import math

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, Longs, kernel
from tsdt_stream._data.targets import WILD_GAP
from tsdt_stream._online.leaves import MEAN, PREDICTION, SQUARES, UNEXPLAINED, Leaves
from tsdt_stream._online.pooling import pool_violators

# No split is made to explain less than about this share of the variance, so neither is an error
# of that size news.
_LEAST_NOISE = 1e-3
_CHANCE_DEVIANCE = 8.0  # about that of the best of a leaf's splits, where all are noise
_ORIGIN, _HAS_ORIGIN = PREDICTION, UNEXPLAINED  # These are free until the first refresh.


@kernel
def add_target(leaves: Leaves, leaf: int, target: float, weight: float) -> None:
    """Take in a target whose weight is counted already, by Welford's method."""
    scale, moments = leaves.scale[0], leaves.moments[leaf]
    if not scale.lowest <= target <= scale.highest:
        tamed = min(max(target, scale.lowest), scale.highest)
        if abs(target - tamed) > (WILD_GAP - 1.0) / 2.0 * (scale.highest - scale.lowest):
            target, scale.n_wild = tamed, scale.n_wild + 1
    scale.floor, scale.ceiling = min(scale.floor, target), max(scale.ceiling, target)
    step = target - moments[MEAN]
    moments[MEAN] += step * (weight / leaves.counts[leaf, 0])
    moments[SQUARES] += weight * max(step * (target - moments[MEAN]), 0.0)
    moments[UNEXPLAINED] = moments[SQUARES]


@kernel
def recount_targets(
    leaves: Leaves, places: Longs, leaf_ids: Ints, targets: Floats, weights: Floats
) -> None:
    """Fill the empty moments of leaves that are counted, with the targets held to their range."""
    scale, moments = leaves.scale[0], leaves.moments
    # Sums are taken about one of the leaf's own targets, so that none is lost to rounding.
    for row in places:
        leaf, target = np.uint32(leaf_ids[row]), min(max(targets[row], scale.lowest), scale.highest)
        if not moments[leaf, _HAS_ORIGIN]:
            moments[leaf, _HAS_ORIGIN], moments[leaf, _ORIGIN] = 1.0, target
        step = target - moments[leaf, _ORIGIN]
        moments[leaf, MEAN] += weights[row] * step
        moments[leaf, SQUARES] += weights[row] * step * step
    for node in range(len(moments)):
        if leaves.counts[node, 0] > 0.0:
            own = moments[node]
            step = own[MEAN] / leaves.counts[node, 0]
            own[SQUARES] = max(own[SQUARES] - step * own[MEAN], 0.0)
            own[MEAN] = own[_ORIGIN] + step
    scale.floor, scale.ceiling = scale.lowest, scale.highest


@kernel
def refresh_predictions(leaves: Leaves) -> None:
    """Work out every node's prediction, and the scale of the errors. The counts are summed up."""
    moments, weights, parents = leaves.moments, leaves.counts[:, 0], leaves.parents
    _sum_up(parents, weights, moments)
    n_rows, n_leaves = leaves.row_counts[0, 0], 0.0
    for node in range(len(parents)):
        leaves.sizes[parents[node]], leaves.sizes[node] = 0.0, weights[node]
        predict_mean(leaves, node)
    for node in range(1, len(parents)):
        n_leaves += leaves.sizes[node] > 0.0
    pool_violators(leaves.pairs, leaves.sizes, moments, leaves.pools)
    # Rows to come are predicted worse than those counted: this is Akaike's final prediction error.
    unexplained = moments[0, UNEXPLAINED] * (n_rows + n_leaves) / max(n_rows - n_leaves, 1.0)
    scale, squares = leaves.scale[0], moments[0, SQUARES]
    scale.noise = min(max(unexplained / squares, _LEAST_NOISE), 1.0) if squares > 0.0 else 1.0
    scale.unit = math.sqrt(scale.noise * squares / weights[0])


@kernel
def predict_mean(leaves: Leaves, node: int) -> None:
    """Shrink a node's mean towards its parent's prediction, unless its targets are all equal."""
    weights, parent = leaves.counts[:, 0], leaves.parents[node]
    own, above, pull = leaves.moments[node], leaves.moments[parent], 1.0 * (weights[node] == 0.0)
    if node > 0 and own[SQUARES] > 0.0:
        row_weight = weights[0] / leaves.row_counts[0, 0]
        # A small node shows little of its variance, so it has a row of its parent's besides.
        prior = row_weight * above[UNEXPLAINED] / max(weights[parent], row_weight)
        chance = _CHANCE_DEVIANCE * (own[UNEXPLAINED] + prior) / max(weights[node], row_weight)
        seen = weights[node] / row_weight * (above[PREDICTION] - own[MEAN]) ** 2
        pull = chance / (chance + seen) if chance > 0.0 else 0.0
    own[PREDICTION] = own[MEAN] + pull * (above[PREDICTION] - own[MEAN])


@kernel
def _sum_up(parents: Ints, weights: Floats, moments: Floats) -> None:
    """Give each split the moments of its leaves together. A parent's children are adjacent."""
    for node in range(len(parents)):
        moments[node, UNEXPLAINED] = moments[node, SQUARES]
    total = 0.0
    for node in range(len(parents) - 1, 0, -1):
        own, above = moments[node], moments[parents[node]]
        if node == len(parents) - 1 or parents[node + 1] != parents[node]:
            total = above[MEAN] = above[SQUARES] = above[UNEXPLAINED] = 0.0
        if weights[node] > 0.0:
            step, share = own[MEAN] - above[MEAN], weights[node] / (total + weights[node])
            above[MEAN] += share * step
            above[SQUARES] += own[SQUARES] + total * share * step * step
            above[UNEXPLAINED] += own[UNEXPLAINED]
            total += weights[node]
