"""A key's model, out of a query's checkpoint."""

import os
from typing import Any

from pyspark.sql import SparkSession, functions

from tsdt_stream import TSDTClassifier
from tsdt_stream.spark._columns import key_names
from tsdt_stream.spark._state import open_state


def load_model(
    spark: SparkSession, checkpoint: str | os.PathLike[str], key: Any, *, operator_id: int = 0
) -> TSDTClassifier:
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
    return TSDTClassifier.load(open_state(*found[0])[0])
