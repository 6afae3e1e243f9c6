"""A model for each key of a stream, on Spark Structured Streaming."""

from importlib.util import find_spec

if find_spec("pyspark") is None:
    raise ModuleNotFoundError(
        "tsdt_stream.spark needs pyspark: install tsdt-stream[spark], "
        "with `pip install '.[spark]'` in the project's folder",
        name="pyspark",
    )

from tsdt_stream.spark._checkpoint import load_model
from tsdt_stream.spark._scoring import prediction, probability
from tsdt_stream.spark._stream import learn

__all__ = ["learn", "load_model", "prediction", "probability"]
