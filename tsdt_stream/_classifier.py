"""The default learner as a River classifier."""

import numbers
from collections.abc import Collection, Hashable
from typing import Any

from tsdt_stream._base import TreeClassifier, clean_names
from tsdt_stream._encoding.scalars import Row, as_row
from tsdt_stream._intake import Intake
from tsdt_stream._learner import Learner
from tsdt_stream._settings import Settings
from tsdt_stream._tree.tree import shares


class TSDTClassifier(TreeClassifier[Learner]):
    """A Thompson Sampling Decision Tree: the smallest accurate tree for a stream.

    It searches for the tree that maximises `accuracy - split_penalty * splits` on the latest
    rows, and serves the best one found. It needs no schema: features may be numbers or
    categories, may be missing, and may appear late, as may classes.

    Parameters
    ----------
    split_penalty
        The accuracy that one split must earn. Raise it for a smaller tree.
    nominal_attributes
        Features whose numbers are categories. Strings and booleans always are.
    caution
        The posterior standard deviations charged to each leaf, against overfitting small
        samples. 0 gives the plain objective.
    effort
        Search work per row. 0 grows greedy trees only.
    window_size
        The number of latest rows kept, on which all trees are judged.
    max_depth
        The most tests on a path.
    max_size
        The model's memory limit, in MiB.
    detect_drift
        Whether to set aside the rows from before a significant rise in errors.
    seed
        The same rows and seed give the same model, however they are batched, read or saved.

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

    _learner_type = Learner

    def __init__(
        self,
        split_penalty: float = 0.0005,
        nominal_attributes: Collection[Hashable] | None = None,
        caution: float = 1.0,
        effort: float = 1.0,
        window_size: int = 65_536,
        max_depth: int = 16,
        max_size: float = 256.0,
        detect_drift: bool = True,
        seed: int | None = None,
    ) -> None:
        nominal = clean_names(nominal_attributes)
        self.split_penalty = split_penalty
        # A list, since River's `clone` takes any tuple for a nested estimator.
        self.nominal_attributes = None if nominal_attributes is None else list(nominal)
        self.caution = caution
        self.effort = effort
        self.window_size = window_size
        self.max_depth = max_depth
        self.max_size = max_size
        self.detect_drift = detect_drift
        self.seed = seed
        settings = Settings(
            split_penalty,
            nominal,
            max_size,
            seed,
            caution,
            effort,
            window_size,
            max_depth,
            detect_drift,
        )
        self._intake = Intake(Learner(settings))

    def predict_one(self, x: Row, **_: Any) -> Any:
        """The likeliest class, or None before the first row."""
        intake = self._intake
        learner = intake.learner
        leaf = learner.shape.leaf_of(x if type(x) is dict else as_row(x))
        # Rows in the buffer matter only if they could overturn the leaf's majority, or nearly.
        if learner.margins[leaf] <= 1.001 * intake.pending_weight:
            intake.flush()
            if not learner.window.stop:
                return None
        return learner.encoder.labels[learner.majority[leaf]]

    def predict_proba_one(self, x: Row, **_: Any) -> dict[Any, float]:
        """Each class's share of the row's leaf, or {} before the first row."""
        learner = self._current()
        counts = learner.leaves.counts[learner.shape.leaf_of(as_row(x))].tolist()
        return dict(zip(learner.encoder.labels, shares(counts), strict=True))

    def refine(self, seconds: float = 5.0) -> None:
        """Search on with no new rows. Stop early once the tree is proven optimal."""
        if not isinstance(seconds, numbers.Real) or not float(seconds) >= 0:
            raise ValueError(f"seconds must be a number, 0 or more, not {seconds!r}")
        self._current().refine(seconds)
