"""Moves thresholds off the grid of bins, to where the raw values say they are best."""

import math

import numpy as np

from tsdt_stream._core.jit import Flags, Floats, Ints, kernel
from tsdt_stream._data.binning import Bins, threshold_between
from tsdt_stream._data.window import NO_TARGETS, Rows
from tsdt_stream._search.graph import TOLERANCE
from tsdt_stream._tree.predictor import LEAF, Predictor, descend, find_leaf
from tsdt_stream._tree.structure import NumericSplit, Structure

# A threshold may move across 2 bins on either side, in steps of a sixteenth of a bin.
_N_SLICES, _REACH = 64, 2
_ZOOM = 16  # Each further pass looks at the 2 slices on either side, in finer steps.
_N_PASSES = 3  # The last pass tells apart values that are 1/4096 of a bin from each other.
_GAIN, _LOWEST, _HIGHEST = range(3)
NO_LOSSES = np.empty((0, 0))


def polish(
    structure: Structure,
    predictor: Predictor,
    rows: Rows,
    bins: Bins,
    *,
    losses: Floats = NO_LOSSES,
    means: Floats = NO_TARGETS,
    n_passes: int = _N_PASSES,
) -> Structure:
    """The same tree, with each threshold moved to where it loses least.

    `losses` is (n_nodes, n_classes): what each leaf loses on a row of each class. Rows that have
    targets need `means`, which is what each leaf predicts.
    """
    numeric = {n: split for n, split in structure.splits.items() if isinstance(split, NumericSplit)}
    if not numeric:
        return structure
    predictor = predictor._replace(steps=predictor.steps.copy())
    reach, is_near = np.zeros(len(structure.nodes)), np.ones(len(rows.labels), np.bool_)
    measure_reach(predictor, bins.cuts, reach)
    slices = np.empty((len(structure.nodes), _N_SLICES, 3))
    for _ in range(n_passes):
        slices[:] = 0.0, np.inf, -np.inf
        for place, block in rows.values.blocks(predictor.columns):
            outcomes = rows.labels[place], rows.targets[place], rows.weights[place]
            tally_slices(predictor, losses, means, block, *outcomes, is_near[place], reach, slices)
        move_thresholds(predictor, reach, slices)
    nodes, thresholds = list(structure.nodes), predictor.steps["threshold"].tolist()
    for node, split in numeric.items():
        nodes[node] = split._replace(threshold=thresholds[node])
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
    predictor: Predictor, losses: Floats, means: Floats,
    block: Floats, labels: Ints, targets: Floats, weights: Floats, is_near: Flags,
    reach: Floats, slices: Floats,
) -> None:  # fmt: skip
    """For thin slices around each threshold, sum what their rows gain by going to child 0.

    Only the rows that `is_near` marks are read, and rows out of reach lose their mark.
    """
    for row in range(len(labels)):
        if not is_near[row]:
            continue
        values, node, is_near[row] = block[row], 0, False
        while predictor.steps[node].column != LEAF:
            step = predictor.steps[node]
            value = values[step.column]
            if abs(value - step.threshold) < reach[node]:
                gain = gain_of_low(predictor, losses, means, node, values, labels, targets, row)
                if gain != 0.0:
                    offset = math.ceil((value - step.threshold) / reach[node] * (_N_SLICES // 2))
                    part = slices[node, max(offset + _N_SLICES // 2 - 1, 0)]
                    part[_GAIN] += gain * weights[row]
                    part[_LOWEST] = min(part[_LOWEST], value)
                    part[_HIGHEST] = max(part[_HIGHEST], value)
                    is_near[row] = True
            node = descend(predictor, node, values)


@kernel
def gain_of_low(
    predictor: Predictor, losses: Floats, means: Floats,
    node: int, values: Floats, labels: Ints, targets: Floats, row: int,
) -> float:  # fmt: skip
    """What a row gains by going to a split's child 0, and not to its child 1."""
    low = find_leaf(predictor, predictor.steps[node].first_child, values)
    high = find_leaf(predictor, predictor.steps[node].first_child + 1, values)
    if len(targets) > 0:  # the difference of two squared errors, in factors
        errors = (means[high] - targets[row]) + (means[low] - targets[row])
        return float((means[high] - means[low]) * errors)
    return float(losses[high, labels[row]] - losses[low, labels[row]])


@kernel
def move_thresholds(predictor: Predictor, reach: Floats, slices: Floats) -> None:
    """Take each node's best cut, and narrow its reach for the next pass."""
    for node in range(len(reach)):
        if reach[node] > 0.0:
            step = predictor.steps[node]
            step.threshold = best_threshold(slices[node], step.threshold)
            reach[node] /= _ZOOM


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
