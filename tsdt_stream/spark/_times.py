"""Times reach the executors as numbers, since PySpark would shift them to the session's zone."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, functions, types

from tsdt_stream import InvalidRowError
from tsdt_stream._data.times import UTC, read_time

# What each type is again on an executor. A Spark timestamp is an instant, with no zone of its own.
ARROW_TYPES: dict[types.DataType, Any] = {
    types.TimestampType(): pa.timestamp("us", UTC),
    types.TimestampNTZType(): pa.timestamp("us"),
    types.DateType(): pa.date32(),
}


def microseconds(times: Column, kind: types.DataType) -> Column:
    """Since 1970. A timestamp goes by the instant, since local clocks go back."""
    if isinstance(kind, types.TimestampType):
        return functions.unix_micros(times)
    epoch = functions.lit("1970-01-01").cast("timestamp_ntz")
    return functions.timestamp_diff("MICROSECOND", epoch, times.cast("timestamp_ntz"))


def as_seconds(values: Column, kind: types.DataType) -> Column:
    """A duration's seconds, or a time's whole ones, which a double holds exactly."""
    if isinstance(kind, types.DayTimeIntervalType):
        return values.cast("interval day to second").cast("decimal(19,6)").cast("double")
    return functions.floor(microseconds(values, kind).cast("decimal(19,0)") / 10**6).cast("double")


def with_times(X: pd.DataFrame, kinds: Mapping[str, Any]) -> pd.DataFrame:
    """The frame, with the seconds of these columns as times of their Arrow types."""
    for name, kind in kinds.items():
        seconds = pa.array(X[name], from_pandas=True).cast(pa.int64())
        X[name] = pd.arrays.ArrowExtensionArray(seconds.cast(pa.timestamp("s")).cast(kind))
    return X


def refusals(name: str, texts: Iterable[Any]) -> dict[Any, str]:
    """The values that are no times, each with the cause."""
    causes = {}
    for text in texts:
        try:
            read_time(name, text)
        except InvalidRowError as error:
            causes[text] = error.cause
    return causes
