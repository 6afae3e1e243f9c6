"""Accuracy: a leaf is worth its right predictions. Costs scale the weights of their classes."""

import math

from tsdt_stream._core.jit import Floats, kernel
from tsdt_stream._core.posterior import beta_moments
from tsdt_stream._loss.objective import ACCURACY, Objective, Sample


def make_objective(sample: Sample, split_penalty: float, caution: float, depth: int) -> Objective:
    costs = sample.costs
    # Uneven costs count as fewer rows, just as uneven weights do.
    emphasis = costs * (sample.totals @ costs / (sample.squares @ costs**2))
    n_rows = float(sample.totals @ emphasis)
    # The constants here are empirical, from `make bench` and from streams of pure noise. This
    # factor is near 1 only once many rows have shown no tree beating the majority class.
    no_signal = sample.noise**8 * n_rows / (n_rows + 500)
    log_choices = sample.n_together * math.log(sample.n_candidates)
    return Objective(
        ACCURACY,
        emphasis,
        split_cost=split_penalty * n_rows,
        caution=caution,
        selection_penalty=caution * (1.2 + 2 * no_signal),
        # The more candidates and the more noise, the likelier that the best is a fluke.
        prior_log_odds=log_choices * sample.noise if caution else -math.inf,
        max_depth=depth,
        # A split that beats the best of chance will do, and so will one that earns half its cost.
        least_evidence=min(math.log(sample.n_candidates), split_penalty * n_rows / 2.0),
    )


@kernel
def evaluate_leaf(
    objective: Objective, statistics: Floats, least_errors: float
) -> tuple[float, float, float, int]:
    total, answer = 0.0, 0
    for label in range(len(statistics)):
        total += statistics[label]
        answer = label if statistics[label] > statistics[answer] else answer
    hits = statistics[answer]
    variance = total**2 * beta_moments(hits, total - hits)[1]
    # However the rows are split, their leaves are charged at least what one pure leaf would be.
    least_charge = objective.caution * total * math.sqrt(beta_moments(total, 0.0)[1])
    ceiling = total - least_errors - least_charge - objective.split_cost
    return hits - objective.caution * math.sqrt(variance), variance, ceiling, answer


@kernel
def charge_split(objective: Objective, fluke: float, description: float, variance: float) -> float:
    # The best of e^d subsets gains up to √(2d) standard deviations from noise.
    penalty = objective.selection_penalty + objective.caution * math.sqrt(2.0 * description)
    return objective.split_cost + fluke * penalty * math.sqrt(variance)


@kernel
def parts_noise(objective: Objective, evidence: float, hit_rate: float) -> bool:
    """Whether a split is too weak to grow. A parity shows in no split, but it mixes the classes."""
    return objective.caution > 0.0 and evidence < objective.least_evidence * (2.0 * hit_rate - 1.0)


@kernel
def split_gain(left: Floats, totals: Floats) -> float:
    """The fall in Gini impurity, in rows. Unlike accuracy, it sees a split that only prepares."""
    n_left = n_all = left_squares = cross = all_squares = 0.0
    for column in range(len(left)):
        n_left += left[column]
        n_all += totals[column]
        left_squares += left[column] * left[column]
        cross += left[column] * totals[column]
        all_squares += totals[column] * totals[column]
    # The squared distance of the left's counts from those expected if the split told nothing.
    distance = n_all * (n_all * left_squares - 2.0 * n_left * cross) + n_left**2 * all_squares
    return max(distance, 0.0) / max(n_all * n_left * (n_all - n_left), 1e-7)


@kernel
def hits_gained(left: Floats, totals: Floats) -> float:
    """What a split gains if its children stay leaves."""
    on_left = on_right = unsplit = 0.0
    for column in range(len(left)):
        on_left, on_right = max(on_left, left[column]), max(on_right, totals[column] - left[column])
        unsplit = max(unsplit, totals[column])
    return max(on_left + on_right - unsplit, 0.0)


@kernel
def impurity(statistics: Floats) -> float:
    total = squares = 0.0
    for weight in statistics:
        total += weight
        squares += weight * weight
    return total - squares / total


@kernel
def gain_per_nat(totals: Floats) -> float:
    """A split's χ², which is about twice its evidence, is its gain over the impurity by class."""
    total, n_classes = 0.0, 0
    for weight in totals:
        total, n_classes = total + weight, n_classes + (weight > 0.0)
    return 2.0 * impurity(totals) / total / max(n_classes - 1, 1)
