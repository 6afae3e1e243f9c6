"""Which of a file's times are features. A later one may have been known only with the label."""

from collections.abc import Collection, Mapping
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

_NEARLY_ALL = 0.99


def has_dates(times: pa.Array) -> bool:
    return not pa.types.is_time(times.type)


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


def own_clocks(times: Mapping[str, pa.Array], used: Collection[str]) -> list[str]:
    """The columns with a time of day alone that is not the clock of a used column."""
    minutes = {
        name: pc.add(pc.multiply(pc.hour(column), 60), pc.minute(column))
        for name, column in times.items()
        if not pa.types.is_date(column.type)
    }

    def repeats(name: str, other: str) -> bool:
        n_same = pc.equal(minutes[name], minutes[other]).true_count
        return bool(n_same and n_same >= _NEARLY_ALL * pc.count(minutes[name]).as_py())

    return [
        name
        for name, column in times.items()
        if not (has_dates(column) or any(repeats(name, o) for o in used if o in minutes))
    ]


def _median(values: pa.Array) -> float | None:
    median: float | None = pc.quantile(values, 0.5)[0].as_py()
    return median
