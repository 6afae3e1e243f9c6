"""A model from a file that a client has sent, and which may be anything."""

from reprlib import repr as show
from typing import IO

from pydantic_core import to_json

from tsdt_service._api.errors import BadInputError, as_bad_input
from tsdt_service._api.limits import MAX_CLASSES, MAX_SIZE
from tsdt_service._api.parameters import read_parameters
from tsdt_service._model.model import HostedModel
from tsdt_stream._engine import DEFAULT_LEARNER, Engine
from tsdt_stream._metrics.curve import Curve
from tsdt_stream._metrics.scoreboard import board_for


def uploaded_model(name: str, file: IO[bytes]) -> HostedModel:
    with as_bad_input():
        engine = Engine.load_untrusted(file, MAX_SIZE)
    if odd := [feature for feature in engine.features if not isinstance(feature, str)]:
        raise BadInputError(f"the feature {show(odd[0])} needs a string for a name, as in JSON")
    if len(engine.classes) > MAX_CLASSES:
        raise BadInputError(f"the model has over {MAX_CLASSES:,} classes")
    given = engine.parameters | {"learner": DEFAULT_LEARNER, "task": engine.task}
    board = board_for(engine.task)(curve=Curve(engine.n_seen))
    return HostedModel(name, read_parameters(to_json(given)), engine, board)
