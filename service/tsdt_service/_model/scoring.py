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
    """Score the rows just learnt. The model's scores are those of the tree that it serves.

    Under a release, lone events wait for `catch_up`, since one costs as much to score as hundreds.
    """
    engine, recorder = model.engine, model.recorder
    if made:
        engine.flush()
    if trial := model.trial:
        leaf_ids, weights = route_many(rows, trial.release.tree._flat.structure), rows.weights
        is_learnt = np.asarray(weights if isinstance(weights, np.ndarray) else as_list(weights)) > 0
        trial.unscored.append(leaf_ids[is_learnt])
        # An answer that the learner has no class for is scored otherwise once that class has come.
        if not made and len(rows.y) == 1 and trial.classes.issubset(engine.classes):
            return
        recorder.rescore(_forecasts(model, (p and p.get("live", p) for p in made)))
        catch_up(model)
    recorder.rescore(_forecasts(model, made))


def catch_up(model: HostedModel) -> None:
    """Give the latest rows the served release's answers, and set those beside the learner's."""
    if (trial := model.trial) and trial.unscored:
        model.engine.flush()
        trial.score(
            model.recorder, model.engine.classes, metric_for(trial.release.tree, model.parameters)
        )


def _forecasts(model: HostedModel, answers: Iterable[Given | None]) -> list[Forecast | None]:
    codes = {label: code for code, label in enumerate(model.engine.classes)}

    def forecast(given: Given) -> Forecast:
        answer = given["prediction"]
        if model.parameters.task == REGRESSION:
            return math.nan if answer is None else answer, {}
        return codes.get(answer, -1), {codes[c]: p for c, p in given["proba"] if c in codes}

    return [given and forecast(given) for given in answers]
