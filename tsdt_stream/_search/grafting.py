"""Grafts: copies of a branch's best subtrees, under the children of a new split.

A rival with only greedy subtrees seldom beats a split whose subtrees have had much search. A copy
takes that search over, and needs no histogram.
"""

from tsdt_stream._core.bits import uniform
from tsdt_stream._core.jit import kernel
from tsdt_stream._search.graph import NONE, Graph, Scratch, gap, queue


@kernel
def draw_below(graph: Graph, branch_id: int) -> int:
    """A split from lower in a branch's best subtree, at half the odds for each level; or NONE."""
    found, split_id = NONE, graph.branches[branch_id].best
    while split_id != NONE and (found == NONE or uniform(graph.random) < 0.5):
        split, split_id, n_seen = graph.splits[split_id], NONE, 0
        for edge in graph.edges[split.first_edge : split.first_edge + split.n_edges]:
            below = graph.branches[edge.child].best
            n_seen += below != NONE
            if below != NONE and uniform(graph.random) * n_seen < 1.0:
                found = split_id = below
    return found


@kernel
def queue_grafts(graph: Graph, scratch: Scratch, branch_id: int, split_id: int, share: int) -> None:
    """Queue for each child the subtree on its side if only a threshold moved, or else them all."""
    split, best = graph.splits[split_id], graph.splits[graph.branches[branch_id].best]
    is_alike = split.feature == best.feature and split.n_edges == best.n_edges
    for child in range(split.n_edges):
        target = graph.edges[split.first_edge + child].child
        for side in range(-1, best.n_edges):  # Side -1 stands for the whole subtree.
            if side == child if is_alike else side < 0 or best.n_edges == 2:
                source = branch_id if side < 0 else graph.edges[best.first_edge + side].child
                _queue_copy(graph, scratch, source, target, share)


@kernel
def queue_rest(
    graph: Graph, scratch: Scratch, source: int, target: int, split_id: int, budget: int
) -> None:
    """Queue a copy's next level. Where a split would not open, its subtrees take its place."""
    model = graph.splits[graph.branches[source].best]
    for edge in graph.edges[model.first_edge : model.first_edge + model.n_edges]:
        child, share = target, budget
        if split_id != NONE:
            split = graph.splits[split_id]
            child, share = NONE, budget - split.n_edges + 1
            for copy in graph.edges[split.first_edge : split.first_edge + split.n_edges]:
                child = copy.child if copy.mask == edge.mask else child
        if child != NONE:
            _queue_copy(graph, scratch, edge.child, child, share)


@kernel
def _queue_copy(graph: Graph, scratch: Scratch, source: int, target: int, budget: int) -> None:
    may_gain = budget > 1 and gap(graph, target) > 0.0 and not graph.branches[target].exhausted
    if may_gain and source != target and graph.branches[source].best != NONE:
        queue(graph, scratch, target, budget, source, 0, False)
