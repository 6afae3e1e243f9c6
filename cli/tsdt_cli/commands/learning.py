"""The flags of `tsdt learn`, as a new or a saved model."""

import json
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from reprlib import repr as show
from typing import Any

from tsdt_stream._engine import DEFAULT_LEARNER, LEARNERS, Engine, learner_for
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
        if name in ("exclude", "time_attributes") and not text.startswith("["):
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


def check_writable(path: Path, source: Path) -> None:
    """Refuse a bad path before learning, so that no work is lost."""
    if path.exists() and source.exists() and path.samefile(source):
        raise ValueError(f"--save would replace {source}, the file to learn from")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise ValueError(f"cannot save to {path}: {path.parent} is not a folder that takes files")
