"""The default learner's search for classes, behind scikit-learn's interface."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from tsdt_stream._core.parameters import document
from tsdt_stream._data.scalars import clean_label
from tsdt_stream._data.schema import FOR_AMOUNTS
from tsdt_stream._online.parameters import ClassifierParameters as Defaults
from tsdt_stream._river.classifier import TSDTClassifier
from tsdt_stream.sklearn._base import SparseTree
from tsdt_stream.sklearn._ensembles import costs_as_fitted


@dataclass(eq=False, repr=False, kw_only=True)
class SparseTreeClassifier(ClassifierMixin, SparseTree):  # type: ignore[misc]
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
    >>> list(model.frontier_), round(model.score(X, y), 2)
    ([1, 2, 3], 0.95)
    """

    objective: str = Defaults.objective
    class_costs: Mapping[Any, float] | str | None = None

    _streaming, _parameters = TSDTClassifier, Defaults

    def predict(self, X: Any) -> NDArray[Any]:
        leaves = self._route(X)
        return self.classes_.take(self.tree_._flat.codes.take(leaves))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each class, in the order of `classes_`."""
        leaves = self._route(X)
        return self.tree_._flat.probabilities.take(leaves, axis=0)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        directions = self.monotone.values() if isinstance(self.monotone, Mapping) else ()
        tags.classifier_tags.multi_class = not any(directions)
        return tags

    def _given(self) -> dict[str, Any]:
        return super()._given() | {"class_costs": costs_as_fitted(self.class_costs)}

    def _read_y(self, labels: NDArray[Any]) -> tuple[NDArray[Any], list[Any]]:
        for label in set(labels.tolist()) if labels.dtype == object else ():
            clean_label(label)
        if labels.dtype.kind == "f" and np.any(labels % 1):
            raise ValueError(f"Unknown label type: y is continuous. {FOR_AMOUNTS}")
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        return codes, self.classes_.tolist()


document(SparseTreeClassifier, Defaults, SparseTreeClassifier().get_params())
