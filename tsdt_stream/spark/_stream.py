"""From a stream of events to a stream of trees."""

import math
import numbers
from collections.abc import Sequence
from reprlib import repr as show
from typing import Any

from pyspark.sql import DataFrame, types
from pyspark.sql.streaming.state import GroupStateTimeout

from tsdt_stream import TSDTClassifier, TSDTRegressor
from tsdt_stream._engine import DEFAULT_LEARNER, REGRESSOR, learner_for
from tsdt_stream._tree.document import CLASSIFICATION
from tsdt_stream.spark import _state
from tsdt_stream.spark._columns import assign_roles, flattened, key_names, prepare
from tsdt_stream.spark._update import Updater, report_columns


def learn(
    events: DataFrame,
    *,
    key: str | Sequence[str],
    label: str,
    order: str,
    task: str = CLASSIFICATION,
    idle_seconds: float | None = None,
    **parameters: Any,
) -> DataFrame:
    """Keep a model for each key. All columns not named here are its features.

    The result is a stream in update mode. For each key that a micro-batch touches, it has the key,
    `tree` as JSON, `version`, `n_seen`, the test-then-train `accuracy`, `n_late`, `n_bad`, the
    latest `error`, and `expired`.

    Parameters
    ----------
    events
        A streaming DataFrame.
    key
        The column or columns that name a model.
    label
        The column to predict.
    order
        A number or a time, by which a key's rows are sorted within each micro-batch. A row behind
        one of an earlier batch is learnt all the same, and counted as late.
    task
        With "regression", the models are `TSDTRegressor`s. In place of `accuracy`, the result has
        `mae`, `rmse` and `r2`, and the running mean's as `mae_baseline` and so on.
    idle_seconds
        If given, a model is deleted once it has had no row for this long, by the clock.
    parameters
        The estimator's parameters, for new models. `seed` is 0 by default, so that retries agree.
    """
    if not (isinstance(events, DataFrame) and events.isStreaming):
        raise ValueError("events must be a streaming DataFrame, from `spark.readStream`")
    is_number = isinstance(idle_seconds, numbers.Real) and not isinstance(idle_seconds, bool)
    if idle_seconds is not None and not (is_number and 0.001 <= idle_seconds <= 10**9):
        raise ValueError(f"idle_seconds must be a number from 0.001 to 1e9, not {idle_seconds!r}")
    parameters = {"seed": 0} | parameters
    is_regression = learner_for(DEFAULT_LEARNER, task) == REGRESSOR
    model = TSDTRegressor(**parameters) if is_regression else TSDTClassifier(**parameters)
    columns = report_columns(task)
    keys = [key] if isinstance(key, str) else list(key)
    events = flattened(events, model.exclude or ())
    roles = assign_roles(events, keys, label, order, model)
    if clashes := [name for name in roles.keys if name.lower() in columns]:
        raise ValueError(f"the result has a column {show(clashes[0])} of its own; rename the key")
    result = types.StructType()
    for name in roles.keys:
        result.add(name, events.schema[name].dataType)
    for name, kind in columns.items():
        result.add(name, kind)
    idle_ms = math.ceil(1000 * idle_seconds) if idle_seconds else None
    by_key = prepare(events, roles).groupBy(*key_names(len(roles.keys)))
    return by_key.applyInPandasWithState(
        Updater(roles, parameters, idle_ms, task).update,
        result,
        _state.SCHEMA,
        "update",
        GroupStateTimeout.ProcessingTimeTimeout if idle_ms else GroupStateTimeout.NoTimeout,
    )
