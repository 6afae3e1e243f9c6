"""Which of a file's times are features. A later one may have been known only with the label."""

from collections.abc import Mapping
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

_NEARLY_ALL = 0.99
_DAY_MINUTES = 24 * 60


def has_dates(times: pa.Array) -> bool:
    return not pa.types.is_time(times.type)


def has_clock(times: pa.Array) -> bool:
    """Workbooks and frames hold a plain date as a time at midnight."""
    return not pa.types.is_date(times.type) and bool(pc.max(_minutes(times)).as_py())


def earliest(times: Mapping[str, pa.Array]) -> str | None:
    """The column whose dates typically come first in a row. Of equals, it is the first."""
    instants = {
        name: column.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
        for name, column in times.items()
        if has_dates(column)
    }

    def earlier(one: str, other: str) -> str:
        lead = _median(pc.subtract(instants[other], instants[one]))
        if lead is not None:
            return other if lead < 0 else one
        medians = {n: m for n in (one, other) if (m := _median(instants[n])) is not None}
        return min(medians, key=medians.__getitem__, default=one)

    return reduce(earlier, instants) if instants else None


def own_clock(times: Mapping[str, pa.Array], dated: Mapping[str, pa.Array]) -> str | None:
    """The earliest column with a time of day alone, of those that repeat no dated one's clock."""
    others = [_minutes(column) for column in dated.values() if has_clock(column)]
    clocks = {name: _minutes(column) for name, column in times.items() if not has_dates(column)}

    def repeats(minutes: pa.Array, other: pa.Array) -> bool:
        are_same = pc.equal(minutes, other)
        return bool(0 < are_same.true_count >= _NEARLY_ALL * pc.count(are_same).as_py())

    def earlier(one: str, other: str) -> str:
        lead = pc.subtract(clocks[other], clocks[one])
        # The later clock may be past midnight, so the shorter way round the day counts.
        lead = pc.subtract(lead, pc.round_to_multiple(lead, _DAY_MINUTES))
        return other if (_median(lead) or 0) < 0 else one

    own = [name for name in clocks if not any(repeats(clocks[name], other) for other in others)]
    return reduce(earlier, own) if own else None


def _minutes(times: pa.Array) -> pa.Array:
    return pc.add(pc.multiply(pc.hour(times), 60), pc.minute(times))


def _median(values: pa.Array) -> float | None:
    median: float | None = pc.quantile(values, 0.5)[0].as_py()
    return median
