"""How much of a tree's fit each feature accounts for."""

from collections import defaultdict

import numpy as np

from tsdt_stream._data.scalars import Name
from tsdt_stream._tree.flat import FlatTree


def importances(tree: FlatTree) -> dict[Name, float]:
    """Each tested feature's share of the fall in Gini impurity or in squared error, by weight."""
    counts = tree.counts / tree.counts[0].sum()
    if tree.estimates:
        purities = counts[:, 0] * (tree.estimates.means - tree.estimates.means[0]) ** 2
    else:
        purities = np.square(counts).sum(axis=1) / counts.sum(axis=1).clip(1e-300)
    gains = defaultdict[Name, float](float)
    for node, split in tree.structure.splits.items():
        gain = purities[tree.structure.children(node)].sum() - purities[node]
        gains[split.feature] += max(float(gain), 0.0)
    total = sum(gains.values())
    return {name: gain / total for name, gain in gains.items() if gain}
