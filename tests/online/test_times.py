"""A time's parts are features, by every way in."""

import datetime as dt
import json
import pickle
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tsdt_stream import InvalidRowError, Tree, TSDTClassifier
from tsdt_stream.sklearn import SparseTreeClassifier


def times(n_rows=1500, zone=None, seed=0):
    minutes = np.random.default_rng(seed).integers(0, 365 * 24 * 60, n_rows)
    at = pd.Series(pd.Timestamp("2025-01-01") + pd.to_timedelta(minutes, "min"))
    return at.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else at


def is_quiet(at):
    return (at.dt.hour < 6) | (at.dt.day_of_week >= 5)


def learnt(X, y, **parameters):
    model = TSDTClassifier(seed=0, **parameters)
    model.learn_many(X, y)
    return model


@pytest.mark.parametrize("zone", [None, "UTC", "America/New_York"])
def test_every_way_in_gives_one_tree(zone):
    at = times(600, zone).mask(lambda at: at.index % 50 == 7)
    frame, y = pd.DataFrame({"at": at}), is_quiet(at).tolist()
    expected = learnt(frame, y).to_dict()
    assert expected["times"] == [{"feature": "at", "zone": zone}]
    for X in (pa.table(frame), pl.from_pandas(frame), frame.astype(object)):
        assert learnt(X, y).to_dict() == expected
    typed, named = TSDTClassifier(seed=0), TSDTClassifier(seed=0, time_attributes=["at"])
    for time, label in zip(at, y, strict=True):
        typed.learn_one({"at": time}, label)
        text = time.isoformat() + f"[{zone}]" * bool(zone)
        named.learn_one({"at": None if pd.isna(time) else text}, label)
    assert typed.to_dict() == named.to_dict() == expected


def test_rules_word_times_as_people_do():
    at = times(6000)
    rules = SparseTreeClassifier(random_state=0).fit(pd.DataFrame({"at": at}), is_quiet(at))
    text = rules.tree_.export("rules")
    assert "at before 06:00" in text or "at from 06:00" in text
    assert "at on Sat or Sun" in text or "at on Mon to Fri" in text
    summer = SparseTreeClassifier().fit(pd.DataFrame({"at": at}), at.dt.month.between(6, 8))
    assert "at in Jun to Aug" in summer.tree_.export("rules")


def test_a_tree_reads_any_zone_in_its_own():
    at, fresh = times(3000, "Europe/Paris"), times(300, "Europe/Paris", seed=1)
    model = learnt(pd.DataFrame({"at": at}), at.dt.hour < 6)
    document = json.dumps(model.to_dict())
    elsewhere = fresh.dt.tz_convert("Asia/Tokyo")
    for tree in (model, pickle.loads(pickle.dumps(model)), Tree.from_dict(document)):
        answers = tree.predict_many(pd.DataFrame({"at": elsewhere})).tolist()
        assert np.mean(answers == (fresh.dt.hour < 6)) > 0.99
        assert [tree.predict_one({"at": time}) for time in elsewhere] == answers
        assert [tree.predict_one({"at": time.isoformat()}) for time in elsewhere] == answers
    assert json.loads(document)["format"] == 2
    assert "at is read in Europe/Paris" in model.export("text")


def test_a_tree_that_tests_no_time_stays_in_format_1():
    at = times(300)
    model = learnt(pd.DataFrame({"at": at, "a": at.index % 2}), at.index % 2)
    assert model.to_dict()["format"] == 1
    assert "times" not in model.to_dict()


@pytest.mark.parametrize(
    ("value", "features"),
    [
        (dt.date(2025, 3, 2), 2),
        (dt.time(5, 30), 1),
        (dt.datetime(2025, 3, 2, 5, tzinfo=ZoneInfo("Europe/Paris")), 3),
        (np.datetime64("2025-03-02T05:00"), 3),
        (dt.timedelta(minutes=2), 1),
    ],
)
def test_a_time_gives_the_parts_that_it_has(value, features):
    by_row = TSDTClassifier()
    by_row.learn_one({"at": value}, 0)
    array = np.array([value], "M8[s]") if isinstance(value, np.datetime64) else [value]
    by_column = learnt(pa.table({"at": array}), [0])
    assert by_row.summary["n_features"] == by_column.summary["n_features"] == features


def test_a_duration_is_its_seconds():
    waits = pd.to_timedelta(np.arange(400) % 100, "min")
    model = learnt(pd.DataFrame({"wait": waits}), waits > "50min")
    assert 3000 <= model.to_dict()["root"]["threshold"] < 3060
    assert model.predict_one({"wait": dt.timedelta(hours=1)})


def test_a_part_may_be_excluded():
    at = times()
    model = learnt(pd.DataFrame({"at": at}), is_quiet(at), exclude=["at.hour"])
    assert "at.hour" not in json.dumps(model.to_dict())
    assert "at.weekday" in json.dumps(model.to_dict())


def test_what_is_no_time_is_refused_and_changes_nothing():
    model = TSDTClassifier(time_attributes=["at"])
    model.learn_one({"at": "2025-01-01T10:00:00", "n": 1}, 0)
    with pytest.raises(InvalidRowError, match="'at' is a time"):
        model.learn_many(pd.DataFrame({"at": ["2025-01-01", "03/04/2025"]}), [0, 1])
    with pytest.raises(InvalidRowError, match="'n' has held other values"):
        model.learn_one({"n": dt.date(2025, 1, 1)}, 0)
    assert model.to_dict()["n_seen"] == 1


def test_a_trees_json_of_format_2_answers_as_it_did():
    document = json.loads((Path(__file__).parents[1] / "formats" / "tree-2.json").read_text())
    tree, at = Tree.from_dict(document), times(200, "Europe/Paris", seed=2)
    assert tree.to_dict() == document
    assert tree.predict_many(pd.DataFrame({"at": at})).tolist() == is_quiet(at).tolist()
