"""Two trees laid over each other: the regions in which each has a single leaf."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from tsdt_stream._data.scalars import Name
from tsdt_stream._tree.structure import NumericSplit, Split, Structure

_OTHER = object()  # a category that neither tree names


class Step(NamedTuple):
    split: Split
    child: int
    passing: frozenset[Any]  # of the feature's probes


class Region(NamedTuple):
    old_leaf: int
    new_leaf: int
    steps: tuple[Step, ...]

    def needed_steps(self) -> list[Step]:
        """Without those that another implies, as x ≤ 3 does x ≤ 5."""
        return [
            step
            for step in self.steps
            if not any(
                other.split.feature == step.split.feature and other.passing < step.passing
                for other in self.steps
            )
        ]


def regions(old: Structure, new: Structure) -> Iterator[Region]:
    """Each pair of leaves that some row can reach, with the tests that lead there."""
    probes = _probes(old, new)

    @cache
    def steps_of(split: Split) -> list[Step]:
        by_child = defaultdict(list)
        for probe in probes[split.feature]:
            by_child[_child_for(split, probe)].append(probe)
        return [Step(split, child, frozenset(by_child[child])) for child in sorted(by_child)]

    stack = [Region(0, 0, ())]
    while stack:
        was_at, node, steps = region = stack.pop()
        if (split := old.nodes[was_at] or new.nodes[node]) is None:
            yield region
            continue
        taken = (step.passing for step in steps if step.split.feature == split.feature)
        possible = probes[split.feature].intersection(*taken)
        for step in reversed(steps_of(split)):
            if not possible.isdisjoint(step.passing):
                below = split.first_child + step.child
                pair = (below, node) if old.nodes[was_at] else (was_at, below)
                path = steps if possible <= step.passing else (*steps, step)
                stack.append(Region(pair[0], pair[1], path))


def _probes(*structures: Structure) -> dict[Name, frozenset[Any]]:
    """For each feature, one value from every group of values that no split tells apart."""
    probes: dict[Name, set[Any]] = defaultdict(lambda: {None})
    for structure in structures:
        for split in structure.splits.values():
            if isinstance(split, NumericSplit):
                probes[split.feature].update((split.threshold, math.inf))
            else:
                probes[split.feature].update((_OTHER,), *split.categories)
    return {feature: frozenset(values) for feature, values in probes.items()}


def _child_for(split: Split, probe: Any) -> int:
    if probe is None or (isinstance(split, NumericSplit) and isinstance(probe, str)):
        return split.missing
    return split.child_for(probe)
