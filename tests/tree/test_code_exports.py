"""SQL, Python and rules, each run on awkward rows, must say what the model says."""

import math
import random
import re
import sqlite3
import sys
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests import sql, sql_times
from tests.naive import splits
from tests.online.test_learning import edge_values
from tests.streams import feed, learnt, mixed
from tests.tree.test_exports import colours
from tsdt_stream import ClassicTSDTClassifier, TSDTClassifier

NAMES = {"age": 'a"ge\\', "plan": "it's; --", "spend": "select", "visits": "é\n"}
TEXTS = {"free": "fr'ee", "pro": "\\'); DROP", "stay": "st'ay\"", "leave": "'''\n"}
MODELS = {
    "large": lambda: TSDTClassifier(split_penalty=0, caution=0, seed=0),
    "nominal": lambda: TSDTClassifier(nominal_attributes=["visits", "é\n"], caution=0, seed=0),
    "classic": lambda: ClassicTSDTClassifier(0, samples_per_iteration=3, gamma=3, seed=0),
}
EXTREMES = (-math.inf, -sys.float_info.max)
ROWS = mixed(3000)[:2000]


def probes(model, rows):
    """Each row, and a few with a value at, beside or beyond what each split knows."""
    rng, xs = random.Random(0), [x for x, _ in rows]
    for split in splits(model.to_dict()):
        known = [value for group in split.get("categories", ()) for value in group]
        unseen = {str: [None, "unseen"], bool: [None], int: [None, math.nan, 77]}
        values = unseen[type(known[0])] if known else [*edge_values(split), math.inf]
        xs += [x | {split["feature"]: v} for v in values for x, _ in rng.sample(rows, 8)]
    return xs


@pytest.fixture(scope="module", params=MODELS)
def awkward(request):
    rows = [
        ({NAMES.get(k, k): TEXTS.get(v, v) for k, v in x.items()}, TEXTS.get(y, y)) for x, y in ROWS
    ]
    model = feed(MODELS[request.param](), rows)
    assert model.n_leaves > 5
    xs = probes(model, rows)
    return model, xs, [model.predict_one(x) for x in xs]


def columns_of(xs):
    return {name: [x.get(name) for x in xs] for name in {name for x in xs for name in x}}


def in_duckdb(model, xs):
    sql = model.export("sql", dialect="duckdb")
    with duckdb.connect() as db:
        db.register("rows", pa.table(columns_of(xs)))
        return [label for [label] in db.sql(f"SELECT {sql} FROM rows").fetchall()]


def in_sqlite(model, xs):
    sql, columns = model.export("sql", dialect="sqlite"), columns_of(xs)
    names = ", ".join('"' + name.replace('"', '""') + '"' for name in columns)
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE TABLE rows ({names})")
        insert = f"INSERT INTO rows VALUES ({', '.join('?' * len(columns))})"
        db.executemany(insert, zip(*columns.values(), strict=True))
        return [label for [label] in db.execute(f"SELECT {sql} FROM rows")]


def function_of(model):
    namespace = {}
    exec(model.export("python"), namespace)
    return namespace["predict"]


@pytest.mark.parametrize("run", [in_sqlite, in_duckdb])
def test_the_sql_predicts_as_the_model_does(awkward, run):
    model, xs, expected = awkward
    assert run(model, xs) == expected


def test_the_python_predicts_as_the_model_does(awkward):
    model, xs, expected = awkward
    assert list(map(function_of(model), xs)) == expected
    xs = xs[: len(ROWS)]
    odd = [{k: np.float32(v) if type(v) is float else pd.NA for k, v in x.items()} for x in xs]
    assert list(map(function_of(model), odd)) == list(map(model.predict_one, odd))


@pytest.mark.parametrize("run", [in_sqlite, in_duckdb])
@pytest.mark.parametrize("labels", [(True, False), (0, -7), (0.1, 1e300)])
def test_labels_keep_their_values_in_sql(run, labels):
    rows = [({"time": 1.7e9 + i / 7}, labels[i % 50 > 20]) for i in range(50)] * 4
    assert run(learnt(rows), [x for x, _ in rows]) == [y for _, y in rows]


def test_the_deepest_tree_runs_as_code():
    rows = [({str(bit): bit == depth for bit in range(60)}, depth) for depth in range(60)] * 5
    model, xs = learnt(rows, max_depth=64, caution=0, detect_drift=False), [x for x, _ in rows]
    assert model.height == 60
    assert in_sqlite(model, xs) == in_duckdb(model, xs) == [y for _, y in rows]
    assert list(map(function_of(model), xs)) == [y for _, y in rows]


@pytest.mark.parametrize("zone", sql_times.ZONES)
def test_the_python_reads_raw_times(zone):
    values = [v for column in sql_times.as_typed(zone).values() for v in column.to_pylist()]
    values += [v for column in sql_times.as_texts(zone).values() for v in column.to_pylist()]
    stamps = pd.Series(sql_times.instants())
    values += [*stamps.dt.tz_convert("Asia/Tokyo"), *stamps.dt.tz_localize(None).to_numpy()]
    values += [pd.NaT, np.datetime64("NaT", "s"), np.datetime64("2025-03-30")]
    values += ["2025-03-30T06:00[Asia/Tokyo]", "2025-03-30T06:00Z[Asia/Tokyo]"]
    xs = [{sql_times.NAME: value} for value in values]
    for trees in sql_times.trees(zone).values():
        for tree in trees:
            assert list(map(function_of(tree), xs)) == list(map(tree.predict_one, xs))


def test_the_python_reads_durations():
    waits = pd.to_timedelta(np.arange(400) % 100, "min")
    model = learnt(({"wait": wait}, wait > pd.Timedelta("50min")) for wait in waits)
    for values in (waits, waits.to_pytimedelta(), waits.to_numpy(), [pd.NaT]):
        xs = [{"wait": value} for value in values]
        assert list(map(function_of(model), xs)) == list(map(model.predict_one, xs))


def test_the_python_agrees_on_the_cases_of_sql():
    for tree, xs, _ in sql.cases().values():
        assert list(map(function_of(tree), xs)) == list(map(tree.predict_one, xs))


def test_what_sql_cannot_hold_is_refused():
    with pytest.raises(ValueError, match="NUL"):
        colours(name="\0").export("sql", dialect="sqlite")
    with pytest.raises(ValueError, match="mix strings and numbers"):
        learnt(({"a": i % 2}, ["x", 1][i % 2]) for i in range(50)).export("sql", dialect="sqlite")


def holds(condition, x, named):
    """Reads a rule's condition as a person would, with the legend at hand."""
    words, marks = re.fullmatch(r"(.*?) ?(\*?†?)", condition).groups()
    low, name, test = re.fullmatch(r"(?:(\S+) < )?(\w+) (.*)", words).groups()
    value, (operator, operand) = x.get(name), test.split(" ", 1)
    if value is None or value != value:
        return "*" in marks or test == "is missing"
    if operator in "≤>":
        return (value <= float(operand)) == (operator == "≤") and (not low or value > float(low))
    if operator == "not":
        return str(value) not in operand.removeprefix("in ").strip("{}").split(", ")
    if name in named and str(value) not in named[name]:
        return "†" in marks or test == "is another value"
    return test == "is present" or str(value) in operand.strip("{}").split(", ")


@pytest.mark.parametrize("kind", MODELS)
def test_each_row_fits_one_rule_which_predicts_as_the_model_does(kind):
    model, named = feed(MODELS[kind](), ROWS), {}
    for split in splits(model.to_dict()):
        for group in split.get("categories", ()):
            named.setdefault(split["feature"], set()).update(map(str, group))
    found = re.findall(r"IF   (.*?)\nTHEN (\w+)", model.export("rules"), re.DOTALL)
    rules = [(conditions.split("\n AND "), label) for conditions, label in found]
    assert len(rules) == model.n_leaves
    assert max(len(conditions) for conditions, _ in rules) <= 5  # one for each feature
    # Thresholds near the lowest float, which stand for "is missing", have no words.
    usual = (x for x in probes(model, ROWS) if all(v not in EXTREMES for v in x.values()))
    for x in list(usual)[::5]:
        labels = [label for tests, label in rules if all(holds(c, x, named) for c in tests)]
        assert labels == [model.predict_one(x)]


def test_a_rule_has_its_rows_its_rate_with_an_interval_and_its_lift():
    low = 0.025 ** (1 / 30)  # The interval is as wide as that of half the rows.
    assert colours().export("rules").splitlines()[:4] == [
        "RULE 1",
        "IF   colour = red *†",
        "THEN stop",
        "     60 rows (60%), 60 of them stop: "
        f"rate 100% (95% interval {low:.0%} to 100%), lift 1.67",
    ]
