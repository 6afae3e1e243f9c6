"""The published learner as a River classifier."""

from collections.abc import Collection, Hashable
from typing import Any

from tsdt_stream._base import TreeClassifier, clean_names
from tsdt_stream._classic.learner import ClassicLearner
from tsdt_stream._classic.settings import ClassicSettings, Policy, Variant
from tsdt_stream._encoding.scalars import Row, as_row
from tsdt_stream._intake import Intake


class ClassicTSDTClassifier(TreeClassifier[ClassicLearner]):
    """TSDT and Fast-TSDT as published: a search over whole trees, which keeps no rows.

    On a steady stream it converges to the tree that maximises `accuracy - split_penalty * splits`,
    but may need millions of rows to do so. `TSDTClassifier` needs far fewer.

    Parameters
    ----------
    split_penalty
        The accuracy that one split must earn.
    nominal_attributes
        Features whose numbers are categories. Strings and booleans always are.
    variant
        What a state takes from its children: the posterior of the one with the best mean
        ("fast"), or the Normal approximation of their maximum ("tsdt").
    samples_per_iteration
        The rows that each selected tree takes.
    gamma
        The power to which a tree's standard deviation is raised. Lower explores more.
    seed
        The same rows and seed give the same model, however they are batched, read or saved.
    policy
        How selection chooses among children: "thompson", "ucb" or "epsilon_greedy".
    max_size
        The model's memory limit, in MiB. Expansion stops there.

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

    _learner_type = ClassicLearner

    def __init__(
        self,
        split_penalty: float = 0.0025,
        nominal_attributes: Collection[Hashable] | None = None,
        variant: Variant = "fast",
        samples_per_iteration: int = 100,
        gamma: float = 0.75,
        seed: int | None = None,
        policy: Policy = "thompson",
        max_size: float = 256.0,
    ) -> None:
        nominal = clean_names(nominal_attributes)
        self.split_penalty = split_penalty
        # A list, since River's `clone` takes any tuple for a nested estimator.
        self.nominal_attributes = None if nominal_attributes is None else list(nominal)
        self.variant = variant
        self.samples_per_iteration = samples_per_iteration
        self.gamma = gamma
        self.seed = seed
        self.policy = policy
        self.max_size = max_size
        settings = ClassicSettings(
            split_penalty, nominal, max_size, seed, variant, samples_per_iteration, gamma, policy
        )
        self._intake = Intake(ClassicLearner(settings))

    def predict_one(self, x: Row, **_: Any) -> Any:
        """The likeliest class, or None before the first row."""
        learner = self._current()
        served = learner.served
        place = served.places[served.shape.leaf_of(as_row(x))]
        return learner.encoder.labels[learner.space.majority[place]] if learner.n_seen else None

    def predict_proba_one(self, x: Row, **_: Any) -> dict[Any, float]:
        """Each class's share of the row's leaf, or {} before the first row."""
        tree = self._tree()
        return dict(zip(tree.classes, tree.proba(tree.shape.leaf_of(as_row(x))), strict=True))
