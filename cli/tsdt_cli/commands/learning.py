"""`tsdt learn`: a file's rows, through a new or a saved model."""

import json
import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from reprlib import repr as show
from typing import Any

import pyarrow as pa

from tsdt_cli.commands.terminal import progress_bar, warn
from tsdt_cli.files.examples import Examples, Roles
from tsdt_cli.files.kinds import feature_kinds, kind_of_values
from tsdt_cli.files.layout import Layout
from tsdt_cli.files.order import SORTED, LabelOrder
from tsdt_cli.files.table import Table, open_table
from tsdt_stream import InvalidRowError
from tsdt_stream._engine import DEFAULT_LEARNER, LEARNERS, Engine, learner_for
from tsdt_stream._metrics.recorder import Recorder
from tsdt_stream._metrics.scoreboard import Scores, board_for
from tsdt_stream._tree.document import CLASSIFICATION, REGRESSION


def new_model(
    learner: str | None, task: str | None, flags: dict[str, Any], assignments: Sequence[str]
) -> Engine:
    learner = learner_for(learner or DEFAULT_LEARNER, task or CLASSIFICATION)
    given = {name: value for name, value in flags.items() if value is not None}
    if task == REGRESSION and "class_costs" in given:
        raise ValueError("a regression has no classes, so it does not offer --cost; use --weight")
    known = {parameter.name for parameter in LEARNERS[learner]} - {"nominal_attributes"}
    return Engine(learner, **given | read_assignments(assignments, known))


def load_model(path: Path, task: str | None) -> Engine:
    with path.open("rb") as file:
        model = Engine.load(file)
    if task not in (None, model.task):
        raise ValueError(f"the saved model's task is {model.task}, and cannot become {task}")
    return model


def read_assignments(assignments: Sequence[str], known: Collection[str]) -> dict[str, Any]:
    parameters: dict[str, Any] = {}
    for assignment in assignments:
        name, _, text = assignment.partition("=")
        if name not in known:
            raise ValueError(f"--set takes one of {', '.join(sorted(known))}, not {show(name)}")
        if name == "exclude" and not text.startswith("["):
            parameters[name] = [*parameters.get(name, ()), *map(str.strip, text.split(","))]
            continue
        try:
            parameters[name] = json.loads(text if text.startswith(("{", "[")) else text.lower())
        except ValueError:
            parameters[name] = text
    return parameters


def read_costs(flags: Sequence[str] | None) -> dict[str, float] | str | None:
    if not flags or flags == ["balanced"]:
        return "balanced" if flags else None
    costs = {}
    for flag in flags:
        try:
            label, cost = flag.rsplit("=", 1)
            costs[label] = float(cost)
        except ValueError:
            raise ValueError(f"--cost takes LABEL=COST, as in fraud=20, not {show(flag)}") from None
    return costs


def learn_file(
    model: Engine, layout: Layout, roles: Roles, shuffle_seed: int | None, *, is_new: bool
) -> tuple[Engine, Scores | None]:
    """The model and its scores on the file. A sorted file has none, as they would be false."""
    kinds = feature_kinds(model.features)
    known = {name: kind for name, kind in kinds.items() if isinstance(name, str)}
    if roles.label.casefold() in map(str.casefold, known):
        raise ValueError(f"{show(roles.label)} is a feature of the saved model, not its label")
    is_regression = model.task == REGRESSION
    if model.classes:
        known[roles.label] = kind_of_values(model.classes)
    with (
        open_table(replace(layout, remembered=model.notes), roles.label, warn) as table,
        progress_bar("Learning", table.queries.count_rows) as advance,
    ):
        model = _spelt_as_in(table, roles, model) if is_new else model
        excluded = _excluded_columns(table, model)
        roles = roles._replace(ignore=[*roles.ignore, *excluded], is_regression=is_regression)
        examples = Examples(table, roles, warn, known)
        examples.advise(is_regression=is_regression)
        model = _with_categories(model, examples.numbers_as_categories, is_new=is_new)
        model.notes = {**model.notes, **table.rules}
        recorder, order, n_before = Recorder(board_for(model.task)()), LabelOrder(), model.n_seen
        model.listen(recorder)
        for X, y, w, *_ in examples.batches(shuffle_seed):
            for name in set(excluded.values()):  # The model notes only that the column came.
                X = X.append_column(name, pa.nulls(len(X)))  # noqa: PLW2901
            try:
                model.learn_frame(X, y, w)
            except InvalidRowError as error:
                raise ValueError(error.cause) from None
            if not is_regression:  # A regressor warns of sorted targets itself.
                order.add(y)
            recorder.take_changes()
            scores = recorder.scoreboard(len(model.classes))
            advance(model.n_seen - n_before)
    if order.is_sorted:
        warn(SORTED)
        return model, None
    return model, None if "sorted" in model.warnings else scores.board.overall_scores()


def _spelt_as_in(table: Table, roles: Roles, model: Engine) -> Engine:
    """A new model whose constraints name columns as the file does. An unknown one is refused."""
    parameters = model.parameters
    targets = {table.find(name) for name in (roles.label, roles.weight) if name}

    def find(name: str, unused: Collection[str]) -> str:
        if (spelled := table.find(str(name))) in unused:
            raise ValueError(f"a constraint names {show(name)}, which is not used as a feature")
        return spelled

    if monotone := parameters.get("monotone"):
        unused = targets.union(*map(table.find_all, roles.ignore))
        parameters["monotone"] = {find(name, unused): sign for name, sign in monotone.items()}
    if excluded := parameters.get("exclude"):
        parameters["exclude"] = [
            find(part, targets) for name in excluded for part in table.find_all(str(name))
        ]
    return Engine(model.learner, **parameters)


def _excluded_columns(table: Table, model: Engine) -> dict[str, str]:
    """The model's name for each excluded column, by the file's name."""
    excluded = model.parameters.get("exclude") or ()
    spelled = {name.casefold(): name for name in excluded if isinstance(name, str)}
    return {name: spelled[name.casefold()] for name in table.names if name.casefold() in spelled}


def _with_categories(model: Engine, names: set[str], *, is_new: bool) -> Engine:
    if is_new:
        return Engine(model.learner, **model.parameters | {"nominal_attributes": names or None})
    categorical = [name for name, known in model.features.items() if known is not None]
    if late := names.difference(model.parameters["nominal_attributes"] or (), categorical):
        raise ValueError(f"{show(min(late))} cannot become categorical in a saved model")
    return model


def check_writable(path: Path, source: Path) -> None:
    """Refuse a bad path before learning, so that no work is lost."""
    if path.exists() and source.exists() and path.samefile(source):
        raise ValueError(f"--save would replace {source}, the file to learn from")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise ValueError(f"cannot save to {path}: {path.parent} is not a folder that takes files")
