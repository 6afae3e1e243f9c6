"""Two trees laid over each other: the regions in which each has a single leaf."""

from collections.abc import Iterator

from tsdt_stream._data.scalars import Name
from tsdt_stream._tree.examples import child_masks
from tsdt_stream._tree.structure import Structure


def regions(old: Structure, new: Structure) -> Iterator[tuple[int, int]]:
    """Each pair of leaves that some row can reach."""
    old_masks, new_masks = child_masks(old, new)
    stack: list[tuple[int, int, dict[Name, int]]] = [(0, 0, {})]  # with the examples that pass
    while stack:
        was_at, node, passing = stack.pop()
        if (split := old.nodes[was_at] or new.nodes[node]) is None:
            yield was_at, node
            continue
        for child, mask in reversed(list(enumerate(old_masks.get(was_at) or new_masks[node]))):
            if left := mask & passing.get(split.feature, mask):
                below = split.first_child + child
                pair = (below, node) if old.nodes[was_at] else (was_at, below)
                stack.append((*pair, passing | {split.feature: left}))
