"""From an episode's cuts to a tree in the user's own values."""

from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats
from tsdt_stream._search.extraction import BinnedNode, Extractor
from tsdt_stream._search.graph import NONE
from tsdt_stream._search.polishing import polish
from tsdt_stream._tree.flat import tree_of_table
from tsdt_stream._tree.predictor import make_predictor, route
from tsdt_stream._tree.structure import Structure
from tsdt_stream._tree.tree import Tree
from tsdt_stream.rl._branches import Branch, Cut
from tsdt_stream.rl._data import Dataset
from tsdt_stream.rl._fitted import FittedTree, weighted_f1
from tsdt_stream.rl._partial_tree import PartialTree


class BinnedTree(NamedTuple):
    """A tree in bins, which holds no rows and is compared by value."""

    f1: float
    nodes: tuple[BinnedNode, ...]

    @property
    def n_splits(self) -> int:
        return len(self.nodes) // 2


def binned_tree(partial: PartialTree) -> BinnedTree:
    """An episode's tree, without the splits that change no prediction."""
    splits: dict[Branch, tuple[Cut, tuple[Branch, Branch]]] = {}
    for branch, cut in reversed(partial.cuts.items()):
        low, high = children = branch.children[cut]
        if low in splits or high in splits or low.counts.argmax() != high.counts.argmax():
            splits[branch] = cut, children
    queue, nodes = [partial.root], []
    for branch in queue:
        test = (splits[branch][0].feature, len(queue), 2) if branch in splits else (NONE, 0, 0)
        majority = int(branch.counts.argmax())
        nodes.append(BinnedNode(_bins(branch, partial.data), len(branch.rows), majority, *test))
        queue += splits[branch][1] if branch in splits else ()
    return BinnedTree(partial.f1, tuple(nodes))


def _bins(branch: Branch, data: Dataset) -> int:
    """The bins that lead to a branch: one side of a threshold, or its rows' categories."""
    if not branch.path:
        return 0
    cut, side = branch.path[-1]
    if data.bins.categorical[cut.feature]:
        present = np.flatnonzero(np.bincount(data.table.binned[branch.rows, cut.feature]))
        return sum(1 << bin_ for bin_ in present.tolist())
    return cut.mask ^ (2**64 - 1) * side


def finish(drawn: BinnedTree, data: Dataset, min_leaf_rows: int) -> FittedTree:
    """The tree in the user's values, with thresholds off the grid of bins if that raises its F1."""
    schema = data.schema
    structure = Structure(Extractor(data.bins, schema).to_nodes(drawn.nodes))
    counts = _count(structure, data)
    misses = 1.0 * (counts.argmax(axis=1, keepdims=True) != np.arange(counts.shape[1]))
    predictor = make_predictor(structure, schema)
    polished = polish(structure, predictor, data.rows, data.bins, losses=misses, n_passes=1)
    recounted = _count(polished, data)
    is_allowed = recounted[polished.leaves].sum(axis=1).min() >= min_leaf_rows
    if is_allowed and weighted_f1(recounted) > weighted_f1(counts):
        structure, counts = polished, recounted
    return FittedTree(Tree(tree_of_table(structure, tuple(schema.labels), counts)), schema)


def _count(structure: Structure, data: Dataset) -> Floats:
    counts = np.zeros((len(structure.nodes), len(data.classes)))
    leaves = route(make_predictor(structure, data.schema), data.rows.values)
    np.add.at(counts, (leaves, data.rows.labels), 1.0)
    return counts
