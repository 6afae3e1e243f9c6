"""A model for each key of a stream, on Spark Structured Streaming."""

from tsdt_stream._core.errors import require_extra

require_extra(__name__, "spark", "pyspark")

from tsdt_stream.spark._checkpoint import load_model  # noqa: E402
from tsdt_stream.spark._scoring import prediction, probability  # noqa: E402
from tsdt_stream.spark._stream import learn  # noqa: E402

__all__ = ["learn", "load_model", "prediction", "probability"]
