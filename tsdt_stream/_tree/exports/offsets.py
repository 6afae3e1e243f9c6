"""A zone's offsets from UTC, for the databases that do not know zones by name."""

import datetime as dt
from bisect import bisect_left
from functools import cache
from zoneinfo import ZoneInfo

from tsdt_stream._data.times import DAY_SECONDS


def new_year(year: int) -> int:
    return int(dt.datetime(year, 1, 1, tzinfo=dt.UTC).timestamp())


@cache
def offsets(zone: str, start: int, stop: int) -> dict[int, int]:
    """The offset at `start` and after each later change of clocks, by Unix time, in seconds."""
    rules = ZoneInfo(zone)
    epoch = dt.datetime.fromtimestamp(0, dt.UTC)

    def offset_at(second: int) -> int:
        offset = (epoch + dt.timedelta(seconds=second)).astimezone(rules).utcoffset()
        return int(offset.total_seconds()) if offset else 0

    found = {start: (current := offset_at(start))}
    for day in range(start, stop, DAY_SECONDS):  # No zone has changed its clocks twice in a day.
        if (following := offset_at(day + DAY_SECONDS)) != current:
            change = day + bisect_left(
                range(day, day + DAY_SECONDS), True, key=lambda s: offset_at(s) == following
            )
            found[change] = current = following
    return found
