"""Simulation: replay the window through a branch, to give it its counts and its posterior."""

from tsdt_stream._core.bits import EMPTY, FULL, ONE, Word, bit, count_bits, lowest_bit
from tsdt_stream._core.jit import Words, kernel
from tsdt_stream._core.posterior import entropy
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._loss.losses import charge_split, evaluate_leaf
from tsdt_stream._loss.objective import Objective
from tsdt_stream._search.description import describe_split
from tsdt_stream._search.graph import (
    MULTIWAY,
    NONE,
    ROOT,
    Graph,
    Scratch,
    find_slot,
    has_room,
)
from tsdt_stream._search.rowsets import (
    count_common,
    hash_rows,
    keep_passing,
    occupied_bins,
    weigh_classes,
)


@kernel
def simulate(
    graph: Graph, table: BinnedRows, objective: Objective, scratch: Scratch, rows: Words, depth: int
) -> int:
    """The branch that holds these rows at this depth. A new one starts as a leaf."""
    tally = graph.tally[0]
    # Where depth limits how large a subtree may be, equal rows at two depths are two branches.
    key = hash_rows(rows, depth * tally.depth_matters)
    slot = find_slot(graph, key)
    tally.work += 50 + len(table.labels) // 32
    if graph.slots[slot] != NONE:
        return int(graph.slots[slot])
    graph.slots[slot] = tally.n_branches
    branch = graph.branches[tally.n_branches]
    tally.n_branches += 1

    weights = scratch.class_weights[0]
    weigh_classes(table, rows, scratch.row_list, weights)
    total, least_emphasis = 0.0, objective.emphasis[0]
    for label in range(len(weights)):
        weights[label] *= objective.emphasis[label]
        total += weights[label]
        least_emphasis = min(least_emphasis, objective.emphasis[label])
    by_bitsets = len(weights) * len(table.labels) // 128
    counting = by_bitsets if len(table.of_class) else 3 * count_common(rows, rows)
    tally.work += 50 + 10 * len(weights) + counting

    least_errors = least_emphasis * table.lightest * count_common(rows, table.equivalent_points)
    value, variance, ceiling, answer = evaluate_leaf(objective, weights, least_errors)
    branch.key, branch.depth, branch.parent = key, depth, NONE
    branch.weight, branch.answer, branch.entropy = total, answer, entropy(weights)
    branch.leaf_value = branch.value = value
    branch.leaf_variance = branch.variance = variance
    branch.ceiling = ceiling
    branch.exhausted = depth >= objective.max_depth
    branch.bound = branch.value if branch.exhausted else max(branch.value, branch.ceiling)
    branch.best = branch.last_split = NONE
    branch.n_splits, branch.expanded = 0, False
    return int(graph.slots[slot])


@kernel
def open_split(
    graph: Graph,
    table: BinnedRows,
    objective: Objective,
    scratch: Scratch,
    branch_id: int,
    feature: int,
    mask: Word,
) -> int:
    """Add a split to the branch whose rows are in hand, and simulate its children.

    Return NONE if the split would leave all rows together, or if the graph is full.
    """
    tally, branch = graph.tally[0], graph.branches[branch_id]
    bins, description = EMPTY, 0.0
    if table.categorical[feature]:
        bins = occupied_bins(table, feature, scratch.rows)
        description = describe_split(table.bin_sizes[feature], mask, bins)
    if mask == MULTIWAY:
        n_children = count_bits(bins)
    else:
        keep_passing(table, feature, mask, scratch.rows, scratch.child_rows)
        n_passing = count_common(scratch.rows, scratch.child_rows)
        parts_rows = 0 < n_passing < count_common(scratch.rows, scratch.rows)
        n_children = 1 + parts_rows
    if n_children < 2 or not has_room(graph, n_children):
        return NONE

    evidence = branch.entropy
    for child_number in range(n_children):
        edge = graph.edges[tally.n_edges + child_number]
        if mask == MULTIWAY:
            edge.mask = bit(lowest_bit(bins))
            bins &= bins - ONE
        else:
            edge.mask = mask ^ FULL if child_number else mask
        keep_passing(table, feature, edge.mask, scratch.rows, scratch.child_rows)
        edge.child = simulate(
            graph, table, objective, scratch, scratch.child_rows, branch.depth + 1
        )
        child = graph.branches[edge.child]
        if child.parent == NONE and edge.child != ROOT:
            child.parent, child.feature, child.mask = branch_id, feature, edge.mask
        evidence -= child.entropy

    split = graph.splits[tally.n_splits]
    split.feature, split.mask, split.visits = feature, mask, 1
    split.first_edge, split.n_edges, split.previous = tally.n_edges, n_children, branch.last_split
    split.charge, split.credible = charge_split(
        objective, evidence, description, n_children, scratch.doubts[feature], branch.leaf_variance
    )
    branch.last_split = tally.n_splits
    branch.n_splits += 1
    tally.n_splits += 1
    tally.n_edges += n_children
    return int(branch.last_split)
