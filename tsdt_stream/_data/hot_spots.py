"""Thresholds chosen by the labels: the edges of narrow stretches in which a tree's errors crowd.

Quantiles cannot see a rule that covers less than a bin. A scan compares the values of the rows
that the tree gets wrong with those of a sample of all rows, and it takes strong evidence to pass,
so a feature that is noise gets no such thresholds.
"""

import math

import numpy as np
from scipy.special import bdtrc

from tsdt_stream._core.jit import Floats, kernel
from tsdt_stream._data.binning import LARGEST, threshold_between
from tsdt_stream._data.values import Values

_MAX_SPOTS = 4  # for each density, in one feature
_DENSITIES = (3.0, 24.0)  # of errors in a spot, over their mean; each suits a range of them
_ODDS = 20.0  # against any feature that is noise having a spot


def find_hot_spots(
    values: Values, sample: Floats, errors: Floats, columns: list[int], n_quantiles: int
) -> dict[int, list[float]]:
    """By column, thresholds around its spots. `sample` and `errors` are rows of `values`."""
    if not (len(errors) and columns):
        return {}
    least_evidence = math.log(_ODDS * len(errors) * len(columns))
    widest = 2.0 * len(sample) / n_quantiles
    found: dict[int, list[float]] = {}
    spots = np.empty((_MAX_SPOTS, 2))
    wrong, others = (np.sort(np.ascontiguousarray(part.T[columns])) for part in (errors, sample))
    for column, own_wrong, own_others in zip(columns, wrong, others, strict=True):
        for density in _DENSITIES:
            n_spots = scan(own_wrong, own_others, density, least_evidence, widest, spots)
            for low, high in spots[:n_spots].tolist():
                edges = edges_around(values.column(column), low, high)
                found.setdefault(column, []).extend(filter(math.isfinite, edges))
    return found


def find_hot_codes(sample: Floats, errors: Floats, n_codes: int) -> list[float]:
    """The categories that are far commoner among the errors than in the sample, surest first."""
    n_others, n_wrong = (
        np.bincount(v[v > 0].astype(int), minlength=n_codes) for v in (sample, errors)
    )
    chances = bdtrc(n_wrong - 1, n_wrong + n_others, len(errors) / (len(errors) + len(sample)))
    codes = np.flatnonzero(chances < 1 / (_ODDS * n_codes))
    return list(map(float, codes[np.argsort(chances[codes], kind="stable")]))


@kernel
def scan(
    wrong: Floats, others: Floats, density: float, least: float, widest: float, spots: Floats
) -> int:
    """Write the lowest and highest value of each spot, and return their number.

    Both lists are sorted, with NaN last. A spot is a stretch in which the log likelihood ratio of
    this density of errors reaches `least`, and that holds at most `widest` of the `others`.
    """
    odds = len(wrong) / len(others)
    for_other = math.log((1.0 + odds) / (1.0 + density * odds))
    for_wrong = for_other + math.log(density)
    n_spots = at_wrong = at_other = first_other = width = 0
    evidence = peak = low = high = 0.0
    while n_spots < len(spots):
        is_over = at_wrong == len(wrong) or math.isnan(wrong[at_wrong])
        value = math.inf if is_over else wrong[at_wrong]
        while at_other < len(others) and others[at_other] < value:
            evidence, at_other = evidence + for_other, at_other + 1
        if is_over or evidence <= max(peak - least, 0.0):
            if peak >= least and width <= widest:
                spots[n_spots, 0], spots[n_spots, 1] = low, high
                n_spots += 1
            evidence, peak, low, first_other = 0.0, 0.0, value, at_other
        if is_over:
            break
        while at_wrong < len(wrong) and wrong[at_wrong] == value:
            evidence, at_wrong = evidence + for_wrong, at_wrong + 1
        while at_other < len(others) and others[at_other] == value:
            evidence, at_other = evidence + for_other, at_other + 1
        if evidence > peak:
            peak, high, width = evidence, value, at_other - first_other
    return n_spots


@kernel
def edges_around(values: Floats, low: float, high: float) -> tuple[float, float]:
    """The thresholds that part a stretch from its neighbours; NaN on a side that has none."""
    below, above, has_below, has_above = -math.inf, math.inf, False, False
    for value in values:
        below, has_below = (max(below, value), True) if value < low else (below, has_below)
        above, has_above = (min(above, value), True) if value > high else (above, has_above)
    return (
        threshold_between(below, low) if has_below and low > -LARGEST else math.nan,
        threshold_between(high, above) if has_above and above > -LARGEST else math.nan,
    )
