"""A tree that learns no more. It needs no extra, so that any install opens its file."""

import io
import os
from pathlib import Path
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from tsdt_stream._encoding.encoder import Encoder
from tsdt_stream._encoding.frames import as_frame
from tsdt_stream._encoding.scalars import show
from tsdt_stream._jit import Floats, Ints
from tsdt_stream._storage.archive import replacing
from tsdt_stream._storage.fitted import read_tree, write_tree
from tsdt_stream._tree.routing import route_frame
from tsdt_stream._tree.tree import Tree
from tsdt_stream._views import TreeViews


class FittedTree(TreeViews):
    """One tree grown on a table. It reads a frame's columns by name, and an array's by place."""

    def __init__(self, tree: Tree, encoder: Encoder) -> None:
        """Private: trees come from a classifier, an environment or `load`."""
        self._own, self._encoder = tree, encoder

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row."""
        return np.asarray(np.array(self._own.classes)[self.predict_proba(X).argmax(axis=1)])

    def predict_proba(self, X: Any) -> Floats:
        """The class shares of each row's leaf, with the classes in sorted order."""
        return np.asarray(self._own.proba_by_node()[self._leaves_of(self._as_frame(X))])

    @property
    def n_leaves(self) -> int:
        return len(self._own.shape.leaves)

    @property
    def f1(self) -> float:
        """The weighted F1 on the rows that it was grown on."""
        return weighted_f1(self._own.leaf_counts)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `load`, `tsdt show` and `tsdt predict`. It holds no rows."""
        with replacing(Path(path)) as file:
            write_tree(self._own, self._encoder, file)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        with Path(path).open("rb") as file:
            return cls(*read_tree(file))

    def __getstate__(self) -> bytes:
        file = io.BytesIO()
        write_tree(self._own, self._encoder, file)
        return file.getvalue()

    def __setstate__(self, state: bytes) -> None:
        self._own, self._encoder = read_tree(io.BytesIO(state))

    def __repr__(self) -> str:
        return f"<FittedTree: {self.n_leaves} leaves, F1 {self.f1:.3f}>"

    def _repr_html_(self) -> str:
        return self.export("svg")

    def _tree(self) -> Tree:
        return self._own

    def _as_frame(self, X: Any) -> nw.DataFrame[Any]:
        if isinstance(X, np.ndarray | list):
            import pandas as pd  # noqa: PLC0415 (slow to import)

            X = pd.DataFrame(X).set_axis(list(self._encoder.columns), axis=1)
        frame = as_frame(X)
        if lacking := {s.feature for s in self._own.shape.splits.values()} - {*frame.columns}:
            raise ValueError(f"X lacks the column {min(map(show, lacking))}, which the tree tests")
        return frame

    def _leaves_of(self, frame: nw.DataFrame[Any]) -> Ints:
        return route_frame(frame, self._own.shape, self._encoder)


def weighted_f1(counts: Floats) -> float:
    """Of leaves that each predict their majority, from their class counts."""
    actual, guesses = counts.sum(axis=0), counts.argmax(axis=1)
    hits = np.bincount(guesses, counts.max(axis=1), len(actual))
    predicted = np.bincount(guesses, counts.sum(axis=1), len(actual))
    return float((2 * hits / np.maximum(actual + predicted, 1)) @ actual / actual.sum())
