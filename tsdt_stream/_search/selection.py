"""Selection: walk down from the root by Thompson sampling, to the branch to expand next.

Where sizes are kept, the walk carries a budget: the leaves that the branch in hand may have.
"""

import math

from tsdt_stream._core.bits import normal, uniform
from tsdt_stream._core.jit import Ints, kernel
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._search.backpropagation import split_posterior
from tsdt_stream._search.graph import NONE, ROOT, TOLERANCE, Graph, gap
from tsdt_stream._search.rowsets import child_for
from tsdt_stream._search.sizes import (
    SEARCH_BOUND,
    VALUE,
    count_sizes,
    find_shares,
    gap_within,
    share_out,
    worth,
)

_BY_BOUND = 0.1  # how often leaves are shared out by the children's bounds, and not their values
_ONE_MORE = 0.3  # how often a child gets one leaf more than its share


@kernel
def select(graph: Graph, trail: Ints, budget: int) -> tuple[int, int]:
    """Write the path to `trail`, and return the position of its last branch, and its budget."""
    depth, branch_id = 0, ROOT
    while True:
        trail[depth] = branch_id
        branch = graph.branches[branch_id]
        # Progressive widening: a branch with n splits opens another on about one visit in n, so
        # n grows as the square root of its visits.
        widen = not branch.exhausted and uniform(graph.random) * (branch.n_splits + 2) < 1.0
        split_id = NONE if widen or not branch.expanded else draw_split(graph, branch_id, budget)
        if split_id == NONE:
            return depth, budget
        graph.splits[split_id].visits += 1
        if graph.is_sized:
            branch_id, share = draw_share(graph, split_id, budget)
            if branch_id == NONE:
                graph.splits[split_id].is_spent = True
                return depth, budget
            budget = share
        else:
            branch_id = draw_child(graph, split_id)
        depth += 1


@kernel
def follow(graph: Graph, table: BinnedRows, trail: Ints, budget: int, row: int) -> tuple[int, int]:
    """As `select`, down the best tree with a row, as far as the last split above its leaf."""
    depth, branch_id = 0, ROOT
    while graph.branches[branch_id].best != NONE:
        trail[depth] = branch_id
        depth, branch_id = depth + 1, child_for(graph, table, branch_id, row)
    depth = max(depth - 1, 0)
    return depth, max(budget - depth, 2)


@kernel
def draw_split(graph: Graph, branch_id: int, budget: int) -> int:
    """Draw once from each open split that could still win, and take the best draw."""
    tally, branch = graph.tally[0], graph.branches[branch_id]
    to_beat = worth(graph, branch_id, budget, VALUE) if graph.is_sized else branch.value
    best_draw, best_split, split_id = -math.inf, NONE, branch.last_split
    while split_id != NONE:
        value, variance, bound = split_posterior(graph, split_id)
        split = graph.splits[split_id]
        if graph.is_sized:
            value, bound = within_budget(graph, split_id, budget)
            value = min(value, to_beat)  # Only subtrees that are out of order can beat the branch.
        if bound > max(to_beat, value) + TOLERANCE * split.n_edges and not split.is_spent:
            # In a long search, each visit also tells more of what a split's subtrees can reach.
            spread = math.sqrt(variance / split.visits if tally.is_thorough else variance)
            spread *= tally.posterior_spread
            spread += tally.gap_spread * (bound - value) / math.sqrt(split.visits)
            draw = value + spread * normal(graph.random)
            if draw > best_draw:
                best_draw, best_split = draw, split_id
        split_id = split.previous
    tally.work += 20 + 25 * branch.n_splits
    return best_split


@kernel
def within_budget(graph: Graph, split_id: int, budget: int) -> tuple[float, float]:
    """A split's value and upper bound with this many leaves."""
    value = bound = -math.inf
    n_children = graph.splits[split_id].n_edges
    for kind in range(VALUE, SEARCH_BOUND + 1 if n_children <= budget else 0):
        size = share_out(graph, split_id, budget, budget, kind)
        value, bound = bound, graph.sized.sums[n_children - 1, size]
    return value, bound


@kernel
def draw_child(graph: Graph, split_id: int) -> int:
    """Draw a child in proportion to what it might still gain."""
    split = graph.splits[split_id]
    total, chosen = 0.0, NONE
    for edge in range(split.first_edge, split.first_edge + split.n_edges):
        child = graph.edges[edge].child
        child_gap = gap(graph, child)
        total += child_gap
        if chosen == NONE or uniform(graph.random) * total < child_gap:
            chosen = child
    return chosen


@kernel
def draw_share(graph: Graph, split_id: int, budget: int) -> tuple[int, int]:
    """Draw a child and its budget, in proportion to what it might gain; or NONE if none can."""
    split = graph.splits[split_id]
    edges = graph.edges[split.first_edge : split.first_edge + split.n_edges]
    total, chosen, chosen_share = 0.0, NONE, 0
    first = SEARCH_BOUND if uniform(graph.random) < _BY_BOUND else VALUE
    for kind in range(first, SEARCH_BOUND + 1):
        size = share_out(graph, split_id, budget, budget, kind)
        find_shares(graph, split_id, size)
        spare = budget - size + int(uniform(graph.random) < _ONE_MORE) if kind == VALUE else 0
        for child in range(len(edges)):
            share = min(graph.sized.shares[child, 0] + spare, budget - len(edges) + 1)
            child_gap = gap_within(graph, edges[child].child, share)
            total += child_gap
            if uniform(graph.random) * total < child_gap:
                chosen, chosen_share = edges[child].child, share
        if chosen != NONE:
            return chosen, chosen_share
    # The best subtrees are solved, but out of order. Smaller subtrees may still gain.
    for edge in edges:
        for share in range(2, count_sizes(graph, edge.child) + 1):
            if gap_within(graph, edge.child, share) > 0.0:
                return edge.child, share
    return NONE, 0
