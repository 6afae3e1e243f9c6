"""Tells rows that were sorted by their outcome from rows of a stream that has changed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Outcomes in time order also come in runs, but seldom in ones this many times longer than chance's.
_RUN_FACTOR = 10
_FEWEST_STEPS = 3  # A target that has moved only once or twice has changed, and is in no order.


def are_sorted(outcomes: NDArray[Any]) -> bool:
    """Whether classes' codes or targets seldom fall, or seldom rise, as in a run of one class."""
    n_rises = np.count_nonzero(outcomes[1:] > outcomes[:-1])
    n_falls = np.count_nonzero(outcomes[1:] < outcomes[:-1])
    if outcomes.dtype.kind == "f" and n_rises + n_falls < _FEWEST_STEPS:
        return False
    sizes = np.unique(outcomes, return_counts=True)[1]
    n_falls_by_chance = (len(outcomes) - sizes @ sizes / len(outcomes)) / 2
    return bool(_RUN_FACTOR * min(n_rises, n_falls) <= n_falls_by_chance)
