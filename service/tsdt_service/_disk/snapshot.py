"""A model as bytes, and back."""

import io
from typing import NamedTuple

from pydantic_core import from_json, to_json

from tsdt_service._model.known_ids import KnownIds
from tsdt_service._model.model import Model
from tsdt_service._model.scoreboard import Scoreboard
from tsdt_service._parameters import CLASSIFIERS, PARAMETERS
from tsdt_stream._storage.learners import read_learner, write_learner


class Snapshot(NamedTuple):
    description: bytes  # JSON, to list the model without loading it
    state: bytes  # JSON
    pending: bytes  # a line for each prediction: its time, a space, and its JSON
    learner: bytes  # as `save` writes it


def take_snapshot(model: Model) -> Snapshot:
    view, learner = model.view(), io.BytesIO()
    write_learner(model.classifier._current(), learner)
    state = {
        "parameters": model.parameters,
        "incarnation": model.incarnation,
        "known_ids": list(model.known_ids.in_order),
        "scoreboard": view.scores.board.to_json(),
    }
    pending = b"\n".join(b"%r %b" % held for held in model.pending)
    return Snapshot(to_json(view.description), to_json(state), pending, learner.getvalue())


def restore_snapshot(name: str, snapshot: Snapshot) -> Model:
    state = from_json(snapshot.state)
    parameters = PARAMETERS.validate_python(state["parameters"])
    learner = read_learner(io.BytesIO(snapshot.learner))
    model = Model(
        name,
        parameters,
        CLASSIFIERS[parameters.learner]._around(learner),
        Scoreboard.from_json(state["scoreboard"], learner.n_seen),
    )
    model.incarnation, model.known_ids = state["incarnation"], KnownIds(state["known_ids"])
    for line in snapshot.pending.splitlines():
        time, prediction = line.split(b" ", 1)
        model.pending.add(from_json(prediction), float(time))
    return model
