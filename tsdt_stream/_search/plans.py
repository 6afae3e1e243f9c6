"""Plans: subtrees that never change, so that one which keeps the constraints goes on doing so.

A plan joins two smaller ones, and a multiway split is a chain of such joins. A branch as a leaf
needs no record: its plan is `~branch_id`.
"""

from tsdt_stream._core.bits import FULL
from tsdt_stream._core.jit import kernel
from tsdt_stream._search.graph import NONE, Graph


@kernel
def levels_of(graph: Graph, plan_id: int) -> tuple[float, float]:
    """The lowest and the highest level among a plan's leaves."""
    if plan_id < 0:
        return graph.branches[~plan_id].level, graph.branches[~plan_id].level
    return graph.sized.plans[plan_id].lowest, graph.sized.plans[plan_id].highest


@kernel
def join(graph: Graph, branch_id: int, split_id: int, child: int, first: int, second: int) -> int:
    """A new plan, with `second` under this child of the split, and `first` for those before it."""
    tally, split = graph.tally[0], graph.splits[split_id]
    plan = graph.sized.plans[tally.n_plans]
    plan.branch, plan.split, plan.first, plan.second = branch_id, split_id, first, second
    # Bins that hold no row go with the heaviest child, as they do in the served tree.
    plan.mask = graph.edges[split.first_edge + child].mask & split.occupied
    if child == split.heaviest:
        plan.mask |= split.occupied ^ FULL
    low, high = levels_of(graph, first)
    other_low, other_high = levels_of(graph, second)
    plan.lowest, plan.highest = min(low, other_low), max(high, other_high)
    tally.n_plans += 1
    return int(tally.n_plans - 1)


@kernel
def adopt(graph: Graph, plan_id: int) -> None:
    """Make each branch in a plan take the plan's action as its best, until it is next updated."""
    stack, n_waiting = graph.sized.stack, 1
    stack[0].low = plan_id
    while n_waiting > 0:
        n_waiting -= 1
        plan_id = stack[n_waiting].low
        if plan_id < 0:
            graph.branches[~plan_id].best = NONE
        else:
            plan = graph.sized.plans[plan_id]
            graph.branches[plan.branch].best = plan.split
            stack[n_waiting].low, stack[n_waiting + 1].low = plan.first, plan.second
            n_waiting += 2
