"""From a tree in the user's own values back to bins, so that a search can start from it."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable

import numpy as np

from tsdt_stream._core.jit import Records
from tsdt_stream._data.binning import LARGEST, MISSING_BIN, OTHER_BIN, Bins
from tsdt_stream._data.schema import Schema
from tsdt_stream._search.graph import MULTIWAY, NONE
from tsdt_stream._search.warm_start import WARM_SPLIT
from tsdt_stream._tree.structure import CategoricalSplit, NumericSplit, Split, Structure

_ALL_BINS = 2**64 - 1


def cuts_used(splits: Iterable[Split], schema: Schema) -> dict[int, list[float]]:
    """By column, the thresholds and category codes that bins need in order to express splits."""
    cuts: dict[int, list[float]] = {}
    for split in splits:
        used = cuts.setdefault(schema.columns[split.feature], [])
        if isinstance(split, CategoricalSplit):
            codes = schema.vocabularies[split.feature]
            used += [codes[value] for group in split.categories for value in group]
        elif split.threshold > -LARGEST:
            used.append(split.threshold)
    return cuts


def to_warm_start(structures: Iterable[Structure], bins: Bins, schema: Schema) -> Records:
    """Some trees' splits, as near as these bins allow, for a search to start from."""
    entries: list[tuple[int, int, int, int]] = []
    origins = {0: (0, NONE)}  # for each node, the edge and the entry that lead to it
    for structure, node, split in ((s, *at) for s in structures for at in s.splits.items()):
        column = _feature_for(split, bins, schema)
        edges = _edge_masks(split, bins, column, schema)
        if len(edges) == 2:
            edges[1] = edges[0] ^ _ALL_BINS
        for child, edge in zip(structure.children(node), edges, strict=True):
            origins[child] = (edge, len(entries))
        via, parent = origins[node]
        entries.append((via, edges[0] if len(edges) == 2 else int(MULTIWAY), parent, column))
    return np.array(entries, WARM_SPLIT)


def _feature_for(split: Split, bins: Bins, schema: Schema) -> int:
    """Of the features that a split's column has, the one whose bins name most of its categories."""
    column = schema.columns[split.feature]
    if isinstance(split, NumericSplit) or len(bins.columns) <= len(schema.columns):
        return column
    features = np.flatnonzero(bins.columns == column)
    codes = np.array(cuts_used([split], schema)[column], np.intp)
    return int(features[(bins.bin_of[features][:, codes] != OTHER_BIN).sum(axis=1).argmax()])


def _edge_masks(split: Split, bins: Bins, column: int, schema: Schema) -> list[int]:
    if isinstance(split, NumericSplit):
        n_low_bins = bisect_right(bins.cuts[column].data, split.threshold)
        takes_missing = split.missing == 0 or n_low_bins == 0
        return [(2 << max(n_low_bins, int(bins.has_minus_infinity[column]))) - 2 | takes_missing, 0]
    codes, bin_of = schema.vocabularies[split.feature], bins.bin_of[column].tolist()
    # A bin that holds several categories goes where most of them went.
    votes = Counter(
        (bin_of[int(codes[value])], child)
        for child, group in enumerate(split.categories)
        for value in group
    )
    masks = [0] * split.n_children
    for bin_, child in dict(pair for pair, _ in reversed(votes.most_common())).items():
        masks[child] |= (bin_ != OTHER_BIN) << bin_
    for child, bin_ in ((split.missing, MISSING_BIN), (split.other, OTHER_BIN)):
        if len(masks) == 2 or not masks[child]:  # a multiway split's edge is a single bin
            masks[child] |= 1 << bin_
    return masks
