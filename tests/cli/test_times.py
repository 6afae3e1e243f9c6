"""Times and ordered categories, from a file to the learner."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.cli.conftest import learn, refusal, tsdt, workbook
from tests.cli.reading import batches_of, features_of

MINUTES = np.random.default_rng(0).integers(0, 365 * 24 * 60, 300)
AT = pd.Series(pd.Timestamp("2025-01-01") + pd.to_timedelta(MINUTES, "min"))
NIGHTS = pd.DataFrame({"at": AT, "y": np.where(AT.dt.hour < 6, "night", "day")})
GRADES = ["none", "low", "mid", "high", "severe", "critical"]


def spelt(form, table=NIGHTS):
    return table.to_csv(index=False, date_format=form)


def times_in(file, name="at", **given):
    return features_of(file, **given)[name].to_pylist()


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.000000000",
        "%Y%m%dT%H%M%S",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%d.%m.%y, %H:%M:%S,000",
        "%m/%d/%y %I:%M %p",
        "%m-%d-%Y %I:%M:%S%p",
        "%d-%b-%Y %H:%M",
        "%d%b%Y:%H:%M:%S",
        "%A, %B %d, %Y at %I:%M\u202f%p",
        "%a %b %d %H:%M:%S %Y",
        "%Y-%m-%d %H:%M EST",
        "%Y-%m-%d %H:%M ET",
        "%H:%M:%S %d/%m/%Y",
        "%I:%M %p, %b %d, %Y",
        "%d-%b-%y %I.%M.%S.000000000 %p",
        "%Y-%m-%d-%H.%M.%S.%f",
        "%d.%m.%Y %H.%M",
        "%Y%m%d_%H%M%S",
        "%Y年%m月%d日 %H:%M",
    ],
)
def test_each_spelling_gives_the_times(write, form):
    assert times_in(write(spelt(form))) == AT.tolist()


@pytest.mark.parametrize(
    ("form", "hours"),
    [
        ("%Y-%m-%dT%H:%M:%SZ", 0),
        ("%Y-%m-%d %H:%M:%S UTC", 0),
        ("%Y-%m-%d %H:%M:%S-05", -5),
        ("%Y-%m-%dT%H:%M+05:30", 5.5),
        ("%a, %d %b %Y %H:%M:%S -0330", -3.5),
    ],
)
def test_offsets_give_utc(write, form, hours):
    expected = (AT - pd.Timedelta(hours=hours)).dt.tz_localize("UTC")
    assert times_in(write(spelt(form))) == expected.tolist()


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%y", "%b %d, %Y", "%H:%M", "%I:%M:%S %p"])
def test_a_date_or_a_clock_may_stand_alone(write, form):
    assert times_in(write(spelt(form))) == (AT.dt.time if "%M" in form else AT.dt.date).tolist()


@pytest.mark.parametrize("part", ["date", "time", None])
def test_typed_files_give_their_times(write, part):
    table = NIGHTS.assign(at=getattr(AT.dt, part) if part else AT)
    texts = table.assign(at=table["at"].map(str))
    for name, data in {
        "a.parquet": table.to_parquet(),
        "b.parquet": texts.to_parquet(),
        "a.xlsx": workbook(Data=table),
        "a.arff": "@relation r\n@attribute at date\n@attribute y string\n@data\n"
        + texts.to_csv(index=False, header=False, quoting=1),
        "a.json": texts.to_json(orient="records"),
    }.items():
        assert times_in(write(data, name)) == table["at"].tolist()


UNIX = (AT - pd.Timestamp(0)) // pd.Timedelta(seconds=1)


@pytest.mark.parametrize(
    ("numbers", "times"),
    [
        *((UNIX * scale, AT.dt.tz_localize("UTC")) for scale in (1.0, 1000, 10**9)),
        ((UNIX / 86_400 + 25_569).round(6), AT),
        (UNIX // 86_400 + 25_569, AT.dt.date),
        (AT.dt.strftime("%Y%m%d%H%M").astype(int), AT),
        (AT.dt.strftime("%Y%m%d%H").astype(int), AT.dt.floor("h")),
    ],
)
def test_numbers_are_times_where_they_are_named_so(write, numbers, times):
    table = NIGHTS.assign(at=numbers)
    for file in (write(table.to_csv(index=False)), write(table.to_parquet(), "a.parquet")):
        assert times_in(file, time="at") == times.tolist()
    assert times_in(file) == numbers.astype(float).tolist()


def test_parquet_keeps_its_zone_and_a_duration_is_seconds(write):
    zoned = AT.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    table = NIGHTS.assign(at=zoned, wait=pd.to_timedelta(MINUTES % 3000, "min"))
    X = features_of(file := write(table.to_parquet(), "a.parquet"))
    assert (X["at"].type.tz, X["at"].to_pylist()) == ("Asia/Tokyo", zoned.tolist())
    seconds = (60 * (MINUTES % 3000)).tolist()
    assert times_in(file, "wait") == times_in(write(table.to_csv(index=False)), "wait") == seconds


@pytest.mark.parametrize("form", ["1.{}.3", "{}:1", "4{}:30", "May {}", "1101.1.{}"])
def test_codes_are_no_times(write, form):
    rows = "".join(f"{form.format(n)},{n % 2}\n" for n in range(1, 13))
    assert features_of(write(f"at,y\n{rows}"))["at"].type == pa.string()


def test_an_ambiguous_date_asks_for_its_order_and_the_model_remembers(write, tmp_path):
    early = NIGHTS[AT.dt.day <= 12]
    table = early.assign(y=early["at"].dt.month > 6)
    file, model = write(spelt("%m/%d/%Y", table)), tmp_path / "m"
    assert "--date-order dmy for day, month, year, or" in refusal("learn", file, "-l", "y")
    learn(file, "--date-order", "mdy", "--save", model, label="y")
    new = write("at\n01/11/2026\n11/01/2026\n", "new.csv")
    assert tsdt("predict", model, new).stdout.split()[1:] == ["False", "True"]


def test_a_short_year_that_may_come_first_is_asked_about(write):
    file = write(spelt("%y-%m-%d %H:%M"))
    assert "--date-order ymd" in refusal("learn", file, "-l", "y")
    assert times_in(file, layout={"date_order": "ymd"}) == AT.tolist()


def test_a_late_row_or_another_column_settles_the_order(write):
    file = write("at,y\n" + "01/02/2026,0\n" * 21_000 + "01/13/2026,1\n")
    assert str(times_in(file)[0]) == "2026-01-02"
    assert str(times_in(write("at,due,y\n01/02/2026,13/03/2026,0\n"))[0]) == "2026-02-01"


@pytest.mark.parametrize("late", ["soon", "13/13/2025 10:00", "01/31/2025 10:00", "1/1/25 1:00Z"])
def test_a_cell_that_does_not_fit_is_named_with_its_line(write, late):
    file = write(spelt("%d/%m/%Y %H:%M") + f"{late},day\n")
    assert f"line 302: column 'at' holds times, but also {late!r}" in refusal(
        "learn", file, "-l", "y"
    )
    assert times_in(file, layout={"missing": [late]})[-1] is None


def test_only_the_earliest_time_is_a_feature_unless_others_are_named(write):
    table = NIGHTS.assign(clock=AT.dt.time, alarm=AT[::-1].dt.time.values)
    table.insert(0, "closed", (AT + pd.Timedelta(hours=5)).where(NIGHTS.y == "day"))
    file, notes = write(table.to_csv(index=False)), []
    [rows] = batches_of(file, notes=notes)
    assert (rows.X.column_names, rows.at.to_pylist()) == (["at"], AT.tolist())
    assert "'closed'" in notes[0]
    assert "--set time_attributes=NAME" in notes[0]
    for given, names in (
        ({"times": ["closed"]}, ["closed", "at"]),
        ({"time": "closed", "times": ["alarm"]}, ["closed", "alarm"]),
        ({"known": {"closed": "time"}}, ["closed"]),
        ({"reads_times": False, "categorical": ["clock"]}, ["clock"]),
    ):
        assert features_of(file, **given).column_names == names
    [rows] = batches_of(file, time="at", known_at="closed", categorical=["at"])
    assert (rows.X["at"].type, rows.at.to_pylist()) == (pa.string(), AT.tolist())
    assert "closed" not in rows.X.column_names
    assert rows.known_at.null_count == (NIGHTS.y == "night").sum()


def test_the_clock_of_a_later_time_is_no_feature(write):
    end = AT + pd.Timedelta(hours=5)
    table = NIGHTS.assign(at=AT.dt.normalize(), end=end.dt.time, start=AT.dt.time, known=end)
    file = write(table.to_parquet(), "a.parquet")
    assert features_of(file, ignore=["known"]).column_names == ["at", "start"]
    assert features_of(file, ignore=["known", "at"]).column_names == ["start"]
    assert features_of(file, ignore=["start"], time="at", known_at="known").column_names == ["at"]


def test_the_hour_is_learnt_and_predicted(write, tmp_path):
    learn(write(spelt("%d %b %Y %I:%M %p")), "--save", tmp_path / "m", label="y")
    printed = tsdt("predict", tmp_path / "m", write(NIGHTS.to_parquet(), "a.parquet")).stdout
    assert printed.split()[1:] == NIGHTS.y.tolist()
    said = tsdt("predict", tmp_path / "m", write(spelt("%Y-%m-%dT%H:%MZ"))).stderr
    assert "were learnt with none" in said


def graded():
    grades = pd.Categorical.from_codes(MINUTES % 5, GRADES, ordered=True)
    return pd.DataFrame({"grade": grades, "y": grades >= "high"})


def test_ordered_categories_keep_all_their_levels(write, tmp_path):
    file = write(graded().to_parquet(), "a.parquet")
    [column] = features_of(file, seed=0)["grade"].chunks
    assert (column.type.ordered, column.dictionary.to_pylist()) == (True, GRADES)
    assert features_of(file, reads_times=False)["grade"].type == pa.string()
    learn(file, "--save", tmp_path / "m", label="y")
    printed = tsdt("predict", tmp_path / "m", write("grade\ncritical\nlow\n")).stdout
    assert printed.split()[1:] == ["True", "False"]
