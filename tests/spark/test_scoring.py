import json
import math
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions

from tests import sql, sql_times
from tests.naive import splits
from tests.streams import feed, learnt, mixed
from tsdt_stream import ClassicTSDTClassifier
from tsdt_stream.spark import prediction, probability

SCHEMA = "age double, visits double, plan string, mobile boolean, spend double"


def assert_agrees(spark, model, xs, schema):
    scored = spark.createDataFrame(xs, schema).select(prediction(json.dumps(model.to_dict())))
    assert [row.prediction for row in scored.collect()] == list(map(model.predict_one, xs))
    assert "Python" not in scored._jdf.queryExecution().executedPlan().toString()


@pytest.mark.parametrize(
    "model",
    [
        learnt(mixed(3000)[:2000], split_penalty=0, caution=0),
        learnt(mixed(3000)[:2000], nominal_attributes=["visits"]),
        feed(ClassicTSDTClassifier(seed=0), mixed(30_000)[:20_000]),
    ],
    ids=["large", "nominal", "classic"],
)
def test_it_agrees_with_predict_one_at_thresholds_and_on_missing_and_unseen_values(spark, model):
    rng, odd = random.Random(0), [None, math.nan, math.inf, -math.inf, 99.0]
    choices = {
        "age": [*odd],
        "visits": [*odd],
        "spend": [*odd],
        "plan": [None, "NaN", ""],
        "mobile": [None],
    }
    for split in splits(model.to_dict()):
        if (cut := split.get("threshold")) is not None:
            choices[split["feature"]] += [cut, math.nextafter(cut, math.inf)]
    xs = [x | {"visits": float(x.get("visits", 0))} for x, _ in mixed(1500, seed=1)]
    xs = [x | {n: rng.choice(odd) for n, odd in choices.items() if rng.random() < 0.3} for x in xs]
    assert model.n_leaves >= 3
    assert_agrees(spark, model, xs, SCHEMA)


def test_a_probability_is_the_models_own(spark):
    model = learnt(mixed(3000)[:2000])
    xs = [x | {"visits": float(x.get("visits", 0))} for x, _ in mixed(500, seed=1)]
    scored = spark.createDataFrame(xs, SCHEMA).select(probability(model.tree, "leave")).collect()
    assert [row.probability for row in scored] == [model.predict_proba_one(x)["leave"] for x in xs]
    with pytest.raises(ValueError, match="no class 'left'"):
        probability(model.tree, "left")


def test_quotes_stay_text_and_long_integers_exact(spark):
    name, values = "a.`b' --", ["it's", "\\", '"; ${x}']
    model = learnt([({name: value}, value) for value in values * 30])
    assert_agrees(spark, model, [{name: value} for value in values], "`a.``b' --` string")
    model = learnt([({"ns": 2**60 + 4096 * bit}, bool(bit)) for bit in [0, 1] * 30])
    cut = int(model.to_dict()["root"]["threshold"])
    assert_agrees(spark, model, [{"ns": ns} for ns in (cut - 1, cut, cut + 1, None)], "ns long")


@pytest.mark.parametrize("rows", [[], [({}, 7)]])
def test_a_tree_with_no_split_is_a_constant(spark, rows):
    assert_agrees(spark, learnt(rows), [{"a": 1}], "a long")


def test_what_no_column_can_hold_is_refused(spark):
    with pytest.raises(ValueError, match="the classes are of several types"):
        prediction(learnt([({"a": 0}, "x"), ({"a": 1}, 1)] * 20).to_dict())
    with pytest.raises(ValueError, match="format 1"):
        prediction("[]")


def test_the_sql_in_sparks_dialect_agrees_with_the_model(spark):
    def run(table, expression):
        spark.createDataFrame(table).createOrReplaceTempView("t")
        return [row[0] for row in spark.sql(f"SELECT {expression} FROM t").collect()]

    for case in sql.cases().values():
        sql.check(case, "spark", run)


@pytest.mark.parametrize("zone", [None, "Australia/Lord_Howe"])
def test_raw_times_score_as_in_the_model_whatever_the_sessions_zone(
    spark, new_york, tmp_path, zone
):
    columns = sql_times.as_typed(zone) | sql_times.as_texts(zone)
    del columns["clock"]
    trees = [each[at % 2] for at, each in enumerate(sql_times.trees(zone).values())]
    written = trees[0].export("sql", dialect="spark")
    for kind, column in columns.items():
        pq.write_table(pa.table({sql_times.NAME: column}), path := tmp_path / f"{kind}.parquet")
        frame = spark.read.parquet(str(path))
        xs = [{sql_times.NAME: value} for value in column.to_pylist()]
        scored = frame.select(*map(prediction, trees), functions.expr(written)).collect()
        assert list(map(list, scored)) == [
            [t.predict_one(x) for t in (*trees, trees[0])] for x in xs
        ]
