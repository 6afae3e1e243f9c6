"""How well a tree fits the rows that it counts."""

import numpy as np
from scipy.special import xlogy

from tsdt_stream._tree.flat import FlatTree


def in_sample_scores(tree: FlatTree) -> tuple[float, float]:
    """The tree's accuracy and log loss, or its R² and RMSE."""
    shares = tree.leaf_counts / tree.leaf_counts.sum()
    if tree.estimates:
        predictions, means, stds = tree.estimates
        rmse = float(np.sqrt(shares[:, 0] @ (stds**2 + (predictions - means) ** 2)))
        return 1 - (rmse / stds.item(0)) ** 2 if stds[0] else 0.0, rmse
    accuracy = np.take_along_axis(shares, tree.codes[:, None], axis=1).sum()
    return float(accuracy), float(0.0 - xlogy(shares, tree.probabilities).sum())
