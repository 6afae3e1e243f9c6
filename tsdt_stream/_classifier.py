"""The River classifier."""

import dataclasses
import io
import numbers
import os
from collections.abc import Collection, Hashable, Iterable
from pathlib import Path
from typing import Any, Self

import graphviz
import narwhals.stable.v2 as nw
import numpy as np
from river import base
from river.utils.dataframe import to_native_frame, to_native_series

from tsdt_stream._encoding.frames import as_frame
from tsdt_stream._encoding.scalars import Row, as_row, clean_name
from tsdt_stream._exports.dot import to_graph
from tsdt_stream._exports.table import to_dataframe
from tsdt_stream._exports.text import explain
from tsdt_stream._intake import Intake
from tsdt_stream._learner import Learner
from tsdt_stream._settings import Settings
from tsdt_stream._storage.archive import replacing
from tsdt_stream._storage.state import read_learner, write_learner
from tsdt_stream._tree.routing import route_frame
from tsdt_stream._tree.tree import Tree, shares


class TSDTClassifier(base.MiniBatchClassifier):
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
        nominal = _names(nominal_attributes)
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
            caution,
            effort,
            window_size,
            max_depth,
            max_size,
            detect_drift,
            seed,
        )
        self._intake = Intake(Learner(settings))

    def learn_one(self, x: Row, y: Any, w: float = 1.0) -> None:
        """Learn a row. A bad one raises `InvalidRowError` and changes nothing."""
        self._intake.learn_row(x, y, w)

    def learn_many(self, X: Any, y: Any, w: Any = 1.0) -> None:
        """Learn a pandas, polars or pyarrow frame in order: all of it or, on an error, none."""
        self._intake.learn_frame(X, y, w)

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

    def predict_many(self, X: Any) -> Any:
        """A series of the likeliest classes, of the same kind as the frame `X`."""
        tree, frame = self._tree(), as_frame(X)
        kinds = set(map(type, tree.classes))
        is_strict = not frame.implementation.is_pandas_like()  # about one type for each series
        if is_strict and len(kinds) > 1 and str in kinds:
            raise TypeError("the classes mix strings and numbers, which only pandas can hold")
        predictions = [tree.prediction(node) for node in range(len(tree.shape.nodes))]
        answers = np.array(predictions, float if is_strict and len(kinds) > 1 else object)
        return to_native_series(answers[self._leaves_of(frame)].tolist(), name=None, like=frame)

    def predict_proba_many(self, X: Any) -> Any:
        """A frame of probabilities with a column for each class, of the same kind as `X`."""
        tree, frame = self._tree(), as_frame(X)
        proba = np.array([tree.proba(node) for node in range(len(tree.shape.nodes))])
        return to_native_frame(proba[self._leaves_of(frame)], like=frame, columns=tree.classes)

    def refine(self, seconds: float = 5.0) -> None:
        """Search on with no new rows. Stop early once the tree is proven optimal."""
        if not isinstance(seconds, numbers.Real) or not float(seconds) >= 0:
            raise ValueError(f"seconds must be a number, 0 or more, not {seconds!r}")
        self._current().refine(seconds)

    def to_dict(self) -> dict[str, Any]:
        """The tree, ready for `json.dumps`."""
        return self._tree().to_dict()

    def debug_one(self, x: Row) -> str:
        """The tests that a row passes, and what its leaf predicts."""
        return explain(self._tree(), as_row(x))

    def draw(self, max_depth: int | None = None) -> graphviz.Digraph:
        """The tree as a Graphviz graph, down to `max_depth` tests if given."""
        return to_graph(self._tree(), max_depth)

    def to_dataframe(self) -> Any:
        """The tree as a pandas frame, with a row for each node."""
        return to_dataframe(self._tree())

    @property
    def n_nodes(self) -> int:
        return len(self._intake.learner.shape.nodes) if self._intake.learner.window.stop else 0

    @property
    def n_leaves(self) -> int:
        return self.n_nodes - len(self._intake.learner.shape.splits)

    @property
    def height(self) -> int:
        """The nodes on the longest path, as River counts: a lone leaf has height 1."""
        return len(self._intake.learner.shape.path_to(self.n_nodes - 1)) if self.n_nodes else 0

    @property
    def summary(self) -> dict[str, Any]:
        """The model's size and history, and the limits that it has met."""
        learner = self._current()
        rows = learner.rows()
        return {
            "n_nodes": self.n_nodes,
            "n_branches": self.n_nodes - self.n_leaves,
            "n_leaves": self.n_leaves,
            "height": self.height,
            "n_seen": learner.window.stop,
            "n_errors": int(rows.misses[-1]) if len(rows.misses) else 0,
            "n_rows_held": len(rows.labels),
            "n_features": len(learner.encoder.columns),
            "n_classes": len(learner.encoder.classes),
            "n_drifts": learner.concept.n_drifts,
            "optimal": learner.optimal,
            "limits_met": sorted(learner.limits_met | learner.encoder.full),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole model to a file, which is replaced only once the write is complete."""
        with replacing(Path(path)) as file:
            write_learner(self._current(), file)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a saved model, to go on exactly where it stopped. No code in the file is run."""
        with Path(path).open("rb") as file:
            return cls._around(read_learner(file))

    @classmethod
    def _around(cls, learner: Learner) -> Self:
        parameters = dataclasses.asdict(learner.settings)
        parameters["nominal_attributes"] = learner.settings.nominal_attributes or None
        model = cls(**parameters)
        model._intake = Intake(learner)
        return model

    def __getstate__(self) -> dict[str, Any]:
        # In the versioned format, so that a pickle too outlives changes to the internals.
        file = io.BytesIO()
        write_learner(self._current(), file)
        return self.__dict__ | {"_intake": file.getvalue()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _intake=Intake(read_learner(io.BytesIO(state["_intake"]))))

    @property
    def _multiclass(self) -> bool:
        return True

    def _current(self) -> Learner:
        self._intake.flush()
        return self._intake.learner

    def _tree(self) -> Tree:
        return self._current().tree()

    def _leaves_of(self, frame: nw.DataFrame[Any]) -> Any:
        learner = self._intake.learner
        return route_frame(frame, learner.shape, learner.encoder)


def _names(features: Collection[Hashable] | None) -> tuple[Hashable, ...]:
    if features is None:
        return ()
    if isinstance(features, str) or not isinstance(features, Iterable):
        raise ValueError(f"nominal_attributes must be a list of names, not {features!r}")
    names = tuple(map(clean_name, features))
    return tuple(sorted(names, key=repr)) if isinstance(features, set | frozenset) else names
