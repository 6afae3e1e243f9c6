"""The default learner's search for numbers, behind scikit-learn's interface."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_array, column_or_1d

from tsdt_stream._core.parameters import document
from tsdt_stream._online.parameters import RegressorParameters as Defaults
from tsdt_stream._river.regressor import TSDTRegressor
from tsdt_stream._tree.flat import no_classes
from tsdt_stream.sklearn._base import SparseTree


class SparseTreeRegressor(RegressorMixin, SparseTree):  # type: ignore[misc]
    """The smallest accurate regression tree for a table, under a reviewer's constraints.

    It takes tables as `SparseTreeClassifier` does, and targets in any unit.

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
        Each feature's share of the fall in squared error.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = SparseTreeRegressor(max_leaves=3, random_state=0).fit(X, y)
    >>> list(model.frontier_), round(model.score(X, y), 1)
    ([1, 2, 3], 0.4)
    """

    _streaming, _parameters = TSDTRegressor, Defaults

    def __init__(
        self,
        split_penalty: float = Defaults.split_penalty,
        *,
        max_leaves: int | None = None,
        min_leaf_rows: int = 1,
        monotone: Mapping[Any, int] | None = None,
        exclude: Collection[Hashable] | None = None,
        max_depth: int = Defaults.max_depth,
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
        self.nominal_attributes = nominal_attributes
        self.caution = caution
        self.effort = effort
        self.random_state = random_state

    def predict(self, X: Any) -> NDArray[np.float64]:
        leaves, flat = self._route(X), self.tree_._flat
        return np.array([flat.prediction(node) for node in range(len(flat.counts))]).take(leaves)

    @property
    def predict_proba(self) -> Any:
        """Refused as an attribute, since scikit-learn looks for it with `hasattr`."""
        raise AttributeError(no_classes("predict_proba"))

    def _read_y(self, y: Any) -> tuple[NDArray[Any], None]:
        targets = check_array(
            column_or_1d(y, warn=True), dtype=None, ensure_2d=False, input_name="y"
        )
        return targets.astype(float) if targets.dtype == bool else targets, None


document(SparseTreeRegressor, Defaults, SparseTreeRegressor().get_params())
