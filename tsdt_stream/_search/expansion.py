"""Expansion: open one more split of a branch, and complete it greedily."""

from tsdt_stream._core.bits import FULL, uniform
from tsdt_stream._core.jit import kernel
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._loss.losses import last_ranking, other_ranking, values_answers
from tsdt_stream._loss.objective import HITS, Objective
from tsdt_stream._search.candidates import subtract_histogram
from tsdt_stream._search.choice import choose_split, find_split
from tsdt_stream._search.grafting import draw_below, queue_grafts, queue_rest
from tsdt_stream._search.graph import NONE, ROOT, Graph, Scratch, gap, queue
from tsdt_stream._search.histograms import fill_histogram, fill_with_sides
from tsdt_stream._search.plans import adopt
from tsdt_stream._search.rowsets import find_rows, keep_passing
from tsdt_stream._search.simulation import open_split
from tsdt_stream._search.sizes import plan_of


@kernel
def expand(
    graph: Graph, table: BinnedRows, objective: Objective, scratch: Scratch, depth: int, budget: int
) -> int:
    """Open a split of the branch at this depth of `scratch.trail`, and grow subtrees below it.

    The branches that this changes join the trail. Return its new length.
    """
    tally, start, n_trail = graph.tally[0], scratch.trail[depth], depth
    (raised, is_refit), ranking = _draw_move(graph, objective, start, budget), objective.loss
    if tally.is_thorough:
        ranking = other_ranking(ranking) if uniform(graph.random) < 0.5 else ranking
    tally.n_pending = 0
    queue(graph, scratch, start, budget, NONE, 0, False)
    while tally.n_pending > 0 and not tally.full and n_trail < len(scratch.trail):
        tally.n_pending -= 1
        entry = scratch.pending[tally.n_pending]
        branch_id, budget, source, slot = entry.branch, entry.budget, entry.source, entry.slot
        branch, histogram = graph.branches[branch_id], scratch.histograms[slot]
        is_start = n_trail == depth
        if source == NONE and not is_start and branch.expanded:  # another path got here first
            continue
        scratch.trail[n_trail] = branch_id
        n_trail += 1
        find_rows(graph, table, branch_id, scratch.rows, scratch.child_rows)

        copied = raised if is_start else NONE if source == NONE else graph.branches[source].best
        of_sides = is_start and is_refit
        if copied != NONE:
            feature, mask = graph.splits[copied].feature, graph.splits[copied].mask
            split_id = find_split(graph, branch_id, feature, mask, FULL)
        else:
            if of_sides:
                fill_with_sides(graph, table, objective, scratch, branch.best, histogram)
            elif not entry.ready:
                fill_histogram(graph, table, objective, scratch, scratch.rows, histogram)
            is_last = tally.is_thorough and min(budget - 1, objective.max_depth - branch.depth) == 1
            rank_by = HITS if of_sides else last_ranking(objective.loss) if is_last else ranking
            feature, mask, split_id = choose_split(
                graph, table, objective, scratch, branch_id, histogram, rank_by, of_sides
            )
        if feature != NONE and split_id == NONE:
            split_id = open_split(graph, table, objective, scratch, branch_id, feature, mask)

        if source != NONE:
            queue_rest(graph, scratch, source, branch_id, split_id, budget)
            continue
        branch.expanded, has_histogram = True, copied == NONE and not of_sides
        if split_id == NONE:
            branch.exhausted = has_histogram and not tally.full
            tally.dropped |= branch.exhausted and feature != NONE
            continue
        share = budget - graph.splits[split_id].n_edges + 1
        if share > 1 and (is_start or graph.splits[split_id].credible):
            _queue_children(graph, table, objective, scratch, split_id, share, slot, has_histogram)
            if is_start and tally.is_thorough and branch.best not in (NONE, split_id):
                queue_grafts(graph, scratch, branch_id, split_id, share)
    return n_trail


@kernel
def _draw_move(graph: Graph, objective: Objective, branch_id: int, budget: int) -> tuple[int, bool]:
    """A split to raise from below, or NONE; and whether to fit one to the subtrees as they are.

    In a thorough search, each of the two moves is as likely as a draw by gain. A fixed root has
    only its one split.
    """
    if len(objective.top_depths) > 0 and branch_id == ROOT:
        graph.branches[ROOT].exhausted = True
        return int(graph.branches[ROOT].last_split), False
    if not graph.tally[0].is_thorough:
        return NONE, False
    if graph.is_sized:
        adopt(graph, plan_of(graph, branch_id, budget))
    branch, move = graph.branches[branch_id], int(3.0 * uniform(graph.random))
    below = draw_below(graph, branch_id) if branch.expanded and move else NONE
    if below == NONE or move == 1:
        return below, False
    return NONE, values_answers(objective.loss) and graph.splits[branch.best].n_edges == 2


@kernel
def _queue_children(
    graph: Graph, table: BinnedRows, objective: Objective, scratch: Scratch,
    split_id: int, share: int, slot: int, has_histogram: bool,
) -> None:  # fmt: skip
    """Queue the children that are worth growing. `scratch.rows` must hold the parent's rows."""
    split = graph.splits[split_id]
    edges = graph.edges[split.first_edge : split.first_edge + split.n_edges]
    larger = int(graph.branches[edges[1].child].weight > graph.branches[edges[0].child].weight)
    n_cells = graph.branches[edges[larger].child].weight * len(table.categorical)
    subtract = (
        has_histogram
        and len(edges) == 2
        and _is_worth_growing(graph, edges[larger].child)
        and n_cells > scratch.histograms[slot].size
        and slot + 1 < len(scratch.histograms)
    )
    if subtract:  # the larger child's histogram is its parent's, less its sibling's
        keep_passing(table, split.feature, edges[1 - larger].mask, scratch.rows, scratch.child_rows)
        fill_histogram(
            graph, table, objective, scratch, scratch.child_rows, scratch.histograms[slot + 1]
        )
        subtract_histogram(scratch.histograms[slot], scratch.histograms[slot + 1])
    for turn in range(len(edges)):
        child = edges[(larger + turn) % len(edges)].child
        if _is_worth_growing(graph, child):
            queue(graph, scratch, child, share, NONE, slot + turn * subtract, subtract)


@kernel
def _is_worth_growing(graph: Graph, branch_id: int) -> bool:
    return not graph.branches[branch_id].expanded and gap(graph, branch_id) > 0.0
