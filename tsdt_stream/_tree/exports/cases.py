"""A split as code has it: a test for each child but one, which takes all other values."""

from typing import NamedTuple

from tsdt_stream._data.scalars import Name, Scalar
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.structure import NumericSplit, Split


class Comparison(NamedTuple):
    """A test against a threshold, which missing values fail."""

    feature: Name
    operator: str
    threshold: float


class Membership(NamedTuple):
    feature: Name
    categories: tuple[Scalar, ...]
    takes_missing: bool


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
        test = Comparison(split.feature, "<=" if split.missing else ">", split.threshold)
        return {first + 1 - split.missing: test}, first + split.missing
    tests: dict[int, Test] = {
        first + child: Membership(split.feature, group, child == split.missing)
        for child, group in enumerate(split.categories)
        if child != split.other and (group or child == split.missing)
    }
    return tests, first + split.other
