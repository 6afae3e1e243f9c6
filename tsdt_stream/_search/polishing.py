"""Moves thresholds off the grid of bins, to where the raw values say they are best."""

import math

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, kernel
from tsdt_stream._data.binning import Bins, threshold_between
from tsdt_stream._data.window import Rows
from tsdt_stream._search.graph import TOLERANCE
from tsdt_stream._tree.predictor import LEAF, Predictor, descend, find_leaf
from tsdt_stream._tree.structure import NumericSplit, Structure

# A threshold may move across 2 bins on either side, in steps of a sixteenth of a bin.
_N_SLICES, _REACH = 64, 2
_GAIN, _LOWEST, _HIGHEST = range(3)


def polish(
    structure: Structure, predictor: Predictor, majority: Ints, rows: Rows, bins: Bins
) -> Structure:
    """The same tree, with each threshold moved to where it gets most rows right."""
    numeric = {n: split for n, split in structure.splits.items() if isinstance(split, NumericSplit)}
    if not numeric:
        return structure
    reach = np.zeros(len(structure.nodes))
    measure_reach(predictor, bins.cuts, reach)
    slices = np.empty((len(structure.nodes), _N_SLICES, 3))
    slices[:] = 0.0, np.inf, -np.inf
    tally_slices(predictor, majority, rows, reach, slices)
    nodes = list(structure.nodes)
    for node, split in numeric.items():
        nodes[node] = split._replace(threshold=best_threshold(slices[node], split.threshold))
    return Structure(nodes)


@kernel
def measure_reach(predictor: Predictor, cuts: Floats, reach: Floats) -> None:
    """How far each threshold may move: as far as the cuts around it."""
    for node in range(len(reach)):
        step = predictor.steps[node]
        if step.column == LEAF or step.n_codes > 0:
            continue
        position = 0
        while cuts[step.column, position] < step.threshold:
            position += 1
        for cut in cuts[step.column, max(position - _REACH, 0) : position + _REACH + 1]:
            if abs(cut - step.threshold) < math.inf:
                reach[node] = max(reach[node], abs(cut - step.threshold))


@kernel
def tally_slices(
    predictor: Predictor, majority: Ints, rows: Rows, reach: Floats, slices: Floats
) -> None:
    """For thin slices around each threshold, sum what their rows gain by going to child 0."""
    for row in range(len(rows.labels)):
        values, label, node = rows.values[row], rows.labels[row], 0
        while predictor.steps[node].column != LEAF:
            step = predictor.steps[node]
            value = values[step.column]
            if abs(value - step.threshold) < reach[node]:
                low = find_leaf(predictor, step.first_child, values)
                high = find_leaf(predictor, step.first_child + 1, values)
                gain = int(majority[low] == label) - int(majority[high] == label)
                if gain != 0:
                    offset = math.ceil((value - step.threshold) / reach[node] * (_N_SLICES // 2))
                    part = slices[node, max(offset + _N_SLICES // 2 - 1, 0)]
                    part[_GAIN] += gain * rows.weights[row]
                    part[_LOWEST] = min(part[_LOWEST], value)
                    part[_HIGHEST] = max(part[_HIGHEST], value)
            node = descend(predictor, node, values)


@kernel
def best_threshold(slices: Floats, threshold: float) -> float:
    """The best cut between two slices. The threshold stays unless one is strictly better."""
    best_gain = 0.0
    for position in range(_N_SLICES // 2):
        best_gain += slices[position, _GAIN]
    gain, below = 0.0, -math.inf
    for part in slices:
        if part[_LOWEST] > part[_HIGHEST]:  # no row
            continue
        if below > -math.inf and gain > best_gain + TOLERANCE * abs(best_gain):
            best_gain, threshold = gain, threshold_between(below, part[_LOWEST])
        gain, below = gain + part[_GAIN], part[_HIGHEST]
    return threshold
