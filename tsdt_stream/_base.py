"""What the two River classifiers have in common."""

import dataclasses
import io
import os
from collections.abc import Collection, Hashable, Iterable
from pathlib import Path
from typing import Any, Generic, Self

import narwhals.stable.v2 as nw
import numpy as np
from river import base
from river.utils.dataframe import to_native_frame, to_native_series

from tsdt_stream._contract import AnyLearner
from tsdt_stream._encoding.encoder import Encoder
from tsdt_stream._encoding.frames import as_frame
from tsdt_stream._encoding.scalars import Row, clean_name
from tsdt_stream._errors import ModelFileError
from tsdt_stream._intake import Intake
from tsdt_stream._storage.archive import replacing
from tsdt_stream._storage.learners import read_learner, write_learner
from tsdt_stream._tree.routing import route_frame
from tsdt_stream._tree.tree import Tree
from tsdt_stream._views import TreeViews


class TreeClassifier(base.MiniBatchClassifier, TreeViews, Generic[AnyLearner]):
    _learner_type: type[AnyLearner]
    _intake: Intake[AnyLearner]

    def learn_one(self, x: Row, y: Any, w: float = 1.0) -> None:
        """Learn a row. A bad one raises `InvalidRowError` and changes nothing."""
        self._intake.learn_row(x, y, w)

    def learn_many(self, X: Any, y: Any, w: Any = 1.0) -> None:
        """Learn a pandas, polars or pyarrow frame in order: all of it or, on an error, none."""
        self._intake.learn_frame(X, y, w)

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
        proba = tree.proba_by_node()[self._leaves_of(frame)]
        return to_native_frame(proba, like=frame, columns=tree.classes)

    @property
    def n_nodes(self) -> int:
        return len(self._intake.learner.shape.nodes) if self._intake.learner.n_seen else 0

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
        return {
            "n_nodes": self.n_nodes,
            "n_branches": self.n_nodes - self.n_leaves,
            "n_leaves": self.n_leaves,
            "height": self.height,
            "n_seen": learner.n_seen,
            "n_features": len(learner.encoder.columns),
            "n_classes": len(learner.encoder.classes),
            **learner.facts(),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole model to a file, which is replaced only once the write is complete."""
        with replacing(Path(path)) as file:
            write_learner(self._current(), file)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a saved model, to go on exactly where it stopped. No code in the file is run."""
        with Path(path).open("rb") as file:
            learner = read_learner(file)
        if not isinstance(learner, cls._learner_type):
            raise ModelFileError(f"the model is not a {cls.__name__}; load it with its own class")
        return cls._around(learner)

    @classmethod
    def _around(cls, learner: AnyLearner) -> Self:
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

    def _repr_html_(self) -> str:
        """In a notebook: the tree or, until there is one, River's view of the parameters."""
        return self.export("svg") if self._intake.n_seen else str(super()._repr_html_())

    @property
    def _multiclass(self) -> bool:
        return True

    def _current(self) -> AnyLearner:
        self._intake.flush()
        return self._intake.learner

    def _tree(self) -> Tree:
        return self._current().tree()

    @property
    def _encoder(self) -> Encoder:
        return self._intake.learner.encoder

    def _leaves_of(self, frame: nw.DataFrame[Any]) -> Any:
        return route_frame(frame, self._intake.learner.shape, self._encoder)


def clean_names(features: Collection[Hashable] | None) -> tuple[Hashable, ...]:
    if features is None:
        return ()
    if isinstance(features, str) or not isinstance(features, Iterable):
        raise ValueError(f"nominal_attributes must be a list of names, not {features!r}")
    names = tuple(map(clean_name, features))
    return tuple(sorted(names, key=repr)) if isinstance(features, set | frozenset) else names
