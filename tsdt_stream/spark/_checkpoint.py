"""A key's model, out of a query's checkpoint."""

import os
from typing import Any

from pyspark.sql import SparkSession, functions

from tsdt_stream import TSDTClassifier, TSDTRegressor
from tsdt_stream._tree.document import REGRESSION
from tsdt_stream.spark._columns import key_names
from tsdt_stream.spark._state import KeyState


def load_model(
    spark: SparkSession, checkpoint: str | os.PathLike[str], key: Any, *, operator_id: int = 0
) -> TSDTClassifier | TSDTRegressor:
    """A key's model as of the last finished batch, even while the query runs. `save` writes it out.

    With several key columns, `key` is a tuple. `operator_id` is needed only if the query has other
    stateful steps: Spark's `state-metadata` source lists them. An unknown key is a `KeyError`.
    """
    states = spark.read.load(os.fspath(checkpoint), "statestore", operatorId=operator_id)
    values = key if isinstance(key, tuple | list) else (key,)
    names = key_names(len(values))
    if states.select("key.*").columns != names:
        raise ValueError(
            f"operator {operator_id} holds no models with keys of {len(values)} column(s)"
        )
    for name, value in zip(names, values, strict=True):
        states = states.where(functions.col("key")[name] == value)
    found = states.select("value.groupState.*").collect()
    if not found:
        raise KeyError(f"the checkpoint has no model for {key!r}")
    engine = KeyState.unpack(*found[0]).engine
    return (TSDTRegressor if engine.task == REGRESSION else TSDTClassifier)._around(engine)
