"""The default learner as a River classifier."""

from typing import Any

import numpy as np

from tsdt_stream._core.naming import public
from tsdt_stream._data.aggregates import as_cases
from tsdt_stream._data.frames import read_batch
from tsdt_stream._online.parameters import ClassifierParameters
from tsdt_stream._river.base import Refining, TreeClassifier


@public
class TSDTClassifier(TreeClassifier, Refining, ClassifierParameters):
    """A Thompson Sampling Decision Tree: the smallest accurate tree for a stream.

    It searches for the tree that maximises `accuracy - split_penalty * splits` on the latest
    rows, and serves the best one found. It needs no schema: features may be numbers or
    categories, may be missing, and may appear late, as may classes.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> model = TSDTClassifier(seed=0)
    >>> score = evaluate.progressive_val_score(datasets.Phishing(), model, metrics.Accuracy())
    >>> score.get() > 0.89
    True

    References
    ----------
    Chaouki, Read and Bifet, "Online Learning of Decision Trees with Thompson Sampling".
    """

    _learner_name = "tsdt"

    def learn_many(self, X: Any, y: Any, w: Any = 1.0) -> None:
        """Learn a pandas, polars or pyarrow frame in order: all of it or, if a row is bad, none.

        An aggregated table, whose weights are counts, is learnt as its cases, in no order.
        """
        engine = self._engine
        schema = engine.checker().schema
        batch = read_batch(X, y, w, schema.is_wanted)
        # Among a survey's many frames, one would look like counts by chance.
        if not np.isscalar(w) and not self._holds_weights():
            batch = as_cases(batch, schema)
        engine.learn_many(batch)
        engine.announce_warnings(len(batch.weights))

    def _holds_weights(self) -> bool:
        tree = self.tree._flat
        return not np.array_equal(tree.counts[0], tree.row_counts[0])
