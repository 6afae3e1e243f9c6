"""The Spark part of tests/release/program_1.py. It is never rewritten."""

import json

import pytest

from tests.release.program_1 import ANSWERS, CASES, DEFAULT, assert_holds, assert_tree, rows
from tsdt_stream import TSDTClassifier
from tsdt_stream.spark import learn, load_model, prediction

# A later release may warn about doubtful data.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SCHEMA = "tenant string, at long, age long, plan string, zone long, y string"
REPORT = {"tree", "version", "n_seen", "accuracy", "n_late", "n_bad", "error", "expired"}


def test_a_query_for_the_first_release_still_runs(spark, job, tmp_path):
    events = [{"tenant": "north", "at": at, **x, "y": y} for at, (x, y) in enumerate(rows(320))]
    job.start(SCHEMA, key="tenant", label="y", order="at", idle_seconds=None, **DEFAULT)
    job.feed([*events, events[0] | {"y": None}])
    report = job.latest["north"].asDict()
    tree = json.loads(report["tree"])
    assert_tree(tree, 320)
    assert_holds(report, {"tenant": "north", "version": tree["version"], "n_seen": 320})
    assert_holds(report, {"n_late": 0, "n_bad": 1, "expired": False})
    assert 0.5 < report["accuracy"] <= 1
    assert "label" in report["error"]

    model = load_model(spark=spark, checkpoint=job.checkpoint, key=("north",), operator_id=0)
    assert isinstance(model, TSDTClassifier)
    assert_holds({name: getattr(model, name) for name in DEFAULT}, DEFAULT)
    assert [model.predict_one(x) for x in CASES] == ANSWERS
    with pytest.raises(KeyError):
        load_model(spark, str(job.checkpoint), "south")

    cases = spark.createDataFrame(CASES, "age long, plan string, zone long")
    scored = cases.select(prediction(report["tree"]), prediction(tree=model.to_dict()).alias("too"))
    assert [(row["prediction"], row["too"]) for row in scored.collect()] == [
        (y, y) for y in ANSWERS
    ]

    # This one is planned and never started, since a query that expires keys never rests.
    stream = spark.readStream.schema(SCHEMA).parquet(str(tmp_path))
    reports = learn(events=stream, key=["tenant", "zone"], label="y", order="at", idle_seconds=60)
    assert reports.isStreaming
    assert set(reports.columns) >= REPORT | {"tenant", "zone"}
