"""Tests on the parts of a time, in the words that people use."""

import math
from collections.abc import Collection
from itertools import groupby

from tsdt_stream._data.scalars import Scalar
from tsdt_stream._data.times import DAY_SECONDS, HOUR, MONTHS, WEEKDAYS, first_second_above


def span_of(part: str, low: float, high: float) -> str:
    """The hours or the months above `low`, and up to `high`."""
    if part != HOUR:
        months = [name for number, name in enumerate(MONTHS, 1) if low < number <= high]
        return f"in {_runs(MONTHS, months)}" if months else "in no month"
    if low == -math.inf:
        return f"before {_clock(high)}"
    return f"from {_clock(low)}" + (f" until {_clock(high)}" if high < math.inf else "")


def days(weekdays: Collection[Scalar]) -> str:
    return f"on {_runs(WEEKDAYS, weekdays)}"


def _clock(threshold: float) -> str:
    minutes, second = divmod(min(max(first_second_above(threshold), 0), DAY_SECONDS), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}" + f":{second:02}" * bool(second)


def _runs(names: tuple[str, ...], chosen: Collection[Scalar]) -> str:
    runs = [list(run) for is_chosen, run in groupby(names, chosen.__contains__) if is_chosen]
    *others, last = (
        words for run in runs for words in ([f"{run[0]} to {run[-1]}"] if len(run) > 2 else run)
    )
    return f"{', '.join(others)} or {last}" if others else last
