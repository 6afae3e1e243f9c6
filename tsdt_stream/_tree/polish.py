"""Moves thresholds off the grid of bins, to where the raw values say they are best."""

import math

import numpy as np

from tsdt_stream._jit import Floats, Ints, kernel
from tsdt_stream._search.graph import TOLERANCE
from tsdt_stream._tree.routing import LEAF, Router, descend, find_leaf
from tsdt_stream._tree.shape import NumericSplit, Shape
from tsdt_stream._window.bins import Bins, threshold_between
from tsdt_stream._window.window import Rows

_N_SLICES = 64
_REACH = 2  # bins on either side of a threshold
_GAIN, _LOWEST, _HIGHEST = range(3)


def polish(shape: Shape, router: Router, majority: Ints, rows: Rows, bins: Bins) -> Shape:
    """The same tree, with each threshold moved to where it gets most rows right."""
    numeric = {n: split for n, split in shape.splits.items() if isinstance(split, NumericSplit)}
    if not numeric:
        return shape
    reach = np.zeros(len(shape.nodes))
    measure_reach(router, bins.cuts, reach)
    slices = np.empty((len(shape.nodes), _N_SLICES, 3))
    slices[:] = 0.0, np.inf, -np.inf
    tally_slices(router, majority, rows, reach, slices)
    nodes = list(shape.nodes)
    for node, split in numeric.items():
        nodes[node] = split._replace(threshold=best_threshold(slices[node], split.threshold))
    return Shape(nodes)


@kernel
def measure_reach(router: Router, cuts: Floats, reach: Floats) -> None:
    """How far each threshold may move: as far as the cuts around it."""
    for node in range(len(reach)):
        step = router.steps[node]
        if step.column == LEAF or step.n_codes > 0:
            continue
        position = 0
        while cuts[step.column, position] < step.threshold:
            position += 1
        for cut in cuts[step.column, max(position - _REACH, 0) : position + _REACH + 1]:
            if abs(cut - step.threshold) < math.inf:
                reach[node] = max(reach[node], abs(cut - step.threshold))


@kernel
def tally_slices(router: Router, majority: Ints, rows: Rows, reach: Floats, slices: Floats) -> None:
    """For thin slices around each threshold, sum what their rows gain by going to child 0."""
    for row in range(len(rows.labels)):
        values, label, node = rows.values[row], rows.labels[row], 0
        while router.steps[node].column != LEAF:
            step = router.steps[node]
            value = values[step.column]
            if abs(value - step.threshold) < reach[node]:
                low = find_leaf(router, step.first_child, values)
                high = find_leaf(router, step.first_child + 1, values)
                gain = int(majority[low] == label) - int(majority[high] == label)
                if gain != 0:
                    offset = math.ceil((value - step.threshold) / reach[node] * (_N_SLICES // 2))
                    part = slices[node, max(offset + _N_SLICES // 2 - 1, 0)]
                    part[_GAIN] += gain * rows.weights[row]
                    part[_LOWEST] = min(part[_LOWEST], value)
                    part[_HIGHEST] = max(part[_HIGHEST], value)
            node = descend(router, node, values)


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
