"""Each question that the learner asks of a loss, answered by the loss in use."""

import math
from typing import Any

from tsdt_stream._core.jit import Floats, kernel
from tsdt_stream._core.posterior import entropy
from tsdt_stream._loss import accuracy, log_loss, squared_error
from tsdt_stream._loss.objective import ACCURACY, HITS, LOG_LOSS, SQUARED_ERROR, Objective

NAMES = {ACCURACY: "accuracy", LOG_LOSS: "log_loss", SQUARED_ERROR: "squared_error"}
MAKE_OBJECTIVE = {
    ACCURACY: accuracy.make_objective,
    LOG_LOSS: log_loss.make_objective,
    SQUARED_ERROR: squared_error.make_objective,
}


@kernel
def evaluate_leaf(
    objective: Objective, statistics: Floats, least_errors: float
) -> tuple[float, float, float, int]:
    """A leaf's value and variance; a ceiling on what splitting it is worth; and its answer.

    Every tree errs on rows of weight `least_errors`. Leaves with the same answer may be merged at
    no loss, unless it is negative.
    """
    if objective.loss == LOG_LOSS:
        return log_loss.evaluate_leaf(objective, statistics, least_errors)
    if objective.loss == SQUARED_ERROR:
        return squared_error.evaluate_leaf(objective, statistics)
    return accuracy.evaluate_leaf(objective, statistics, least_errors)


@kernel
def weigh_leaf(loss: int, statistics: Floats) -> tuple[float, float]:
    """A leaf's weight, and the nats that it takes to code its labels."""
    if loss == SQUARED_ERROR:
        return squared_error.weigh_leaf(statistics)
    total = 0.0
    for weight in statistics:
        total += weight
    return total, entropy(statistics)


@kernel
def child_noise(loss: int, branch: Any, child: Any) -> float:
    """One child's term in the `noise` that `charge_split` takes."""
    if loss == SQUARED_ERROR:
        step = child.level - branch.level
        return squared_error.child_noise(
            child.weight, child.entropy, step, branch.weight, branch.entropy
        )
    return 0.0


@kernel
def charge_split(
    objective: Objective,
    branch: Any,
    evidence: float,
    description: float,
    n_children: int,
    feature_charge: float,
    noise: float,
) -> tuple[float, bool]:
    """The charge on a split of this branch, and whether its children are worth growing.

    `evidence` is its log likelihood ratio, and `description` the nats that name its categories.
    """
    if objective.loss == SQUARED_ERROR:
        return squared_error.charge_split(objective, evidence, description, n_children, noise)
    log_odds = evidence - objective.prior_log_odds - description - (n_children - 2)
    if objective.loss == LOG_LOSS:
        charge = log_loss.charge_split(objective, description, n_children)
        return charge + feature_charge, log_odds >= 0.0
    fluke = 1.0 / (1.0 + math.exp(min(log_odds, 50.0)))
    charge = accuracy.charge_split(objective, fluke, description, branch.leaf_variance)
    hit_rate = branch.leaf_value / branch.weight
    return charge, log_odds >= 0.0 and not accuracy.parts_noise(objective, evidence, hit_rate)


def charges_features(objective: Objective) -> bool:
    return objective.loss == LOG_LOSS and objective.selection_penalty > 0.0


@kernel
def charge_feature(objective: Objective, gain: float) -> float:
    """The extra charge on a feature's splits, given the gain of its best split of all the rows."""
    return log_loss.charge_feature(objective, gain)


@kernel
def split_gain(loss: int, left: Floats, totals: Floats) -> float:
    """The fall in `impurity` from a split in two, which is used only to rank candidates."""
    if loss == LOG_LOSS:
        return log_loss.split_gain(left, totals)
    return accuracy.hits_gained(left, totals) if loss == HITS else accuracy.split_gain(left, totals)


@kernel
def last_ranking(loss: int) -> int:
    """What to pass to `split_gain` for a split whose children will stay leaves."""
    return HITS if loss == ACCURACY else loss


@kernel
def other_ranking(loss: int) -> int:
    """What a long search passes to `split_gain` half of the time, for variety."""
    return LOG_LOSS if loss == ACCURACY else loss


@kernel
def leaf_level(loss: int, statistics: Floats, answer: int) -> float:
    """What `monotone` must keep in order among leaves, for their values to hold."""
    if loss == SQUARED_ERROR:
        return squared_error.leaf_mean(statistics)
    if loss == LOG_LOSS:
        return float(statistics[-1] / (statistics[0] + statistics[-1]))
    return float(answer)


@kernel
def impurity(loss: int, statistics: Floats) -> float:
    return entropy(statistics) if loss == LOG_LOSS else accuracy.impurity(statistics)


@kernel
def gain_per_nat(loss: int, totals: Floats) -> float:
    return 1.0 if loss in (LOG_LOSS, SQUARED_ERROR) else accuracy.gain_per_nat(totals)


@kernel
def row_loss(loss: int, probability: float, is_answer: bool, cost: float) -> float:
    """What a leaf loses on a row, given the probability and the cost of the row's class."""
    if loss == LOG_LOSS:
        return -math.log(max(probability, 1e-15))
    return 0.0 if is_answer else cost


@kernel
def values_answers(loss: int) -> bool:
    """Whether the search valued each leaf by its answer, which shrinking must then leave alone."""
    return loss == ACCURACY
