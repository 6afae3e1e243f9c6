"""Plainly written numbers and booleans, cast a column at a time. Any other text gives null."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)$"
_TRUE, _FALSE = ("true", "t", "yes", "y", "1"), ("false", "f", "no", "n", "0")
_TRIAL = 64  # cells; Arrow is slow to fail on many


def as_numbers(texts: pa.Array, mark: str | None) -> pa.Array:
    """With no decimal mark, only whole numbers are read, since a point may part thousands."""
    if mark != ".":
        texts = pc.replace_substring(texts, ".", "_")
    if mark == ",":
        texts = pc.replace_substring(texts, ",", ".")
    with suppress(pa.ArrowInvalid):
        texts[:_TRIAL].cast(pa.float64())
        return texts.cast(pa.float64())
    return pc.if_else(pc.match_substring_regex(texts, PLAIN), texts, None).cast(pa.float64())


def as_booleans(texts: pa.Array) -> pa.Array:
    return pc.less(pc.index_in(pc.ascii_lower(texts), pa.array(_TRUE + _FALSE)), len(_TRUE))


def stay_distinct(texts: pa.Array, values: pa.Array) -> bool:
    """Whether each of some distinct texts has a value of its own."""
    is_exact = not pc.any(pc.greater_equal(pc.abs(values.cast(pa.float64())), 2.0**53)).as_py()
    n_texts = len(pc.unique(pc.ascii_lower(texts)))
    return is_exact and not values.null_count and len(pc.unique(values)) == n_texts
