"""The default learner's search, behind scikit-learn's interface."""

import copy
import numbers
import warnings
from collections.abc import Collection, Hashable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    check_random_state,
    column_or_1d,
)

from tsdt_stream._core.parameters import document
from tsdt_stream._data.scalars import clean_label
from tsdt_stream._engine import Engine
from tsdt_stream._online.parameters import OnlineParameters as Defaults
from tsdt_stream._river.classifier import TSDTClassifier
from tsdt_stream._tree.importance import importances
from tsdt_stream._tree.predictor import route_frame
from tsdt_stream.sklearn._input import (
    as_sklearn_refuses,
    categorical_columns,
    check_names,
    read_frame,
)


class SparseTreeClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The smallest accurate decision tree for a table, under a reviewer's constraints.

    It takes arrays and frames, with strings, categories and missing values as they are. An
    array's features are named by their positions.

    Parameters
    ----------
    {parameters}
    random_state
        With the same rows, in any order, the same whole number gives the same tree.

    Attributes
    ----------
    tree_
        The `Tree`.
    frontier_
        A dict from each number of leaves to the best `Tree` found of that size, up to `tree_`.
    feature_importances_
        Each feature's share of the fall in Gini impurity.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = SparseTreeClassifier(max_leaves=3, random_state=0).fit(X, y)
    >>> list(model.frontier_), model.score(X, y)
    ([1, 2, 3], 0.96)
    """

    def __init__(
        self,
        split_penalty: float = Defaults.split_penalty,
        *,
        max_leaves: int | None = None,
        min_leaf_rows: int = 1,
        monotone: Mapping[Any, int] | None = None,
        exclude: Collection[Hashable] | None = None,
        max_depth: int = Defaults.max_depth,
        objective: str = Defaults.objective,
        class_costs: Mapping[Any, float] | str | None = None,
        nominal_attributes: Collection[Hashable] | None = None,
        caution: float = Defaults.caution,
        effort: float = Defaults.effort,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.split_penalty = split_penalty
        self.max_leaves = max_leaves
        self.min_leaf_rows = min_leaf_rows
        self.monotone = monotone
        self.exclude = exclude
        self.max_depth = max_depth
        self.objective = objective
        self.class_costs = class_costs
        self.nominal_attributes = nominal_attributes
        self.caution = caution
        self.effort = effort
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search all the rows. If the input is refused, an earlier fit is left as it was."""
        draft = copy.copy(self)
        with as_sklearn_refuses():
            draft._fit(X, y, sample_weight)
        attributes: Any = vars(self)
        attributes.clear()  # The names of an earlier fit's features must not outlast it.
        attributes.update(vars(draft))
        for sentence in self._stream.summary["warnings"]:
            warnings.warn(sentence, UserWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        leaves = self._route(X)
        return self.classes_.take(self.tree_._flat.codes.take(leaves))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each class, in the order of `classes_`."""
        leaves = self._route(X)
        return self.tree_._flat.probabilities.take(leaves, axis=0)

    def to_river(self) -> TSDTClassifier:
        """A new streaming model that holds these rows, serves this tree, and goes on learning."""
        check_is_fitted(self)
        return copy.deepcopy(self._stream)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        directions = self.monotone.values() if isinstance(self.monotone, Mapping) else ()
        tags.classifier_tags.multi_class = not any(directions)
        return tags

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        frame = read_frame(self, X, None)
        self.classes_, codes = _read_labels(y)
        check_consistent_length(range(len(frame)), codes)
        given = self.get_params()
        seed = given.pop("random_state")
        if not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(2**31)
        checked = Defaults(**given, window_size=10**9)
        for parameter in ("nominal_attributes", "monotone", "exclude"):
            check_names(parameter, getattr(checked, parameter), frame.columns)
        nominal = dict.fromkeys([*(checked.nominal_attributes or ()), *categorical_columns(frame)])
        given |= {"nominal_attributes": list(nominal) or None, "seed": seed}
        weights = _read_weights(sample_weight, len(frame))
        engine, self.frontier_ = Engine.of_table(
            frame.to_native(), codes, self.classes_.tolist(), weights, **given
        )
        self._stream, self._names = TSDTClassifier._around(engine), frame.columns
        self.tree_ = self.frontier_[max(self.frontier_)]
        shares = importances(self.tree_._flat)
        self.feature_importances_ = np.array([shares.get(name, 0.0) for name in self._names])

    def _route(self, X: Any) -> NDArray[np.int32]:
        check_is_fitted(self)
        with as_sklearn_refuses():
            return route_frame(read_frame(self, X, self._names), self.tree_._flat.structure)


def _read_labels(y: Any) -> tuple[NDArray[Any], NDArray[np.intp]]:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    labels = check_array(column_or_1d(y, warn=True), dtype=None, ensure_2d=False, input_name="y")
    for label in set(labels.tolist()) if labels.dtype == object else ():
        clean_label(label)
    check_classification_targets(labels)
    return np.unique(labels, return_inverse=True)


def _read_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64]:
    given = np.asarray(1.0 if sample_weight is None else sample_weight, np.float64)
    if given.shape not in ((), (n_rows,)):
        raise ValueError(f"X has {n_rows} rows, but sample_weight has the shape {given.shape}")
    if not given.any():
        raise ValueError("every weight in sample_weight is zero, so there is nothing to learn")
    return np.broadcast_to(given, n_rows)


document(SparseTreeClassifier, Defaults, SparseTreeClassifier().get_params())
