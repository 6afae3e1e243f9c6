"""Keeps a monotone tree's probabilities in order, whatever its leaves count after a round."""

from tsdt_stream._core.jit import Floats, Ints, kernel


@kernel
def pool_violators(pairs: Ints, sizes: Floats, proba: Floats, pools: Ints) -> None:
    """Give leaves that are out of order their joint rates, the worst first.

    In each pair, the second class must be no likelier in the first leaf. `pools` is scratch.
    """
    for node in range(len(pools)):
        pools[node] = node
    while True:
        worst, low, high = 0.0, 0, 0
        for pair in pairs:
            if proba[pair[0], 1] - proba[pair[1], 1] > worst:
                worst, low, high = proba[pair[0], 1] - proba[pair[1], 1], pair[0], pair[1]
        if worst == 0.0:
            return
        kept, joined, total, events = pools[low], pools[high], 0.0, 0.0
        for node in range(len(pools)):
            if pools[node] in (kept, joined):
                pools[node], total = kept, total + sizes[node]
                events += sizes[node] * proba[node, 1]
        rate = events / total if total > 0.0 else proba[low, 1]
        for node in range(len(pools)):
            if pools[node] == kept:
                proba[node, 0], proba[node, 1] = 1.0 - rate, rate
