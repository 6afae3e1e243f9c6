"""Predictions with ids, on their way to the record of decisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsdt_service._api.errors import BadInputError, StaleError
from tsdt_service._api.items import Query
from tsdt_service._api.limits import ROW_LIMITS
from tsdt_service._api.messages import Given, Prediction
from tsdt_service._model.decisions import Decided
from tsdt_service._model.entries import withheld_rows
from tsdt_service._model.keys import ABSENT, keys_of
from tsdt_service._model.ledger import ERASED, NO_CONTENT
from tsdt_service._model.model import HostedModel
from tsdt_service._model.sifting import agree
from tsdt_service._model.view import View
from tsdt_stream import InvalidRowError
from tsdt_stream._core.pauses import pause
from tsdt_stream._data.batch import SingleRows
from tsdt_stream._data.digests import OF_VALUES, digest_rows
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.routing import REFUSED, leaf_or_refused


@dataclass
class Answers:
    queries: Sequence[Query]
    predictions: Sequence[Prediction]
    view: View  # that gave them
    is_first_use: bool  # The model did not exist, so the view is an empty one's.
    time: float
    n_bytes: int
    parsed_bytes = 0  # The request has counted their memory.


def decide(model: HostedModel, answers: Answers) -> list[Decided]:
    """Check now that each row can be learnt, while the client can still mend it."""
    view, checker = answers.view, model.engine.checker(ROW_LIMITS)
    is_same_model = answers.is_first_use or view.instance_id == model.instance_id
    if not is_same_model or view.n_changes != model.n_changes:
        raise StaleError("the model keeps being changed; try again")
    positions = [at for at, query in enumerate(answers.queries) if query.id is not None]
    ids, xs = ([getattr(answers.queries[at], part) for at in positions] for part in ("id", "x"))
    flat = withheld_rows(xs, model.excluded, positions)
    xs = flat if model.excluded else xs  # A decision has its row as it came, where it can.
    decided = []
    for position, event_id, x, standing in zip(
        positions, ids, xs, _standings(model, ids, flat), strict=True
    ):
        pause()
        try:
            checker.check_row(x)
        except InvalidRowError as error:
            raise BadInputError(error.cause, position) from None
        answer = answers.predictions[position]
        given = _given(answer.get("classes", ()), answer["prediction"], answer.get("proba", ()))
        made: Any = {"id": event_id, "x": x, **given, "n_seen": view.n_seen - model.n_foreign}
        if view.release:
            made["live"] = _would_give(view.tree._flat, answers.queries[position].x)
        if standing:
            decided.append(Decided(made, {**answer, "time": answers.time}, *standing))
    return decided


def _standings(
    model: HostedModel, ids: list[Any], xs: list[Any]
) -> Sequence[tuple[bool, bool] | None]:
    """Whether each id has had a label, and whether its row waits for one. None if it was erased."""
    ledger = model.ledger
    if (places := ledger.find(keys_of(ids))) is None:
        return [(False, True)] * len(ids)
    rows = SingleRows(xs, [None] * len(xs), [1.0] * len(xs))
    digests = digest_rows(rows, model.engine.times) & np.uint64(OF_VALUES)
    known = np.where(places == ABSENT, np.uint64(NO_CONTENT), ledger.digests[places])
    return [
        (False, True) if place == ABSENT else None if event <= ERASED else (True, not agree(*both))
        for place, event, *both in zip(
            *(part.tolist() for part in (places, ledger.events[places], digests, known)),
            strict=True,
        )
    ]


def _would_give(tree: FlatTree, x: dict[str, Any]) -> Given:
    if (leaf := leaf_or_refused(tree.structure, x)) == REFUSED:
        return _given((), None, ())
    return _given(tree.classes, tree.prediction(leaf), tree.proba(leaf) if tree.classes else ())


def _given(classes: Sequence[Any], prediction: Any, proba: Sequence[float]) -> Given:
    pairs = zip(classes, proba, strict=True)
    return {"prediction": prediction, "proba": [(label, share) for label, share in pairs if share]}
