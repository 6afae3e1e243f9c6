"""Alarms: a loss that is clearly higher than that of earlier rows of the same classes.

Since each row is compared with its own class, neither the order of the labels nor a change in
their shares can raise an alarm. A few CUSUM charts propose where a change may have begun.
"""

import math

import numpy as np

from tsdt_stream._core.jit import Records, kernel, record
from tsdt_stream._core.posterior import entropy_term

# The rows between two tests. They range from the shortest change to a block that is long enough to
# hide the cost of calling a kernel.
_CLOSEST_CHECKS, FARTHEST_CHECKS = 8, 512
# The threshold is on a deviance, which is χ² by chance. At a growth of 2, false alarms would rise
# with the logarithm of a steady stream's length; above 2, their number is finite. The three figures
# are empirical.
_FIRST_THRESHOLD, _YOUNG, _THRESHOLD_GROWTH = 9.0, 125, 2.5
# Each chart suits rises of twice its allowance, in standard deviations of one row's loss.
_ALLOWANCES = (1 / 32, 1 / 8, 1 / 2)
_LEAST_DISPERSION = 0.25  # of a typical row's weight, so that light rows raise no alarm
_HALVING_ROWS = 32_768

# Each sums over the rows since its `excess` was last zero.
CHART = record(
    [
        ("excess", np.float64),  # the losses, less those expected and the allowance
        ("loss", np.float64),
        ("expected", np.float64),
        ("squares", np.float64),  # the variances expected, and the squared deviations seen
        ("n_rows", np.float64),
    ]
)


def new_charts() -> Records:
    return np.zeros(len(_ALLOWANCES), CHART)


@kernel
def rows_to_next_check(age: int) -> int:
    """A concept that has lasted long is unlikely to end just now, so it is checked less often."""
    interval = _CLOSEST_CHECKS
    while interval < FARTHEST_CHECKS and age >= 4 * interval * interval:
        interval *= 2
    return interval - age % interval


@kernel
def chart_loss(charts: Records, classes: Records, label: int, loss: float, weight: float) -> None:
    past = classes[label]
    past.n_losses += 1.0
    past.loss_sum += loss
    past.loss_squares += loss * loss
    weighted, expected = weight * loss, weight * past.expected
    spread = weight * math.sqrt(past.variance)
    squares = spread**2 + (weighted - expected) ** 2
    for position in range(len(_ALLOWANCES)):
        chart = charts[position]
        excess = chart.excess + weighted - expected - _ALLOWANCES[position] * spread
        goes_on = 1.0 * (excess > 0.0)  # A branch here would be unpredictable.
        chart.excess = goes_on * excess
        chart.loss = goes_on * (chart.loss + weighted)
        chart.expected = goes_on * (chart.expected + expected)
        chart.squares = goes_on * (chart.squares + squares)
        chart.n_rows = goes_on * (chart.n_rows + 1.0)


@kernel
def expect(classes: Records, label: int, mean: float, squares: float) -> None:
    """Expect of a class the higher of its past losses and these, which the leaves foresee."""
    past = classes[label]
    if past.n_losses > 0.0:
        mean = max(mean, past.loss_sum / past.n_losses)
        squares = max(squares, past.loss_squares / past.n_losses)
    past.expected, past.variance = mean, max(squares - mean * mean, 0.0)
    if past.n_losses > _HALVING_ROWS:
        past.n_losses /= 2.0
        past.loss_sum /= 2.0
        past.loss_squares /= 2.0


@kernel
def rows_since_change(charts: Records, age: int, weight: float) -> int:
    """The length of the stretch that stands out most, or 0 if none passes the threshold.

    The concept has `age` rows of this typical weight.
    """
    highest, n_rows = _FIRST_THRESHOLD + _THRESHOLD_GROWTH * math.log(max(age / _YOUNG, 1.0)), 0
    for position in range(len(charts)):
        chart = charts[position]
        if chart.n_rows + 2 * _CLOSEST_CHECKS <= age:
            found = deviance(chart.loss, chart.expected, chart.squares, weight)
            found *= 1.0 - chart.n_rows / age  # What was expected is itself an estimate.
            if found > highest:
                highest, n_rows = found, int(chart.n_rows)
    return n_rows


@kernel
def deviance(loss: float, expected: float, squares: float, weight: float) -> float:
    """Twice the log likelihood ratio of a rise in a scaled Poisson count; 0 if it has not risen.

    Unlike the square of a z-score, this stays sound when losses are very rare. The scale pools what
    was expected with what was seen, so that one very large loss counts as one event.
    """
    if loss <= expected or expected <= 0.0:
        return 0.0
    scale = max(squares / (loss + expected), _LEAST_DISPERSION * weight)
    return 2.0 * (expected - loss - entropy_term(loss, expected)) / scale
