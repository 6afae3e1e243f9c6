"""The pairs of leaves that a monotone tree must keep in order."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from tsdt_stream._data.binning import LARGEST
from tsdt_stream._data.scalars import Name
from tsdt_stream._tree.structure import NumericSplit, Structure

# A feature's values are known by a few examples, one of each kind that the tree tells apart, and a
# set of those is a mask. Its first two bits are for a missing value and for minus infinity, which
# goes with the missing where a split only sets those apart.
_MISSING, _UNORDERED, _ANY = 0b1, 0b11, -1
_UNLISTED = object()


def ordered_leaves(structure: Structure, directions: Mapping[Name, int]) -> list[tuple[int, int]]:
    """Each (low, high) between which a row can move by a change in one such feature alone."""
    ordered = [(n, s) for n, s in structure.splits.items() if directions.get(s.feature)]
    masks = _masks(structure) if ordered else {}

    def walk(
        low: int, high: int, feature: Name, left: dict[Name, int]
    ) -> Iterator[tuple[int, int]]:
        node = low if low in masks else high
        if node not in masks:
            yield low, high
            return
        tested = structure.splits[node].feature
        for child, mask in zip(structure.children(node), masks[node], strict=True):
            if kept := mask & (~_UNORDERED if tested == feature else left.get(tested, _ANY)):
                pair = (child, high) if node == low else (low, child)
                yield from walk(*pair, feature, left | {tested: kept})

    pairs: list[tuple[int, int]] = []
    for node, split in ordered:
        if masks[node][0] > _UNORDERED:
            low, high = structure.children(node)[:: directions[split.feature]]
            pairs += walk(low, high, split.feature, {})
    return pairs


def _masks(structure: Structure) -> dict[int, list[int]]:
    """For each split, the examples that go to each child."""
    examples: dict[Name, list[Any]] = {
        name: [-math.inf, math.inf] if categories is None else [_UNLISTED, *categories]
        for name, categories in structure.features.items()
    }
    for split in structure.splits.values():
        if isinstance(split, NumericSplit) and split.threshold > -LARGEST:
            examples[split.feature].append(split.threshold)
    masks = {}
    for node, split in structure.splits.items():
        masks[node] = own = [0] * split.n_children
        own[split.missing] = _MISSING
        for position, value in enumerate(examples[split.feature], 1):
            own[split.child_for(value)] |= 1 << position
    return masks
