"""A branch's best subtree of each size, for the constraints that are not sums over leaves.

Children share their parent's leaves as items share a knapsack. All sizes mean "at most", so values
never fall with size, and a branch's list ends where they stop rising.
"""

import math

from tsdt_stream._core.jit import kernel
from tsdt_stream._search.graph import TOLERANCE, Graph
from tsdt_stream._search.monotonicity import are_in_order, direction_of
from tsdt_stream._search.plans import join

# A size has the value of its best plan, and two upper bounds: on what further search could find,
# and on any subtree. The bounds differ once two solved subtrees have proved to be out of order.
VALUE, SEARCH_BOUND, BOUND = range(3)


@kernel
def count_sizes(graph: Graph, branch_id: int) -> int:
    branch = graph.branches[branch_id]
    return int(branch.n_sizes) if branch.n_sizes else 1 + int(branch.bound > branch.leaf_value)


@kernel
def worth(graph: Graph, branch_id: int, size: int, kind: int) -> float:
    branch = graph.branches[branch_id]
    if not branch.n_sizes:
        return float(branch.leaf_value if kind == VALUE or size == 1 else branch.bound)
    return float(graph.sized.worths[branch.first_size + min(size, branch.n_sizes) - 1, kind])


@kernel
def plan_of(graph: Graph, branch_id: int, size: int) -> int:
    branch = graph.branches[branch_id]
    if not branch.n_sizes:
        return ~branch_id
    return int(graph.sized.plan_ids[branch.first_size + min(size, branch.n_sizes) - 1])


@kernel
def gap_within(graph: Graph, branch_id: int, size: int) -> float:
    """What a branch might still gain with this many leaves."""
    difference = worth(graph, branch_id, size, SEARCH_BOUND) - worth(graph, branch_id, size, VALUE)
    return difference if difference > TOLERANCE else 0.0


@kernel
def share_out(graph: Graph, split_id: int, least: int, most: int, kind: int) -> int:
    """Solve a split's knapsack for sizes from `least` to `most`. Return the last that matters.

    Then `sums[child, size]` is the most that the children up to this one are worth with so many
    leaves, and `shares[child, size]` is this child's number of them.
    """
    split, sums, shares = graph.splits[split_id], graph.sized.sums, graph.sized.shares
    length = 0
    for child in range(split.n_edges):
        child_id = graph.edges[split.first_edge + child].child
        before, n_sizes = length, count_sizes(graph, child_id)
        length = min(before + n_sizes, most)
        first = min(least, length) if child + 1 == split.n_edges else 0
        for size in range(max(first, child + 1), length + 1):
            best, fewest, largest = -math.inf, max(size - before, 1), min(n_sizes, size - child)
            for share in range(fewest, largest + 1):
                total = sums[child - 1, size - share] if child else -split.charge
                total += worth(graph, child_id, share, kind)
                if total > best:
                    best, shares[child, size] = total, share
            sums[child, size] = best
            graph.tally[0].work += 3 * (largest - fewest + 2)
    return length


@kernel
def update_sizes(graph: Graph, branch_id: int) -> None:
    """Take in the better plans that a branch's children have found, and renew its bounds.

    The list is drafted in the rows of `worths` and `plan_ids` that no branch has.
    """
    branch, sized, most = graph.branches[branch_id], graph.sized, graph.tally[0].max_leaves
    length = count_sizes(graph, branch_id)
    for size in range(1, length + 1):
        sized.worths[size, VALUE] = worth(graph, branch_id, size, VALUE)
        sized.worths[size, SEARCH_BOUND] = sized.worths[size, BOUND] = -math.inf
        sized.plan_ids[size] = plan_of(graph, branch_id, size)
    split_id = branch.last_split
    while split_id >= 0:
        split = graph.splits[split_id]
        first = VALUE if _has_better_plans(graph, split_id) else SEARCH_BOUND
        for kind in range(first, 3 if branch.exhausted else 1):
            if kind != SEARCH_BOUND or not split.is_spent:
                n_sizes = share_out(graph, split_id, 0, most, kind)
                length = _lengthen(graph, length, n_sizes)
                if kind == VALUE:
                    _take_plans(graph, branch_id, split_id, n_sizes, length)
                for size in range(split.n_edges, length + 1 if kind != VALUE else 0):
                    total = sized.sums[split.n_edges - 1, min(size, n_sizes)]
                    sized.worths[size, kind] = max(sized.worths[size, kind], total)
        split_id = split.previous
    _store(graph, branch_id, min(length, most))


@kernel
def _has_better_plans(graph: Graph, split_id: int) -> bool:
    split, is_better = graph.splits[split_id], False
    for edge in graph.edges[split.first_edge : split.first_edge + split.n_edges]:
        is_better |= graph.branches[edge.child].improved_at > split.joined_at
    return is_better


@kernel
def _lengthen(graph: Graph, length: int, wanted: int) -> int:
    sized = graph.sized
    for size in range(length + 1, wanted + 1):
        sized.plan_ids[size] = sized.plan_ids[length]
        for kind in range(3):
            sized.worths[size, kind] = sized.worths[length, kind]
    return max(length, wanted)


@kernel
def _take_plans(graph: Graph, branch_id: int, split_id: int, n_sizes: int, length: int) -> None:
    """Draft a plan wherever the split, whose knapsack is solved, beats what the branch has."""
    tally, split, sized = graph.tally[0], graph.splits[split_id], graph.sized
    values, plan_ids, last = sized.worths[:, VALUE], sized.plan_ids, split.n_edges - 1
    for size in range(split.n_edges, length + 1):
        if values[size] <= values[size - 1] + TOLERANCE:
            values[size], plan_ids[size] = values[size - 1], plan_ids[size - 1]
        # A tie goes to fewer leaves, and then to the older split, as it does without sizes.
        holder = plan_ids[size]
        is_older = holder != plan_ids[size - 1] and split_id < sized.plans[holder].split
        to_beat = values[size] + (-TOLERANCE if is_older else TOLERANCE)
        if size > n_sizes or sized.sums[last, size] <= to_beat:
            continue
        if direction_of(graph, split_id) and not _share_in_order(graph, split_id, size, to_beat):
            continue
        if tally.n_plans + last > len(sized.plans):
            tally.full = True
            continue
        values[size] = sized.sums[last, size]
        plan_ids[size] = _make_plan(graph, branch_id, split_id, size)
        graph.branches[branch_id].improved_at = tally.n_plans
    split.joined_at = tally.n_plans


@kernel
def _share_in_order(graph: Graph, split_id: int, size: int, to_beat: float) -> bool:
    """Solve a knapsack of two again, with only the pairs that are in order. Return if one wins."""
    split, sized, is_found = graph.splits[split_id], graph.sized, False
    first, second = graph.edges[split.first_edge].child, graph.edges[split.first_edge + 1].child
    fewest = max(size - count_sizes(graph, first), 1)
    for share in range(fewest, min(count_sizes(graph, second), size - 1) + 1):
        total = sized.sums[0, size - share] + worth(graph, second, share, VALUE)
        low, high = plan_of(graph, first, size - share), plan_of(graph, second, share)
        low, high = (low, high) if direction_of(graph, split_id) > 0 else (high, low)
        if total > to_beat and are_in_order(graph, low, high, split.feature):
            sized.sums[1, size], sized.shares[1, size] = total, share
            to_beat, is_found = total, True
    return is_found


@kernel
def find_shares(graph: Graph, split_id: int, size: int) -> None:
    """Read each child's share of this many leaves off a solved knapsack, into `shares[:, 0]`."""
    shares = graph.sized.shares
    for child in range(graph.splits[split_id].n_edges - 1, -1, -1):
        shares[child, 0] = shares[child, size]
        size -= shares[child, 0]


@kernel
def _make_plan(graph: Graph, branch_id: int, split_id: int, size: int) -> int:
    find_shares(graph, split_id, size)
    split, plan_id = graph.splits[split_id], 0
    for child in range(split.n_edges):
        child_id = graph.edges[split.first_edge + child].child
        part = plan_of(graph, child_id, graph.sized.shares[child, 0])
        plan_id = join(graph, branch_id, split_id, child, plan_id, part) if child else part
    return plan_id


@kernel
def _store(graph: Graph, branch_id: int, length: int) -> None:
    """Finish the draft's bounds, and copy it to the branch, less the sizes that add nothing."""
    tally, branch, sized = graph.tally[0], graph.branches[branch_id], graph.sized
    worths, n_sizes = sized.worths, 1
    for size in range(1, length + 1):
        least = worths[size, VALUE]
        if size > 1 and not branch.exhausted:  # A split that is not open yet may reach this.
            least = max(least, branch.ceiling)
        for kind in range(3):
            worths[size, kind] = max(worths[size, kind], least if kind != VALUE else -math.inf)
            n_sizes = size if size > 1 and worths[size, kind] > worths[size - 1, kind] else n_sizes
    if n_sizes > branch.room:
        if tally.n_sizes + 2 * n_sizes > len(worths):
            tally.full = True
            return
        branch.first_size, branch.room = tally.n_sizes, n_sizes + n_sizes // 2
        tally.n_sizes += branch.room
    branch.n_sizes = n_sizes
    for size in range(n_sizes):
        sized.plan_ids[branch.first_size + size] = sized.plan_ids[1 + size]
        for kind in range(3):
            worths[branch.first_size + size, kind] = worths[1 + size, kind]
    tally.work += 30 + 15 * length
