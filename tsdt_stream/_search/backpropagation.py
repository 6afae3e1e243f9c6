"""Backpropagation: a branch takes the mean and variance of its best action."""

from tsdt_stream._core.jit import Ints, kernel
from tsdt_stream._search.graph import NONE, TOLERANCE, Graph
from tsdt_stream._search.sizes import update_sizes


@kernel
def backpropagate(graph: Graph, trail: Ints) -> None:
    """Update the branches on a trail, children first.

    A shared branch's other parents catch up when they are next visited. Until then their
    values are too low and their bounds too high, which is safe.
    """
    for position in range(len(trail) - 1, -1, -1):
        branch_id = trail[position]
        if graph.is_sized and graph.branches[branch_id].n_splits:
            update_sizes(graph, branch_id)
        update_branch(graph, branch_id)


@kernel
def update_branch(graph: Graph, branch_id: int) -> None:
    branch = graph.branches[branch_id]
    branch.value, branch.variance, branch.best = branch.leaf_value, branch.leaf_variance, NONE
    bound = branch.leaf_value if branch.exhausted else max(branch.leaf_value, branch.ceiling)
    split_id = branch.last_split
    while split_id != NONE:
        value, variance, split_bound = split_posterior(graph, split_id)
        # A tie goes to the leaf, and then to the older split, which keeps the served tree steady.
        if value > branch.value + (TOLERANCE if branch.best == NONE else -TOLERANCE):
            branch.value, branch.variance, branch.best = value, variance, split_id
        bound = max(bound, split_bound)
        split_id = graph.splits[split_id].previous
    branch.bound = bound
    graph.tally[0].work += 10 * branch.n_splits


@kernel
def split_posterior(graph: Graph, split_id: int) -> tuple[float, float, float]:
    """The mean, variance and bound of a split's value: sums over its children, less its charge."""
    split = graph.splits[split_id]
    value = bound = -split.charge
    variance = 0.0
    for edge in range(split.first_edge, split.first_edge + split.n_edges):
        child = graph.branches[graph.edges[edge].child]
        value += child.value
        variance += child.variance
        bound += child.bound
    return value, variance, bound
