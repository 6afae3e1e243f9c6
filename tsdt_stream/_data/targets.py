"""A regression's targets: which are wild, and the rest in a form that has no unit."""

import math

import numpy as np

from tsdt_stream._core.jit import Floats, kernel

# A few targets are wild if each is this many times as far from the median as any other target is.
WILD_GAP = 5.0
# Gaps are usual in a heavy tail, so the bar rises with the fall in distance over so many targets.
_TAIL_ROWS, _HEAVIEST_TAIL = 16, 10.0
# Wild targets are too few for a leaf. Where there are more, they are a part of the pattern.
_MOST_WILD, _ROWS_PER_WILD, _FEWEST_ROWS_PER_WILD = 4, 2000, 8
_MEDIAN_ROWS = 127
# Standard targets are multiples of this. Their sums are then exact, so that neither the order of
# the rows nor the user's unit can break a tie.
_STEP = 2.0**-20


def tame_range(targets: Floats) -> tuple[float, float]:
    """The lowest and the highest target that is not wild."""
    n_rows = len(targets)
    most = min(max(_MOST_WILD, n_rows // _ROWS_PER_WILD), n_rows // _FEWEST_ROWS_PER_WILD)
    sample = np.sort(targets[:: n_rows // _MEDIAN_ROWS + 1])
    median = (sample[len(sample) // 2] + sample[(len(sample) - 1) // 2]) / 2
    return range_within_gap(
        targets, median, most, np.zeros(most + 1 + min(_TAIL_ROWS, n_rows // 4))
    )


def standardise(targets: Floats, weights: Floats, noise: float, least_unit: float = 0.0) -> Floats:
    """The targets, tamed and centred, in a unit whose square is `noise` of their variance."""
    standard = np.empty(len(targets))
    write_standard(targets, weights, *tame_range(targets), noise, least_unit, standard)
    return standard


@kernel
def range_within_gap(
    targets: Floats, median: float, most: int, farthest: Floats
) -> tuple[float, float]:
    """`farthest` starts as zeros, and has room for the `most` that may be wild, and the tail."""
    last = len(farthest) - 1
    for target in targets:
        distance, place = abs(target - median), last
        if distance > farthest[last]:
            while place > 0 and farthest[place - 1] < distance:
                farthest[place], place = farthest[place - 1], place - 1
            farthest[place] = distance
    n_wild = most
    while n_wild > 0:
        nearer, tail = farthest[n_wild], farthest[n_wild + last - most]
        gap = (
            WILD_GAP * min(nearer / tail, _HEAVIEST_TAIL)
            if tail > 0.0
            else WILD_GAP * _HEAVIEST_TAIL
        )
        # Where all the others are equal, two that differ are rare events, and no slips.
        if farthest[n_wild - 1] > gap * nearer and (nearer > 0.0 or n_wild == 1):
            break
        n_wild -= 1
    lowest = highest = median
    for target in targets:
        tame = target if abs(target - median) <= farthest[n_wild] else median
        lowest, highest = min(lowest, tame), max(highest, tame)
    return lowest, highest


@kernel
def write_standard(
    targets: Floats,
    weights: Floats,
    lowest: float,
    highest: float,
    noise: float,
    least_unit: float,
    standard: Floats,
) -> None:
    shrink = 1.0 / (highest - lowest) if highest - lowest > 1e-300 else 0.0
    total = mean = squares = 0.0
    for row in range(len(targets)):
        standard[row] = (min(max(targets[row], lowest), highest) - lowest) * shrink
        total, mean = total + weights[row], mean + weights[row] * standard[row]
    mean /= total
    for row in range(len(targets)):
        squares += weights[row] * (standard[row] - mean) ** 2
    unit = max(math.sqrt(noise * squares / total), least_unit * shrink)
    steps = 1.0 / (_STEP * unit) if squares > 0.0 else 0.0
    for row in range(len(targets)):
        standard[row] = np.rint((standard[row] - mean) * steps) * _STEP
