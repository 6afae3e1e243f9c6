"""The default learner's search for numbers, behind scikit-learn's interface."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from tsdt_stream._core.parameters import document
from tsdt_stream._online.parameters import RegressorParameters as Defaults
from tsdt_stream._river.regressor import TSDTRegressor
from tsdt_stream._tree.flat import no_classes
from tsdt_stream.sklearn._base import SparseTree


class SparseTreeRegressor(RegressorMixin, SparseTree):  # type: ignore[misc]
    """The smallest accurate regression tree for a table, under a reviewer's constraints.

    The estimator takes tables as `SparseTreeClassifier` does, and targets in any unit. It has the
    same `tree_` and `frontier_`; `feature_importances_` are shares of the fall in squared error.

    Parameters
    ----------
    {parameters}
    random_state
        With the same rows, in any order, the same whole number gives the same tree.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = SparseTreeRegressor(max_leaves=3, random_state=0).fit(X, y)
    >>> list(model.frontier_), round(model.score(X, y), 1)
    ([1, 2, 3], 0.4)
    """

    _streaming, _parameters = TSDTRegressor, Defaults

    def predict(self, X: Any) -> NDArray[np.float64]:
        leaves, flat = self._route(X), self.tree_._flat
        return np.array([flat.prediction(node) for node in range(len(flat.counts))]).take(leaves)

    @property
    def predict_proba(self) -> Any:
        """Refused as an attribute, since scikit-learn looks for it with `hasattr`."""
        raise AttributeError(no_classes("predict_proba"))

    def _read_y(self, targets: NDArray[Any]) -> tuple[NDArray[Any], None]:
        return targets.astype(float) if targets.dtype == bool else targets, None


document(SparseTreeRegressor, Defaults, SparseTreeRegressor().get_params())
