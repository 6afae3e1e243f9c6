"""The public tree: what every learner serves, and what people hand on."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from tsdt_stream._core.naming import public
from tsdt_stream._data.frames import as_frame, frame_like, take_series
from tsdt_stream._data.scalars import Row, as_row
from tsdt_stream._tree.document import CLASSIFICATION, REGRESSION, read_document
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.routing import Doubt, route_frame
from tsdt_stream._tree.views import TreeViews


def _no_doubt(*_: object) -> tuple[()]:
    return ()


@public
class Tree(TreeViews):
    """A decision tree that predicts classes or numbers. It is immutable, and holds no rows.

    Take one from `model.tree`, or read one's JSON with `Tree.from_dict`.

    Examples
    --------
    >>> from tsdt_stream import TSDTClassifier
    >>> model = TSDTClassifier(seed=0)
    >>> for age in range(200):
    ...     model.learn_one({"age": age % 50}, "adult" if age % 50 >= 18 else "child")
    >>> tree = Tree.from_dict(model.tree.to_dict())
    >>> tree.n_leaves, tree.predict_one({"age": 12})
    (2, 'child')
    """

    __slots__ = ("_flat",)

    def __init__(self, flat: FlatTree, /) -> None:
        """Private: trees come from models and from `from_dict`."""
        self._flat = flat

    @classmethod
    def from_dict(cls, document: Mapping[str, Any] | str | bytes, /) -> Self:
        """The tree that `to_dict` described, as a dict or as JSON text.

        Anything else raises a `ValueError` that says where the fault is.
        """
        return cls(read_document(document))

    @property
    def task(self) -> str:
        """The task: "classification" or "regression"."""
        return REGRESSION if self._flat.leaf_estimates else CLASSIFICATION

    @property
    def classes(self) -> tuple[Any, ...]:
        """The classes, in the order of their probabilities. A regression tree has none."""
        return self._flat.classes

    @property
    def n_leaves(self) -> int:
        return len(self._flat.structure.leaves) if self.n_seen else 0

    @property
    def n_seen(self) -> int:
        """The rows that its model had learnt."""
        return self._flat.n_seen

    @property
    def version(self) -> int:
        """The number of times that its model's tree had changed in structure."""
        return self._flat.version

    def predict_one(self, x: Row) -> Any:
        """The class or number of the row's leaf, or None if no row was learnt."""
        return self._flat.prediction(self._flat.structure.leaf_of(as_row(x)))

    def predict_proba_one(self, x: Row) -> dict[Any, float]:
        """Each class's probability in the row's leaf."""
        self._flat.require_classes("predict_proba_one")
        proba = self._flat.proba(self._flat.structure.leaf_of(as_row(x)))
        return dict(zip(self.classes, proba, strict=True))

    def predict_many(self, X: Any) -> Any:
        """A series of predictions, of the same kind as the pandas, polars or pyarrow frame `X`."""
        return self._predictions(X, _no_doubt)

    def predict_proba_many(self, X: Any) -> Any:
        """A frame of probabilities with a column for each class, of the same kind as `X`."""
        return self._probabilities(X, _no_doubt)

    def _predictions(self, X: Any, doubt: Doubt) -> Any:
        flat, frame = self._flat, as_frame(X)
        if flat.estimates and flat.n_seen:
            answers, codes = flat.estimates.predictions, np.arange(len(flat.structure.nodes))
        else:
            kinds = set(map(type, flat.classes))
            # Only pandas can hold values of several types in one series.
            needs_one_type = len(kinds) > 1 and not frame.implementation.is_pandas_like()
            if needs_one_type and str in kinds:
                raise TypeError("the classes mix strings and numbers, which only pandas can hold")
            answers = np.array(flat.classes or [None], float if needs_one_type else object)
            codes = flat.codes
        leaves = route_frame(frame, flat.structure, doubt)
        return take_series(answers.tolist(), codes, leaves, like=frame)

    def _probabilities(self, X: Any, doubt: Doubt) -> Any:
        flat, frame = self._flat, as_frame(X)
        flat.require_classes("predict_proba_many")
        proba = flat.probabilities.take(route_frame(frame, flat.structure, doubt), axis=0)
        return frame_like(proba, flat.classes, like=frame)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self._flat.structure.nodes, self.n_seen))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the versioned JSON, so that it outlives changes to the internals."""
        return self.to_dict()

    def __setstate__(self, document: dict[str, Any]) -> None:
        self._flat = read_document(document)

    def __repr__(self) -> str:
        return f"<Tree: {self.n_leaves:,} leaves from {self.n_seen:,} rows>"

    def _viewed(self) -> Self:
        return self
