"""Drift: recent predictions that are significantly worse than earlier ones."""

import math

from tsdt_stream._jit import Longs, kernel
from tsdt_stream._posterior import surprise

CHECK_EVERY = 32  # rows
_ALARM_Z = 4.0
_SHORTEST = 16  # rows on either side of a change


@kernel
def rise(old_misses: float, n_old: float, new_misses: float, n_new: float) -> float:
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
    return surprise(misses, n_rows) + surprise(n_rows - misses, n_rows)


@kernel
def _rise_in_last(misses: Longs, n_new: int) -> float:
    cut = len(misses) - 1 - n_new
    old_misses, new_misses = misses[cut] - misses[0], misses[-1] - misses[cut]
    return rise(float(old_misses), float(cut), float(new_misses), float(n_new))


@kernel
def has_drifted(misses: Longs) -> bool:
    """Test the last 16, 32, 64... rows against the rest. `misses` is a running total."""
    n_new = _SHORTEST
    while n_new + _SHORTEST < len(misses):
        if _rise_in_last(misses, n_new) > _ALARM_Z:
            return True
        n_new *= 2
    return False


@kernel
def rows_since_change(misses: Longs) -> int:
    """The number of latest rows that stand out most from the rest."""
    best_z, best = 0.0, _SHORTEST
    for n_new in range(_SHORTEST // 2, len(misses) - _SHORTEST):
        z = _rise_in_last(misses, n_new)
        if z > best_z:
            best_z, best = z, n_new
    return best
