"""The search tree of states, and the decision-tree nodes that those states share.

An *attribute* is what a split tests: a categorical feature, or a numeric one at a threshold.
Each of its *outcomes* that has been seen has a *cell*, the same in every node. A node's cell counts
the node's rows that take that outcome, so it is also all that is known of that child as a leaf.

A *state* is its parent's tree with one more split. The terminal action is a state with none.
"""

from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, Records, Words, kernel, record

NONE = -1  # hot loops test `> NONE`, which tells the compiler that an index cannot wrap around
# So that the root is a leaf like any other, it is the only child of a node above it: the root
# state splits the ORIGIN by the attribute EVERY_ROW, whose one outcome has the ROOT_CELL.
ROOT_STATE, ORIGIN, EVERY_ROW, ROOT_CELL = 0, 0, 0, 1
SPARE_CELL = 0  # for the outcomes that came after the cells ran out; never read
MAX_DEPTH = 64

ATTRIBUTE = record(
    [
        ("threshold", np.float64),  # NaN if it is categorical
        ("column", np.int64),
        ("missing", np.int32),  # the outcome of missing values
        ("width", np.int32),  # no outcome from here on has a cell
    ],
    align=False,
)
NODE = record(
    [
        ("served_outcomes", np.uint64),  # a bit for each child in the served tree
        ("depth", np.int64),  # 1 in the root
        # The split and the outcome that lead to it.
        ("parent", np.int32),
        ("attribute", np.int32),
        ("outcome", np.int32),
        # The attribute that splits it in the selected tree and in the served one, or NONE.
        ("selected", np.int32),
        ("served", np.int32),
        ("fallback", np.int32),  # the served outcome that takes the rows of unserved ones
        # Scratch: a state, and the first attribute by which it has not split this node.
        ("noted_for", np.int32),
        ("untried", np.int32),
    ],
    align=False,
)
STATE = record(
    [
        # The Normal posterior of the best `accuracy - λ * splits` that it leads to.
        ("value", np.float64),
        ("value_std", np.float64),
        ("visits", np.int64),
        ("parent", np.int32),
        ("node", np.int32),  # NONE in a terminal state
        ("attribute", np.int32),
        ("n_splits", np.int32),
        ("last_child", np.int32),
        ("previous", np.int32),  # sibling
        ("favourite", np.int32),  # the most visited child
        ("n_attributes", np.int32),  # the count when it became fully expanded
    ],
    align=False,
)
TALLY = record(
    [
        ("n_seen", np.int64),
        ("n_errors", np.int64),
        ("version", np.int64),
        ("signature", np.uint64),  # of the served tree
        ("n_states", np.int64),
        ("n_nodes", np.int64),
        ("n_cells", np.int64),
        ("max_states", np.int64),
        ("max_nodes", np.int64),
        ("selected", np.int64),  # states
        ("served", np.int64),
        ("is_full", np.int64),
    ],
    align=False,
)


class Space(NamedTuple):
    tally: Records  # one element
    random: Words
    attributes: Records
    cell_of: Ints  # (n_attributes, 64): by outcome, or NONE
    states: Records
    nodes: Records
    # By node and cell, with room to spare on every axis:
    counts: Floats  # the weight of each class
    unforeseen: Floats  # the first row's weight, and the leads with which classes then took over
    majority: Ints  # NONE while the cell is empty
    child: Ints  # the node that counts within this leaf, or NONE until a selected tree has it


@kernel
def add_state(space: Space, parent_id: int, node: int, attribute: int) -> None:
    tally, parent = space.tally[0], space.states[parent_id]
    state = space.states[tally.n_states]
    state.parent, state.node, state.attribute = parent_id, node, attribute
    state.n_splits = parent.n_splits + (node != NONE)
    state.previous, state.last_child, state.favourite = parent.last_child, NONE, NONE
    parent.last_child = tally.n_states
    tally.n_states += 1


@kernel
def add_node(space: Space, parent: int, attribute: int, outcome: int) -> int:
    tally = space.tally[0]
    node_id = int(tally.n_nodes)
    node = space.nodes[node_id]
    node.parent, node.attribute, node.outcome = parent, attribute, outcome
    node.depth, node.selected, node.served = space.nodes[parent].depth + 1, NONE, NONE
    space.child[parent, space.cell_of[attribute, outcome]] = node_id
    tally.n_nodes += 1
    return node_id


@kernel
def tree_of(space: Space, state_id: int) -> int:
    """The state that made a state's last split: itself or, if it is terminal, its parent."""
    state = space.states[state_id]
    return int(state.parent) if state.node == NONE else state_id


@kernel
def weight_in(space: Space, node: int, cell: int) -> float:
    """The weight of a cell's rows: 0 if there is no such cell."""
    weight = 0.0
    if cell > SPARE_CELL:
        for count in space.counts[node, cell]:
            weight += count
    return weight


@kernel
def scores_of(space: Space, node: int, cell: int) -> tuple[float, float]:
    """The hits and misses of a cell's majority so far, on each row before its label was seen.

    The majority's rows were all hits, but for the first row, which met no prediction, and the
    lead with which each class took over.
    """
    top = space.counts[node, cell, max(space.majority[node, cell], 0)]
    first, leads = space.unforeseen[node, cell, 0], space.unforeseen[node, cell, 1]
    return max(top - first - leads, 0.0), weight_in(space, node, cell) - top + leads
