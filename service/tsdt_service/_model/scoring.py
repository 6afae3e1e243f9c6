"""Scores rows by the answers that they got, or would have got, at the time."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from tsdt_service._api.messages import Given, Remembered
from tsdt_service._model.model import HostedModel
from tsdt_service._model.view import metric_for
from tsdt_stream._data.batch import Batch, SingleRows
from tsdt_stream._data.columns import as_list
from tsdt_stream._metrics.recorder import Forecast
from tsdt_stream._tree.document import REGRESSION
from tsdt_stream._tree.routing import route_many


def score(model: HostedModel, rows: Batch | SingleRows, made: Sequence[Remembered | None]) -> None:
    """Score the rows just learnt. The model's scores are those of the tree that it serves."""
    model.engine.flush()
    recorder = model.recorder
    if trial := model.trial:
        recorder.rescore(_forecasts(model, (p and p.get("live", p) for p in made)))
        tree = trial.release.tree
        leaf_ids = route_many(rows, tree._flat.structure)[np.flatnonzero(as_list(rows.weights))]
        blocks = recorder.latest(len(leaf_ids))
        live = [(labels, forecasts.copy()) for labels, forecasts in blocks]
        trial.release.overwrite(blocks, leaf_ids, model.engine.classes)
        trial.add(blocks, live, metric_for(tree, model.parameters))
    recorder.rescore(_forecasts(model, made))


def _forecasts(model: HostedModel, answers: Iterable[Given | None]) -> list[Forecast | None]:
    codes = {label: code for code, label in enumerate(model.engine.classes)}

    def forecast(given: Given) -> Forecast:
        answer = given["prediction"]
        if model.parameters.task == REGRESSION:
            return math.nan if answer is None else answer, {}
        return codes.get(answer, -1), {codes[c]: p for c, p in given["proba"] if c in codes}

    return [given and forecast(given) for given in answers]
