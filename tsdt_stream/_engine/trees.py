"""Reads a `Tree` in the ways that hosts need and its public methods do not offer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import xlogy

from tsdt_stream._core.errors import InvalidRowError, ModelFileError
from tsdt_stream._data.nesting import flatten
from tsdt_stream._data.scalars import Name, Row, as_row, clean_row
from tsdt_stream._engine.engine import Features, Notes
from tsdt_stream._learners import read_learner
from tsdt_stream._storage import fitted
from tsdt_stream._stream.contract import Memo
from tsdt_stream._tree import diff
from tsdt_stream._tree.exports.formats import WRITERS
from tsdt_stream._tree.exports.outline import Outline, to_outline
from tsdt_stream._tree.exports.text import steps_to
from tsdt_stream._tree.tree import Tree

EXPORTS = tuple(WRITERS)


def open_tree(path: Path) -> tuple[Tree, Features, Notes]:
    """The tree in any saved model or in a tree's JSON; the features that it tests; its notes."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":  # A saved model is a zip file.
            try:
                tree = Tree.from_dict(path.read_bytes())
            except ValueError as error:
                raise ModelFileError(f"the file is not a saved model, and {error}") from None
            return tree, tree._flat.structure.features, {}
        if fitted.holds_tree(file):
            tree, schema = fitted.read_tree(file)
        else:
            learner = read_learner(file)
            tree, schema = learner.tree(), learner.schema
    known = dict(schema.features())
    return tree, {name: known[name] for name in tree._flat.structure.features}, schema.notes


def decide(tree: Tree, x: Row) -> dict[str, Any]:
    """A row's `prediction` and `path`, with `classes` and `proba`, or `std` and `n_rows`."""
    flat, x = tree._flat, clean_row(flatten(as_row(x)))
    leaf, doubts = flat.structure.leaf_of(x, False), flat.structure.doubts
    path = steps_to(flat.structure, leaf, x)
    found = (doubts.about(step.feature, x.get(step.feature), x) for step in path)
    warnings = list(dict.fromkeys(filter(None, found)))
    doubt: dict[str, Any]
    if flat.estimates:
        doubt = {"std": flat.estimates.stds.item(leaf), "n_rows": int(flat.row_counts.item(leaf))}
    else:
        doubt = {"classes": list(flat.classes), "proba": flat.proba(leaf)}
    return {
        "prediction": flat.prediction(leaf),
        **doubt,
        "path": [step._asdict() for step in path],
        **({"warnings": warnings} if warnings else {}),
    }


def predict_rows(tree: Tree, xs: Sequence[Row]) -> list[tuple[Any, list[float]]]:
    """Each row's prediction and any probabilities, with no warnings. A refused row has neither."""
    flat = tree._flat
    answers = Memo(lambda leaf: (flat.prediction(leaf), [] if flat.estimates else flat.proba(leaf)))

    def answer(x: Row) -> tuple[Any, list[float]]:
        try:
            return answers[flat.structure.leaf_of(x, False)]  # type: ignore[no-any-return]
        except InvalidRowError:
            return None, []

    return list(map(answer, xs))


def objective_of(tree: Tree) -> str | None:
    return tree._flat.objective


def is_optimal(tree: Tree) -> bool:
    return tree._flat.optimal


def is_weighted(tree: Tree) -> bool:
    return tree._flat.is_weighted


def tested_features(tree: Tree) -> list[Name]:
    return list(tree._flat.structure.features)


def compare(old: Tree, new: Tree) -> dict[str, Any]:
    return diff.compare(old._flat, new._flat)


def class_position(tree: Tree, label: object) -> int:
    """A label's place in `classes`, or a `ValueError` that lists them."""
    return tree._flat.code_of(label)


def fit_to_own_rows(tree: Tree) -> tuple[float, float, list[Name]]:
    """Its accuracy and log loss, or its R² and RMSE, on the rows it counts; and what it tests."""
    flat = tree._flat
    shares = flat.leaf_counts / flat.leaf_counts.sum()
    if flat.estimates:
        predictions, means, stds = flat.estimates
        rmse = float(np.sqrt(shares[:, 0] @ (stds**2 + (predictions - means) ** 2)))
        return 1 - (rmse / stds.item(0)) ** 2 if stds[0] else 0.0, rmse, [*flat.structure.features]
    accuracy = np.take_along_axis(shares, flat.codes[:, None], axis=1).sum()
    log_loss = 0.0 - xlogy(shares, flat.probabilities).sum()
    return float(accuracy), float(log_loss), list(flat.structure.features)


def outline(tree: Tree, previous: Tree | None) -> tuple[Outline, dict[int, str]]:
    """A tree in the words of the exports and, by node, how it differs from the version before."""
    old = previous._flat if previous else None
    return to_outline(tree._flat), dict(diff.differences(old, tree._flat))
