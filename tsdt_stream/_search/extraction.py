"""From a tree in bins, as the search has it, to a tree in the user's own values."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from tsdt_stream._data.binning import LARGEST, MISSING_BIN, OTHER_BIN, Bins
from tsdt_stream._data.scalars import Name, Scalar
from tsdt_stream._data.schema import Schema
from tsdt_stream._search.graph import NONE
from tsdt_stream._tree.structure import CategoricalSplit, NumericSplit, Split, in_context

_MAX_GROUPS = 256  # in the cache of groups, which has no effect on the tree


class BinnedNode(NamedTuple):
    """A node of a tree in bins. Children are adjacent, and come after their parent."""

    bins: int  # a mask of those of its parent's feature that lead here
    weight: float
    answer: int  # Leaves with the same one may be merged, unless it is negative.
    feature: int  # NONE in a leaf
    first_child: int
    n_children: int
    support: float = 1.0  # its rows, over the fewest on which a rule may rest


class Extractor:
    """A reader of the search's trees, valid for one set of bins."""

    def __init__(self, bins: Bins, schema: Schema) -> None:
        self._cuts, self._bin_of, self._schema = bins.cuts, bins.bin_of, schema
        self._columns, self.n_features = bins.columns.tolist(), len(bins.cuts)
        self._groups: dict[tuple[int, int], tuple[Scalar, ...]] = {}

    def to_nodes(self, found: Sequence[BinnedNode], root: int = 0) -> tuple[Split | None, ...]:
        """A tree in bins, or one of its subtrees, as the nodes of a `Structure`."""
        names, vocabularies = list(self._schema.columns), self._schema.vocabularies
        queue = [found[root]]
        nodes: list[Split | None] = []
        for node in queue:
            if node.feature == NONE:
                nodes.append(None)
                continue
            children = list(found[node.first_child : node.first_child + node.n_children])
            column, name = node.feature, names[self._columns[node.feature]]
            if name in vocabularies:
                # Ordered, so that the same split always reads the same.
                children = _pool_handfuls(_merge_like_leaves(children))
                children.sort(key=lambda child: child.bins & -child.bins)
                groups = tuple([self._group(name, column, child.bins) for child in children])
                missing, other = _child_for(MISSING_BIN, children), _child_for(OTHER_BIN, children)
                nodes.append(CategoricalSplit(name, groups, missing, other, len(queue)))
            else:
                low = children[0].bins
                threshold = self._cuts.item(column, low.bit_length() - 2) if low > 1 else -LARGEST
                takes_text = name in self._schema.takes_text
                nodes.append(NumericSplit(name, threshold, 1 - (low & 1), len(queue), takes_text))
            queue += children
        if self._schema.zones or self._schema.orders:
            return tuple(split and in_context(split, self._schema) for split in nodes)
        return tuple(nodes)

    def _group(self, name: Name, column: int, mask: int) -> tuple[Scalar, ...]:
        """The categories in some bins. Most groups come back round after round."""
        if (column, mask) not in self._groups:
            if len(self._groups) == _MAX_GROUPS:
                self._groups.clear()
            known = list(self._schema.vocabularies[name])
            bins = self._bin_of[column, 1 : len(known) + 1]
            is_named = (np.uint64(mask) >> bins & np.uint64(1)).astype(np.bool_) & (
                bins != OTHER_BIN
            )
            self._groups[column, mask] = tuple(known[at] for at in is_named.nonzero()[0].tolist())
        return self._groups[column, mask]


def _merge_like_leaves(children: list[BinnedNode]) -> list[BinnedNode]:
    """Leaves of a multiway split that have the same answer become one."""
    if len(children) == 2:
        return children
    leaves: dict[int, BinnedNode] = {}
    apart = [child for child in children if child.feature != NONE or child.answer < 0]
    for leaf in (child for child in children if child.feature == NONE and child.answer >= 0):
        twin = leaves.get(leaf.answer)
        leaves[leaf.answer] = _joined(leaf, twin) if twin else leaf
    merged = [*leaves.values(), *apart]
    return merged if len(merged) > 1 else children


def _pool_handfuls(children: list[BinnedNode]) -> list[BinnedNode]:
    """Children with too few rows become one. If that has too few too, it joins the largest."""
    few = [child for child in children if child.support < 1]
    if len(few) in (0, len(children)) or len(children) == 2:
        return children
    others = sorted((child for child in children if child.support >= 1), key=lambda c: c.weight)
    pool = reduce(_joined, few)
    if pool.support < 1 < len(others):
        pool = _joined(others.pop(), pool)
    return [*others, pool]


def _joined(host: BinnedNode, leaf: BinnedNode) -> BinnedNode:
    weight, support = host.weight + leaf.weight, host.support + leaf.support
    return host._replace(bins=host.bins | leaf.bins, weight=weight, support=support)


def _child_for(bin_: int, children: list[BinnedNode]) -> int:
    """The child that holds a bin's rows or, if there were none, the largest."""
    ranks = [(child.bins >> bin_ & 1, child.weight) for child in children]
    return ranks.index(max(ranks))
