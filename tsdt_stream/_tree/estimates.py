"""What a regression tree says of each node: its prediction, and its rows' mean and spread."""

from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats
from tsdt_stream._tree.structure import Structure


class Estimates(NamedTuple):
    """Arrays by node. Means and standard deviations are weighted."""

    predictions: Floats
    means: Floats
    stds: Floats


def from_leaves(structure: Structure, weights: Floats, by_leaf: Estimates) -> Estimates:
    """The estimates of all nodes, worked out from the leaves'. A split predicts its mean."""
    predictions, means, stds = (column.copy() for column in by_leaf)
    for node in reversed(structure.splits):
        children = structure.children(node)
        shares = weights[children] / weights[node] if weights[node] else np.zeros(len(children))
        origin = means[children[shares.argmax()]]
        predictions[node] = means[node] = origin + shares @ (means[children] - origin)
        stds[node] = np.sqrt(shares @ (stds[children] ** 2 + (means[children] - means[node]) ** 2))
    return Estimates(predictions, means, stds)
