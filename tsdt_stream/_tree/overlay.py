"""Two trees laid over each other: the regions in which each has a single leaf."""

from collections.abc import Iterator
from typing import NamedTuple

from tsdt_stream._tree.examples import child_masks
from tsdt_stream._tree.structure import Split, Structure


class Step(NamedTuple):
    split: Split
    child: int
    passing: int  # a mask of the feature's examples


class Region(NamedTuple):
    old_leaf: int
    new_leaf: int
    steps: tuple[Step, ...]

    def needed_steps(self) -> list[Step]:
        """The steps that no other implies, as x ≤ 3 implies x ≤ 5."""
        return [
            step
            for step in self.steps
            if not any(
                other.split.feature == step.split.feature
                and other.passing != step.passing
                and not other.passing & ~step.passing
                for other in self.steps
            )
        ]


def regions(old: Structure, new: Structure) -> Iterator[Region]:
    """Each pair of leaves that some row can reach, with the tests that lead there."""
    old_masks, new_masks = child_masks(old, new)
    stack = [Region(0, 0, ())]
    while stack:
        was_at, node, steps = region = stack.pop()
        if (split := old.nodes[was_at] or new.nodes[node]) is None:
            yield region
            continue
        masks = old_masks.get(was_at) or new_masks[node]
        possible = sum(masks)
        for step in steps:
            if step.split.feature == split.feature:
                possible &= step.passing
        for child, passing in reversed(list(enumerate(masks))):
            if possible & passing:
                below = split.first_child + child
                pair = (below, node) if old.nodes[was_at] else (was_at, below)
                path = (*steps, Step(split, child, passing)) if possible & ~passing else steps
                stack.append(Region(*pair, path))
