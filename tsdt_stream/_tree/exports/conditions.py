"""The tests on the way to a node, as one condition for each feature."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from tsdt_stream._data.binning import LARGEST
from tsdt_stream._data.scalars import Name, Scalar
from tsdt_stream._data.times import WEEKDAYS
from tsdt_stream._tree.exports.wording import MARKS, also_takes, condition, levels_in, span, subject
from tsdt_stream._tree.structure import CategoricalSplit, NumericSplit, Split, Structure

_Steps = list[tuple[Split, int]]  # one feature's splits on a path, each with the child taken


class Condition(NamedTuple):
    last: tuple[Split, int]  # of its steps
    words: str
    also: list[str]  # which of "missing" and "other" values pass it too

    @property
    def marked(self) -> str:
        return f"{self.words} {''.join(MARKS[kind] for kind in self.also)}".rstrip()

    @property
    def plain(self) -> str:
        return self.words + f" (or {', '.join(self.also)})" * bool(self.also)


def conditions_of(structure: Structure, leaf: int) -> Iterator[str]:
    return (each.marked for each in merged((structure, leaf)))


def merged(*places: tuple[Structure, int]) -> Iterator[Condition]:
    """What the rows pass that come to all these nodes, each of its own tree."""
    by_feature: dict[tuple[Name, type], _Steps] = defaultdict(list)
    for split, child in chain.from_iterable(tree.edges_to(node) for tree, node in places):
        by_feature[split.feature, type(split)].append((split, child))
    for (feature, kind), steps in by_feature.items():
        takes_missing = all(child == split.missing for split, child in steps)
        if kind is NumericSplit:
            words, takes_other = _span(steps), False
        else:
            named = dict.fromkeys(chain(*(tree.features.get(feature) or () for tree, _ in places)))
            words, takes_other = _categories(steps, [*(WEEKDAYS if steps[0][0].time else named)])
        if words is None:
            state = "missing" if takes_missing else "impossible"
            yield Condition(steps[-1], f"{subject(steps[0][0])} is {state}", [])
        else:
            yield Condition(steps[-1], words, ["missing"] * takes_missing + ["other"] * takes_other)


def _span(steps: _Steps) -> str | None:
    """The numbers that pass all the steps, in words; None if none does."""
    numeric = [(split, child) for split, child in steps if isinstance(split, NumericSplit)]
    low = max((split.threshold for split, child in numeric if child), default=-math.inf)
    high = min((split.threshold for split, child in numeric if not child), default=math.inf)
    split = numeric[0][0]
    if high <= max(low, -LARGEST):
        return None
    if high == math.inf:
        return condition(split._replace(threshold=low), 1)
    return span(split, low if low > -LARGEST else -math.inf, high)


def _categories(steps: _Steps, named: list[Scalar]) -> tuple[str | None, bool]:
    """The categories that pass all the steps, in words; and whether to mark that others do too."""
    splits = [(split, child) for split, child in steps if isinstance(split, CategoricalSplit)]
    passing = set(named)
    for split, child in splits:
        taken, listed = set(split.categories[child]), set().union(*split.categories)
        passing = passing - (listed - taken) if child == split.other else passing & taken
    group = tuple(c for c in named if c in passing)
    takes_other = all(child == split.other for split, child in splits)
    if splits[0][0].is_ordered:
        return levels_in(splits[0][0], group, named) if group else None, False
    if not (group or (takes_other and not splits[0][0].time)):
        return None, False
    others = tuple(c for c in named if c not in passing)
    merged = splits[0][0]._replace(categories=(group, others), other=int(not takes_other))
    return condition(merged, 0), "other" in also_takes(merged, 0)
