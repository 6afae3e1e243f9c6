"""How one version of a tree differs from the one before."""

from collections.abc import Iterator

from tsdt_stream._exports.wording import edge_label, question, spell
from tsdt_stream._tree.shape import Shape, Split
from tsdt_stream._tree.tree import Tree


def compare(old: Tree, new: Tree) -> Iterator[tuple[int, str]]:
    """Nodes of the new tree, each with what changed there. Below a replaced split, nothing is."""
    pairs = [(0, 0)]
    for was_at, node in pairs:
        before, after = old.shape.nodes[was_at], new.shape.nodes[node]
        if before and after and _are_alike(before, after):
            pairs += zip(old.shape.children(was_at), new.shape.children(node), strict=True)
            labels = (
                (edge_label(before, c), edge_label(after, c)) for c in range(after.n_children)
            )
            if moved := next((pair for pair in labels if pair[0] != pair[1]), None):
                yield node, "{} became {}".format(*moved)
        elif before and after:
            yield node, f"{_subtree(old.shape, was_at)} gave way to {_subtree(new.shape, node)}"
        elif after:
            yield node, f"A leaf was split by {_subtree(new.shape, node)}"
        elif before:
            yield node, f"{_subtree(old.shape, was_at)} was pruned to a leaf"
        elif old.prediction(was_at) != new.prediction(node):
            was = spell(old.prediction(was_at))
            yield node, f"The leaf predicts {spell(new.prediction(node))}, in place of {was}"


def _are_alike(before: Split, after: Split) -> bool:
    return (before.feature, before.n_children) == (after.feature, after.n_children)


def _subtree(shape: Shape, top: int) -> str:
    below = [top]
    for node in below:
        below += shape.children(node)
    n_leaves = sum(shape.nodes[node] is None for node in below)
    return f"{question(shape.splits[top])} ({n_leaves:,} leaves)"
