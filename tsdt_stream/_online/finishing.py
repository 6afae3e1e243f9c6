"""From a search's best tree to the one that is served: round thresholds, and few changes."""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from tsdt_stream._core.jit import Ints
from tsdt_stream._data.binning import Bins
from tsdt_stream._data.window import Rows
from tsdt_stream._online.leaves.base import CountedTree
from tsdt_stream._online.parameters import OnlineParameters
from tsdt_stream._online.top import Top
from tsdt_stream._search.search import HANDFUL
from tsdt_stream._tree.structure import CategoricalSplit, Nodes, NumericSplit, Structure, joined

# In standard deviations: what a round threshold may lose, and what a new subtree must win.
_ROUNDING_Z, _REPLACING_Z = 1.0, 2.0
_LONG_LIST = 12  # categories


class Counted(NamedTuple):
    tree: CountedTree
    leaf_ids: Ints


class Finisher(NamedTuple):
    rows: Rows
    counted: Callable[[Nodes], Counted]  # on these rows
    parameters: OnlineParameters

    @property
    def _least_rows(self) -> int:
        return max(self.parameters.min_leaf_rows, HANDFUL)

    def rounded(self, found: Counted, bins: Bins, top: Top | None) -> tuple[Counted, bool]:
        """The tree with round thresholds, and whether the rows lose by those."""
        tree, nodes = found.tree, found.tree.structure.nodes
        moves = tree.round_moves(self.rows, bins, _ROUNDING_Z * min(self.parameters.caution, 1))
        least = np.minimum(tree.counts.rows.sum(axis=1), self._least_rows)
        while moves:
            moved = list(nodes)
            for node, threshold, _ in moves:
                moved[node] = cast(NumericSplit, nodes[node])._replace(threshold=threshold)
            tried = self.counted(top.restored(moved) if top else moved)
            if not len(small := np.flatnonzero(tried.tree.counts.rows.sum(axis=1) < least)):
                return tried, any(gain < 0 for *_, gain in moves)
            above = {node for leaf in small.tolist() for node in tree.structure.path_to(leaf)}
            moves = [move for move in moves if move[0] not in above]
        return found, False

    def successor(self, served: CountedTree, new: Counted, leaf_cost: float) -> Nodes:
        """The new tree; but where it parts from the served one, only if it is probably better."""
        rows, (tree, leaf_ids) = self.rows, new
        old, structure, old_ids = served.structure, tree.structure, served.route(self.rows)
        saved = served.losses_in(old_ids, rows) - tree.losses_in(leaf_ids, rows)
        saved *= rows.effective_weights()
        # Only the rows that a change harms show noise, so an exact concept need not wait.
        terms, sizes = (saved, 2 * saved.clip(max=0) ** 2), rows.totals(old_ids, len(old.nodes))
        leads, variances = (np.bincount(leaf_ids, each, len(structure.nodes)) for each in terms)
        kept, z = {}, _REPLACING_Z * min(self.parameters.caution, 1)
        for earlier, node in _partings(old, structure):
            own, others = structure.leaves_under(node), old.leaves_under(earlier)
            # To refine one rule, or to simplify some, the search's own verdict is enough.
            is_simpler = len(own) < len(others) or 2 * _listed(structure, node) < _listed(
                old, earlier
            )
            if len(others) > 1 and not is_simpler and sizes[others].min() >= self._least_rows:
                lead = leads[own].sum() - leaf_cost * (len(own) - len(others))
                if lead < z * np.sqrt(variances[own].sum()):
                    kept[node] = old.nodes, earlier
        nodes = joined(structure.nodes, kept)
        fits = nodes.count(None) <= (self.parameters.max_leaves or len(nodes))
        return nodes if fits else structure.nodes


def _listed(structure: Structure, node: int) -> int:
    """The categories that a node names, if they are too many to read."""
    split = structure.nodes[node]
    n_named = sum(map(len, split.categories)) if isinstance(split, CategoricalSplit) else 0
    return n_named * (n_named > _LONG_LIST)


def _partings(old: Structure, new: Structure) -> list[tuple[int, int]]:
    """The pairs of nodes at which two trees first differ."""
    pairs, partings = [(0, 0)], []
    for pair in pairs:
        first, second = old.nodes[pair[0]], new.nodes[pair[1]]
        if first and second and first._replace(first_child=second.first_child) == second:
            pairs += zip(old.children(pair[0]), new.children(pair[1]), strict=True)
        elif first or second:
            partings.append(pair)
    return partings
