"""From an episode's cuts to a tree in the user's own values."""

from typing import NamedTuple

import numpy as np

from tsdt_stream._fitted import FittedTree, weighted_f1
from tsdt_stream._jit import Floats
from tsdt_stream._search.graph import NONE
from tsdt_stream._search.search import BEST_NODE
from tsdt_stream._tree.polish import polish
from tsdt_stream._tree.routing import make_router, route
from tsdt_stream._tree.shape import Shape
from tsdt_stream._tree.translation import Translator
from tsdt_stream._tree.tree import tree_of_table
from tsdt_stream.rl._branches import Branch, Cut
from tsdt_stream.rl._data import Dataset
from tsdt_stream.rl._sapling import Sapling


class Sketch(NamedTuple):
    """A tree in bins. It holds no rows, and equal trees are equal."""

    f1: float
    nodes: tuple[tuple[int, ...], ...]  # the fields of `BEST_NODE`

    @property
    def n_splits(self) -> int:
        return len(self.nodes) // 2


def sketch(sapling: Sapling, data: Dataset) -> Sketch:
    """Without the splits that change no prediction."""
    splits: dict[Branch, tuple[Cut, tuple[Branch, Branch]]] = {}
    for branch, cut in reversed(sapling.cuts.items()):
        low, high = children = branch.children[cut]
        if low in splits or high in splits or low.counts.argmax() != high.counts.argmax():
            splits[branch] = cut, children
    queue, nodes = [sapling.root], []
    for branch in queue:
        test = (splits[branch][0].feature, len(queue), 2) if branch in splits else (NONE, 0, 0)
        nodes.append((_bins(branch, data), len(branch.rows), 0, int(branch.counts.argmax()), *test))
        queue += splits[branch][1] if branch in splits else ()
    return Sketch(sapling.f1, tuple(nodes))


def _bins(branch: Branch, data: Dataset) -> int:
    """Those that lead to it: all below a threshold, or the categories that its rows have."""
    if not branch.path:
        return 0
    cut, side = branch.path[-1]
    if data.bins.categorical[cut.feature]:
        present = np.flatnonzero(np.bincount(data.table.binned[branch.rows, cut.feature]))
        return sum(1 << bin_ for bin_ in present.tolist())
    return cut.mask ^ (2**64 - 1) * side


def finish(drawn: Sketch, data: Dataset, min_leaf_rows: int) -> FittedTree:
    """Thresholds leave the grid of bins, where that gets more rows right."""
    encoder = data.encoder
    shape = Shape(Translator(data.bins, encoder).to_nodes(np.array(list(drawn.nodes), BEST_NODE)))
    counts = _count(shape, data)
    majority = counts.argmax(axis=1).astype(np.int32)
    polished = polish(shape, make_router(shape, encoder), majority, data.rows, data.bins)
    recounted = _count(polished, data)
    is_allowed = recounted[polished.leaves].sum(axis=1).min() >= min_leaf_rows
    if is_allowed and weighted_f1(recounted) > weighted_f1(counts):
        shape, counts = polished, recounted
    return FittedTree(tree_of_table(shape, tuple(encoder.labels), counts), encoder)


def _count(shape: Shape, data: Dataset) -> Floats:
    counts = np.zeros((len(shape.nodes), len(data.classes)))
    leaves = route(make_router(shape, data.encoder), data.rows.values)
    np.add.at(counts, (leaves, data.rows.labels), 1.0)
    return counts
