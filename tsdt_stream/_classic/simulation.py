"""Simulation: a row goes down the selected tree only, and is counted in every node on its way."""

import math

import numpy as np

from tsdt_stream._classic.space import (
    EVERY_ROW,
    NONE,
    ORIGIN,
    ROOT_CELL,
    SPARE_CELL,
    Space,
    add_node,
)
from tsdt_stream._jit import Floats, Ints, kernel
from tsdt_stream._window.bins import MAX_CUTS, OTHER_BIN


@kernel
def branch_of(space: Space, attribute_id: int, row: Floats) -> int:
    """The side of a threshold; or a category's bin, in order of arrival."""
    if attribute_id == EVERY_ROW:
        return 0
    attribute = space.attributes[np.uint32(attribute_id)]
    value = row[np.uint32(attribute.column)]
    if math.isnan(value):
        return int(attribute.missing)
    if math.isnan(attribute.threshold):
        return OTHER_BIN + int(value if value <= MAX_CUTS else 0.0)
    return int(np.int64(value > attribute.threshold))


@kernel
def find_cells(space: Space, row: Floats, branches: Ints, cells: Ints) -> bool:
    """Write a row's branch and cell of each attribute. Return whether it has all its cells."""
    is_whole = True
    for attribute in range(len(cells)):
        branches[attribute] = branch = branch_of(space, attribute, row)
        cells[attribute] = cell = space.cell_of[attribute, np.uint32(branch)]
        is_whole &= cell != NONE
    return is_whole


@kernel
def simulate(space: Space, branches: Ints, cells: Ints, label: int, weight: float) -> None:
    tally, node = space.tally[0], ORIGIN
    count(space, ORIGIN, ROOT_CELL, label, weight)
    while space.nodes[node].selected != NONE:
        attribute = space.nodes[node].selected
        child = space.child[node, cells[attribute]]
        if child == NONE:
            if cells[attribute] == SPARE_CELL or tally.n_nodes >= tally.max_nodes:
                tally.is_full = True
                return
            child = add_node(space, node, attribute, branches[attribute])
        node = child
        for cell in cells[EVERY_ROW + 1 :]:
            count(space, node, cell, label, weight)


@kernel
def count(space: Space, node: int, cell: int, label: int, weight: float) -> None:
    """Score the cell's majority so far on a row, and only then count the row."""
    at, own = (np.uint32(node), np.uint32(cell)), np.uint32(label)
    counts, majority = space.counts[at], space.majority[at]
    counts[own] += weight
    if majority == NONE:
        space.majority[at] = label
        return
    space.scores[at][np.uint32(label != majority)] += weight
    lead = counts[own] - counts[np.uint32(majority)]
    if (lead > 0.0) | ((lead == 0.0) & (label < majority)):
        space.majority[at] = label
