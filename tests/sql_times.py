"""Trees that test times, and the awkward times on which exports must say what the model says."""

import datetime as dt
import sys
from functools import cache
from zoneinfo import ZoneInfo

import pyarrow as pa

from tests.sql import tree_of

NAME = "it's {at}"
ZONES = [None, "UTC", "America/New_York", "Australia/Lord_Howe", "CET"]
_KINDS = pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.date32(), pa.time64("us")


def types(*names):
    """A database's types for a timestamp, a zoned one, a date and a time of day, by Arrow's."""
    return dict(zip(map(str, _KINDS), names, strict=True))


def _ladder(part, cuts, missing):
    """A leaf between each two thresholds."""
    node = len(cuts)
    for at, cut in reversed(list(enumerate(cuts))):
        node = {"feature": f"{NAME}.{part}", "threshold": cut, "children": [at, node]}
        node["missing"] = missing
    return node


@cache
def trees(zone):
    """By part: a tree that sends missing times each way."""
    hours = [-sys.float_info.max, 0.0, 2.4999, 3.0, 6 - 0.5 / 3600, 23.9999]
    days = {"feature": f"{NAME}.weekday", "categories": [["Sun"], ["Mon", "Sat"], ["Tue"]]}
    roots = {
        "hour": [_ladder("hour", hours, missing) for missing in (0, 1)],
        "weekday": [days | {"missing": m, "other": 2, "children": [0, 1, 2]} for m in (0, 2)],
        "month": [_ladder("month", [2.5, 3.0, 11.5], missing) for missing in (0, 1)],
    }
    header = {"format": 2, "times": [{"feature": NAME, "zone": zone}]}
    return {part: [tree_of(r, [*range(7)], **header) for r in each] for part, each in roots.items()}


@cache
def instants(earliest=0):
    """Each half hour of days when clocks or months change, and the microsecond before."""
    days = ["1969-12-31", "2025-03-09", "2025-03-30", "2025-03-31", "2025-10-04", "2036-11-02"]
    starts = [dt.datetime.fromisoformat(f"{day}T00:00Z") for day in days]
    steps = [dt.timedelta(minutes=30 * n, microseconds=us) for n in range(48) for us in (0, -1)]
    return [start + step for start in starts if start.year >= earliest for step in steps]


def as_typed(_zone, earliest=0):
    zoned = instants(earliest)
    naive = [time.replace(tzinfo=None) for time in zoned]
    columns = naive, zoned, [time.date() for time in naive], [time.time() for time in naive]
    return {
        name: pa.array([*values, None], kind)
        for name, values, kind in zip(
            ("naive", "zoned", "date", "clock"), columns, _KINDS, strict=True
        )
    }


def as_texts(zone, earliest=0):
    """One column, with every kind of time."""
    texts = ["", "NA", None, "2025-03-30T05:59+02", "2025-03-30 06:00:00-0330", "2025-03-30T06:00"]
    for time in instants(earliest):
        texts += [time.astimezone(ZoneInfo("Asia/Kathmandu")).isoformat(), str(time.date())]
        texts += [str(time.replace(tzinfo=None)), str(time.time()), f"{time:%FT%T.%f}999Z"]
    return {"text": pa.array(texts)}


def check(dialect, run, *, columns=as_typed, earliest=0, has_nanoseconds=False, zones=ZONES):
    """`run` takes an Arrow table and an expression, and gives its value for each row."""
    for zone in zones:
        given = columns(zone, earliest)
        if has_nanoseconds:
            late = [
                v and v + 999
                for v in given["naive"].cast("timestamp[ns]").cast("int64").to_pylist()
            ]
            given["nanoseconds"] = pa.array(late, pa.timestamp("ns"))
        for kind, column in given.items():
            table = pa.table({"at": range(len(column)), NAME: column})
            for part in {"date": ["weekday", "month"], "clock": ["hour"]}.get(kind, trees(zone)):
                for tree in trees(zone)[part]:
                    expected = [tree.predict_one({NAME: value}) for value in column.to_pylist()]
                    found = run(table, tree.export("sql", dialect=dialect))
                    assert found == expected, (zone, kind, part)
