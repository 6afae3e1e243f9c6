"""The tree's nodes in the words of the exports, for a host that draws the tree itself."""

from typing import NamedTuple

from tsdt_stream._data.scalars import Scalar
from tsdt_stream._data.spelling import amount, spell
from tsdt_stream._tree.exports.rules import Rate, conditions_of, rate_in
from tsdt_stream._tree.exports.svg import COLOURS, height_of
from tsdt_stream._tree.exports.wording import condition, edge_label, legend
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.structure import NumericSplit, Split


class Test(NamedTuple):
    feature: str
    missing: int
    threshold: float | None = None
    categories: list[list[tuple[str, Scalar]]] | None = None  # by child, each with its spelling
    other: int | None = None


class Estimate(NamedTuple):
    prediction: str
    std: str
    value: float
    height: float  # from 0 for the lowest prediction to 1 for the highest


class Node(NamedTuple):
    path: list[int]  # the nodes from the root down to this one
    children: range
    test: Test | None  # None in a leaf
    condition: str  # what the values that come here pass
    edge_label: str  # the same, with the missing and unlisted values that come here too
    rule: list[str]  # a leaf's conditions, one for each feature on its path
    number: int  # of a leaf's rule, and 0 in a split
    n_rows: float
    proba: list[float]
    prediction: int  # a position in `classes`
    rate: Rate | None  # only in a tree of classes
    estimate: Estimate | None  # only in a regression tree


class Outline(NamedTuple):
    classes: list[str]
    nodes: list[Node]  # Parents come first.
    usual_class: int | None  # if the others are rare events
    notes: list[str]  # on the marks and the figures
    palette: tuple[str, ...] = COLOURS


def to_outline(tree: FlatTree) -> Outline:
    nodes = [_node(tree, node) for node in range(len(tree.structure.nodes))]
    return Outline(list(map(spell, tree.classes)), nodes, tree.usual_class, legend(tree))


def _node(tree: FlatTree, node: int) -> Node:
    structure, words = tree.structure, ("All rows", "All rows")
    if node in structure.parents:
        edge = structure.edge_into(node)
        words = condition(*edge), edge_label(*edge)
    split = structure.nodes[node]
    return Node(
        structure.path_to(node),
        structure.children(node),
        _test(split) if split else None,
        *words,
        [] if split else list(conditions_of(structure, node)),
        structure.rules.item(node),
        float(tree.row_counts[node].sum()),
        tree.proba(node),
        int(tree.codes[node]),
        None if tree.estimates else rate_in(tree, node),
        _estimate(tree, node),
    )


def _estimate(tree: FlatTree, node: int) -> Estimate | None:
    if not tree.estimates:
        return None
    prediction, _, std = (column.item(node) for column in tree.estimates)
    return Estimate(
        amount(prediction, std), amount(std, std), prediction, height_of(tree.estimates, node)
    )


def _test(split: Split) -> Test:
    if isinstance(split, NumericSplit):
        return Test(spell(split.feature), split.missing, split.threshold)
    groups = [[(spell(category), category) for category in group] for group in split.categories]
    return Test(spell(split.feature), split.missing, categories=groups, other=split.other)
