"""A split as code has it: a test for each child but one, which takes all other values."""

from typing import NamedTuple

import numpy as np

from tsdt_stream._data.scalars import Name, Scalar, as_category
from tsdt_stream._data.times import TimePart
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.structure import CategoricalSplit, NumericSplit, Split


class Comparison(NamedTuple):
    """A test against a threshold, which missing values fail."""

    feature: Name
    operator: str
    threshold: float
    time: TimePart | None


class Membership(NamedTuple):
    feature: Name
    categories: tuple[Scalar, ...]
    takes_missing: bool
    time: TimePart | None


Test = Comparison | Membership
Results = dict[int, Scalar | None]  # what the code gives, by leaf


def results(tree: FlatTree, proba_of: object) -> Results:
    """Each leaf's prediction or, unless `proba_of` is None, its probability of that class."""
    if proba_of is None:
        return {leaf: tree.prediction(leaf) for leaf in tree.structure.leaves}
    code = tree.code_of(proba_of)
    return {leaf: tree.probabilities.item(leaf, code) for leaf in tree.structure.leaves}


def cases(split: Split) -> tuple[dict[int, Test], int]:
    """The tests by the node that they lead to, and the node for rows that pass none."""
    first = split.first_child
    if isinstance(split, NumericSplit):
        test = Comparison(
            split.feature, "<=" if split.missing else ">", split.threshold, split.time
        )
        return {first + 1 - split.missing: test}, first + split.missing
    tests: dict[int, Test] = {
        first + child: Membership(
            split.feature, (*group, *_as_singles(split, child)), child == split.missing, split.time
        )
        for child, group in enumerate(split.categories)
        if child != split.other and (group or child == split.missing)
    }
    return tests, first + split.other


def _as_singles(split: CategoricalSplit, child: int) -> list[float]:
    """What a child's fractions become in a column of float32, where that is another number."""
    group = split.categories[child]
    singles = (float(np.float32(c)) for c in group if isinstance(c, float) and abs(c) < 2**24)
    return [
        single
        for single in dict.fromkeys(singles)
        if single not in group and as_category(single) in group and split.child_for(single) == child
    ]
