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


class _Node(NamedTuple):
    """The fields of `BEST_NODE`."""

    bins: int
    weight: float
    branch: int
    majority: int
    feature: int
    first_child: int
    n_children: int


def to_nodes(best_tree: Records, bins: Bins, encoder: Encoder) -> tuple[Split | None, ...]:
    """The search's best tree, as the nodes of a `Shape`."""
    found = list(map(_Node._make, best_tree.tolist()))
    names = list(encoder.columns)
    queue = [found[0]]
    nodes: list[Split | None] = []
    for node in queue:
        if node.feature == NONE:
            nodes.append(None)
            continue
        children = found[node.first_child : node.first_child + node.n_children]
        name, cuts = names[node.feature], bins.cuts[node.feature]
        if name in encoder.vocabularies:
            # Ordered, so that the same split always reads the same.
            children = sorted(_merge_like_leaves(children), key=lambda c: c.bins & -c.bins)
            categories = list(encoder.vocabularies[name])
            nodes.append(_categorical_split(name, children, cuts, categories, len(queue)))
        else:
            low = children[0].bins
            threshold = cuts.item(low.bit_length() - 2) if low > 1 else -LARGEST
            nodes.append(NumericSplit(name, threshold, 1 - (low & 1), len(queue)))
        queue += children
    return tuple(nodes)


def _merge_like_leaves(children: list[_Node]) -> list[_Node]:
    """Leaves of a multiway split that predict the same class become one."""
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


def _categorical_split(
    name: Name, children: list[_Node], cuts: Floats, categories: list[Scalar], first_child: int
) -> CategoricalSplit:
    named = [categories[int(code) - 1] for code in cuts[cuts < np.inf].tolist()]
    groups = tuple(
        tuple(value for bin_, value in enumerate(named, FIRST_NAMED_BIN) if child.bins >> bin_ & 1)
        for child in children
    )

    def child_for(bin_: int) -> int:
        """The child that holds such rows or, if there were none, the largest."""
        ranks = [(child.bins >> bin_ & 1, child.weight) for child in children]
        return ranks.index(max(ranks))

    return CategoricalSplit(name, groups, child_for(MISSING_BIN), child_for(OTHER_BIN), first_child)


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
