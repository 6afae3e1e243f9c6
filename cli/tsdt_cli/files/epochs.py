"""Times as numbers: Unix times, and a spreadsheet's serial days. Their size shows the unit."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tsdt_cli.files.casts import as_numbers

_PACKED = r"^(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])([01]\d|2[0-3])([0-5]\d){0,2}$"
_DAY_SECONDS = 86_400


class Count(NamedTuple):
    seconds: float  # in one unit
    least: float
    most: float
    zone: str | None = "UTC"
    unix_zero: int = 0  # the count on 1 January 1970
    step: int = 1  # the microseconds to round to

    def times(self, texts: pa.Array, kind: pa.DataType) -> pa.Array:
        """Null for a text that is no such count, or has a clock that a date would lose."""
        numbers = _numbers(texts)
        fits = pc.and_(pc.greater_equal(numbers, self.least), pc.less(numbers, self.most))
        if pa.types.is_date(kind):
            fits = pc.and_(fits, pc.equal(numbers, pc.floor(numbers)))
        units = pc.subtract(pc.if_else(fits, numbers, None), self.unix_zero)
        steps = pc.round(pc.multiply(units, self.seconds * 10**6 / self.step)).cast(pa.int64())
        return pc.multiply(steps, self.step).cast(pa.timestamp("us", self.zone)).cast(kind)

    def has_clock(self, texts: pa.Array) -> bool:
        numbers = _numbers(texts)
        has_fractions = pc.not_equal(numbers, pc.floor(numbers)).true_count
        return bool(self.seconds < _DAY_SECONDS or has_fractions)


# Unix times are from 1973 to 2286, and serial days from 1954 to 2091. Few decimals blur a second.
_COUNTS = (
    *(Count(1 / scale, 1e8 * scale, 1e10 * scale) for scale in (1, 1e3, 1e6, 1e9)),
    Count(_DAY_SECONDS, 20_000, 70_000, zone=None, unix_zero=25_569, step=10**6),
)


def count_in(texts: pa.Array) -> Count | None:
    """What most of the texts count, unless they are dates with no marks, such as 2026013109."""
    if pc.all(pc.match_substring_regex(texts, _PACKED), min_count=0).as_py():
        return None
    kind = pa.timestamp("us")
    return next((c for c in _COUNTS if 2 * c.times(texts, kind).null_count < len(texts)), None)


def _numbers(texts: pa.Array) -> pa.Array:
    return as_numbers(pc.replace_substring(texts, ",", "."), ".")
