"""Expansion: a state splits one more of its leaves, by every attribute that the leaf has left."""

import math

from tsdt_stream._classic.space import (
    EVERY_ROW,
    MAX_DEPTH,
    NONE,
    SPARE_CELL,
    Space,
    add_state,
    weight_in,
)
from tsdt_stream._core.jit import kernel


@kernel
def expand(space: Space, state_id: int) -> bool:
    """Give the selected tree's state more children, if it lacks any. Return whether it did."""
    tally, state, n_attributes = space.tally[0], space.states[state_id], len(space.attributes)
    leaf, n_waiting = most_impure_leaf(space, state_id)
    has_room = tally.n_states + n_attributes <= tally.max_states
    if n_waiting <= 1 or not has_room:
        state.n_attributes = n_attributes
    if leaf == NONE:
        return False
    if not has_room:
        tally.is_full = True
        return False
    if state.last_child == NONE:
        add_state(space, state_id, NONE, NONE)
    attribute = next_attribute(space, leaf, untried(space, state_id, leaf))
    while attribute < n_attributes:
        add_state(space, state_id, leaf, attribute)
        attribute = next_attribute(space, leaf, attribute + 1)
    return True


@kernel
def most_impure_leaf(space: Space, state_id: int) -> tuple[int, int]:
    """Among the impure leaves with splits yet to try, the first by Gini; and their number.

    Leaves wait again when an attribute appears, or when a pure one meets a second class.
    """
    _note_untried(space, state_id)
    best, best_gini, n_waiting, split_id = NONE, 0.0, 0, state_id
    while split_id != NONE:
        split = space.states[split_id]
        for cell in space.cell_of[split.attribute, : space.attributes[split.attribute].width]:
            leaf = space.child[split.node, cell] if cell > SPARE_CELL else NONE
            if leaf == NONE or space.nodes[leaf].selected != NONE:
                continue
            impurity, node = gini(space, split.node, cell), space.nodes[leaf]
            has_untried = next_attribute(space, leaf, untried(space, state_id, leaf)) < len(
                space.attributes
            )
            if impurity > 0.0 and has_untried and node.depth <= MAX_DEPTH:
                n_waiting += 1
                if impurity > best_gini:
                    best, best_gini = leaf, impurity
        split_id = split.parent
    return best, n_waiting


@kernel
def _note_untried(space: Space, state_id: int) -> None:
    """In each leaf that the state has split, note the attribute after the last one used."""
    child_id, leaf = space.states[state_id].last_child, NONE
    while child_id != NONE:
        child = space.states[child_id]
        if (child.node != NONE) & (child.node != leaf):
            leaf = child.node
            first = untried(space, state_id, leaf)
            space.nodes[leaf].untried = max(first, child.attribute + 1)
            space.nodes[leaf].noted_for = state_id
        child_id = child.previous


@kernel
def untried(space: Space, state_id: int, leaf: int) -> int:
    node = space.nodes[leaf]
    return int(node.untried) if node.noted_for == state_id else 0


@kernel
def gini(space: Space, node: int, cell: int) -> float:
    weight, impurity = weight_in(space, node, cell), 1.0
    for count in space.counts[node, cell]:
        impurity -= (count / weight) ** 2
    return impurity


@kernel
def next_attribute(space: Space, leaf: int, first: int) -> int:
    """From `first` on, an attribute that the leaf's path leaves open; or one past the last."""
    for attribute in range(max(first, EVERY_ROW + 1), len(space.attributes)):
        if not _is_settled(space, leaf, attribute):
            return attribute
    return len(space.attributes)


@kernel
def _is_settled(space: Space, leaf: int, attribute_id: int) -> bool:
    attribute, node = space.attributes[attribute_id], space.nodes[leaf]
    while node.attribute != EVERY_ROW:
        used = space.attributes[node.attribute]
        if used.column == attribute.column:
            beyond = (attribute.threshold - used.threshold) * (-1.0 if node.outcome else 1.0)
            if math.isnan(used.threshold) or beyond >= 0.0:
                return True
        node = space.nodes[node.parent]
    return False
