"""`tsdt learn`: a file's rows, through a new or a saved model."""

import inspect
import json
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from tsdt_service._cli.models import Learner, Model, feature_kinds, kind_of, load_learner
from tsdt_service._cli.terminal import progress_bar, warn
from tsdt_service._tables.examples import Examples, Roles
from tsdt_service._tables.layout import Layout
from tsdt_service._tables.table import open_table
from tsdt_stream import ClassicTSDTClassifier, InvalidRowError, TSDTClassifier
from tsdt_stream._encoding.scalars import show


def new_model(learner: str, settings: dict[str, Any], assignments: Sequence[str]) -> Learner:
    kind = ClassicTSDTClassifier if learner == "classic" else TSDTClassifier
    parameters = {name: value for name, value in settings.items() if value is not None}
    known = inspect.signature(kind).parameters.keys() - {"nominal_attributes"}
    return kind(**parameters | read_assignments(assignments, known))


def read_assignments(assignments: Sequence[str], known: Collection[str]) -> dict[str, Any]:
    parameters = {}
    for assignment in assignments:
        name, _, text = assignment.partition("=")
        if name not in known:
            raise ValueError(f"--set takes one of {', '.join(sorted(known))}, not {show(name)}")
        try:
            parameters[name] = json.loads(text.lower())
        except ValueError:
            parameters[name] = text
    return parameters


def learn_file(
    start: Learner | Path, layout: Layout, roles: Roles, shuffle_seed: int | None
) -> Learner:
    model = load_learner(start) if isinstance(start, Path) else start
    known = {name: kind for name, kind in feature_kinds(model).items() if isinstance(name, str)}
    encoder = model._encoder
    if roles.label.casefold() in map(str.casefold, known):
        raise ValueError(f"{show(roles.label)} is a feature of the saved model, not its label")
    if encoder.labels:
        known[roles.label] = kind_of(encoder.labels)
    with (
        open_table(layout, roles.label, warn) as table,
        progress_bar("Learning", table.count_rows) as advance,
    ):
        examples = Examples(table, roles, warn, known)
        examples.advise(is_shuffled=shuffle_seed is not None)
        if not isinstance(start, Path):
            model = model.clone({"nominal_attributes": examples.numbers_as_categories or None})
        elif late := examples.numbers_as_categories - encoder.nominal - encoder.vocabularies.keys():
            raise ValueError(f"{show(min(late))} cannot become categorical in a saved model")
        n_rows = 0
        for X, y, _ in examples.batches(shuffle_seed):
            try:
                model.learn_many(X, y)
            except InvalidRowError as error:
                raise ValueError(error.cause) from None
            n_rows += len(X)
            advance(n_rows)
    return model


def check_writable(path: Path, source: Path) -> None:
    """Before the learning, which would be lost."""
    if path.exists() and source.exists() and path.samefile(source):
        raise ValueError(f"--save would replace {source}, the file to learn from")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise ValueError(f"cannot save to {path}: {path.parent} is not a folder that takes files")


def describe_size(model: Model) -> str:
    leaves = f"{model.n_leaves:,} {'leaf' if model.n_leaves == 1 else 'leaves'}"
    return f"{leaves} from {model._tree().n_seen:,} rows."


def verdict(model: Learner) -> str:
    summary, accuracy = model.summary, model.to_dict()["accuracy"]
    n_scored = max(summary["n_seen"] - 1, 1)
    return (
        f"{describe_size(model)} Accuracy on new rows: {accuracy['mean']:.1%} "
        f"± {200 * accuracy['std']:.1f} ({1 - summary['n_errors'] / n_scored:.1%} while learning)."
    )


def warn_of_forgetting(model: Learner) -> None:
    summary = model.summary
    window = getattr(model, "window_size", 0)
    if summary["n_drifts"] and summary["n_rows_held"] < min(summary["n_seen"], window):
        warn(
            f"the rows changed on the way, so the tree is for the last {summary['n_rows_held']:,}; "
            "if their order means nothing, pass --shuffle"
        )
    for limit in summary["limits_met"]:
        warn(f"the model met its limit {limit}")
