"""A time is no feature itself. Its parts are: `at` gives `at.hour`, `at.weekday` and `at.month`."""

import datetime as dt
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from tsdt_stream._core.errors import InvalidRowError
from tsdt_stream._data.columns import Coded, Column, Times, as_coded
from tsdt_stream._data.kinds import is_marker
from tsdt_stream._data.scalars import Name, Scalar, is_missing, show

HOUR, WEEKDAY, MONTH = PARTS = "hour", "weekday", "month"
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
TIME_TYPES = (dt.date, dt.time, np.datetime64)
UTC = "UTC"
HOUR_SECONDS, DAY_SECONDS = 3600, 86_400

Zone = str | None  # an IANA name, or None for times that are read as written
Time = dt.date | dt.time

_ZONED = re.compile(r"(.*?)(?:\[([\w+/-]{1,64})\])?")  # RFC 9557 names a zone in brackets.
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_THURSDAY = 3  # 1 January 1970


class TimePart(NamedTuple):
    """Where a feature comes from."""

    name: Name
    part: str
    zone: Zone

    def of(self, value: object) -> Scalar | None:
        time = read_time(self.name, value)
        return None if time is None else parts_of(time, self.zone).get(self.part)


def find_part(feature: Name, zones: Mapping[Name, Zone]) -> TimePart | None:
    outer, _, part = str(feature).rpartition(".")
    for name, zone in zones.items():
        if outer == str(name) and part in PARTS:
            return TimePart(name, part, zone)
    return None


def first_second_above(threshold: float) -> int:
    """The first second of the day whose hour, with its fractions, is over a threshold."""
    second = math.floor(min(max(threshold, -1.0), 25.0) * HOUR_SECONDS)
    return next(
        s for s in range(second, second + 3) if s / HOUR_SECONDS > threshold or s > DAY_SECONDS
    )


def read_time(name: Name, value: object) -> Time | None:
    """A typed time or one in ISO 8601, or None if the value is missing."""
    if is_missing(value) or is_marker(value):
        return None
    if isinstance(value, np.datetime64):
        is_day = np.datetime_data(value.dtype)[0] in "YMWD"
        value = value.astype("datetime64[D]" if is_day else "datetime64[s]").item()
    if isinstance(value, dt.date | dt.time):
        return value
    with suppress(ValueError, LookupError, OSError, OverflowError):
        if isinstance(value, str) and len(value) < 128:
            return _parsed(value.strip())
    raise InvalidRowError(
        f"feature {show(name)} is a time, but got {show(value)}; send a time, or ISO 8601 text "
        "such as '2026-01-31T09:30:00'"
    )


def _parsed(text: str) -> Time:
    match = _ZONED.fullmatch(text)
    written, zone = match.groups() if match else (text, None)
    if _DATE.fullmatch(written):
        return dt.date.fromisoformat(written)
    if written[2:3] == ":":
        return dt.time.fromisoformat(written)
    time = dt.datetime.fromisoformat(written)
    if zone is None:
        return time
    return time.astimezone(ZoneInfo(zone)) if time.tzinfo else time.replace(tzinfo=ZoneInfo(zone))


def as_text(time: Time) -> str:
    """In the form that `read_time` takes, with its zone."""
    zone = zone_of(time)
    return time.isoformat() + (f"[{zone}]" if zone not in (None, UTC) else "")


def zone_of(time: Time) -> Zone:
    if not isinstance(time, dt.datetime) or time.tzinfo is None:
        return None
    return zone_name(time.tzinfo)


def zone_name(zone: dt.tzinfo) -> str:
    # zoneinfo, pytz and dateutil each keep a zone's name in their own way.
    path = str(getattr(zone, "_filename", "")).rpartition("zoneinfo/")[2]
    return known_zone(getattr(zone, "key", None) or getattr(zone, "zone", None) or path)


def known_zone(name: str | None) -> str:
    """An offset, or any other name that is not in the zone database, gives UTC."""
    try:
        return ZoneInfo(name or UTC).key.replace("Etc/UTC", UTC)
    except (ValueError, LookupError, OSError):
        return UTC


def checked_zone(name: str) -> str:
    if known_zone(name) != name:
        raise ValueError(f"the time zone {show(name)} is not known on this machine")
    return name


def parts_of(time: Time, zone: Zone) -> dict[str, Scalar]:
    """The parts that a time has. A zoned one is read in `zone` or, if that is None, in its own."""
    if own_zone := zone_of(time):
        with suppress(OverflowError):  # The first and the last day have no other zone.
            time = time.astimezone(ZoneInfo(zone or own_zone))  # type: ignore[union-attr]
    parts: dict[str, Scalar] = {}
    if isinstance(time, dt.datetime | dt.time):
        parts[HOUR] = (HOUR_SECONDS * time.hour + 60 * time.minute + time.second) / HOUR_SECONDS
    if isinstance(time, dt.date):
        parts |= {WEEKDAY: WEEKDAYS[time.weekday()], MONTH: float(time.month)}
    return parts


def is_time(value: object) -> bool:
    return isinstance(value, TIME_TYPES) and not is_missing(value)


def holds_times(column: Any) -> bool:
    values = column.values if isinstance(column, Coded) else column
    if not isinstance(values, list):
        return isinstance(column, Times)
    kinds = set(map(type, values))
    return any(issubclass(kind, TIME_TYPES) for kind in kinds) and any(map(is_time, values))


def column_parts(
    name: Name, column: Any, zones: Mapping[Name, Zone]
) -> tuple[dict[str, Column], dict[Name, Zone]]:
    """Each part of a column of times, and the column's zone if it has any value."""
    if isinstance(column, Times):
        zone = zones.get(name, column.zone)
        is_empty = np.isnat(column.values).all()
        return _parts_of_array(column, zone), {} if is_empty else {name: zone}
    coded = column if isinstance(column, Coded) else _by_identity(column)
    found, by_code = dict(zones), [{}] * len(coded.values)  # type: ignore[var-annotated]
    for position in coded.firsts(lambda value: value is not None, 0, len(coded)):
        try:
            time = read_time(name, coded.item(position))
        except InvalidRowError as error:
            raise InvalidRowError(error.cause, position) from None
        if time is not None:
            by_code[coded.codes[position]] = parts_of(time, found.setdefault(name, zone_of(time)))
    parts: dict[str, Column] = {}
    for part in PARTS:
        distinct = as_coded([each.get(part) for each in by_code])
        parts[part] = Coded(distinct.values, distinct.codes[coded.codes])
    return parts, {name: found[name]} if name in found else {}


def _by_identity(column: Any) -> Coded:
    """Times of two zones are equal at one instant, and yet have other parts."""
    values = column if isinstance(column, list) else column.tolist()
    return Coded(values, np.arange(len(values)))


def _parts_of_array(times: Times, zone: Zone) -> dict[str, Column]:
    local = times.values
    if times.zone:
        import pandas as pd  # noqa: PLC0415 (slow to import)

        zoned = pd.DatetimeIndex(local, tz=UTC).tz_convert(zone or times.zone)
        local = zoned.tz_localize(None).to_numpy()
    is_absent, parts = np.isnat(local), dict[str, Column]()
    days, seconds = np.divmod(local.astype("datetime64[s]").view(np.int64), DAY_SECONDS)
    if times.has_clock:
        parts[HOUR] = np.where(is_absent, np.nan, seconds / HOUR_SECONDS)
    if times.has_date:
        weekdays = np.where(is_absent, len(WEEKDAYS), (days + _THURSDAY) % len(WEEKDAYS))
        months = local.astype("datetime64[M]").view(np.int64) % len(MONTHS) + 1.0
        parts |= {
            WEEKDAY: Coded([*WEEKDAYS, None], weekdays),
            MONTH: np.where(is_absent, np.nan, months),
        }
    return parts
