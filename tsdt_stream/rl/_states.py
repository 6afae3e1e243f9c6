"""What the agent sees of a growing tree: four ways, each as numbers from 0 to 1."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.jit import Floats
from tsdt_stream.rl._branches import Cut
from tsdt_stream.rl._data import Dataset
from tsdt_stream.rl._partial_tree import PartialTree

State = Literal["path", "tree", "samples", "features"]
_N_SAMPLES = 20


def observe(state: State, tree: PartialTree, random: np.random.Generator) -> NDArray[np.float32]:
    """A state's numbers, then the tree's progress, without which no return could be foreseen."""
    seen = _samples(tree, random) if state == "samples" else _VIEWS[state](tree)
    progress = (tree.n_steps / tree.growth.max_splits, tree.f1, tree.gini)
    return np.append(seen, progress).clip(0, 1).astype(np.float32)


def _path(tree: PartialTree) -> Floats:
    """For each feature and side, the last such test on the way to the leaf; 0 if there is none."""
    tests = np.zeros((len(tree.data.n_bins), 2))
    for cut, side in tree.observed_leaf.path:
        tests[cut.feature, side] = (1 + _place(tree, cut)) / 2
    return tests


def _tree(tree: PartialTree) -> Floats:
    """Each split in turn, and then the leaf: where it hangs, its feature and its threshold."""
    size, cuts = tree.growth.max_splits + 1, tree.cuts
    slots = {branch.path: slot for slot, branch in enumerate(cuts, 1)}
    nodes = np.zeros((size, 5))
    for node, branch in zip(nodes, [*cuts, tree.observed_leaf], strict=False):
        if branch.path:
            node[:2] = slots[branch.path[:-1]] / size, branch.path[-1][1]
        if cut := cuts.get(branch):
            node[2:] = 1, cut.feature / len(tree.data.n_bins), _place(tree, cut)
    return nodes


def _samples(tree: PartialTree, random: np.random.Generator) -> Floats:
    """Some of the leaf's rows, with their labels."""
    rows, data = tree.observed_leaf.rows, tree.data
    drawn = random.choice(rows, _N_SAMPLES, replace=len(rows) < _N_SAMPLES)
    return np.column_stack([_ranks(data, drawn), data.rows.labels[drawn] / len(data.classes)])


def _features(tree: PartialTree) -> Floats:
    """Each feature's mean, spread and best gain in the leaf; and the leaf's class shares."""
    leaf = tree.observed_leaf
    ranks = _ranks(tree.data, leaf.rows[:: 1 + len(leaf.rows) // 1024])
    gains, shares = tree.splitter.options(leaf).gains, leaf.counts / len(leaf.rows)
    return np.concatenate([ranks.mean(axis=0), ranks.std(axis=0), gains, shares])


def _ranks(data: Dataset, rows: NDArray[Any]) -> Floats:
    return np.asarray(data.table.binned[rows] / data.n_bins)


def _place(tree: PartialTree, cut: Cut) -> float:
    return cut.mask.bit_count() / int(tree.data.n_bins[cut.feature])


_VIEWS = {"path": _path, "tree": _tree, "features": _features}
