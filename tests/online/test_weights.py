import random

import numpy as np
import pandas as pd
import pytest

from tests.streams import learnt, signs
from tsdt_stream import InvalidRowError, TSDTClassifier


def balanced(X, y, seed):
    model = TSDTClassifier(seed=seed)
    model.learn_many(X, y, np.where(y, 1 / y.mean() - 1, 1.0))
    return model


@pytest.mark.parametrize("seed", range(3))
def test_weights_that_balance_the_classes_grow_no_tree_on_noise(seed):
    rng = np.random.default_rng(seed)
    assert (
        balanced(pd.DataFrame(rng.random((20_000, 10))), rng.random(20_000) < 0.02, seed).n_leaves
        <= 5
    )


@pytest.mark.parametrize("seed", range(3))
def test_weights_that_balance_the_classes_find_a_rare_class_and_no_drift(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((50_000, 5)))
    model = balanced(X, rng.random(len(X)) < np.where(X[0] > 0.7, 0.05, 0.003), seed)
    assert model.summary["n_rows_held"] == len(X)
    assert (model.predict_many(X) == (X[0] > 0.7)).mean() > 0.95


def test_light_rows_cannot_overturn_the_tree():
    model = learnt(signs(5000))
    for x, y in signs(100, seed=1):
        model.learn_one(x, not y, w=1e-9)
    assert model.predict_one({"a": 0.5}) is True


def test_narrow_floats_are_checked_as_any_weight_is():
    X, weights = pd.DataFrame({"a": [1, 2]}), np.ones(2, np.float32)
    TSDTClassifier().learn_many(X, [0, 1], weights)
    weights[1] = np.inf
    with pytest.raises(InvalidRowError, match="row 1: the weight"):
        TSDTClassifier().learn_many(X, [0, 1], weights)


def test_a_weight_of_zero_teaches_nothing():
    model = learnt(signs(100))
    before = model.to_dict()
    model.learn_one({"a": 1.0, "new": 1}, "new", w=0)
    model.learn_one({"a": 1.0}, False, w=0.0)
    assert model.to_dict() == before


def test_heavy_rows_decide_the_tree():
    rng, model = random.Random(0), TSDTClassifier(seed=0)
    for _ in range(1500):
        x, heavy = {"a": rng.random(), "b": rng.random()}, rng.random() < 0.3
        model.learn_one(x, x["b" if heavy else "a"] > 0.5, w=50 if heavy else 1)
    assert (model.predict_one({"a": 0.1, "b": 0.9}), model.predict_one({"a": 0.9, "b": 0.1})) == (
        True,
        False,
    )


def test_an_aggregated_frame_is_learnt_as_its_cases_and_a_survey_is_not():
    X, y, counts = pd.DataFrame({"plan": list("aabbc")}), [0, 1, 0, 1, 1], [30, 270, 240, 60, 0]
    counted, survey = TSDTClassifier(seed=0), TSDTClassifier(seed=0)
    for _ in range(2):
        counted.learn_many(X, y, counts)
    assert counted.predict_proba_many(X)[1][:4:2].tolist() == pytest.approx([0.9, 0.2], abs=0.01)
    assert counted.tree.n_seen == 1200
    survey.learn_many(pd.concat([X, X]), y * 2, np.arange(1000, 1010))
    survey.learn_many(X, y, counts)
    assert survey.tree.n_seen == 14
    with pytest.raises(InvalidRowError, match="row 3"):
        counted.learn_many(X, [0, 1, 0, None, 1], counts)
