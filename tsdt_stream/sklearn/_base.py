"""What the scikit-learn estimators have in common: each fits a table through an engine."""

import copy
import numbers
import warnings
from collections.abc import Collection, Hashable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_consistent_length, check_is_fitted, check_random_state

from tsdt_stream._engine import Engine
from tsdt_stream._online.parameters import OnlineParameters
from tsdt_stream._river.base import TreeModel
from tsdt_stream._tree.importance import importances
from tsdt_stream._tree.routing import route_frame
from tsdt_stream._tree.tree import Tree
from tsdt_stream.sklearn._input import (
    as_sklearn_refuses,
    check_names,
    read_column,
    read_frame,
    unordered_categories,
)

_DEEPEST = 64  # the most that `max_depth` takes


@dataclass(eq=False, repr=False)
class SparseTree(BaseEstimator):  # type: ignore[misc]
    split_penalty: float = OnlineParameters.split_penalty
    _: KW_ONLY
    max_leaves: int | None = None
    min_leaf_rows: int = 1
    monotone: Mapping[Any, int] | None = None
    exclude: Collection[Hashable] | None = None
    max_depth: int | None = OnlineParameters.max_depth
    nominal_attributes: Collection[Hashable] | None = None
    time_attributes: Collection[Hashable] | None = None
    fixed_splits: Any = None
    caution: float = OnlineParameters.caution
    effort: float = OnlineParameters.effort
    random_state: int | np.random.RandomState | None = None

    _streaming: ClassVar[type[TreeModel]]
    _parameters: ClassVar[type[OnlineParameters]]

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

    def apply(self, X: Any) -> NDArray[np.int64]:
        """The number of each row's rule."""
        leaves = self._route(X)
        return np.asarray(self.tree_._flat.structure.rules.take(leaves))

    def decision_path(self, X: Any) -> Any:
        """A sparse matrix of the nodes that each row passes, numbered as in `to_dataframe`."""
        leaves, structure = self._route(X), self.tree_._flat.structure
        paths = [(leaf, node) for leaf in structure.leaves for node in structure.path_to(leaf)]
        shape, marks = (len(structure.nodes),) * 2, np.ones(len(paths), np.int64)
        return csr_matrix((marks, tuple(np.transpose(paths))), shape)[leaves]

    def alternatives(self, n: int = 5) -> list[Tree]:
        """Up to `n` trees that differ and are about as good, with `tree_` first."""
        check_is_fitted(self)
        return [self.tree_, *self._stream.alternatives(n)[1:]]

    def to_river(self) -> Any:
        """A new streaming model that holds these rows, serves this tree, and goes on learning."""
        check_is_fitted(self)
        return copy.deepcopy(self._stream)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _given(self) -> dict[str, Any]:
        """The parameters, as the engine takes them."""
        given: dict[str, Any] = self.get_params()
        return given | {"max_depth": _DEEPEST if self.max_depth is None else self.max_depth}

    def _read_y(self, y: NDArray[Any], /) -> tuple[NDArray[Any], list[Any] | None]:
        """The labels and the classes, as `Engine.of_table` takes them."""
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        frame = read_frame(self, X, None)
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        labels, classes = self._read_y(read_column(y))
        check_consistent_length(range(len(frame)), labels)
        given = self._given()
        seed = given.pop("random_state")
        if not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(2**31)
        checked = self._parameters(**given, window_size=10**9)
        for parameter in ("nominal_attributes", "time_attributes", "monotone", "exclude"):
            check_names(parameter, getattr(checked, parameter), frame.columns)
        check_names("fixed_splits", checked._fixed.as_given, frame.columns)
        nominal = dict.fromkeys([*(checked.nominal_attributes or ()), *unordered_categories(frame)])
        given |= {"nominal_attributes": list(nominal) or None, "seed": seed}
        weights = _read_weights(sample_weight, len(frame))
        engine, self.frontier_ = Engine.of_table(
            frame.to_native(), labels, classes, weights, **given
        )
        self._stream, self._names = self._streaming._around(engine), frame.columns
        self.tree_ = self.frontier_[max(self.frontier_)]
        shares = dict.fromkeys(self._names, 0.0)
        for name, share in importances(self.tree_._flat).items():
            outer = (column for column in shares if str(name).startswith(f"{column}."))
            shares[name if name in shares else next(outer)] += share
        self.feature_importances_ = np.array(list(shares.values()))

    def _route(self, X: Any) -> NDArray[np.int32]:
        check_is_fitted(self)
        structure = self.tree_._flat.structure
        with as_sklearn_refuses():
            frame = read_frame(self, X, self._names, structure.as_given)
            return route_frame(frame, structure, self._stream._engine.doubt_gaps)


def _read_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64]:
    given = np.asarray(1.0 if sample_weight is None else sample_weight, np.float64)
    if given.shape not in ((), (n_rows,)):
        raise ValueError(f"X has {n_rows} rows, but sample_weight has the shape {given.shape}")
    if not given.any():
        raise ValueError("every weight in sample_weight is zero, so there is nothing to learn")
    return np.broadcast_to(given, n_rows)
