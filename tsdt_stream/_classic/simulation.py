"""Simulation: a row goes down the selected tree only, and is counted in every node on its way."""

import math

import numpy as np

from tsdt_stream._classic.space import (
    EVERY_ROW,
    NONE,
    ORIGIN,
    SPARE_CELL,
    Space,
    add_node,
)
from tsdt_stream._core.jit import Floats, Ints, kernel
from tsdt_stream._data.binning import MAX_CUTS, OTHER_BIN


@kernel
def outcome_of(space: Space, attribute_id: int, row: Floats) -> int:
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
def find_cells(space: Space, row: Floats, outcomes: Ints, cells: Ints) -> bool:
    """Write a row's outcome and cell of each attribute. Return whether it has all its cells."""
    is_whole = True
    for attribute in range(len(cells)):
        outcomes[attribute] = outcome = outcome_of(space, attribute, row)
        cells[attribute] = cell = space.cell_of[attribute, np.uint32(outcome)]
        is_whole &= cell != NONE
    return is_whole


@kernel
def simulate(space: Space, outcomes: Ints, cells: Ints, label: int, weight: float) -> None:
    tally, node = space.tally[0], ORIGIN
    count(space, ORIGIN, cells[: EVERY_ROW + 1], label, weight)
    while space.nodes[np.uint32(node)].selected > NONE:
        attribute = space.nodes[np.uint32(node)].selected
        child = space.child[np.uint32(node), np.uint32(cells[attribute])]
        if child == NONE:
            if cells[attribute] == SPARE_CELL or tally.n_nodes >= tally.max_nodes:
                tally.is_full = True
                return
            child = add_node(space, node, attribute, outcomes[attribute])
        node = child
        count(space, node, cells[EVERY_ROW + 1 :], label, weight)


@kernel
def count(space: Space, node: int, cells: Ints, label: int, weight: float) -> None:
    """Count a row in its cells. The counts imply its score, unless a cell's majority changes."""
    # Unsigned indices spare the test for negative ones, in the loop that takes most of the time.
    counts, majorities = space.counts[np.uint32(node)], space.majority[np.uint32(node)]
    for position in range(len(cells)):
        cell = np.uint32(cells[position])
        majority, total = majorities[cell], counts[cell, np.uint32(label)] + weight
        lead = total - counts[cell, np.uint32(max(majority, 0))]
        counts[cell, np.uint32(label)] = total
        if (lead >= 0.0) & (label != majority) and (lead > 0.0 or label < majority):
            majorities[cell] = label
            space.unforeseen[node, cell, int(majority != NONE)] += lead
