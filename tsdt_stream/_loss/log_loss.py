"""Log loss: a leaf is worth the log marginal likelihood of its labels, under a Dirichlet prior.

A split is charged its prior, so the best tree is the one of maximum posterior probability.
"""

import math

import numpy as np

from tsdt_stream._core.jit import Floats, kernel
from tsdt_stream._core.posterior import entropy, entropy_term
from tsdt_stream._loss.objective import LOG_LOSS, Objective, Sample

# Among rows that no tree can part, each one outside the commonest class costs at least this much.
_NATS_PER_ERROR = 2 * math.log(2)
# The prior odds against a split on a feature that is known to matter. The odds are far under its
# number of thresholds, since neighbouring ones are nearly the same split. The figure is empirical.
_LOG_ODDS = math.log(10)
_X_LOG_X = np.arange(4096) * np.log(np.arange(4096).clip(1))


def make_objective(sample: Sample, split_penalty: float, caution: float, depth: int) -> Objective:
    # Each class is counted in its own effective rows. Weights that only favour a class move the
    # odds of every leaf alike, so they are no evidence for a split.
    totals, squares = sample.totals, sample.squares
    emphasis = np.divide(totals, squares, out=np.ones(len(totals)), where=squares > 0)
    totals, costs = totals * emphasis, sample.costs / emphasis
    # Perks's prior, with the commonest class raised to its share. Without the raise, a leaf of
    # one rare row would cost too little, and a large, safe one too much.
    prior, top = np.full(len(totals), 1.0 / len(totals)), totals.argmax()
    prior[top] *= max(totals[top] * (len(totals) - 1) / (totals.sum() - totals[top] + 1.0), 1.0)
    return Objective(
        LOG_LOSS,
        emphasis,
        costs=costs / costs.max() if np.ptp(sample.costs) else costs[:0],
        prior=prior,
        split_cost=split_penalty * entropy(totals) + caution * _LOG_ODDS,
        caution=caution,
        # A feature with no good split at the root may be noise, so it pays for being chosen.
        selection_penalty=caution * max(math.log(sample.n_candidates) - _LOG_ODDS, 0.0),
        prior_log_odds=_LOG_ODDS if caution else -math.inf,
        max_depth=depth,
    )


@kernel
def evaluate_leaf(
    objective: Objective, statistics: Floats, least_errors: float
) -> tuple[float, float, float, int]:
    total, strength, n_classes, answer = 0.0, 0.0, 0, 0
    for label in range(len(statistics)):
        total, strength = total + statistics[label], strength + objective.prior[label]
        if statistics[label] > 0.0:
            n_classes, answer = n_classes + 1, label
    value = math.lgamma(strength) - math.lgamma(total + strength)
    apart = sum_of_nats = squares = 0.0
    for label in range(len(statistics)):
        weight, prior = statistics[label], objective.prior[label]
        if weight > 0.0:
            term = math.lgamma(weight + prior) - math.lgamma(prior)
            value += term
            apart += term + math.lgamma(strength) - math.lgamma(weight + strength)
            nats = entropy_term(weight, total)
            sum_of_nats, squares = sum_of_nats + nats, squares + nats * nats / weight
    if len(objective.costs) > 0:
        value -= _cost_of_answer(objective, statistics)
    # No subtree does better than a pure leaf for each class.
    ceiling = min(apart, -_NATS_PER_ERROR * least_errors) - objective.split_cost
    variance = max(squares - sum_of_nats**2 / total, 0.0)
    # Leaves with different risks stay apart, so only pure ones have an answer to merge by.
    return value, variance, ceiling, answer if n_classes == 1 else -1


@kernel
def _cost_of_answer(objective: Objective, statistics: Floats) -> float:
    """The cheapest answer's cost, plus a margin. A miss of the dearest class costs one nat."""
    total = largest = variance = 0.0
    for label in range(len(statistics)):
        cost = objective.costs[label] * statistics[label]
        total, largest = total + cost, max(largest, cost)
        variance += objective.costs[label] * cost
    std = math.sqrt(variance * largest * (total - largest)) / total
    return total - largest + 2.0 * objective.caution * std


@kernel
def charge_split(objective: Objective, description: float, n_children: int) -> float:
    return objective.split_cost * (n_children - 1) + objective.caution * description


@kernel
def charge_feature(objective: Objective, gain: float) -> float:
    is_proven = gain > objective.prior_log_odds + objective.selection_penalty + 1.0
    return 0.0 if is_proven else objective.selection_penalty


@kernel
def split_gain(left: Floats, totals: Floats) -> float:
    """The fall in entropy, in nats."""
    n_left = n_all = gain = 0.0
    for column in range(len(left)):
        if totals[column] > 0.0:
            n_left, n_all = n_left + left[column], n_all + totals[column]
            gain += _x_log_x(left[column]) + _x_log_x(totals[column] - left[column])
            gain -= _x_log_x(totals[column])
    return max(gain + _x_log_x(n_all) - _x_log_x(n_left) - _x_log_x(n_all - n_left), 0.0)


@kernel
def _x_log_x(count: float) -> float:
    """Most counts are small and whole, and a table is far quicker than a logarithm."""
    whole = np.uint32(min(max(count, 0.0), len(_X_LOG_X) - 1.0))
    return float(_X_LOG_X[whole]) if whole == count or count < 0.0 else count * math.log(count)
