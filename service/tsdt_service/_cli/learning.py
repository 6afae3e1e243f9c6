"""`tsdt learn`: a file's rows, through a new or a saved model."""

import json
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from reprlib import repr as show
from typing import Any

from tsdt_service._cli.models import feature_kinds, kind_of
from tsdt_service._cli.terminal import progress_bar, warn
from tsdt_service._tables.examples import Examples, Roles
from tsdt_service._tables.layout import Layout
from tsdt_service._tables.table import open_table
from tsdt_stream import InvalidRowError, Tree
from tsdt_stream._engine import DEFAULT_LEARNER, LEARNERS, Engine


def new_model(learner: str | None, flags: dict[str, Any], assignments: Sequence[str]) -> Engine:
    learner = learner or DEFAULT_LEARNER
    given = {name: value for name, value in flags.items() if value is not None}
    known = {own.name for own in LEARNERS[learner]} - {"nominal_attributes"}
    return Engine(learner, **given | read_assignments(assignments, known))


def load_model(path: Path) -> Engine:
    with path.open("rb") as file:
        return Engine.load(file)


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
    model: Engine, layout: Layout, roles: Roles, shuffle_seed: int | None, *, is_new: bool
) -> Engine:
    kinds = feature_kinds(model.features)
    known = {name: kind for name, kind in kinds.items() if isinstance(name, str)}
    if roles.label.casefold() in map(str.casefold, known):
        raise ValueError(f"{show(roles.label)} is a feature of the saved model, not its label")
    if model.classes:
        known[roles.label] = kind_of(model.classes)
    with (
        open_table(layout, roles.label, warn) as table,
        progress_bar("Learning", table.count_rows) as advance,
    ):
        examples = Examples(table, roles, warn, known)
        examples.advise(is_shuffled=shuffle_seed is not None)
        model = _with_categories(model, examples.numbers_as_categories, is_new=is_new)
        n_rows = 0
        for X, y, _ in examples.batches(shuffle_seed):
            try:
                model.learn_frame(X, y)
            except InvalidRowError as error:
                raise ValueError(error.cause) from None
            n_rows += len(X)
            advance(n_rows)
    return model


def _with_categories(model: Engine, names: set[str], *, is_new: bool) -> Engine:
    if is_new:
        return Engine(model.learner, **model.parameters | {"nominal_attributes": names or None})
    categorical = [name for name, known in model.features.items() if known is not None]
    if late := names.difference(model.parameters["nominal_attributes"] or (), categorical):
        raise ValueError(f"{show(min(late))} cannot become categorical in a saved model")
    return model


def check_writable(path: Path, source: Path) -> None:
    """Before the learning, which would be lost."""
    if path.exists() and source.exists() and path.samefile(source):
        raise ValueError(f"--save would replace {source}, the file to learn from")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise ValueError(f"cannot save to {path}: {path.parent} is not a folder that takes files")


def describe_size(tree: Tree) -> str:
    leaves = f"{tree.n_leaves:,} {'leaf' if tree.n_leaves == 1 else 'leaves'}"
    return f"{leaves} from {tree.n_seen:,} rows."


def verdict(model: Engine) -> str:
    summary, accuracy = model.summary, model.tree.to_dict()["accuracy"]
    n_scored = max(summary["n_seen"] - 1, 1)
    return (
        f"{describe_size(model.tree)} Accuracy on new rows: {accuracy['mean']:.1%} "
        f"± {200 * accuracy['std']:.1f} ({1 - summary['n_errors'] / n_scored:.1%} while learning)."
    )


def print_warnings(model: Engine) -> None:
    summary, window = model.summary, model.parameters.get("window_size", 0)
    if summary["n_drifts"] and summary["n_rows_held"] < min(summary["n_seen"], window):
        warn(
            f"the rows changed on the way, so the tree is for the last {summary['n_rows_held']:,}; "
            "if their order means nothing, pass --shuffle"
        )
    for warning in summary["warnings"]:
        warn(warning)
