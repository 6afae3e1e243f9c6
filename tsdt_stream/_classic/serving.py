"""The served tree: the one reached by following the most visited children."""

import numpy as np

from tsdt_stream._classic.space import (
    NONE,
    ORIGIN,
    ROOT_CELL,
    ROOT_STATE,
    Space,
    scores_of,
    tree_of,
    weight_in,
)
from tsdt_stream._core.bits import EMPTY, ONE, Word, bit, scramble
from tsdt_stream._core.instructions import count_bits
from tsdt_stream._core.jit import Floats, Ints, kernel
from tsdt_stream._data.binning import OTHER_BIN


@kernel
def serve(space: Space) -> bool:
    """Mark the most visited tree in the nodes, if it differs from the served one."""
    tally, favourite = space.tally[0], ROOT_STATE
    while space.states[favourite].favourite != NONE:
        favourite = space.states[favourite].favourite
    favourite = tree_of(space, favourite)
    signature = _signature(space, favourite)
    if signature == tally.signature:
        return False
    while tally.served != ROOT_STATE:
        space.nodes[space.states[tally.served].node].served = NONE
        tally.served = space.states[tally.served].parent
    tally.served, tally.signature, tally.version = favourite, signature, tally.version + 1
    while favourite != ROOT_STATE:
        split = space.states[favourite]
        node = space.nodes[split.node]
        node.served_outcomes, node.fallback = _outcomes_taken(space, split.node, split.attribute)
        node.served = split.attribute if node.served_outcomes else NONE
        favourite = split.parent
    return True


@kernel
def served_leaf(space: Space, outcomes: Ints, cells: Ints) -> tuple[int, int]:
    """The node and cell that hold a row's leaf in the served tree."""
    holder, cell, below = ORIGIN, ROOT_CELL, space.child[ORIGIN, ROOT_CELL]
    while below > NONE and space.nodes[below].served > NONE:
        node = space.nodes[below]
        attribute = np.uint32(node.served)
        is_served = node.served_outcomes >> Word(outcomes[attribute]) & ONE
        cell = cells[attribute] if is_served else space.cell_of[attribute, node.fallback]
        holder, below = below, space.child[np.uint32(below), np.uint32(cell)]
    return holder, cell


@kernel
def read_scores(space: Space, places: Ints, scores: Floats) -> None:
    """Write the hits and misses of each place: a node, and one of its cells."""
    for at in range(len(places)):
        scores[at, 0], scores[at, 1] = scores_of(space, places[at, 0], places[at, 1])


@kernel
def _signature(space: Space, state_id: int) -> Word:
    """A hash of the splits that part any rows, in whatever order they were made."""
    signature = EMPTY
    while state_id != ROOT_STATE:
        split = space.states[state_id]
        taken, _ = _outcomes_taken(space, split.node, split.attribute)
        if count_bits(taken) > 1:
            signature += scramble(scramble(Word(split.node << 32 | split.attribute)) ^ taken)
        state_id = split.parent
    return signature


@kernel
def _outcomes_taken(space: Space, node: int, attribute: int) -> tuple[Word, int]:
    """The outcomes that rows have taken, and the one for other rows: as a rule, the largest."""
    taken, largest, most = EMPTY, 0, 0.0
    for outcome in range(space.attributes[attribute].width):
        weight = weight_in(space, node, space.cell_of[attribute, outcome])
        if weight > 0.0:
            taken |= bit(outcome)
        if weight > most:
            largest, most = outcome, weight
    return taken, OTHER_BIN if taken & bit(OTHER_BIN) else largest
