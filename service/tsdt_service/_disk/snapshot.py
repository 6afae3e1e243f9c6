"""A model as bytes, and back."""

import io
from typing import NamedTuple

from pydantic_core import from_json, to_json

from tsdt_service._api.parameters import PARAMETERS
from tsdt_service._disk.state_migrations import STEPS, upgrade_state
from tsdt_service._model.delay import DelayMeter
from tsdt_service._model.known_ids import KnownIds
from tsdt_service._model.model import HostedModel
from tsdt_service._model.trial import Trial
from tsdt_stream._engine import Engine, RootSplit
from tsdt_stream._metrics.scoreboard import board_for


class Snapshot(NamedTuple):
    description: bytes  # JSON, to list the model without loading it
    state: bytes  # JSON
    pending: bytes  # a line for each prediction: its time, a space, and its JSON
    learner: bytes  # as `save` writes it

    @property
    def n_bytes(self) -> int:
        return sum(map(len, self))


def take_snapshot(model: HostedModel) -> Snapshot:
    view, learner = model.view(), io.BytesIO()
    model.engine.dump(learner)
    state = {
        "n_steps": len(STEPS),
        "parameters": model.parameters,
        "incarnation": model.instance_id,
        "known_ids": model.known_ids.in_order,
        "scoreboard": view.scores.board.to_json(),
        "n_changes": model.n_changes,
        "last_event": model.last_event,
        "served_since": model.served_since,
        "delays": model.delays,
        "rivals": view.rivals,
        "trial": model.trial and model.trial.to_json(len(view.tree.classes)),
    }
    pending = b"\n".join(b"%r %b" % (held.time, held.prediction) for held in model.pending)
    return Snapshot(to_json(view.listing), to_json(state), pending, learner.getvalue())


def restore_snapshot(name: str, snapshot: Snapshot) -> HostedModel:
    state = from_json(snapshot.state)
    engine = Engine.load(io.BytesIO(snapshot.learner))
    upgrade_state(state, engine.n_seen)
    scoreboard = board_for(engine.task).from_json(state["scoreboard"])
    model = HostedModel(name, PARAMETERS.validate_python(state["parameters"]), engine, scoreboard)
    model.instance_id, model.known_ids = state["incarnation"], KnownIds(state["known_ids"])
    model.n_changes, model.last_event = state["n_changes"], state["last_event"]
    model.served_since = state["served_since"]
    model.delays = DelayMeter(*map(tuple, state["delays"]))
    model.rivals = [RootSplit(*rival) for rival in state["rivals"]]
    model.serve(state["trial"] and Trial.from_json(state["trial"]))
    for line in snapshot.pending.splitlines():
        time, prediction = line.split(b" ", 1)
        model.pending.add(from_json(prediction), float(time))
    return model
