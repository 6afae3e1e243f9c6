"""The published learner as a River classifier."""

from tsdt_stream._classic.parameters import ClassicParameters
from tsdt_stream._core.naming import public
from tsdt_stream._river.base import TreeClassifier


@public
class ClassicTSDTClassifier(TreeClassifier, ClassicParameters):
    """TSDT and Fast-TSDT as published: a search over whole trees, which keeps no rows.

    On a steady stream it converges to the tree that maximises `accuracy - split_penalty * splits`,
    but may need millions of rows to do so. `TSDTClassifier` needs far fewer.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> model = ClassicTSDTClassifier(seed=0)
    >>> for row in range(5000):
    ...     x = {"a": row % 2 == 0, "b": row % 3 == 0, "c": row % 5 == 0}
    ...     model.learn_one(x, x["a"] != x["b"])
    >>> model.n_leaves, model.predict_one({"a": True, "b": False})
    (4, True)

    References
    ----------
    Chaouki, Read and Bifet, "Online Learning of Decision Trees with Thompson Sampling".
    """

    _learner_name = "classic"
