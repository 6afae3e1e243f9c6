import json
import random
import shutil
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyspark.sql.functions import col

from examples import spark_files
from tests.cli.conftest import tsdt
from tests.naive import old_fields
from tests.streams import learnt, mixed, rentals, signs
from tsdt_stream import TSDTClassifier, TSDTRegressor
from tsdt_stream.spark import learn, load_model, prediction, probability

SCHEMA = """tenant string, at long, age double, visits long, plan string, mobile boolean,
    spend double, y string"""
SIGNS = "tenant long, at long, a double, y long"
FORMATS = Path(__file__).parents[1] / "formats"
# The stored checkpoint is of these, from a source whose offsets name no file.
RATE_COLUMNS = ["0L AS tenant", "value AS at", "value % 10 AS a", "value % 10 > 3 AS y"]
STREAMS = {f"tenant {seed}": mixed(3000, seed) for seed in range(6)}


def events(start, stop):
    rows = [
        {"tenant": tenant, "at": at, **x, "y": y}
        for tenant, stream in STREAMS.items()
        for at, (x, y) in enumerate(stream[start:stop], start)
    ]
    random.Random(start).shuffle(rows)
    return pa.Table.from_pylist(rows, ARROW)


ARROW = pa.schema(
    {
        "tenant": "string",
        "at": "int64",
        "age": "double",
        "visits": "int64",
        "plan": "string",
        "mobile": "bool",
        "spend": "double",
        "y": "string",
    }
)


def assert_single_process_trees(job, n_rows, **parameters):
    assert job.latest.keys() == STREAMS.keys()
    for tenant, report in job.latest.items():
        model, n_hits = TSDTClassifier(seed=0, **parameters), 0
        for x, y in STREAMS[tenant][:n_rows]:
            n_hits += model.predict_one(x) == y
            model.learn_one(x, y)
        tree = model.to_dict()
        assert json.loads(report.tree) == tree
        assert report[2:] == (
            tree["version"],
            n_rows,
            pytest.approx(n_hits / (n_rows - 1)),
            0,
            0,
            None,
            False,
        )


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def executors():
    """Those below this process, so only those that these tests started."""
    below = psutil.Process().children(recursive=True)
    return [p for p in below if p.name() == "java" and "ExecutorBackend" in " ".join(p.cmdline())]


def test_each_key_gets_the_single_process_tree_also_after_a_restart(spark, job, tmp_path):
    parameters = {"window_size": 1000, "nominal_attributes": ["visits"]}
    parameters |= {"max_leaves": 6, "min_leaf_rows": 10, "exclude": ["mobile"]}
    parameters["fixed_splits"] = {"feature": "age", "threshold": 40, "children": [{}, {}]}
    spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 200)  # so a key has chunks
    job.start(SCHEMA, **parameters)
    job.feed(events(0, 700))
    job.feed(events(700, 1500))
    assert_single_process_trees(job, 1500, **parameters)
    job.query.stop()
    spark.conf.unset("spark.sql.execution.arrow.maxRecordsPerBatch")
    job.start(SCHEMA, **parameters)
    job.feed(events(1500, 3000))
    assert_single_process_trees(job, 3000, **parameters)

    load_model(spark, job.checkpoint, "tenant 3").save(tmp_path / "model")
    expected = json.loads(job.latest["tenant 3"].tree)
    assert TSDTClassifier.load(tmp_path / "model").to_dict() == expected
    assert json.loads(tsdt("show", tmp_path / "model", "-f", "json").stdout) == expected
    with pytest.raises(KeyError, match="nobody"):
        load_model(spark, job.checkpoint, "nobody")


def test_an_executor_killed_in_a_batch_changes_no_tree(job):
    def python_seconds(executor):
        return sum(worker.cpu_times().user for worker in executor.children(recursive=True))

    job.start(SCHEMA, effort=50)  # which makes a batch last
    job.feed(events(0, 1000))
    before = {executor: python_seconds(executor) for executor in executors()}
    assert len(before) == 2
    job.add(events(1000, 2000))
    wait_for(lambda: [e for e in before if python_seconds(e) > before[e] + 0.1])[0].kill()
    assert {report.n_seen for report in job.latest.values()} == {1000}
    job.query.processAllAvailable()
    job.feed(events(2000, 3000))
    assert_single_process_trees(job, 3000, effort=50)


def test_late_and_bad_rows_are_counted_and_the_query_goes_on(job):
    rows = [(x, int(y)) for x, y in signs(60)]
    good = [{"tenant": 2**60 + 1, "at": 2**60 + at, **x, "y": y} for at, (x, y) in enumerate(rows)]
    job.start(SIGNS)
    job.feed([*good[20:40], *(good[0] | {name: None} for name in ("tenant", "at", "y"))])
    job.feed(good[:20] + good[40:])
    report, keyless = job.latest[2**60 + 1], job.latest[None]
    assert report.tree == json.dumps(learnt(rows[20:40] + rows[:20] + rows[40:]).to_dict())
    assert (report.n_late, report.n_bad, report.error) == (
        20,
        2,
        "the order is missing or infinite",
    )
    assert (keyless.n_seen, keyless.accuracy, keyless.n_bad, keyless.error) == (
        0,
        None,
        1,
        "the key is missing",
    )


def test_awkward_names_and_types_are_learnt(spark, job):
    start = datetime(2026, 1, 1, tzinfo=UTC)
    rows = [
        ({"a.`b`": Decimal(at % 7) / 4, "é": f"{at % 3}"}, float(at % 7 > 3)) for at in range(99)
    ]
    table = pa.Table.from_pylist(
        [
            {"tenant": "t", "n": 1, "at": start + timedelta(microseconds=at), **x, "y": y}
            for at, (x, y) in enumerate([*rows, (rows[0][0], float("nan")), rows[0]])
        ]
    )
    texts = pa.array([text.encode() for text in table["é"].to_pylist()[:-1]] + [b"\xff"])
    table = table.drop_columns("é").append_column("é", texts.view(pa.string()))
    job.start(
        "tenant string, n long, at timestamp, `a.``b``` decimal(3,2), y double, `é` string",
        key=["tenant", "n"],
    )
    job.feed(table.take(list(range(101))[::-1]))
    assert (job.latest["t"].n_bad, job.latest["t"].error) == (2, "a string is not UTF-8")
    assert load_model(spark, job.checkpoint, ("t", 1)).to_dict() == learnt(rows).to_dict()


def test_times_are_learnt_as_by_one_process_whatever_the_sessions_zone(spark, new_york, job):
    rng, start = random.Random(0), datetime(1969, 1, 1, tzinfo=UTC)
    times = [start + timedelta(seconds=rng.uniform(0, 2e9)) for _ in range(400)]
    columns = {
        "zoned": times,
        "naive": [time.replace(tzinfo=None) for time in times],
        "day": [time.date() for time in times],
        "wait": [timedelta(hours=time.hour, microseconds=time.microsecond) for time in times],
        "text": [time.isoformat() for time in times],
    }
    labels = [int(time.hour < 6 or time.weekday() == 6) for time in times]
    streams = {
        name: [({name: value if at % 40 else None}, labels[at]) for at, value in enumerate(values)]
        for name, values in columns.items()
    }
    rows = [
        {"tenant": name, "at": at, **x, "y": y}
        for name, stream in streams.items()
        for at, (x, y) in enumerate(stream)
    ]
    options = {"time_attributes": ["text"], "exclude": ["zoned.month"]}
    job.start(
        "tenant string, at long, zoned timestamp, naive timestamp_ntz, day date, "
        "wait interval day to second, text string, y long",
        **options,
    )
    table = pa.Table.from_struct_array(pa.array([*rows, rows[-1] | {"text": "03/04/2025"}]))
    # Spark reads an interval from Parquet as its microseconds.
    table = table.drop_columns("wait").append_column("wait", table["wait"].cast("int64"))
    job.feed(table.filter(pc.field("at") < 200))
    job.feed(table.filter(pc.field("at") >= 200))
    for name, stream in streams.items():
        expected = learnt(stream, **{k: v for k, v in options.items() if v[0].startswith(name)})
        assert expected.n_leaves > 1
        assert json.loads(job.latest[name].tree) == expected.to_dict()
    seconds = col("wait").cast("interval second").cast("decimal(19,6)").alias("wait")
    waits, model = [x for x, _ in streams["wait"]], learnt(streams["wait"])
    frame = spark.createDataFrame(waits, "wait interval day to second").select(seconds)
    scored = frame.select(prediction(model.tree)).collect()
    assert [row.prediction for row in scored] == list(map(model.predict_one, waits))
    assert job.latest["text"].n_bad == 1
    assert "'text' is a time" in job.latest["text"].error
    assert load_model(spark, job.checkpoint, "zoned").to_dict()["times"][0]["zone"] == "UTC"


def test_long_ids_stay_apart_beside_nulls(job):
    rows = [({"a": 2**60 + at % 3 if at % 50 else None}, int(at % 3 == 1)) for at in range(300)]
    job.start("tenant long, at long, a long, y long", nominal_attributes=["a"])
    events = [{"tenant": 1, "at": at, **x, "y": y} for at, (x, y) in enumerate(rows)]
    job.feed([*events, events[0] | {"tenant": 2}])
    expected = learnt(rows, nominal_attributes=["a"]).to_dict()
    assert json.loads(job.latest[1].tree) == expected
    assert (expected["n_leaves"] > 1, job.latest[2].n_seen) == (True, 1)


def test_an_idle_key_expires_and_then_starts_again(job):
    rows = [{"tenant": 1, "at": at, "a": 0.5, "y": 1} for at in range(3)]
    job.add(rows)
    job.start(SIGNS, idle_seconds=0.5)
    wait_for(lambda: 1 in job.latest and job.latest[1].expired)
    assert job.latest[1].n_seen == 3
    job.add(rows[:1])
    assert wait_for(lambda: job.latest[1].n_seen != 3 and job.latest[1]).n_seen == 1


@pytest.mark.parametrize(
    ("schema", "options", "cause"),
    [
        (SIGNS, {"label": "class"}, "no column 'class' among: tenant, at, a, y"),
        (SIGNS, {"label": "at"}, "different columns"),
        (SIGNS, {"max_depth": -1}, "max_depth"),
        (SIGNS, {"idle_seconds": 0}, "idle_seconds"),
        (SIGNS, {"nominal_attributes": ["b"]}, "'b', which is not a feature"),
        (SIGNS, {"exclude": ["A"]}, "exclude has 'A', which is not a feature"),
        (SIGNS + ", day string", {"monotone": {"day": 1}}, "'day', which holds categories"),
        (SIGNS + ", tags array<string>", {}, "'tags' is of type array<string>"),
        (SIGNS + ", day string", {"order": "day"}, "a number or a time"),
        (SIGNS + ", Version long", {"key": "Version"}, "rename the key"),
    ],
)
def test_a_bad_plan_is_refused_before_it_runs(spark, tmp_path, schema, options, cause):
    stream = spark.readStream.schema(schema).parquet(str(tmp_path))
    with pytest.raises(ValueError, match=cause):
        learn(stream, **{"key": "tenant", "label": "y", "order": "at"} | options)


def test_the_example_goes_on_from_its_checkpoint(spark, tmp_path, capsys):
    for _ in range(2):
        spark_files.main(tmp_path)
    model = TSDTClassifier.load(tmp_path / "north.tsdt")
    assert 3600 < model.summary["n_seen"] < 4400
    assert [model.predict_one({"plan": "free", "visits": n}) for n in (2, 3)] == [True, False]
    assert model.export() in capsys.readouterr().out


def test_a_checkpoint_in_format_1_still_opens_and_learns(spark, job):
    shutil.unpack_archive(FORMATS / "spark-1.tar.gz", job.checkpoint, filter="data")
    expected = json.loads((FORMATS / "spark-1.json").read_text())
    assert old_fields(load_model(spark, job.checkpoint, 0).to_dict(), expected) == expected
    events = spark.readStream.load(format="rate-micro-batch", rowsPerBatch=50)
    reports = learn(events.selectExpr(*RATE_COLUMNS), key="tenant", label="y", order="at")
    job.write(reports)
    report = wait_for(lambda: job.latest.get(0))
    assert (report.n_seen > expected["n_seen"], report.n_late) == (True, 0)


def test_a_regression_is_learnt_scored_and_loaded_as_in_one_process(spark, job):
    X, y = rentals(1200)
    table = X.assign(tenant=1, at=range(len(X)), y=y)
    bad = table[:2].assign(y=[float("nan"), 1e300])
    schema = "hour long, temp double, sky string, tenant long, at long, y double"
    job.start(schema, task="regression")
    for part in (table[:700], bad, table[700:]):
        job.feed(part.to_dict("records"))
    model, errors = TSDTRegressor(seed=0), []
    for x, target in zip(X.to_dict("records"), y, strict=True):
        errors.append(abs(model.predict_one(x) - target))
        model.learn_one(x, target)
    report = job.latest[1]
    assert (json.loads(report.tree), report.n_bad) == (model.to_dict(), 2)
    assert report.mae == pytest.approx(sum(errors[1:]) / 1199)
    assert report.r2 > 0.9 > report.r2_baseline
    assert load_model(spark, job.checkpoint, 1).tree == model.tree
    scored = spark.createDataFrame(X[:50]).select(prediction(report.tree)).collect()
    assert [row.prediction for row in scored] == model.predict_many(X[:50]).tolist()
    with pytest.raises(ValueError, match="regression tree"):
        probability(report.tree, 1)
    with pytest.raises(ValueError, match="must be a number, not string"):
        job.start(schema, task="regression", label="sky")


def test_times_go_by_the_instant_and_structs_are_features(spark, job):
    """New York's clocks go back at 06:00 UTC on this day."""
    start = datetime(2026, 11, 1, 5, 50, tzinfo=UTC)
    rows = [
        {"tenant": 1, "at": start + timedelta(seconds=10 * at), "user": x, "y": int(y)}
        for at, (x, y) in enumerate(signs(120))
    ]
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    try:
        job.start("tenant long, at timestamp, user struct<a: double>, y long")
        job.feed(rows[:50])
        job.feed(rows[50:])
    finally:
        spark.conf.unset("spark.sql.session.timeZone")
    expected = learnt([({"user": row["user"]}, row["y"]) for row in rows]).to_dict()
    assert (job.latest[1].n_late, json.loads(job.latest[1].tree)) == (0, expected)
