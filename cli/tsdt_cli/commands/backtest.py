"""Replays a file in time order. Each label is learnt only once it was known."""

from collections.abc import Callable, Iterator
from itertools import islice
from reprlib import repr as show
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tsdt_cli.commands.sampling import Gathered
from tsdt_cli.files.time_choice import has_clock
from tsdt_stream._core.jit import Longs
from tsdt_stream._data.columns import as_list
from tsdt_stream._data.scalars import Row
from tsdt_stream._engine import Engine
from tsdt_stream._metrics.scoreboard import board_for
from tsdt_stream._scores.classes import Scores
from tsdt_stream._stream.listener import MAX_FORECAST_CLASSES

_BLOCK_ROWS, _FEW_ROWS = 4096, 10
# The share of labels that `label_delay` covers. Too short a delay does harm, and too long little.
_IN_TIME = 0.99


class Timeline(NamedTuple):
    """Rows are numbered in time order."""

    file: Gathered
    by_knowledge: Longs  # the rows, in the order in which they are learnt
    n_known: Longs  # the labels that were known when each row came
    delay: int  # the labels that are learnt between a row and its own, for all but stragglers


def in_time_order(file: Gathered, seed: int, warn: Callable[[str], None]) -> Gathered:
    """Rows of one instant are shuffled, since the file may have them sorted by label."""
    rows = file.rows.filter(file.rows["w"].to_numpy() > 0)
    if file.classes and "known_at" in rows.column_names:
        _check_known(rows, file.classes)
    for name in {"at", "known_at"}.intersection(rows.column_names):
        rows = rows.filter(rows[name].is_valid())
    if not len(rows):
        raise ValueError("no row has both a label and its times")
    if n_lost := np.count_nonzero(file.rows["w"]) - len(rows):
        warn(f"left out {n_lost:,} row(s) that lack a time")
    ties = np.random.default_rng(seed).permutation(len(rows))
    return file._replace(rows=rows.take(np.lexsort((ties, _instants(rows["at"])))))


def _check_known(rows: pa.Table, classes: list[Any]) -> None:
    """To leave out most rows of one class would give false rates."""
    codes, is_lacking = rows["y"].to_numpy(), rows["known_at"].is_null().to_numpy()
    n_lacking, n_rows = np.bincount(codes, is_lacking), np.bincount(codes)
    for code in np.flatnonzero((2 * n_lacking > n_rows) & (n_lacking > _FEW_ROWS)):
        raise ValueError(
            f"{n_lacking[code]:,.0f} of the {n_rows[code]:,} rows with the label "
            f"{show(classes[code])} have no time in --known-at; give each the time at which you "
            "would have been sure of it, such as the end of the wait for any other outcome"
        )


def timeline_of(file: Gathered) -> Timeline:
    came, learnt = file.rows["at"], file.rows["known_at"]
    kinds = [column.type for column in (came, learnt) if pa.types.is_timestamp(column.type)]
    if len({kind.tz is None for kind in kinds}) > 1:
        raise ValueError("only one of --time and --known-at has a zone, so they cannot be compared")
    at, known = _instants(came), _instants(learnt)
    if not has_clock(learnt):  # A label may have come at any hour of its day.
        known = known + np.timedelta64(1, "D") - np.timedelta64(1, "us")
    if len(early := np.flatnonzero(known < at)):
        raise ValueError(
            f"{len(early):,} label(s) are known before their rows came, as at {came[early[0]]}; "
            "check the columns in --time and --known-at"
        )
    # The last labels to come may all be of one class, so they are learnt in their rows' order.
    by_knowledge = np.argsort(np.minimum(known, at[-1]), kind="stable")
    n_known = np.searchsorted(known[by_knowledge], at)
    delay = np.quantile(np.argsort(by_knowledge) - n_known, _IN_TIME, method="lower")
    return Timeline(file, by_knowledge, n_known, int(delay))


def replay(model: Engine, timeline: Timeline, advance: Callable[[int], None]) -> Scores:
    """The scores of the answers that the model gave as each row came."""
    file, board = timeline.file, board_for(model.task)()
    X, y, weights = file.X, as_list(file.y), file.rows["w"].to_pylist()
    waiting: dict[int, Row] = {}
    to_learn, n_learnt = iter(timeline.by_knowledge.tolist()), 0

    def learn(n_rows: int | None) -> None:
        for row in islice(to_learn, n_rows):
            x = waiting.pop(row)
            if row == timeline.by_knowledge[0]:  # Only a frame tells the order of categories.
                model.learn_frame(X.slice(row, 1), [y[row]], weights[row])
            else:
                model.learn_one(x, y[row], weights[row])

    for start in range(0, len(X), _BLOCK_ROWS):
        forecasts = []
        for row, x in enumerate(X.slice(start, _BLOCK_ROWS).to_pylist(), start):
            learn(timeline.n_known.item(row) - n_learnt)
            waiting[row], n_learnt = x, timeline.n_known.item(row)
            forecasts.append(list(_forecast(model, x, y[row], file.classes)))
        outcomes = file.rows["y"][start : start + _BLOCK_ROWS].to_numpy()
        board = board.plus(outcomes, np.array(forecasts, float), len(file.classes))
        advance(start + len(forecasts))
    learn(None)
    return board.overall_scores() | {"classes": file.classes}


def _forecast(model: Engine, x: Row, label: Any, classes: list[Any]) -> Iterator[Any]:
    """As a scoreboard takes it. A model that has met a single class has no answer to score."""
    answer = model.predict_one(x)
    if not classes:
        yield from (answer, 0.0)
        return
    proba = model.predict_proba_one(x)
    yield classes.index(answer) if len(proba) > 1 and answer in classes else -1
    yield proba.get(label, 0.0)
    yield from (proba.get(each, 0.0) for each in classes if len(classes) <= MAX_FORECAST_CLASSES)


def _instants(column: pa.ChunkedArray) -> Any:
    return column.to_numpy().astype("datetime64[us]")
