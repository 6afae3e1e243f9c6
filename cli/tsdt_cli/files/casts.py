"""Plainly written numbers and booleans, cast a column at a time. Any other text gives null."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)$"
_TRUE, _FALSE = ("true", "t", "yes", "y", "1"), ("false", "f", "no", "n", "0")
_DURATION = (
    r"^(?:(?P<days>-?\d+) days?,? ?)?"
    r"(?:(?P<sign>[-+]?)(?P<hours>\d+):(?P<minutes>[0-5]\d):(?P<seconds>[0-5]\d(?:\.\d+)?))?$"
)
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


def as_digits(texts: pa.Array) -> pa.Array:
    return as_booleans(texts).cast(pa.float64())


def stay_distinct(texts: pa.Array, values: pa.Array) -> bool:
    """Whether each of some distinct texts has a value of its own."""
    is_exact = not pc.any(pc.greater_equal(pc.abs(values.cast(pa.float64())), 2.0**53)).as_py()
    n_texts = len(pc.unique(pc.ascii_lower(texts)))
    return is_exact and not values.null_count and len(pc.unique(values)) == n_texts


def are_durations(texts: pa.Array, *, may_be_clocks: bool) -> bool:
    """Unless the column is known to hold numbers, 01:30:00 is a time of day."""
    if not (len(texts) and re.match(_DURATION, texts[0].as_py())) or as_seconds(texts).null_count:
        return False
    is_clock = pc.match_substring_regex(texts, r"^([01]?\d|2[0-3]):")
    has_clock = pc.match_substring(texts, ":").true_count
    return bool(has_clock and not (may_be_clocks and not is_clock.false_count))


def as_seconds(texts: pa.Array) -> pa.Array:
    """Durations as pandas, Python and PostgreSQL write them, such as `2 days 01:30:00`."""
    days, sign, *clock = pc.extract_regex(texts, _DURATION).flatten()
    days, hours, minutes, seconds = (
        pc.if_else(pc.equal(part, ""), "0", part).cast(pa.float64()).to_numpy(zero_copy_only=False)
        for part in (days, *clock)
    )
    signs = np.where(pc.equal(sign, "-").fill_null(False), -1, 1)
    total = 86_400 * days + signs * (3600 * hours + 60 * minutes + seconds)
    return pc.if_else(pc.equal(texts, ""), None, pa.array(total, from_pandas=True))
