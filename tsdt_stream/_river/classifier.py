"""The default learner as a River classifier."""

from tsdt_stream._online.parameters import ClassifierParameters
from tsdt_stream._river.base import Refining, TreeClassifier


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
