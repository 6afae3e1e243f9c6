"""Tells rows that were sorted by their outcome from rows of a stream that has changed."""

import numpy as np

from tsdt_stream._data.window import Rows

# Outcomes in time order also come in runs, but seldom in ones this many times longer than chance's.
_RUN_FACTOR = 10
_FEWEST_STEPS = 3  # A target that has moved only once or twice has changed, and is in no order.


def are_sorted(rows: Rows) -> bool:
    """Whether the outcomes seldom fall, or seldom rise. So it is in a run of one class."""
    steps = np.diff(outcomes := rows.targets if len(rows.targets) else rows.labels)
    n_rises, n_falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if len(rows.targets) and n_rises + n_falls < _FEWEST_STEPS:
        return False
    sizes = np.unique(outcomes, return_counts=True)[1]
    n_falls_by_chance = (len(outcomes) - sizes @ sizes / len(outcomes)) / 2
    return bool(_RUN_FACTOR * min(n_rises, n_falls) <= n_falls_by_chance)
