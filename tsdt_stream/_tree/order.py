"""The pairs of leaves that a monotone tree must keep in order."""

from collections.abc import Iterator, Mapping

from tsdt_stream._data.scalars import Name
from tsdt_stream._tree.examples import UNORDERED, child_masks
from tsdt_stream._tree.structure import Structure

_ANY = -1  # the mask of all examples


def ordered_leaves(structure: Structure, directions: Mapping[Name, int]) -> list[tuple[int, int]]:
    """Each (low, high) between which a row can move by a change in one monotone feature alone."""
    ordered = [(n, s) for n, s in structure.splits.items() if directions.get(s.feature)]
    if not ordered:
        return []
    masks = child_masks(structure)[0]

    def walk(
        low: int, high: int, feature: Name, left: dict[Name, int]
    ) -> Iterator[tuple[int, int]]:
        node = low if low in masks else high
        if node not in masks:
            yield low, high
            return
        tested = structure.splits[node].feature
        for child, mask in zip(structure.children(node), masks[node], strict=True):
            if kept := mask & (~UNORDERED if tested == feature else left.get(tested, _ANY)):
                pair = (child, high) if node == low else (low, child)
                yield from walk(*pair, feature, left | {tested: kept})

    pairs: list[tuple[int, int]] = []
    for node, split in ordered:
        if masks[node][0] > UNORDERED:
            low, high = structure.children(node)[:: directions[split.feature]]
            pairs += walk(low, high, split.feature, {})
    return pairs
