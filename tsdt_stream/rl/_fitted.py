"""A tree that learns no more. This module needs no extra, so that any install opens its file."""

import io
import os
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.files import replacing
from tsdt_stream._core.jit import Floats, Ints, Longs
from tsdt_stream._data.frames import as_frame
from tsdt_stream._data.scalars import show
from tsdt_stream._data.schema import Schema
from tsdt_stream._storage.fitted import read_tree, write_tree
from tsdt_stream._tree.routing import route_frame
from tsdt_stream._tree.tree import Tree
from tsdt_stream._tree.views import TreeViews


class FittedTree(TreeViews):
    """One tree grown on a table. It reads a frame's columns by name, and an array's by place."""

    def __init__(self, tree: Tree, schema: Schema) -> None:
        """Private: trees come from a classifier, an environment or `load`."""
        self._flat, self._schema = tree._flat, schema

    @property
    def tree(self) -> Tree:
        return Tree(self._flat)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row."""
        return np.asarray(np.array(self._flat.classes)[self._codes(X)])

    def predict_proba(self, X: Any) -> Floats:
        """The class shares of each row's leaf, with the classes in sorted order."""
        return np.asarray(self._flat.probabilities[self._leaf_ids(X)])

    @property
    def n_leaves(self) -> int:
        return self.tree.n_leaves

    @property
    def f1(self) -> float:
        """The weighted F1 on the rows that it was grown on."""
        return weighted_f1(self._flat.leaf_counts)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `load`, `tsdt show` and `tsdt predict`. It holds no rows."""
        with replacing(Path(path)) as file:
            write_tree(self._flat, self._schema, file)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        with Path(path).open("rb") as file:
            return cls(*read_tree(file))

    def __getstate__(self) -> bytes:
        write_tree(self._flat, self._schema, file := io.BytesIO())
        return file.getvalue()

    def __setstate__(self, state: bytes) -> None:
        tree, self._schema = read_tree(io.BytesIO(state))
        self._flat = tree._flat

    def __repr__(self) -> str:
        return f"<FittedTree: {self.n_leaves} leaves, F1 {self.f1:.3f}>"

    def _viewed(self) -> Self:
        return self

    def _codes(self, X: Any) -> Longs:
        return np.asarray(self._flat.codes[self._leaf_ids(X)])

    def _leaf_ids(self, X: Any) -> Ints:
        if isinstance(X, np.ndarray | list):
            import pandas as pd  # noqa: PLC0415 (slow to import)

            X = pd.DataFrame(X).set_axis(list(self._schema.columns), axis=1)
        frame, structure = as_frame(X), self._flat.structure
        if lacking := structure.features.keys() - {*frame.columns}:
            raise ValueError(f"X lacks the column {min(map(show, lacking))}, which the tree tests")
        return route_frame(frame, structure)


def weighted_f1(counts: Floats) -> float:
    """The F1 of leaves that each predict their majority. `counts` is (n_leaves, n_classes)."""
    actual, guesses = counts.sum(axis=0), counts.argmax(axis=1)
    hits = np.bincount(guesses, counts.max(axis=1), len(actual))
    predicted = np.bincount(guesses, counts.sum(axis=1), len(actual))
    return float((2 * hits / np.maximum(actual + predicted, 1)) @ actual / actual.sum())
