"""Simulation: replay the window through a branch, to give it its counts and its posterior."""

from tsdt_stream._core.bits import EMPTY, FULL, ONE, Word, bit
from tsdt_stream._core.instructions import count_bits, lowest_bit
from tsdt_stream._core.jit import Words, kernel
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._loss.losses import (
    charge_split,
    child_noise,
    evaluate_leaf,
    leaf_level,
    weigh_leaf,
)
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
    sum_targets,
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
    if len(table.targets) > 0:
        sum_targets(table, rows, weights)
    else:
        weigh_classes(table, rows, scratch.row_list, weights)
    least_emphasis = objective.emphasis[0]
    for label in range(len(weights)):
        weights[label] *= objective.emphasis[label]
        least_emphasis = min(least_emphasis, objective.emphasis[label])
    by_bitsets = len(weights) * len(table.labels) // 128
    branch.n_rows = count_common(rows, rows)
    counting = by_bitsets if len(table.of_class) else 3 * branch.n_rows
    tally.work += 50 + 10 * len(weights) + counting

    least_errors = least_emphasis * table.lightest * count_common(rows, table.equivalent_points)
    value, variance, ceiling, answer = evaluate_leaf(objective, weights, least_errors)
    branch.key, branch.depth, branch.parent = key, depth, NONE
    branch.answer = answer
    branch.weight, branch.entropy = weigh_leaf(objective.loss, weights)
    branch.leaf_value = branch.value = value
    branch.leaf_variance = branch.variance = variance
    branch.ceiling = ceiling
    branch.exhausted = depth >= objective.max_depth or (
        objective.min_leaf_rows > 1 and branch.n_rows < 2 * objective.min_leaf_rows
    )
    branch.bound = branch.value if branch.exhausted else max(branch.value, branch.ceiling)
    branch.best = branch.last_split = NONE
    branch.n_splits, branch.expanded = 0, False
    branch.level = leaf_level(objective.loss, weights, answer)
    branch.n_sizes = branch.room = branch.improved_at = 0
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

    Return NONE if it would leave all rows together or break a constraint, or the graph is full.
    """
    tally, branch = graph.tally[0], graph.branches[branch_id]
    bins, description = FULL, 0.0
    if table.categorical[feature]:
        bins = occupied_bins(table, feature, scratch.rows)
        description = describe_split(table.bin_sizes[feature], mask, bins)
    n_children, occupied = count_bits(bins) if mask == MULTIWAY else 2, bins
    is_top = len(objective.top_depths) > 0 and branch_id == ROOT
    least = 1 if is_top else objective.min_leaf_rows
    if not (
        2 <= n_children <= objective.max_leaves
        and branch.depth >= scratch.first_depths[feature]
        and _has_rows_enough(table, least, scratch, feature, mask, bins)
        and has_room(graph, n_children)
    ):
        return NONE

    evidence, noise, heaviest, most_weight = branch.entropy, 0.0, 0, 0.0
    for child_number in range(n_children):
        edge = graph.edges[tally.n_edges + child_number]
        if mask == MULTIWAY:
            edge.mask = bit(lowest_bit(bins))
            bins &= bins - ONE
        else:
            edge.mask = mask ^ FULL if child_number else mask
        keep_passing(table, feature, edge.mask, scratch.rows, scratch.child_rows)
        depth = objective.top_depths[lowest_bit(edge.mask)] if is_top else branch.depth + 1
        edge.child = simulate(graph, table, objective, scratch, scratch.child_rows, depth)
        child = graph.branches[edge.child]
        if child.parent == NONE and edge.child != ROOT:
            child.parent, child.feature, child.mask = branch_id, feature, edge.mask
        evidence -= child.entropy
        noise += child_noise(objective.loss, branch, child)
        if child.weight > most_weight:
            heaviest, most_weight = child_number, child.weight

    split = graph.splits[tally.n_splits]
    split.feature, split.mask, split.visits = feature, mask, 1
    split.occupied, split.heaviest, split.joined_at, split.is_spent = occupied, heaviest, -1, False
    split.first_edge, split.n_edges, split.previous = tally.n_edges, n_children, branch.last_split
    feature_charge = scratch.feature_charges[feature]
    split.charge, split.credible = charge_split(
        objective, branch, evidence, description, n_children, feature_charge, noise
    )
    branch.last_split = tally.n_splits
    branch.n_splits += 1
    tally.n_splits += 1
    tally.n_edges += n_children
    return int(branch.last_split)


@kernel
def _has_rows_enough(
    table: BinnedRows, least: int, scratch: Scratch, feature: int, mask: Word, occupied: Word
) -> bool:
    """Whether each child of a split of the rows in hand would have `least` rows."""
    n_rows, waiting = count_common(scratch.rows, scratch.rows), occupied
    while waiting and (least > 1 or mask != MULTIWAY):
        edge = bit(lowest_bit(waiting)) if mask == MULTIWAY else mask
        waiting = waiting ^ edge if mask == MULTIWAY else EMPTY
        keep_passing(table, feature, edge, scratch.rows, scratch.child_rows)
        if not least <= count_common(scratch.rows, scratch.child_rows) <= n_rows - least:
            return False
    return True
