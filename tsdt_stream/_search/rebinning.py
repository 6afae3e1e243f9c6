"""From a tree in the user's own values back to bins, so that a search can start from it."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from tsdt_stream._core.jit import Records
from tsdt_stream._data.binning import LARGEST, MAX_BINS, MISSING_BIN, OTHER_BIN, Bins
from tsdt_stream._data.schema import Schema
from tsdt_stream._search.graph import MULTIWAY, NONE
from tsdt_stream._search.warm_start import WARM_SPLIT
from tsdt_stream._tree.structure import CategoricalSplit, NumericSplit, Split, Structure

_ALL_BINS = 2**64 - 1

Entry = tuple[int, int, int, int]  # the fields of a `WARM_SPLIT`
Origins = dict[int, tuple[int, int]]  # for each node, the edge and the entry that lead to it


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


def to_warm_start(
    structures: Iterable[Structure],
    bins: Bins,
    schema: Schema,
    starts_in: Callable[[Structure], Origins] = lambda _: {0: (0, NONE)},
    before: Sequence[Entry] = (),
) -> Records:
    """Some trees' splits, as near as these bins allow, for a search to start from.

    Only the subtrees that `starts_in` gives are taken, after the entries `before`.
    """
    entries = list(before)
    cuts, floors = bins.cuts.ravel().data, bins.has_minus_infinity.tolist()
    for origins, node, split in _reached(structures, starts_in):
        if isinstance(split, NumericSplit):
            first = (feature := schema.columns[split.feature]) * MAX_BINS
            n_low = bisect_right(cuts, split.threshold, first, first + MAX_BINS) - first
            low = (2 << (n_low or floors[feature])) - 2 | (split.missing == 0 or n_low == 0)
            edges = [low, low ^ _ALL_BINS]
        else:
            feature = _feature_for(split, bins, schema)
            edges = _edge_masks(split, bins, feature, schema)
        for child, edge in enumerate(edges, split.first_child):
            origins[child] = (edge, len(entries))
        via, parent = origins[node]
        entries.append((via, edges[0] if len(edges) == 2 else int(MULTIWAY), parent, feature))
    return np.array(entries, WARM_SPLIT)


def _reached(
    structures: Iterable[Structure], starts_in: Callable[[Structure], Origins]
) -> Iterator[tuple[Origins, int, Split]]:
    for structure in structures:
        origins = starts_in(structure)
        yield from ((origins, *at) for at in structure.splits.items() if at[0] in origins)


def _feature_for(split: CategoricalSplit, bins: Bins, schema: Schema) -> int:
    """Of the features that a split's column has, the one whose bins name most of its categories."""
    column = schema.columns[split.feature]
    if len(bins.columns) <= len(schema.columns):
        return column
    features = np.flatnonzero(bins.columns == column)
    codes = np.array(cuts_used([split], schema)[column], np.intp)
    return int(features[(bins.bin_of[features][:, codes] != OTHER_BIN).sum(axis=1).argmax()])


def _edge_masks(split: CategoricalSplit, bins: Bins, feature: int, schema: Schema) -> list[int]:
    codes, bin_of = schema.vocabularies[split.feature], bins.bin_of[feature].data
    groups, masks = enumerate(split.categories), [0] * split.n_children
    votes = [(bin_of[int(codes[value])], child) for child, group in groups for value in group]
    if len(dict(votes)) < len(votes):  # A bin of several categories goes where most of them went.
        votes = [vote for vote, _ in reversed(Counter(votes).most_common())]
    for bin_, child in dict(votes).items():
        masks[child] |= (bin_ != OTHER_BIN) << bin_
    for child, bin_ in ((split.missing, MISSING_BIN), (split.other, OTHER_BIN)):
        if len(masks) == 2 or not masks[child]:  # a multiway split's edge is a single bin
            masks[child] |= 1 << bin_
    return masks if len(masks) > 2 else [masks[0], masks[0] ^ _ALL_BINS]
