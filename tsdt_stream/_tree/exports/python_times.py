"""The exported Python's own reading of times and durations, which mirrors `_data.times`."""

from tsdt_stream._data.kinds import MISSING_MARKERS
from tsdt_stream._data.times import WEEKDAYS

# It is formatted with the names of the features that hold numbers, as a duration does.
READ_NUMBERS = """\
    for k in x.keys() & {!r}:
        if hasattr(x[k], "total_seconds"):
            x[k] = x[k] / type(x[k])(seconds=1)
        elif type(x[k]).__name__ == "timedelta64":
            x[k] = x[k] / type(x[k])(1, "s")
        elif type(x[k]).__name__ in ("float16", "float32", "Decimal"):
            x[k] = float(x[k])"""

# It follows a line that sets `zones`.
READ_TIMES = f"""\
    import datetime as dt
    from zoneinfo import ZoneInfo

    for k in x.keys() & zones.keys():
        t = x[k]
        if type(t).__name__ == "datetime64":
            t = t.astype("M8[D]" if t.dtype.name[-2] in "YMWD" else "M8[s]").item()
        if isinstance(t, str):
            if t.strip() in {list(MISSING_MARKERS)!r}:
                continue
            text, _, own = t.strip().removesuffix("]").partition("[")
            is_day = len(text) == 10 and text[4] == text[7] == "-"
            kind = dt.date if is_day else dt.time if text[2:3] == ":" else dt.datetime
            t = kind.fromisoformat(text)
            if own and isinstance(t, dt.datetime):
                t = t.astimezone(ZoneInfo(own)) if t.tzinfo else t.replace(tzinfo=ZoneInfo(own))
        if not isinstance(t, (dt.date, dt.time)):
            raise ValueError(f"feature {{k!r}} is a time, but got {{t!r}}")
        if isinstance(t, dt.datetime) and t.tzinfo:
            is_named = any(getattr(t.tzinfo, a, None) for a in ("key", "zone", "_filename"))
            zone = dt.timezone.utc if zones[k] in (None, "UTC") else ZoneInfo(zones[k])
            try:
                t = t if is_named and not zones[k] else t.astimezone(zone)
            except OverflowError:  # The first and the last day have no other zone.
                pass
        if isinstance(t, (dt.datetime, dt.time)):
            x[f"{{k}}.hour"] = (3600 * t.hour + 60 * t.minute + t.second) / 3600
        if isinstance(t, dt.date):
            x[f"{{k}}.weekday"] = {WEEKDAYS!r}[t.weekday()]
            x[f"{{k}}.month"] = t.month"""
