"""The public tree: what every learner serves, and what people hand on."""

import warnings
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tsdt_stream._core.naming import public
from tsdt_stream._data.columns import RawColumn
from tsdt_stream._data.frames import as_frame, frame_like, read_frame, read_outcomes, take_series
from tsdt_stream._data.scalars import Row, as_row, show
from tsdt_stream._tree.document import CLASSIFICATION, REGRESSION, read_document
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.routing import Doubt, require_columns, route_frame
from tsdt_stream._tree.sample import Sample, read_sample
from tsdt_stream._tree.views import TreeViews

if TYPE_CHECKING:
    from tsdt_stream._tree.report.report import Report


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

        It may have been edited, or be only a root node with `{}` for each leaf; it then has no
        figures until `refit`. Anything else raises a `ValueError` that says where the fault is.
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
        return 0 if self._flat.is_empty else len(self._flat.structure.leaves)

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
        self._flat.require_answers()
        proba = self._flat.proba(self._flat.structure.leaf_of(as_row(x)))
        return dict(zip(self.classes, proba, strict=True))

    def predict_many(self, X: Any) -> Any:
        """A series of predictions, of the same kind as the pandas, polars or pyarrow frame `X`."""
        return self._predictions(X, _no_doubt)

    def predict_proba_many(self, X: Any) -> Any:
        """A frame of probabilities with a column for each class, of the same kind as `X`."""
        return self._probabilities(X, _no_doubt)

    def apply(self, X: Any) -> Any:
        """A series with the number of each row's rule, of the same kind as the frame `X`."""
        frame, structure = as_frame(X), self._flat.structure
        numbers, leaves = structure.rules, route_frame(frame, structure)
        return take_series(numbers.tolist(), np.arange(len(numbers)), leaves, like=frame)

    def refit(self, X: Any, y: Any, w: Any = 1.0) -> Self:
        """A tree with the same tests, and every answer and figure from these rows."""
        return self._refitted(self._sample(X, y, w))

    def evaluate(self, X: Any, y: Any, w: Any = 1.0, by: Any = None) -> "Report":
        """A report of how the tree fares on these rows, and in each group of the column `by`."""
        groups = None
        if by is not None:
            if not isinstance(by, Hashable):
                raise TypeError("by is the name of a column of X, and not its values")
            if by not in (frame := as_frame(X)).columns:
                raise ValueError(f"by is {show(by)}, and X has no such column")
            groups = by, read_frame(frame, lambda name: name == by)[by]
        return self._evaluated(self._sample(X, y, w), groups)

    def _sample(self, X: Any, y: Any, w: Any) -> Sample:
        frame, structure = as_frame(X), self._flat.structure
        require_columns(frame, structure)
        outcomes = read_outcomes(y, w, len(frame))
        return read_sample(self._flat, route_frame(frame, structure, is_sample=True), *outcomes)

    def _refitted(self, sample: Sample) -> Self:
        from tsdt_stream._tree import refit  # noqa: PLC0415 (Scoring needs none of it.)

        fitted = refit.refit(self._flat, sample)
        for surprise in refit.surprises(self._flat, fitted):
            warnings.warn(surprise, stacklevel=3)
        return type(self)(fitted)

    def _evaluated(self, sample: Sample, by: tuple[Any, RawColumn] | None) -> "Report":
        from tsdt_stream._tree.report.figures import figures_of  # noqa: PLC0415 (imports SciPy)
        from tsdt_stream._tree.report.report import Report  # noqa: PLC0415

        if self._flat.is_empty:
            raise ValueError("the tree has learnt no row, so it has no answers to evaluate")
        self._flat.require_answers()
        return Report(self._flat, figures_of(self._flat, sample, by))

    def _predictions(self, X: Any, doubt: Doubt) -> Any:
        flat, frame = self._flat, as_frame(X)
        flat.require_answers()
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
        flat.require_answers()
        proba = flat.probabilities.take(route_frame(frame, flat.structure, doubt), axis=0)
        return frame_like(proba, flat.classes, like=frame)

    def __eq__(self, other: object) -> bool:
        blank = {"fingerprint": None}  # JSON that has none may still be of the same tree.
        return isinstance(other, Tree) and self.to_dict() | blank == other.to_dict() | blank

    def __hash__(self) -> int:
        return hash((self._flat.structure.nodes, self.n_seen))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the versioned JSON, so that it outlives changes to the internals."""
        return self.to_dict()

    def __setstate__(self, document: dict[str, Any]) -> None:
        self._flat = read_document(document)

    def __repr__(self) -> str:
        if not (self._flat.has_figures or self._flat.is_empty):
            return f"<Tree: {self.n_leaves:,} leaves, edited>"
        return f"<Tree: {self.n_leaves:,} leaves from {self.n_seen:,} rows>"

    def _viewed(self) -> Self:
        return self
