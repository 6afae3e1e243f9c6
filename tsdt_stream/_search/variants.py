"""Trees nearly as good as the best, from one graph in which features are barred in turn."""

from collections import Counter
from collections.abc import Sequence

from tsdt_stream._search.extraction import BinnedNode
from tsdt_stream._search.graph import NONE
from tsdt_stream._search.search import Search

# A variant may fall this far short, in the unit of `split_penalty`: for accuracy, half a point.
_TOLERANCE = 0.005


def variants(search: Search, n_wanted: int, work: int) -> list[list[BinnedNode]]:
    """The best first. Some begin with other features, and some do without one that matters."""
    least, best = search.value - _TOLERANCE * search.scale, search.best_tree()
    found: list[tuple[float, list[BinnedNode]]] = []

    def is_near(at_root: Sequence[int], anywhere: Sequence[int]) -> bool:
        search.bar(at_root, anywhere)
        search.run(work // (2 * n_wanted))
        if is_good := search.value >= least:
            found.append((search.value, search.best_tree()))
        return is_good

    firsts = [best[0].feature]
    while len(firsts) < n_wanted and not search.has_top and NONE not in firsts:
        if not is_near(firsts, ()):
            break
        firsts.append(found[-1][1][0].feature)
    rows_met = Counter[int]()
    for node in (node for node in best[search.has_top :] if node.feature != NONE):
        rows_met[node.feature] += round(node.weight)
    # A tree can seldom do without its first few features, so the search begins among the last.
    for feature, _ in rows_met.most_common()[::-1][: 2 * n_wanted - len(firsts)]:
        is_near((), [feature])
    return [tree for _, tree in sorted(found, key=lambda pair: -pair[0])]
