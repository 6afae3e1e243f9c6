"""A regression tree's leaves: each one's mean and spread, and its prediction.

A prediction is the leaf's mean, shrunk towards its parent's prediction as class rates are.
"""

import math
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, Longs, Records, kernel, record
from tsdt_stream._data.targets import WILD_GAP, tame_range
from tsdt_stream._tree.estimates import Estimates
from tsdt_stream._tree.figures.counts import LEAF_GROWTH, Counts, settle_patience, sum_up
from tsdt_stream._tree.figures.pooling import pool_violators

# No split is made to explain less than about this share of the variance, so neither is an error
# of that size news.
_LEAST_NOISE = 1e-3
_CHANCE_DEVIANCE = 8.0  # about that of the best of a leaf's splits, where all are noise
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


class Means(NamedTuple):
    moments: Floats  # (n_nodes, 4)
    scale: Records  # one record


def new_means(counts: Counts) -> Means:
    scale = np.array([(-math.inf, math.inf, math.inf, -math.inf, 0, 1.0, 0.0)], SCALE)
    return Means(np.zeros((len(counts.parents), 4)), scale)


def fill_means(
    counts: Counts, means: Means, places: Longs, leaf_ids: Ints, targets: Floats, weights: Floats
) -> None:
    """Give counted leaves the moments of the rows at some places."""
    means.scale["lowest"], means.scale["highest"] = tame_range(targets)
    origins = np.full(len(counts.parents), np.nan)
    recount_targets(counts, means, places, leaf_ids, targets, weights, origins)


def estimates_of(counts: Counts, means: Means) -> Estimates:
    moments, weights = means.moments, counts.weights[:, 0]
    variances = np.divide(moments[:, SQUARES], weights, 0 * weights, where=weights > 0)
    return Estimates(moments[:, PREDICTION].copy(), moments[:, MEAN].copy(), np.sqrt(variances))


@kernel
def add_target(counts: Counts, means: Means, leaf: int, target: float, weight: float) -> None:
    """Take in a target, by Welford's method."""
    counts.weights[leaf, 0] += weight
    counts.rows[leaf, 0] += 1.0
    scale, moments = means.scale[0], means.moments[leaf]
    if not scale.lowest <= target <= scale.highest:
        tamed = min(max(target, scale.lowest), scale.highest)
        if abs(target - tamed) > (WILD_GAP - 1.0) / 2.0 * (scale.highest - scale.lowest):
            target, scale.n_wild = tamed, scale.n_wild + 1
    scale.floor, scale.ceiling = min(scale.floor, target), max(scale.ceiling, target)
    step = target - moments[MEAN]
    moments[MEAN] += step * (weight / counts.weights[leaf, 0])
    moments[SQUARES] += weight * max(step * (target - moments[MEAN]), 0.0)
    moments[UNEXPLAINED] = moments[SQUARES]


@kernel
def recount_targets(
    counts: Counts, means: Means, places: Longs, leaf_ids: Ints, targets: Floats, weights: Floats,
    origins: Floats,
) -> None:  # fmt: skip
    """Fill the empty moments of leaves that are counted, with the targets held to their range."""
    scale, moments = means.scale[0], means.moments
    # Sums are taken about one of the leaf's own targets, so that none is lost to rounding.
    for row in places:
        leaf, target = np.uint32(leaf_ids[row]), min(max(targets[row], scale.lowest), scale.highest)
        if math.isnan(origins[leaf]):
            origins[leaf] = target
        step = target - origins[leaf]
        moments[leaf, MEAN] += weights[row] * step
        moments[leaf, SQUARES] += weights[row] * step * step
    for node in range(len(moments)):
        if counts.weights[node, 0] > 0.0:
            here = moments[node]
            step = here[MEAN] / counts.weights[node, 0]
            here[SQUARES] = max(here[SQUARES] - step * here[MEAN], 0.0)
            here[MEAN] = origins[node] + step
    scale.floor, scale.ceiling = scale.lowest, scale.highest


@kernel
def refresh_means(counts: Counts, means: Means) -> float:
    """Work out the predictions and the errors' scale. Return the weight for which they will do."""
    sum_up(counts)
    moments, weights, parents = means.moments, counts.weights[:, 0], counts.parents
    _sum_moments(parents, weights, moments)
    n_rows, n_leaves = counts.rows[0, 0], 0.0
    for node in range(len(parents)):
        refresh_leaf(counts, means, node)
    for node in range(1, len(parents)):
        n_leaves += counts.sizes[node] > 0.0
    pool_violators(counts.pairs, counts.sizes, moments, counts.pools)
    # Rows to come are predicted worse than those counted: this is Akaike's final prediction error.
    unexplained = moments[0, UNEXPLAINED] * (n_rows + n_leaves) / max(n_rows - n_leaves, 1.0)
    scale, squares = means.scale[0], moments[0, SQUARES]
    scale.noise = min(max(unexplained / squares, _LEAST_NOISE), 1.0) if squares > 0.0 else 1.0
    scale.unit = math.sqrt(scale.noise * squares / weights[0])
    return settle_patience(counts)


@kernel
def refresh_leaf(counts: Counts, means: Means, node: int) -> None:
    """Shrink a node's mean towards its parent's prediction, unless its targets are all equal."""
    weights, parent = counts.weights[:, 0], counts.parents[node]
    here, above, pull = means.moments[node], means.moments[parent], 1.0 * (weights[node] == 0.0)
    if node > 0 and here[SQUARES] > 0.0:
        row_weight = weights[0] / counts.rows[0, 0]
        # A small node shows little of its variance, so it has a row of its parent's besides.
        prior = row_weight * above[UNEXPLAINED] / max(weights[parent], row_weight)
        chance = _CHANCE_DEVIANCE * (here[UNEXPLAINED] + prior) / max(weights[node], row_weight)
        seen = weights[node] / row_weight * (above[PREDICTION] - here[MEAN]) ** 2
        pull = chance / (chance + seen) if chance > 0.0 else 0.0
    here[PREDICTION] = here[MEAN] + pull * (above[PREDICTION] - here[MEAN])
    counts.patience[node] = LEAF_GROWTH * weights[node]


@kernel
def _sum_moments(parents: Ints, weights: Floats, moments: Floats) -> None:
    """Give each split the moments of its leaves together. A parent's children are adjacent."""
    for node in range(len(parents)):
        moments[node, UNEXPLAINED] = moments[node, SQUARES]
    total = 0.0
    for node in range(len(parents) - 1, 0, -1):
        here, above = moments[node], moments[parents[node]]
        if node == len(parents) - 1 or parents[node + 1] != parents[node]:
            total = above[MEAN] = above[SQUARES] = above[UNEXPLAINED] = 0.0
        if weights[node] > 0.0:
            step, share = here[MEAN] - above[MEAN], weights[node] / (total + weights[node])
            above[MEAN] += share * step
            above[SQUARES] += here[SQUARES] + total * share * step * step
            above[UNEXPLAINED] += here[UNEXPLAINED]
            total += weights[node]
