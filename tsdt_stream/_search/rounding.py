"""Moves each threshold to the roundest number that the rows cannot tell from it."""

import math
from collections.abc import Iterator

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, kernel
from tsdt_stream._data.times import DAY_SECONDS, HOUR, HOUR_SECONDS
from tsdt_stream._data.window import Rows
from tsdt_stream._search.polishing import gain_of_low, measure_reach
from tsdt_stream._tree.predictor import LEAF, Predictor, descend
from tsdt_stream._tree.structure import NumericSplit, Structure

_CLOCK_STEPS = (3600, 1800, 900, 300, 60, 10, 1)  # seconds, from the roundest
_N_LEVELS = 12  # of roundness: zero; and then each number of figures, with a 5 after them or not
_GAIN, _VARIANCE, _N_UNSAFE = range(3)
_SINGLE_STEP = 2.0**-22  # A value that was once a float32 is off by less than this share.


def round_moves(
    structure: Structure,
    predictor: Predictor,
    rows: Rows,
    cuts: Floats,
    outputs: tuple[Floats, Floats],
    tolerance: float,
) -> Iterator[tuple[int, float, float]]:
    """Each node that has a rounder threshold; that threshold; and what the rows gain by it.

    `outputs` has `losses` and `means`, as `polish` takes them. A move may lose so many standard
    deviations. Only rows that would gain by a move show noise, so an exact concept loses no row.
    """
    reach, candidates = (
        np.zeros(len(structure.nodes)),
        np.full((len(structure.nodes), 2 * _N_LEVELS), np.nan),
    )
    measure_reach(predictor, cuts, reach)
    list_round_numbers(predictor, reach, candidates)
    for node, split in structure.splits.items():
        if isinstance(split, NumericSplit) and (split.time or split.levels):
            candidates[node], reach[node] = np.nan, 0.0
            # A threshold under 0 only parts missing times from the others.
            if split.time and split.time.part == HOUR and split.threshold >= 0:
                candidates[node, : 2 * len(_CLOCK_STEPS)], reach[node] = (
                    _round_times(split.threshold),
                    1.0,
                )
    if not reach.any():
        return
    losses, means = outputs
    sums, chosen = np.zeros((*candidates.shape, 3)), np.full(len(reach), -1, np.int32)
    strays = np.zeros((len(reach), 2))
    for place, block in rows.values.blocks(predictor.columns):
        outcomes = rows.labels[place], rows.targets[place], rows.weights[place]
        tally_moves(predictor, losses, means, block, *outcomes, reach, candidates, sums, strays)
    # A short move may pass no stray by chance, so each counts the noise of one more.
    sums[:, :, _VARIANCE] += strays[:, 1:] / strays[:, :1].clip(min=1)
    choose_moves(candidates, sums, tolerance, chosen)
    for node in np.flatnonzero(chosen >= 0).tolist():
        yield node, candidates.item(node, chosen[node]), sums.item(node, chosen[node], _GAIN)


def _round_times(threshold: float) -> list[float]:
    """For each step, the two times around a threshold, the nearer first. "Before" excludes them."""
    second, times = threshold * HOUR_SECONDS + 0.5, []
    for step in _CLOCK_STEPS:
        nearer = round(second / step) * step
        times += [nearer, nearer + step * (1 if second > nearer else -1)]
    return [(time - 0.5) / HOUR_SECONDS if 0 < time < DAY_SECONDS else math.nan for time in times]


@kernel
def list_round_numbers(predictor: Predictor, reach: Floats, candidates: Floats) -> None:
    """Two for each level that is rounder than the threshold, the nearer first, if within reach.

    A node with none gets a reach of 0.
    """
    for node in range(len(reach)):
        threshold, farthest = predictor.steps[node].threshold, 0.0
        for level in range(_N_LEVELS if 1e-12 < abs(threshold) < 1e15 and reach[node] > 0.0 else 0):
            digits = level // 2 - math.floor(math.log10(abs(threshold)))
            scale, fives = 10.0 ** float(abs(digits)), 5.0 if level % 2 == 0 else 1.0
            units = (threshold * scale if digits > 0 else threshold / scale) / fives
            for side in range(2):
                whole = np.rint(units) + side * (1.0 if units > np.rint(units) else -1.0)
                number = fives * whole / scale if digits > 0 else fives * whole * scale
                number = number if level > 0 else math.nan if side else 0.0
                if abs(number - threshold) <= reach[node]:
                    candidates[node, 2 * level + side] = number
                    farthest = max(farthest, abs(number - threshold))
            if level > 0 and candidates[node, 2 * level] == threshold:
                candidates[node, 2 * level] = candidates[node, 2 * level + 1] = math.nan
                break
        reach[node] = farthest * 1.001


@kernel
def tally_moves(
    predictor: Predictor, losses: Floats, means: Floats,
    block: Floats, labels: Ints, targets: Floats, weights: Floats,
    reach: Floats, candidates: Floats, sums: Floats, strays: Floats,
) -> None:  # fmt: skip
    """For each candidate, sum what the rows gain that it would send to the other child.

    A stray is a row within reach that would gain there. `strays` has their number and variance.
    """
    for row in range(len(labels)):
        values, node = block[row], 0
        while predictor.steps[node].column != LEAF:
            step = predictor.steps[node]
            value = values[step.column]
            if abs(value - step.threshold) < reach[node]:
                gain = weights[row] * gain_of_low(
                    predictor, losses, means, node, values, labels, targets, row
                )
                is_low = value <= step.threshold
                gain = -gain if is_low else gain
                variance = 2.0 * max(gain, 0.0) ** 2
                strays[node, 0] += gain > 0.0
                strays[node, 1] += variance
                for place in range(candidates.shape[1]):
                    number, own = candidates[node, place], sums[node, place]
                    if number < value if is_low else number >= value:
                        own[_GAIN] += gain
                        own[_VARIANCE] += variance
                    # A row at the threshold must take the same side in any width of number.
                    if abs(number - value) <= _SINGLE_STEP * abs(value):
                        own[_N_UNSAFE] += number == 0.0 or not np.float32(value) == value == number
            node = descend(predictor, node, values)


@kernel
def choose_moves(candidates: Floats, sums: Floats, tolerance: float, chosen: Ints) -> None:
    for node in range(len(chosen)):
        for place in range(candidates.shape[1] - 1, -1, -1):
            own = sums[node, place]
            is_as_good = own[_GAIN] >= -tolerance * math.sqrt(own[_VARIANCE])
            if is_as_good and not (math.isnan(candidates[node, place]) or own[_N_UNSAFE]):
                chosen[node] = place
