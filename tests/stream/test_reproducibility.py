"""Pickles hold the whole state, so equal pickles mean equal models, now and later."""

import pickle
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.streams import feed, learnt, mixed
from tsdt_stream import TSDTClassifier

ROWS = mixed(1500)
COLUMNS = ["age", "visits", "plan", "mobile", "spend"]


def state(model):
    return model.__getstate__()["_intake"]


def in_batches(rows, size, make_frame=pd.DataFrame, names=COLUMNS, **parameters):
    model = TSDTClassifier(seed=0, **parameters)
    for start in range(0, len(rows), size):
        xs, ys = zip(*rows[start : start + size], strict=True)
        model.learn_many(make_frame({name: [x.get(name) for x in xs] for name in names}), ys)
    return model


@pytest.mark.parametrize("window_size", [2, 100, 65_536])
@pytest.mark.parametrize("size", [pytest.param(1, marks=pytest.mark.slow), 7, 1000])
def test_batching_makes_no_difference(size, window_size):
    batched = in_batches(ROWS, size, window_size=window_size)
    assert state(batched) == state(learnt(ROWS, window_size=window_size))


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_backend_and_column_order_make_no_difference(make_frame):
    assert state(in_batches(ROWS, 400, make_frame, COLUMNS[::-1])) == state(learnt(ROWS))


def test_key_order_and_number_types_make_no_difference():
    rng = random.Random(0)

    def respell(x):
        kinds = {
            int: rng.choice([float, np.int64]),
            float: np.float64,
            bool: np.bool_,
            str: np.str_,
        }
        return {name: kinds[type(x[name])](x[name]) for name in rng.sample(list(x), len(x))}

    for nominal in (None, ["visits"]):
        respelt = learnt(((respell(x), y) for x, y in ROWS), nominal_attributes=nominal)
        assert state(respelt) == state(learnt(ROWS, nominal_attributes=nominal))


@pytest.mark.parametrize("window_size", [100, 65_536])
def test_reading_saving_and_pickling_make_no_difference(tmp_path, window_size):
    model = TSDTClassifier(seed=0, window_size=window_size)
    for start in range(0, len(ROWS), 10):
        feed(model, ROWS[start : start + 10])
        model.predict_proba_one(ROWS[start][0])
        model.save(tmp_path / "model")
        model = pickle.loads(pickle.dumps(model)) if start % 20 else model.load(tmp_path / "model")
    assert state(model) == state(learnt(ROWS, window_size=window_size))


@pytest.mark.slow
def test_learning_goes_on_in_another_process(tmp_path, request):
    path = tmp_path / "model"
    learnt(ROWS[:500]).save(path)
    script = (
        "import sys; from tests.streams import *; path = sys.argv[1];"
        "feed(TSDTClassifier.load(path), mixed(1500)[500:]).save(path)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True, cwd=request.config.rootpath)
    assert state(TSDTClassifier.load(path)) == state(learnt(ROWS))


def test_batching_and_saving_make_no_difference_at_the_limits():
    rows = [(x | {"id": f"u{i}", f"f{i % 40}": i}, y) for i, (x, y) in enumerate(ROWS)]
    names = [*COLUMNS, "id", *(f"f{i}" for i in range(40))]
    straight = learnt(rows, max_size=0.5)
    assert straight.summary["limits_met"] == ["max_features", "max_size"]
    assert state(in_batches(rows, 333, names=names, max_size=0.5)) == state(straight)
    resumed = feed(pickle.loads(pickle.dumps(learnt(rows[:777], max_size=0.5))), rows[777:])
    assert state(resumed) == state(straight)
