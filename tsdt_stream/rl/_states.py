"""What the agent sees of a growing tree: four ways, each as numbers from 0 to 1."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.jit import Floats
from tsdt_stream.rl._branches import Branch, Cut, Splitter
from tsdt_stream.rl._config import Growth
from tsdt_stream.rl._data import Dataset
from tsdt_stream.rl._partial_tree import PartialTree

State = Literal["path", "tree", "samples", "features"]
_N_SAMPLES = 20


class Scene(NamedTuple):
    data: Dataset
    splitter: Splitter
    growth: Growth
    partial: PartialTree
    random: np.random.Generator

    @property
    def leaf(self) -> Branch:
        return self.partial.next_leaf or self.partial.root


def observe(state: State, scene: Scene) -> NDArray[np.float32]:
    """Every state ends with the tree's progress, without which no return could be foreseen."""
    partial = scene.partial
    progress = (partial.n_steps / scene.growth.max_splits, partial.f1, partial.gini)
    return np.append(STATES[state](scene), progress).clip(0, 1).astype(np.float32)


def _path(scene: Scene) -> Floats:
    """For each feature and side, the last such test on the way to the leaf; 0 if there is none."""
    tests = np.zeros((len(scene.data.n_bins), 2))
    for cut, side in scene.leaf.path:
        tests[cut.feature, side] = (1 + _place(scene, cut)) / 2
    return tests


def _tree(scene: Scene) -> Floats:
    """Each split in turn, and then the leaf: where it hangs, its feature and its threshold."""
    size, cuts = scene.growth.max_splits + 1, scene.partial.cuts
    slots = {branch.path: slot for slot, branch in enumerate(cuts, 1)}
    nodes = np.zeros((size, 5))
    for node, branch in zip(nodes, [*cuts, scene.leaf], strict=False):
        if branch.path:
            node[:2] = slots[branch.path[:-1]] / size, branch.path[-1][1]
        if cut := cuts.get(branch):
            node[2:] = 1, cut.feature / len(scene.data.n_bins), _place(scene, cut)
    return nodes


def _samples(scene: Scene) -> Floats:
    """Some of the leaf's rows, with their labels."""
    rows, data = scene.leaf.rows, scene.data
    drawn = scene.random.choice(rows, _N_SAMPLES, replace=len(rows) < _N_SAMPLES)
    return np.column_stack([_ranks(data, drawn), data.rows.labels[drawn] / len(data.classes)])


def _features(scene: Scene) -> Floats:
    """Each feature's mean, spread and best gain in the leaf; and the leaf's class shares."""
    leaf = scene.leaf
    ranks = _ranks(scene.data, leaf.rows[:: 1 + len(leaf.rows) // 1024])
    gains, shares = scene.splitter.options(leaf).gains, leaf.counts / len(leaf.rows)
    return np.concatenate([ranks.mean(axis=0), ranks.std(axis=0), gains, shares])


def _ranks(data: Dataset, rows: NDArray[Any]) -> Floats:
    return np.asarray(data.table.binned[rows] / data.n_bins)


def _place(scene: Scene, cut: Cut) -> float:
    return cut.mask.bit_count() / int(scene.data.n_bins[cut.feature])


STATES: dict[State, Callable[[Scene], Floats]] = {
    "path": _path,
    "tree": _tree,
    "samples": _samples,
    "features": _features,
}
