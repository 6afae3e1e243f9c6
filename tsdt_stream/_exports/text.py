"""The tree, and one row's way through it, as plain text."""

from collections.abc import Iterator
from typing import NamedTuple

from tsdt_stream._encoding.scalars import Name, Row, clean_value
from tsdt_stream._exports.wording import legend, marked_condition, spell, step_taken, verdict
from tsdt_stream._tree.shape import Shape
from tsdt_stream._tree.tree import Tree


class Step(NamedTuple):
    feature: Name
    child: int
    reason: str


def to_text(tree: Tree) -> str:
    if not tree.shape.splits:
        return verdict(tree, 0)
    return "\n".join([*_lines(tree, 0, ""), *legend(tree.shape)])


def _lines(tree: Tree, node: int, indent: str) -> Iterator[str]:
    split, children = tree.shape.splits[node], tree.shape.children(node)
    for position, child in enumerate(children):
        twig, stem = ("└─ ", "   ") if child == children[-1] else ("├─ ", "│  ")
        line = f"{indent}{twig}{marked_condition(split, position)}"
        if child in tree.shape.splits:
            yield line
            yield from _lines(tree, child, indent + stem)
        else:
            yield f"{line} → {verdict(tree, child)}"


def steps_to(shape: Shape, leaf: int, x: Row) -> list[Step]:
    """The tests that took a row to its leaf."""
    steps = []
    for node in shape.path_to(leaf)[1:]:
        split = shape.splits[shape.parents[node]]
        value, child = clean_value(split.feature, x.get(split.feature)), node - split.first_child
        steps.append(Step(split.feature, child, step_taken(split, value, child)))
    return steps


def explain(tree: Tree, x: Row) -> str:
    leaf = tree.shape.leaf_of(x)
    path = [step.reason for step in steps_to(tree.shape, leaf, x)]
    shares = zip(tree.classes, tree.proba(leaf), strict=True)
    odds = [f"  P({spell(label)}) = {share:.3f}" for label, share in shares if share]
    return "\n".join([*path, f"→ {verdict(tree, leaf)}", *odds])
