"""Selection: walk down from the root by Thompson sampling, to the branch to expand next."""

import math

from tsdt_stream._core.bits import normal, uniform
from tsdt_stream._core.jit import Ints, kernel
from tsdt_stream._search.backpropagation import split_posterior
from tsdt_stream._search.graph import NONE, ROOT, TOLERANCE, Graph, gap

# A draw's spread mixes the posterior's standard deviation, which vanishes as counts grow, with the
# gap to the bound, which does not. Both weights are empirical, from `make bench`.
_POSTERIOR_SPREAD, _GAP_SPREAD = 0.5, 0.1


@kernel
def select(graph: Graph, trail: Ints) -> int:
    """Write the path to `trail`, and return the position of its last branch."""
    depth, branch_id = 0, ROOT
    while True:
        trail[depth] = branch_id
        branch = graph.branches[branch_id]
        # This is progressive widening: a branch with n splits opens another on about one visit in
        # n, so n grows as the square root of its visits.
        widen = not branch.exhausted and uniform(graph.random) * (branch.n_splits + 2) < 1.0
        split_id = NONE if widen or not branch.expanded else draw_split(graph, branch_id)
        if split_id == NONE:
            return depth
        graph.splits[split_id].visits += 1
        depth, branch_id = depth + 1, draw_child(graph, split_id)


@kernel
def draw_split(graph: Graph, branch_id: int) -> int:
    """Draw once from each open split that could still win, and take the best draw."""
    branch = graph.branches[branch_id]
    best_draw, best_split, split_id = -math.inf, NONE, branch.last_split
    while split_id != NONE:
        value, variance, bound = split_posterior(graph, split_id)
        split = graph.splits[split_id]
        if bound > max(branch.value, value) + TOLERANCE * split.n_edges:
            spread = _POSTERIOR_SPREAD * math.sqrt(variance)
            spread += _GAP_SPREAD * (bound - value) / math.sqrt(split.visits)
            draw = value + spread * normal(graph.random)
            if draw > best_draw:
                best_draw, best_split = draw, split_id
        split_id = split.previous
    graph.tally[0].work += 20 + 25 * branch.n_splits
    return best_split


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
