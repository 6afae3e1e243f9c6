"""What an executor does with one key's share of a micro-batch."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql.streaming.state import GroupState

from tsdt_stream import InvalidRowError
from tsdt_stream._engine import DEFAULT_LEARNER, Engine, learner_for
from tsdt_stream._metrics.error_board import ErrorBoard
from tsdt_stream._metrics.recorder import Recorder
from tsdt_stream._scores.errors import ErrorSums, RunningMean
from tsdt_stream._tree.document import REGRESSION
from tsdt_stream.spark._columns import FAULT, FAULTS, LABEL, ORDER, Roles, feature_names
from tsdt_stream.spark._state import KeyState, Tally
from tsdt_stream.spark._times import refusals, with_times

_ERROR_SCORES = tuple(name for name in ErrorSums().scores() if name != "n")


def report_columns(task: str) -> dict[str, str]:
    return {
        "tree": "string",
        "version": "long",
        "n_seen": "long",
        **dict.fromkeys(_ERROR_SCORES if task == REGRESSION else ["accuracy"], "double"),
        "n_late": "long",
        "n_bad": "long",
        "error": "string",
        "expired": "boolean",
    }


@dataclass(frozen=True)
class Updater:
    roles: Roles
    parameters: dict[str, Any]
    idle_ms: int | None
    task: str

    def update(
        self, key: Any, chunks: Iterable[pd.DataFrame], stored: GroupState
    ) -> Iterator[pd.DataFrame]:
        if stored.exists:
            state = KeyState.unpack(*stored.get)
        else:
            state = KeyState(
                Engine(learner_for(DEFAULT_LEARNER, self.task), **self.parameters), Tally()
            )
        if state.engine.task != self.task:
            raise ValueError(
                f"the checkpoint's models are for {state.engine.task}; give that task, or use "
                "another checkpoint"
            )
        if stored.hasTimedOut:
            stored.remove()
        else:
            rows = pd.concat(chunks, ignore_index=True)
            learn_rows(state, rows, self.roles.features, self.roles.ids, self.roles.times)
            stored.update(state.pack())
            if self.idle_ms:
                stored.setTimeoutDuration(self.idle_ms)
        row = dict(zip(self.roles.keys, key, strict=True)) | report(state)
        yield pd.DataFrame([row | {"expired": stored.hasTimedOut}], dtype=object)


def learn_rows(
    state: KeyState,
    rows: pd.DataFrame,
    features: Sequence[str],
    ids: Sequence[str] = (),
    times: Mapping[str, Any] | None = None,
) -> None:
    """Learn the good rows in order, and count the late and the bad."""
    engine, tally = state.engine, state.tally
    if (faults := rows[FAULT].to_numpy()).any():
        tally.error = FAULTS[faults.max()]
    good = _with_readable_times(state, _in_order(rows[faults == 0]), features)
    if engine.task == REGRESSION:
        recorder = Recorder(_board_of(tally))
        engine.listen(recorder)
    else:
        good = _with_allowed_labels(state, good)
    X = good[feature_names(len(features))].set_axis(list(features), axis=1)
    X = X.astype(dict.fromkeys(ids, "int64[pyarrow]")) if ids else X
    X = with_times(X, times or {})
    for name in engine.parameters["exclude"] or ():  # The model notes only that the column came.
        X[name] = np.nan
    try:
        engine.learn_frame(X, good[LABEL])
    except InvalidRowError as error:  # a column's type has changed since the model met it
        tally.error, good = error.cause, good[:0]
    if engine.task == REGRESSION:
        engine.flush()
        board: Any = recorder.scoreboard(0).board
        tally.errors = [list(board.mean), list(board.sums)]
    tally.n_bad += len(rows) - len(good)
    if len(order := good[ORDER].to_numpy()):
        last = order[0].item() if tally.last_order is None else tally.last_order
        tally.n_late += int(np.count_nonzero(order < last))
        tally.last_order = max(last, order[-1].item())


def report(state: KeyState) -> dict[str, Any]:
    tree, tally = state.engine.tree.to_dict(), state.tally
    n_scored = tree["n_seen"] - 1  # the first row met no prediction
    if state.engine.task == REGRESSION:
        overall = _board_of(tally).overall_scores()
        scores = {name: overall[name] for name in _ERROR_SCORES}
    else:
        n_errors = state.engine.summary["n_errors"]
        scores = {"accuracy": 1 - n_errors / n_scored if n_scored > 0 else None}
    return {
        "tree": json.dumps(tree),
        "version": tree["version"],
        "n_seen": tree["n_seen"],
        **scores,
        "n_late": tally.n_late,
        "n_bad": tally.n_bad,
        "error": tally.error,
    }


def _board_of(tally: Tally) -> ErrorBoard:
    mean, sums = tally.errors or ((), ())
    return ErrorBoard(RunningMean(*mean), ErrorSums(*sums))


def _in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """A shuffle delivers rows in any order, so ties go by a hash: a retry must learn the same."""
    order = rows[ORDER].to_numpy()
    places = np.argsort(order, kind="stable")
    if not np.diff(order[places]).all():
        content = pd.util.hash_pandas_object(rows, index=False)
        # Copies of a row must scatter too: side by side, they would look like drift.
        copy = content.groupby(content, sort=False).cumcount().to_numpy(np.uint64)
        places = np.lexsort((pd.util.hash_array(content.to_numpy() + copy), order))
    return rows.take(places)


def _with_readable_times(
    state: KeyState, rows: pd.DataFrame, features: Sequence[str]
) -> pd.DataFrame:
    named = state.engine.parameters["time_attributes"] or ()
    for name, plain in zip(features, feature_names(len(features)), strict=True):
        if name in named and rows[plain].dtype.kind == "O":
            causes = refusals(name, rows[plain].unique())
            state.tally.error = next(reversed(causes.values()), state.tally.error)
            rows = rows[~rows[plain].isin(list(causes))]
    return rows


def _with_allowed_labels(state: KeyState, rows: pd.DataFrame) -> pd.DataFrame:
    classes, labels = state.engine.classes, rows[LABEL].unique().tolist()
    if len({isinstance(label, str) for label in [*labels[:1], *classes[:1]]}) > 1:
        state.tally.error = "the label has changed its type since the model met it"
        return rows[:0]
    checker, allowed = state.engine.checker(), []
    with suppress(InvalidRowError):
        for label in labels:
            checker.check_label(label)
            allowed.append(label)
    if len(allowed) == len(labels):
        return rows
    state.tally.error = (
        'the label is one class too many; is it an id, or an amount for task="regression"?'
    )
    return rows[rows[LABEL].isin([*allowed, *classes])]
