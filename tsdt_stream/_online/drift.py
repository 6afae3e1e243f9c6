"""Drift: recent predictions that are significantly worse than earlier ones."""

import math

from tsdt_stream._core.jit import Longs, kernel
from tsdt_stream._core.posterior import entropy_term

# The rows between two tests. They range from half the shortest change to a block that is long
# enough to hide the cost of calling a kernel.
_CLOSEST_CHECKS, FARTHEST_CHECKS = 8, 256
_SHORTEST = 16  # rows on either side of a change, which the G-test needs to be near its χ² law
# The threshold is three standard deviations for a concept of up to `_YOUNG` rows. At a growth of 2,
# false alarms would rise with the logarithm of a steady stream's length; above 2, their number is
# finite. The age and the excess over 2 are empirical.
ALARM_Z, _YOUNG, _GROWTH = 3.0, 125, 2.5


@kernel
def rows_to_next_check(age: int) -> int:
    """A concept that has lasted long is unlikely to end just now, so it is checked less often."""
    interval = _CLOSEST_CHECKS
    while interval < FARTHEST_CHECKS and age >= 4 * interval * interval:
        interval *= 2
    return interval - age % interval


@kernel
def has_drifted(misses: Longs, age: int, n_suspect: int) -> bool:
    """Test the last 16, 32, 64... rows, up to `n_suspect`, against the rest.

    `misses` is a running total of errors. The threshold rises with the concept's age.
    """
    threshold = math.sqrt(ALARM_Z**2 + _GROWTH * math.log(max(age / _YOUNG, 1.0)))
    n_new = _SHORTEST
    while n_new + _SHORTEST < len(misses) and n_new <= n_suspect:
        if _z_of_last(misses, n_new) > threshold:
            return True
        n_new *= 2
    return False


@kernel
def rows_since_change(misses: Longs, n_suspect: int) -> int:
    """The number of latest rows that stand out most from the rest."""
    best_z, best = 0.0, _SHORTEST
    for n_new in range(_SHORTEST // 2, min(len(misses) - _SHORTEST, n_suspect + 1)):
        z = _z_of_last(misses, n_new)
        if z > best_z:
            best_z, best = z, n_new
    return best


@kernel
def g_test_z(old_misses: float, n_old: float, new_misses: float, n_new: float) -> float:
    """The z-score of a rise in the error rate, by likelihood ratio; 0 if it has not risen.

    Unlike the usual Normal test, this stays sound when errors are very rare.
    """
    if new_misses * n_old <= old_misses * n_new:
        return 0.0
    pooled = _entropy(old_misses + new_misses, n_old + n_new)
    ratio = pooled - _entropy(old_misses, n_old) - _entropy(new_misses, n_new)
    return math.sqrt(2.0 * max(ratio, 0.0))


@kernel
def _entropy(misses: float, n_rows: float) -> float:
    return entropy_term(misses, n_rows) + entropy_term(n_rows - misses, n_rows)


@kernel
def _z_of_last(misses: Longs, n_new: int) -> float:
    cut = len(misses) - 1 - n_new
    old_misses, new_misses = misses[cut] - misses[0], misses[-1] - misses[cut]
    return g_test_z(float(old_misses), float(cut), float(new_misses), float(n_new))
