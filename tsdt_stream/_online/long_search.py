"""The search that a table gets: some hundreds of greedy trees' worth, counted in work."""

import math
from collections.abc import Sequence

from tsdt_stream._data.window import Rows
from tsdt_stream._loss.objective import ANY_SIZE
from tsdt_stream._online.grower import Grower
from tsdt_stream._online.leaves.base import CountedTree
from tsdt_stream._search.search import THOROUGH, Search, Style
from tsdt_stream._tree.structure import Structure

MAX_FRONTIER = 256  # leaves
# At an effort of 1, a search gets this much work and, for the square root of the splits on offer,
# that of so many greedy trees. The figures are empirical, from the table benchmark.
_LEAST_WORK, _GREEDY_TREES, _MOST_CANDIDATES, _ORDINARY_CELLS = 10_000_000, 28, 1000, 2**18
_MOST_WORK, _BRIEF_WORK = 3e9, 2e8  # A unit of work takes one or two nanoseconds.
_PASSES = 3  # Between two, the thresholds are polished.
_FRONTIER_SHARE = 0.1
# Past this many rows, more of them add no work: they only judge what a sample has found.
_SAMPLE_ROWS, _GROWTH = 16_384, 4


class LongSearch:
    """Searches some rows, the last of which is number `n_seen`, and serves what it finds."""

    def __init__(self, grower: Grower, rows: Rows, n_seen: int, style: Style = THOROUGH) -> None:
        self._grower, self._rows, self._n_seen, self._style = grower, rows, n_seen, style
        self._is_exact = False  # whether the bins lose nothing

    def run(
        self, effort: float, *, is_brief: bool = False, with_frontier: bool = True
    ) -> list[CountedTree]:
        """Serve the best tree, and return the best of each size up to it."""
        work = self._improve(effort, is_brief)
        grower = self._grower
        if not with_frontier:
            return []
        n_leaves = len(grower.served.structure.leaves)
        most = min(2 * n_leaves, MAX_FRONTIER)
        search = self._start(most)
        if work:
            search.run(int(_FRONTIER_SHARE * work), _some_sizes_under(min(n_leaves, most)))
        found = [Structure(grower.nodes_of(tree, self._rows)) for tree in search.frontier()]
        if n_leaves < most and not (grower.is_proven or is_brief):
            grower.serve(search, self._rows, exact=False)
        return [grower.counted(structure, self._rows) for structure in found]

    def open(self, effort: float) -> tuple[Search, int]:
        """A search that has replayed the served tree and no other; and the work due to a table."""
        planner, served = self._grower.planner, self._grower.served
        planner.drop_bins()
        self._is_exact = planner.renew_bins(
            self._rows, served, [served.structure], 0, sampled=False
        )
        search = self._grower.start_search(self._rows, self._n_seen, None, style=self._style)
        n_cells = len(self._rows) * (3 + self._rows.values.width)
        greedy = n_cells * math.log2(1 + len(served.structure.leaves))
        return search, int(effort * (_LEAST_WORK + self._count_trees() * greedy))

    def _improve(self, effort: float, is_brief: bool) -> int:
        """Search a quarter of many rows first, and then these. Return the work for these."""
        grower, n_rows = self._grower, len(self._rows.labels)
        if n_rows >= _GROWTH * _SAMPLE_ROWS and not is_brief:
            size = n_rows // _GROWTH
            sample = LongSearch(grower, self._rows.part(0, size), size, self._style)
            sample._improve(effort, is_brief)
        search = self._start()
        replayed = search.work
        search.run(0)
        wanted = _LEAST_WORK + self._count_trees() * (search.work - replayed)
        left = work = int(effort * min(wanted, _BRIEF_WORK if is_brief else _MOST_WORK))
        share = work if is_brief else work // _PASSES
        while True:
            if left:
                search.run(left if self._is_exact else min(share, left))
            grower.serve(search, self._rows, exact=self._is_exact)
            # A graph that fills at once must still use up the work.
            left -= max(search.work, share // 4 + 1)
            if left <= 0 or search.is_solved:
                return work
            del search  # before the next one takes its memory
            search = self._start()

    def _count_trees(self) -> float:
        """The number of greedy trees whose work the search may spend."""
        n_rows, n_features = len(self._rows.labels), max(self._rows.values.width, 1)
        n_choices: float = min(self._grower.planner.n_candidates, n_rows, _MOST_CANDIDATES)
        n_paid = min(n_rows, _SAMPLE_ROWS)
        # In a wide table each tree costs much, and most features have little to offer.
        n_choices *= min(_ORDINARY_CELLS / (n_paid * n_features), 1.0)
        return _GREEDY_TREES * math.sqrt(n_choices) * n_paid / n_rows

    def _start(self, max_leaves: int = ANY_SIZE) -> Search:
        grower, rows, n_seen = self._grower, self._rows, self._n_seen
        if not self._is_exact:
            trees = grower.served.structure, grower.polished(rows)
            self._is_exact = grower.planner.renew_bins(
                rows, grower.served, trees, n_seen, sampled=False
            )
        return grower.start_search(
            rows, n_seen, None, is_exact=self._is_exact, style=self._style, max_leaves=max_leaves
        )


def _some_sizes_under(n_leaves: int) -> Sequence[int]:
    """Each small one, and then ever fewer: a size's neighbours share most of its subtrees."""
    sizes = [2]
    while sizes[-1] < n_leaves:
        sizes.append(sizes[-1] + 1 + sizes[-1] // 4)
    return sizes[:-1]
