"""The agent and its environment as a scikit-learn classifier."""

import dataclasses
import os
from collections.abc import Callable, Collection, Hashable
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from tsdt_stream._core.jit import Floats
from tsdt_stream._core.parameters import validate
from tsdt_stream._tree.views import TreeViews
from tsdt_stream.rl._agents import SOLVERS, SolverName
from tsdt_stream.rl._config import GROUPS, Growth, Rewards, Training
from tsdt_stream.rl._data import to_frame
from tsdt_stream.rl._environment import TreeEnv
from tsdt_stream.rl._fitted import FittedTree
from tsdt_stream.rl._states import State
from tsdt_stream.rl._training import train


class RLTreeClassifier(ClassifierMixin, BaseEstimator, TreeViews):  # type: ignore[misc]
    """Small trees for a table, grown node by node by an agent that learns which features pay.

    Features may be numbers or categories, and may be missing. It predicts with `best_tree_`.

    Parameters
    ----------
    solver
        "dqn" and "ddqn" choose a feature for each split; "naf" also chooses its threshold.
    state
        What the agent sees: "path", "tree", "samples" or "features".
    growth, rewards, training
        Groups of options. None gives their defaults.
    nominal_attributes
        Columns whose numbers are categories. Strings and booleans always are.
    seed
        On one machine, the same table and seed give the same trees.

    Attributes
    ----------
    best_trees_
        The 50 best distinct trees met, by their F1 on the training rows less 0.01 for each split.
    best_tree_
        The first of `best_trees_`.
    policy_tree_
        The tree that the trained agent grows when it does not explore.
    history_
        A frame with each episode's `reward`, `f1`, `n_splits`, `epsilon` and last `loss`.

    References
    ----------
    Absenger, "Growing Decision Trees with Reinforcement Learning" (2018).
    """

    def __init__(
        self,
        solver: SolverName = "dqn",
        *,
        state: State = "path",
        growth: Growth | None = None,
        rewards: Rewards | None = None,
        training: Training | None = None,
        nominal_attributes: Collection[Hashable] | None = None,
        seed: int | None = None,
    ) -> None:
        self.solver = solver
        self.state = state
        self.growth = growth
        self.rewards = rewards
        self.training = training
        self.nominal_attributes = nominal_attributes
        self.seed = seed

    def fit(self, X: Any, y: Any, *, progress: Callable[[int], object] | None = None) -> Self:
        """Train a new agent on a frame or an array. On an error, the model is as it was.

        `progress` is called with the number of episodes done, after each one.
        """
        validate("solver", self.solver, SolverName)
        validate("training", self.training, Training | None)
        validate("seed", self.seed, int | None)
        solver, seed = SOLVERS[self.solver], self.seed and int(self.seed) % 2**64
        env = TreeEnv(
            X,
            y,
            state=self.state,
            action="threshold" if solver.is_continuous else "feature",
            growth=Growth() if self.growth is None else self.growth,
            rewards=self.rewards,
            nominal_attributes=self.nominal_attributes,
        )
        outcome = train(env, solver, self.training or Training(), seed, progress)
        validate_data(self, X, skip_check_array=True)
        self.classes_, self._names = env._partial.data.classes, env._partial.data.names
        self.policy_tree_, self.best_trees_ = outcome.policy_tree, outcome.best_trees
        self.history_ = pd.DataFrame(outcome.history).rename_axis("episode")
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        codes = self.best_tree_._codes(self._renamed(X))
        return np.asarray(self.classes_[codes])

    def predict_proba(self, X: Any) -> Floats:
        return self.best_tree_.predict_proba(self._renamed(X))

    @property
    def best_tree_(self) -> FittedTree:
        check_is_fitted(self)
        return self.best_trees_[0]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `best_tree_`, for `FittedTree.load`, `tsdt show` and `tsdt predict`."""
        self.best_tree_.save(path)

    def set_params(self, **params: Any) -> Self:
        """A group's option goes by a name such as `growth__max_splits`, as in a pipeline."""
        super().set_params(**{name: params[name] for name in params if "__" not in name})
        for name in filter(lambda name: "__" in name, params):
            group, _, option = name.partition("__")
            validate("a group", group, Literal[*GROUPS])
            current = getattr(self, group) or GROUPS[group]()
            validate(f"an option of {group}", option, Literal[*vars(current)])
            setattr(self, group, dataclasses.replace(current, **{option: params[name]}))
        return self

    def plot_history(self) -> Any:
        """A Matplotlib figure of `history_`."""
        from tsdt_stream.rl._plot import plot_history  # noqa: PLC0415 (slow to import)

        check_is_fitted(self)
        return plot_history(self.history_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """In a notebook: the tree or, until there is one, the parameters."""
        drawn = {"text/html": self.export("svg")} if hasattr(self, "best_trees_") else {}
        return super()._repr_mimebundle_(**options) | drawn

    def _renamed(self, X: Any) -> Any:
        """A checked frame whose columns have the names that `fit` met."""
        frame = to_frame(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        return frame.rename(dict(zip(frame.columns, self._names, strict=True))).to_native()

    def _viewed(self) -> FittedTree:
        return self.best_tree_
