"""Keeps a monotone tree's outputs in order, whatever its leaves count after a round."""

from tsdt_stream._core.jit import Floats, Ints, kernel


@kernel
def pool_violators(pairs: Ints, sizes: Floats, outputs: Floats, pools: Ints) -> None:
    """Give leaves that are out of order their joint level, the worst first.

    A level is the last of a node's `outputs`. In each pair, it must be no higher in the first leaf.
    `pools` is scratch.
    """
    levels = outputs[:, -1]
    for node in range(len(pools)):
        pools[node] = node
    while True:
        worst, low, high = 0.0, 0, 0
        for pair in pairs:
            if levels[pair[0]] - levels[pair[1]] > worst:
                worst, low, high = levels[pair[0]] - levels[pair[1]], pair[0], pair[1]
        if worst == 0.0:
            return
        kept, joined, total, weighted = pools[low], pools[high], 0.0, 0.0
        for node in range(len(pools)):
            if pools[node] in (kept, joined):
                pools[node], total = kept, total + sizes[node]
                weighted += sizes[node] * levels[node]
        level = weighted / total if total > 0.0 else levels[low]
        for node in range(len(pools)):
            if pools[node] == kept:
                levels[node] = level
