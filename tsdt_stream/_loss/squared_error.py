"""Squared error: a leaf is worth the Normal log likelihood of its targets about their mean.

Targets come in units of the noise, so values are in nats whatever the user's unit. A branch's
statistics are its weight, its targets' sum and their sum of squares. A histogram has two columns,
w(1 - y)/2 and w(1 + y)/2: their sum is the weight, and their fall in Gini impurity is that in nats.
"""

import math

import numpy as np

from tsdt_stream._core.jit import Floats, kernel
from tsdt_stream._loss.objective import SQUARED_ERROR, Objective, Sample

N_STATISTICS = 3
_WEIGHT, _SUM, _SQUARES = range(N_STATISTICS)
_ROUNDING = 1e-12  # the share of a sum of squares that may be left once its mean is taken out
# The odds against any of a leaf's candidates being more than chance. The odds fall as the served
# tree grows past a few splits: its target is then likely to be smooth, and most splits to be real.
# The figures are empirical, from `make bench` and from streams of pure noise.
_ODDS, _FEW_SPLITS, _LEAST_ODDS = 10.0, 6.0, 12.0
_PRIOR_ROWS = 4.0  # A child's variance is blended with this many rows of its parent's.
# An error is judged by Student's t with these degrees of freedom, and as at most so many units. One
# wild row then cannot pass for a change.
_DEGREES, _LARGEST_ERROR = 8.0, 100.0
NORMAL_LOSS, NORMAL_LOSS_SQUARED = 0.5, 0.75  # the moments of half a squared standard Normal

_EVEN = np.ones(N_STATISTICS)


def make_objective(sample: Sample, split_penalty: float, caution: float, depth: int) -> Objective:
    lone_leaf = float(sample.totals.sum()) / sample.noise / 2.0
    odds = _ODDS * sample.n_candidates / (1.0 + (sample.n_splits / _FEW_SPLITS) ** 2)
    return Objective(
        SQUARED_ERROR,
        _EVEN,
        split_cost=split_penalty * lone_leaf,
        caution=caution,
        selection_penalty=0.0,
        prior_log_odds=math.log(max(odds, _LEAST_ODDS)),
        max_depth=depth,
    )


@kernel
def evaluate_leaf(objective: Objective, statistics: Floats) -> tuple[float, float, float, int]:
    weight, nats = weigh_leaf(statistics)
    return -nats, 2.0 * nats * nats / weight, -objective.split_cost, -1


@kernel
def weigh_leaf(statistics: Floats) -> tuple[float, float]:
    squares = statistics[_SQUARES] - statistics[_SUM] * leaf_mean(statistics)
    return statistics[_WEIGHT], squares / 2.0 if squares > _ROUNDING * statistics[_SQUARES] else 0.0


@kernel
def leaf_mean(statistics: Floats) -> float:
    return float(statistics[_SUM] / statistics[_WEIGHT])


@kernel
def child_noise(
    weight: float, nats: float, step: float, all_weight: float, all_nats: float
) -> float:
    """A child's part in twice its split's chance gain. `step` is its mean less its parent's.

    The variance is the child's own, since noise is seldom even. The step counts as one more error,
    so a child of one or two odd rows is no evidence.
    """
    squares = 2.0 * nats + step * step + _PRIOR_ROWS * 2.0 * all_nats / all_weight
    return (1.0 - weight / all_weight) * squares / (weight + _PRIOR_ROWS)


@kernel
def charge_split(
    objective: Objective, gain: float, description: float, n_children: int, noise: float
) -> tuple[float, bool]:
    n_added = n_children - 1
    for_chance = objective.caution * noise * (objective.prior_log_odds + description / n_added)
    cost = objective.split_cost * n_added
    # A split that earns half its cost is worth growing, since those below it may earn the rest.
    return cost + for_chance, gain >= for_chance + cost / 2.0


@kernel
def row_loss(error: float, unit: float) -> float:
    """An error's loss in nats. The unit is 0 where all the targets so far were equal."""
    size = min(abs(error) / unit, _LARGEST_ERROR) if error != 0.0 else 0.0
    return (_DEGREES + 1.0) / 2.0 * math.log1p(size * size / _DEGREES)


@kernel
def row_losses(errors: Floats, unit: float, losses: Floats) -> None:
    for row in range(len(errors)):
        losses[row] = row_loss(errors[row], unit)
