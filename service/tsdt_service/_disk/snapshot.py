"""A model as bytes, and back."""

import io
import sqlite3
from typing import NamedTuple

from pydantic_core import from_json, to_json

from tsdt_service._api.parameters import PARAMETERS
from tsdt_service._disk.checksums import checksum, require
from tsdt_service._disk.state_migrations import STEPS, upgrade_state
from tsdt_service._model.decisions import Backlog
from tsdt_service._model.delay import DelayMeter
from tsdt_service._model.ledger import Ledger
from tsdt_service._model.model import HostedModel
from tsdt_service._model.sources import Sources
from tsdt_service._model.trial import Record, Trial
from tsdt_stream._engine import Engine, RootSplit
from tsdt_stream._metrics.scoreboard import board_for
from tsdt_stream._tree.inputs.profile import Spread

SLICE_BYTES = 2**26  # SQLite takes no row of over 10⁹ bytes, and copies each that it takes.
_PLAIN = ("n_changes", "n_excused", "n_foreign", "last_event", "served_since")


class Snapshot(NamedTuple):
    description: bytes  # JSON, to list the model without loading it
    state: bytes  # JSON
    ids: bytes  # as a `Ledger` writes them
    learner: bytes  # as `save` writes it

    @property
    def n_bytes(self) -> int:
        return sum(map(len, self))


def take_snapshot(model: HostedModel) -> Snapshot:
    view, learner = model.view(), io.BytesIO()
    model.engine.dump(learner)
    state = {name: getattr(model, name) for name in _PLAIN} | {
        "n_steps": len(STEPS),
        "parameters": model.parameters,
        "incarnation": model.instance_id,
        "sources": model.sources.ranges,
        "backlog": model.backlog,
        "scoreboard": view.scores.board.to_json(),
        "delays": model.delays,
        "profiles": list(model.profiles.items()),
        "records": list(model.records.items()),
        "rivals": view.rivals,
        "trial": model.trial and model.trial.to_json(len(view.tree.classes)),
    }
    return Snapshot(
        to_json(view.stored_listing), to_json(state), model.ledger.to_bytes(), learner.getvalue()
    )


def restore_snapshot(name: str, snapshot: Snapshot) -> HostedModel:
    state = from_json(snapshot.state)
    engine = Engine.load(io.BytesIO(snapshot.learner))
    upgrade_state(state, engine.n_seen)
    scoreboard = board_for(engine.task).from_json(state["scoreboard"])
    model = HostedModel(name, PARAMETERS.validate_python(state["parameters"]), engine, scoreboard)
    vars(model).update({name: state[name] for name in _PLAIN})
    model.instance_id, model.backlog = state["incarnation"], Backlog(*state["backlog"])
    model.ledger, model.sources = Ledger.from_bytes(snapshot.ids), Sources(state["sources"])
    model.delays = DelayMeter(*map(tuple, state["delays"]))
    model.rivals = [RootSplit(*rival) for rival in state["rivals"]]
    model.profiles = {n: own and [Spread(*each) for each in own] for n, own in state["profiles"]}
    model.records = {number: Record(*fields) for number, fields in state["records"]}
    model.trial = state["trial"] and Trial.from_json(state["trial"])
    model.skip_warnings()
    return model


def write_snapshot(db: sqlite3.Connection, snapshot: Snapshot) -> None:
    """Each row has the next slice of each part, and the checksum of the whole."""
    db.execute("DELETE FROM snapshot")
    seal, parts = checksum(*snapshot), [memoryview(part) for part in snapshot]
    for start in range(0, max(map(len, parts)), SLICE_BYTES):
        slices = (part[start : start + SLICE_BYTES] for part in parts)
        db.execute("INSERT INTO snapshot VALUES (?,?,?,?,?)", (seal, *slices))


def read_snapshot(db: sqlite3.Connection) -> Snapshot:
    rows = db.execute("SELECT * FROM snapshot ORDER BY rowid").fetchall()
    require(bool(rows), "the snapshot is missing")
    seals, *parts = zip(*rows, strict=True)
    is_whole = seals[0] == checksum(*(piece for part in parts for piece in part))
    require(is_whole, "the snapshot fails its checksum")
    return Snapshot(*map(b"".join, parts))
