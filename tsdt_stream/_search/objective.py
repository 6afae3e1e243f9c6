"""What a search maximises: right predictions, less the charges on splits and on small samples."""

from typing import NamedTuple


class Objective(NamedTuple):
    split_cost: float  # λ, in rows
    caution: float  # the standard deviations charged to a leaf
    # The best of many splits gains something even from noise. A split that is surely chance is
    # charged this many of its branch's standard deviations.
    selection_penalty: float
    prior_log_odds: float  # against a split being more than chance
    max_depth: int
