"""Expansion: open one more split of a branch, and complete it greedily."""

from tsdt_stream._core.bits import EMPTY, Word, count_bits, uniform
from tsdt_stream._core.jit import Floats, Words, kernel
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._loss.losses import doubt_feature, gain_per_nat
from tsdt_stream._loss.objective import Objective
from tsdt_stream._search.backpropagation import backpropagate
from tsdt_stream._search.candidates import (
    MAX_BINS_FOR_ALL_SUBSETS,
    build_histogram,
    list_candidates,
    subtract_histogram,
)
from tsdt_stream._search.description import describe_split
from tsdt_stream._search.graph import MULTIWAY, NONE, Graph, Scratch, gap
from tsdt_stream._search.rowsets import find_rows, keep_passing, list_rows
from tsdt_stream._search.simulation import open_split


@kernel
def expand(
    graph: Graph,
    table: BinnedRows,
    objective: Objective,
    scratch: Scratch,
    start: int,
    n_above: int,
) -> None:
    """Open a split of branch `start`, grow greedy subtrees below it, and back their values up.

    The first `n_above` entries of `scratch.trail` are the branches that led here.
    """
    first = scratch.pending[0]
    first.branch, first.slot, first.ready = start, 0, False
    n_pending, n_trail = 1, n_above
    while n_pending > 0 and not graph.tally[0].full:
        n_pending -= 1
        entry = scratch.pending[n_pending]
        branch_id, slot = entry.branch, entry.slot
        branch, histogram = graph.branches[branch_id], scratch.histograms[slot]
        if branch_id != start and branch.expanded:  # it was reached by another path meanwhile
            continue
        scratch.trail[n_trail] = branch_id
        n_trail += 1
        find_rows(graph, table, branch_id, scratch.rows, scratch.child_rows)
        if not entry.ready:
            _fill_histogram(graph, table, objective, scratch, scratch.rows, histogram)

        feature, mask, split_id = choose_split(
            graph, table, objective, scratch, branch_id, histogram
        )
        branch.expanded = True
        if feature != NONE and split_id == NONE:
            split_id = open_split(graph, table, objective, scratch, branch_id, feature, mask)
        if split_id != NONE:
            if branch_id == start or graph.splits[split_id].credible:
                n_pending = _push_children(
                    graph, table, objective, scratch, split_id, slot, n_pending
                )
        elif not graph.tally[0].full:
            branch.exhausted = True
    backpropagate(graph, scratch.trail[:n_trail])


@kernel
def choose_split(
    graph: Graph,
    table: BinnedRows,
    objective: Objective,
    scratch: Scratch,
    branch_id: int,
    histogram: Floats,
) -> tuple[int, Word, int]:
    """A split's feature (NONE if none is left), its mask, and its id if it is open already.

    A branch's first choice is its greedy split. Later ones are drawn from those not yet open,
    with odds that grow with the gain, and favour features that have had few turns.
    """
    tally, branch = graph.tally[0], graph.branches[branch_id]
    nat = _take_totals(table, objective, scratch, histogram) if len(table.categorical) else 0.0
    best_score, best_feature, best_mask, best_occupied = -1.0, NONE, EMPTY, EMPTY
    for feature in range(len(table.categorical)):
        turns = _count_turns(graph, branch_id, feature) if branch.expanded else 0
        part = histogram[table.offsets[feature] : table.offsets[feature + 1]]
        categorical = table.categorical[feature]
        n_listed, occupied = list_candidates(
            objective.loss, table, feature, part, turns > 0, scratch
        )
        tally.work += 30 + (n_listed + len(part) // 4) * (4 + histogram.shape[1])
        tally.dropped |= categorical and count_bits(occupied) > MAX_BINS_FOR_ALL_SUBSETS
        boost = 1.0 / (uniform(graph.random) * (1 + turns)) ** 2 if branch.expanded else 1.0
        feature_score, feature_mask = -1.0, EMPTY
        for candidate in range(n_listed):
            score, mask = scratch.gains[candidate], scratch.masks[candidate]
            if categorical and score > feature_score:
                description = describe_split(table.bin_sizes[feature], mask, occupied)
                score = max(score - nat * description, 0.0)
            if turns > 0:
                score = (score + 0.5) * uniform(graph.random)
            if score > feature_score and (
                turns == 0 or find_split(graph, branch_id, feature, mask, occupied) == NONE
            ):
                feature_score, feature_mask = score, mask
        score = (max(feature_score - scratch.doubts[feature], 0.0) + 0.5) * boost
        if feature_score >= 0.0 and score > best_score:
            best_score, best_feature = score, feature
            best_mask, best_occupied = feature_mask, occupied
    split_id = find_split(graph, branch_id, best_feature, best_mask, best_occupied)
    return best_feature, best_mask, split_id


@kernel
def weigh_features(graph: Graph, table: BinnedRows, objective: Objective, scratch: Scratch) -> None:
    """Set `scratch.doubts`, from each feature's best split of all the rows."""
    histogram = scratch.histograms[0]
    _fill_histogram(graph, table, objective, scratch, table.everything, histogram)
    nat = _take_totals(table, objective, scratch, histogram)
    for feature in range(len(table.categorical)):
        part = histogram[table.offsets[feature] : table.offsets[feature + 1]]
        n_listed, occupied = list_candidates(objective.loss, table, feature, part, False, scratch)
        best = 0.0
        for candidate in range(n_listed):
            gain, mask = scratch.gains[candidate], scratch.masks[candidate]
            if table.categorical[feature]:
                gain -= nat * describe_split(table.bin_sizes[feature], mask, occupied)
            best = max(best, gain)
        scratch.doubts[feature] = doubt_feature(objective, best)


@kernel
def _take_totals(
    table: BinnedRows, objective: Objective, scratch: Scratch, histogram: Floats
) -> float:
    """Put a histogram's totals where `list_candidates` wants them. Return the gain a nat costs."""
    totals = scratch.class_weights[1, : histogram.shape[1]]
    for column in range(len(totals)):
        totals[column] = 0.0
        for bin_ in range(table.offsets[1]):
            totals[column] += histogram[bin_, column]
    return objective.caution * gain_per_nat(objective.loss, totals)


@kernel
def find_split(graph: Graph, branch_id: int, feature: int, mask: Word, occupied: Word) -> int:
    """The branch's open split that parts the occupied bins as `mask` does, or NONE."""
    split_id: int = graph.branches[branch_id].last_split
    while split_id != NONE:
        split = graph.splits[split_id]
        if split.feature == feature and (split.mask == MULTIWAY) == (mask == MULTIWAY):
            difference = (split.mask ^ mask) & occupied
            if difference in (EMPTY, occupied):
                break
        split_id = split.previous
    return split_id


@kernel
def _count_turns(graph: Graph, branch_id: int, feature: int) -> int:
    turns, split_id = 0, graph.branches[branch_id].last_split
    while split_id != NONE:
        turns += graph.splits[split_id].feature == feature
        split_id = graph.splits[split_id].previous
    return turns


@kernel
def _push_children(
    graph: Graph,
    table: BinnedRows,
    objective: Objective,
    scratch: Scratch,
    split_id: int,
    slot: int,
    n_pending: int,
) -> int:
    """Queue the children that are worth growing. Their parent's rows and histogram are in hand."""
    split = graph.splits[split_id]
    edges = graph.edges[split.first_edge : split.first_edge + split.n_edges]
    larger = int(graph.branches[edges[1].child].weight > graph.branches[edges[0].child].weight)
    n_cells = graph.branches[edges[larger].child].weight * len(table.categorical)
    subtract = (
        len(edges) == 2
        and _is_worth_growing(graph, edges[larger].child)
        and n_cells > scratch.histograms[slot].size
        and slot + 1 < len(scratch.histograms)
    )
    if subtract:  # the larger child's histogram is its parent's, less its sibling's
        keep_passing(table, split.feature, edges[1 - larger].mask, scratch.rows, scratch.child_rows)
        _fill_histogram(
            graph, table, objective, scratch, scratch.child_rows, scratch.histograms[slot + 1]
        )
        subtract_histogram(scratch.histograms[slot], scratch.histograms[slot + 1])
    for turn in range(len(edges)):
        child = edges[(larger + turn) % len(edges)].child
        if _is_worth_growing(graph, child) and n_pending < len(scratch.pending):
            entry = scratch.pending[n_pending]
            entry.branch, entry.slot, entry.ready = child, slot + turn * subtract, subtract
            n_pending += 1
    return n_pending


@kernel
def _is_worth_growing(graph: Graph, branch_id: int) -> bool:
    return not graph.branches[branch_id].expanded and gap(graph, branch_id) > 0.0


@kernel
def _fill_histogram(
    graph: Graph,
    table: BinnedRows,
    objective: Objective,
    scratch: Scratch,
    rows: Words,
    histogram: Floats,
) -> None:
    n_rows = list_rows(rows, table.skip, scratch.row_list)
    build_histogram(table, scratch.row_list[:n_rows], histogram)
    for column in range(histogram.shape[1]):
        if objective.emphasis[column] != 1.0:
            for cell in range(len(histogram)):
                histogram[cell, column] *= objective.emphasis[column]
    graph.tally[0].work += n_rows * (3 + len(table.categorical)) + histogram.size // 4
