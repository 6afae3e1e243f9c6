"""Between a tree in bins, as the search has it, and a tree in the user's own values."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tsdt_stream._encoding.encoder import Encoder
from tsdt_stream._encoding.scalars import Name, Scalar
from tsdt_stream._jit import Floats, Records
from tsdt_stream._search.graph import MULTIWAY, NONE
from tsdt_stream._search.memory import REMEMBERED
from tsdt_stream._tree.shape import CategoricalSplit, NumericSplit, Shape, Split
from tsdt_stream._window.bins import FIRST_NAMED_BIN, LARGEST, MISSING_BIN, OTHER_BIN, Bins

_ALL_BINS = 2**64 - 1
_MAX_GROUPS = 256


class _Node(NamedTuple):
    """The fields of `BEST_NODE`."""

    bins: int
    weight: float
    branch: int
    majority: int
    feature: int
    first_child: int
    n_children: int


class Translator:
    """Reads the search's trees, for as long as one set of bins lasts."""

    def __init__(self, bins: Bins, encoder: Encoder) -> None:
        self._cuts, self._encoder = bins.cuts, encoder
        self._groups: dict[tuple[int, int], tuple[Scalar, ...]] = {}

    def to_nodes(self, best_tree: Records) -> tuple[Split | None, ...]:
        """The search's best tree, as the nodes of a `Shape`."""
        found = list(map(_Node._make, best_tree.tolist()))
        names, vocabularies = list(self._encoder.columns), self._encoder.vocabularies
        queue = [found[0]]
        nodes: list[Split | None] = []
        for node in queue:
            if node.feature == NONE:
                nodes.append(None)
                continue
            children = found[node.first_child : node.first_child + node.n_children]
            column, name = node.feature, names[node.feature]
            if name in vocabularies:
                # Ordered, so that the same split always reads the same.
                children = sorted(_merge_like_leaves(children), key=lambda c: c.bins & -c.bins)
                groups = tuple([self._group(name, column, child.bins) for child in children])
                missing, other = _child_for(MISSING_BIN, children), _child_for(OTHER_BIN, children)
                nodes.append(CategoricalSplit(name, groups, missing, other, len(queue)))
            else:
                low = children[0].bins
                threshold = self._cuts.item(column, low.bit_length() - 2) if low > 1 else -LARGEST
                nodes.append(NumericSplit(name, threshold, 1 - (low & 1), len(queue)))
            queue += children
        return tuple(nodes)

    def _group(self, name: Name, column: int, mask: int) -> tuple[Scalar, ...]:
        """The categories in some bins. Most groups come back round after round."""
        if (column, mask) not in self._groups:
            if len(self._groups) == _MAX_GROUPS:
                self._groups.clear()
            known = list(self._encoder.vocabularies[name])
            codes = enumerate(self._cuts[column, : mask.bit_length()].tolist(), FIRST_NAMED_BIN)
            group = tuple(known[int(code) - 1] for bin_, code in codes if mask >> bin_ & 1)
            self._groups[column, mask] = group
        return self._groups[column, mask]


def _merge_like_leaves(children: list[_Node]) -> list[_Node]:
    """Leaves of a multiway split that predict the same class become one."""
    if len(children) == 2:
        return children
    leaves: dict[int, _Node] = {}
    for leaf in (child for child in children if child.feature == NONE):
        twin = leaves.get(leaf.majority)
        leaves[leaf.majority] = (
            leaf._replace(bins=leaf.bins | twin.bins, weight=leaf.weight + twin.weight)
            if twin
            else leaf
        )
    merged = [*leaves.values(), *(child for child in children if child.feature != NONE)]
    return merged if len(merged) > 1 else children


def _child_for(bin_: int, children: list[_Node]) -> int:
    """The child that holds such rows or, if there were none, the largest."""
    largest = 0
    for position, child in enumerate(children):
        if child.bins >> bin_ & 1:
            return position
        if child.weight > children[largest].weight:
            largest = position
    return largest


def cuts_used(splits: Iterable[Split], encoder: Encoder) -> dict[int, list[float]]:
    """By column, the thresholds and category codes that bins need in order to express splits."""
    cuts: dict[int, list[float]] = {}
    for split in splits:
        used = cuts.setdefault(encoder.columns[split.feature], [])
        if isinstance(split, CategoricalSplit):
            codes = encoder.vocabularies[split.feature]
            used += [codes[value] for group in split.categories for value in group]
        elif split.threshold > -LARGEST:
            used.append(split.threshold)
    return cuts


def to_memory(shape: Shape, bins: Bins, encoder: Encoder) -> Records:
    """A tree's splits, as near as these bins allow, for a search to start from."""
    entries: list[tuple[int, int, int, int]] = []
    origins = {0: (0, NONE)}  # for each node, the edge and the entry that lead to it
    for node, split in shape.splits.items():
        column = encoder.columns[split.feature]
        edges = _edge_masks(split, bins.cuts[column], encoder)
        if len(edges) == 2:
            edges[1] = edges[0] ^ _ALL_BINS
        for child, edge in zip(shape.children(node), edges, strict=True):
            origins[child] = (edge, len(entries))
        via, parent = origins[node]
        entries.append((via, edges[0] if len(edges) == 2 else int(MULTIWAY), parent, column))
    return np.array(entries, REMEMBERED)


def _edge_masks(split: Split, cuts: Floats, encoder: Encoder) -> list[int]:
    if isinstance(split, NumericSplit):
        n_low_bins = int(np.searchsorted(cuts, split.threshold, side="right"))
        return [(2 << n_low_bins) - 2 | (split.missing == 0 or n_low_bins == 0), 0]
    codes = encoder.vocabularies[split.feature]
    bin_of = {code: bin_ for bin_, code in enumerate(cuts.tolist(), FIRST_NAMED_BIN)}
    masks = [
        sum(1 << bin_of[codes[value]] for value in group if codes[value] in bin_of)
        for group in split.categories
    ]
    for child, bin_ in ((split.missing, MISSING_BIN), (split.other, OTHER_BIN)):
        if len(masks) == 2 or not masks[child]:  # a multiway split's edge is a single bin
            masks[child] |= 1 << bin_
    return masks
