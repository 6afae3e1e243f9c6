"""The tree, and one row's way through it, as plain text."""

from collections.abc import Iterator
from typing import NamedTuple

from tsdt_stream._data.scalars import Name, Row
from tsdt_stream._data.spelling import spell
from tsdt_stream._tree.exports.wording import legend, marked_condition, step_taken, verdict
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.structure import Structure, value_for


class Step(NamedTuple):
    feature: Name
    child: int
    reason: str


def to_text(tree: FlatTree) -> str:
    if not tree.structure.splits:
        return verdict(tree, 0)
    return "\n".join([*_lines(tree, 0, ""), *legend(tree)])


def _lines(tree: FlatTree, node: int, indent: str) -> Iterator[str]:
    split, children = tree.structure.splits[node], tree.structure.children(node)
    for position, child in enumerate(children):
        twig, stem = ("└─ ", "   ") if child == children[-1] else ("├─ ", "│  ")
        line = f"{indent}{twig}{marked_condition(split, position)}"
        if child in tree.structure.splits:
            yield line
            yield from _lines(tree, child, indent + stem)
        else:
            yield f"{line} → {verdict(tree, child)}"


def steps_to(structure: Structure, leaf: int, x: Row) -> list[Step]:
    """The tests that took a row to its leaf."""
    steps = []
    for split, child in structure.edges_to(leaf):
        value = value_for(split, x)
        steps.append(Step(split.feature, child, step_taken(split, value, child)))
    return steps


def explain(tree: FlatTree, x: Row) -> str:
    leaf = tree.structure.leaf_of(x)
    path = [step.reason for step in steps_to(tree.structure, leaf, x)]
    shares = zip(tree.classes, tree.proba(leaf), strict=True) if tree.classes else ()
    odds = [f"  P({spell(label)}) = {share:.3f}" for label, share in shares if share]
    return "\n".join([*path, f"→ {verdict(tree, leaf)}", *odds])
