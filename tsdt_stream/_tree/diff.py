"""How one version of a tree differs from the one before."""

from collections.abc import Iterator
from typing import Any

from tsdt_stream._tree.exports.wording import edge_label, question, spell
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.structure import Split, Structure


def differences(old: FlatTree | None, new: FlatTree) -> Iterator[tuple[int, str]]:
    """Nodes of the new tree, each with what changed there. A replaced subtree is one change."""
    if old is None:
        if new.version == 1 and new.structure.splits:  # Every model starts as one leaf.
            yield 0, f"A leaf was split by {_subtree(new.structure, 0)}"
        return
    for was_at, node in _counterparts(old.structure, new.structure):
        before, after = old.structure.nodes[was_at], new.structure.nodes[node]
        if before and after and _are_alike(before, after):
            labels = (
                (edge_label(before, c), edge_label(after, c)) for c in range(after.n_children)
            )
            if moved := next((pair for pair in labels if pair[0] != pair[1]), None):
                yield node, "{} became {}".format(*moved)
        elif before and after:
            yield (
                node,
                f"{_subtree(old.structure, was_at)} gave way to {_subtree(new.structure, node)}",
            )
        elif after:
            yield node, f"A leaf was split by {_subtree(new.structure, node)}"
        elif before:
            yield node, f"{_subtree(old.structure, was_at)} was pruned to a leaf"
        elif not new.estimates and old.prediction(was_at) != new.prediction(node):
            was = spell(old.prediction(was_at))
            yield node, f"The leaf predicts {spell(new.prediction(node))}, in place of {was}"


def compare(old: FlatTree, new: FlatTree) -> dict[str, Any]:
    """The changes in words, and the leaves that are in both trees but give other figures."""
    structure = new.structure
    changes = [
        {"where": _place(structure, at), "change": text} for at, text in differences(old, new)
    ]
    leaves = [
        {"where": _place(structure, node), "from": before, "to": after}
        for was_at, node in _counterparts(old.structure, structure)
        if not (old.structure.nodes[was_at] or structure.nodes[node])
        and (before := _answer(old, was_at)) != (after := _answer(new, node))
    ]
    return {"changes": changes, "leaves": leaves}


def _answer(tree: FlatTree, leaf: int) -> dict[str, Any]:
    shares = {} if tree.estimates else {"classes": tree.classes, "proba": tree.proba(leaf)}
    return {"prediction": tree.prediction(leaf), **shares}


def _place(structure: Structure, node: int) -> list[str]:
    steps = ((structure.splits[structure.parents[n]], n) for n in structure.path_to(node)[1:])
    return [edge_label(split, child - split.first_child) for split, child in steps]


def _counterparts(old: Structure, new: Structure) -> Iterator[tuple[int, int]]:
    """The pairs of nodes that have the same place, under tests of the same features."""
    pairs = [(0, 0)]
    for was_at, node in pairs:
        before, after = old.nodes[was_at], new.nodes[node]
        if before and after and _are_alike(before, after):
            pairs += zip(old.children(was_at), new.children(node), strict=True)
        yield was_at, node


def _are_alike(before: Split, after: Split) -> bool:
    return (before.feature, before.n_children) == (after.feature, after.n_children)


def _subtree(structure: Structure, top: int) -> str:
    below = [top]
    for node in below:
        below += structure.children(node)
    n_leaves = sum(structure.nodes[node] is None for node in below)
    return f"{question(structure.splits[top])} ({n_leaves:,} leaves)"
