"""Whether the two sides of a split on a monotone feature are in order.

Two rows that differ in one feature alone part at a split on that feature. So a tree is monotone if,
at each such split, no leaf on the low side lies above one on the high side that they can reach.
"""

from tsdt_stream._core.bits import FULL, ONE, Word
from tsdt_stream._core.jit import kernel
from tsdt_stream._search.graph import NONE, Graph
from tsdt_stream._search.plans import levels_of


@kernel
def direction_of(graph: Graph, split_id: int) -> int:
    """1 if a split's levels must not fall from its first child to its second, -1 if not rise."""
    split, directions = graph.splits[split_id], graph.sized.directions
    # Missing values have no place in the order, so a split that only sets them apart has none.
    return int(directions[split.feature]) if len(directions) and split.mask > ONE else 0


@kernel
def are_in_order(graph: Graph, low: int, high: int, feature: int) -> bool:
    """Walk two plans together, through each pair of parts that the same other values can reach."""
    stack, path, n_waiting = graph.sized.stack, graph.sized.path, 1
    stack[0].low, stack[0].high, stack[0].depth, stack[0].feature = low, high, 0, NONE
    while n_waiting > 0:
        n_waiting -= 1
        pair = stack[n_waiting]
        low, high, depth = pair.low, pair.high, pair.depth
        path[depth].feature, path[depth].mask = pair.feature, pair.mask
        graph.tally[0].work += 20
        if levels_of(graph, low)[1] <= levels_of(graph, high)[0]:
            continue
        if low < 0 and high < 0:
            return False
        plan = graph.sized.plans[low if low >= 0 else high]
        tested = graph.splits[plan.split].feature
        open_bins = FULL ^ ONE if tested == feature else _bins_left(graph, depth, tested)
        for part, mask in ((plan.first, plan.mask ^ FULL), (plan.second, plan.mask)):
            if mask & open_bins:
                pair = stack[n_waiting]
                pair.low, pair.high = (part, high) if low >= 0 else (low, part)
                pair.depth, pair.feature, pair.mask = depth + 1, tested, mask
                n_waiting += 1
    return True


@kernel
def _bins_left(graph: Graph, depth: int, feature: int) -> Word:
    bins = FULL
    for step in graph.sized.path[1 : depth + 1]:
        bins &= step.mask if step.feature == feature else FULL
    return bins
