import random
import re

import numpy as np
import pandas as pd
import pytest
from river import compat
from sklearn.datasets import load_iris

from benchmarks import change
from tests.naive import features_used
from tests.streams import feed, fitted, learnt, signs, uniform
from tsdt_stream import TSDTClassifier
from tsdt_stream._data import bitsets


def flipped(rows):
    return [(x, not y) for x, y in rows]


def test_rows_from_before_a_change_are_set_aside():
    model = learnt(signs(3000) + flipped(signs(200, seed=1)))
    assert model.predict_one({"a": 0.5}) is False
    assert model.summary["n_drifts"] == 1
    assert 150 <= model.summary["n_rows_held"] <= 210


def test_detection_can_be_switched_off():
    model = learnt(signs(3000) + flipped(signs(200, seed=1)), detect_drift=False)
    assert model.predict_one({"a": 0.5}) is True
    assert model.summary["n_rows_held"] == 3200


def noisy(n_rows, seed=0):
    X, chance = uniform(n_rows, seed)
    return X, np.where(X.a > 0.5, X.b > 0.3, X.c > 0.6) != (chance < 0.1)


def accuracy(model):
    X, y = noisy(2000, seed=99)
    return (model.predict_many(X) == y).mean()


FAULTS = {
    "a few inverted": (40, lambda X, y: (X, ~y)),
    "many inverted": (1000, lambda X, y: (X, ~y)),
    "more inverted than good": (9000, lambda X, y: (X, ~y)),
    "random": (100, lambda X, _: (X, X.sum(axis=1) * 1e6 % 1 > 0.5)),
    "long random": (3000, lambda X, _: (X, X.sum(axis=1) * 1e6 % 1 > 0.5)),
    "a feature missing": (3000, lambda X, y: (X.drop(columns="a"), y)),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("fault", FAULTS)
def test_the_rows_from_before_a_passing_fault_are_back_within_300(fault, seed):
    model, (n_rows, spoil) = fitted(*noisy(8000, seed)), FAULTS[fault]
    model.learn_many(*spoil(*noisy(n_rows, seed + 10)))
    model.learn_many(*noisy(300, seed + 20))
    assert accuracy(model) > 0.86
    if fault == "a feature missing":  # Its rows have leaves of their own, and so spoil no others.
        model.learn_many(*noisy(1500, seed + 30))
    assert model.summary["n_rows_held"] > 7800


def test_a_warning_says_since_when_many_rows_are_set_aside_and_their_return_is_clean():
    model, (X, y) = fitted(*noisy(8000)), noisy(1000, seed=1)
    model.learn_many(X, ~y)
    [warning] = model.summary["warnings"]
    assert re.match(r"since row (7,99|8,00)\d, older rows are set aside", warning)
    model.learn_many(*noisy(300, seed=2))
    assert model.summary["warnings"] == []
    assert model.predict_proba_one({"a": 0.9, "b": 0.9})[True] == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("seed", range(8))
def test_rows_stay_aside_though_the_new_ones_outnumber_them(seed):
    X, chance = uniform(5000, seed)
    model = fitted(X, (X.a > 0.5) ^ (chance < 0.1) ^ (X.index >= 1000))
    assert model.summary["n_rows_held"] == pytest.approx(4000, abs=30)
    assert model.predict_proba_one({"a": 0.2})[True] == pytest.approx(0.9, abs=0.025)


def test_two_concepts_that_take_turns_each_get_their_rows_back():
    X, y = noisy(12_000)
    is_other, model = X.index // 3000 % 2 == 1, TSDTClassifier(seed=0)
    for turn, rows in enumerate(np.split(X.index, 4)):
        model.learn_many(X.loc[rows], (y ^ is_other)[rows])
        assert model.summary["n_rows_held"] == pytest.approx(3000 * (1 + turn // 2), abs=200)


def test_a_long_steady_stream_keeps_its_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((500_000, 2)))
    model = TSDTClassifier(seed=0)
    model.learn_many(X, (X[0] > 0.5) != (rng.random(len(X)) < 0.1))
    assert model.summary["n_drifts"] <= 1
    assert model.summary["n_rows_held"] == model.window_size


def test_rounds_thin_out_as_the_tree_settles_and_return_with_a_drift():
    def gap():
        schedule = model._engine._flushed().schedule
        return schedule.deadline - schedule.last_round

    model = learnt(signs(20_000))
    assert gap() > 5000
    feed(model, flipped(signs(300, seed=1)))
    assert gap() < 200


def test_a_long_steady_stream_bins_no_row_twice_to_watch_for_change(monkeypatch):
    (X, chance), binned = uniform(200_000), []
    y = (X.a > 0.5) ^ (chance < 0.1)
    model = fitted(X[:100_000], y[:100_000], detect_drift=False)
    learner, bin_rows = model._engine._flushed(), bitsets.bin_rows
    learner.schedule.next_round = learner.schedule.deadline = 10**9
    monkeypatch.setattr(
        bitsets, "bin_rows", lambda rows, *rest: (binned.extend(rows[:, 0]), bin_rows(rows, *rest))
    )
    model.learn_many(X[100_000:], y[100_000:])
    assert len(binned) == len(set(binned)) > 40_000


def test_a_new_feature_is_tried_without_waiting_for_the_next_round():
    rng = random.Random(1)
    model = learnt([(x, rng.random() < 0.5) for x, _ in signs(20_000)])
    feed(model, [({"b": x["a"]}, y) for x, y in signs(2500)])
    assert model.to_dict()["root"]["feature"] == "b"


def test_the_window_alone_forgets_in_the_end():
    model = learnt(signs(2000) + flipped(signs(400)), detect_drift=False, window_size=300)
    assert model.predict_one({"a": 0.5}) is False
    assert model.summary["n_rows_held"] == 300


@pytest.mark.parametrize("seed", range(4))
def test_a_quiet_change_is_served_within_the_stated_bound(seed):
    (X, chance), (later, _) = uniform(200_000 + 3000 * seed, seed), uniform(16_384, seed=9)
    model = fitted(X, np.where(X.a < 0.2, chance, X.b) > 0.5)
    y = np.where(later.a < 0.2, later.c, later.b) > 0.5
    model.learn_many(later, y)
    assert (model.predict_many(later) == y).mean() > 0.98


@pytest.mark.parametrize("seed", [1, 8])
def test_the_bound_holds_for_a_small_region_of_an_old_concept(seed):
    assert change._wait(0.05, seed) <= 16_384


def test_steady_movement_is_followed():
    X, _ = uniform(8000)
    y = (X.a + np.arange(len(X)) / 2000) % 1 > 0.5
    summary = fitted(X, y, label_delay=0).summary
    assert summary["n_errors"] < 0.12 * len(X)
    assert summary["n_rows_held"] < 600


def test_the_memory_grows_again_once_the_movement_stops():
    X, chance = uniform(30_000)
    y = ((X.a + np.arange(len(X)).clip(max=4000) / 2000) % 1 > 0.5) != (chance < 0.05)
    assert fitted(X, y).summary["n_rows_held"] > 20_000


@pytest.mark.parametrize("seed", range(8))
def test_rows_from_one_new_region_after_another_contradict_nothing(seed):
    X = pd.DataFrame(np.random.default_rng(seed).random((12_000, 5))[:, :4], columns=list("abcd"))
    X["a"] += X.index // 2000
    y = (X.b > 0.5) != (X.a.astype(int) % 2 == 1)
    model = fitted(X, y)
    assert (model.predict_many(X) == y).mean() > 0.98
    assert model.summary["n_rows_held"] == len(X)


@pytest.mark.parametrize("detect_drift", [False, True])
def test_a_stream_sorted_by_class_is_learnt_whole(detect_drift):
    rows = [({"v": v}, y) for v, y in enumerate("abc") for _ in range(1000)]
    model = learnt(rows, detect_drift=detect_drift)
    assert [model.predict_one({"v": v}) for v in range(3)] == list("abc")


def test_iris_in_file_order_is_learnt_whole():
    X, y = load_iris(return_X_y=True)
    assert compat.convert_river_to_sklearn(TSDTClassifier(seed=0)).fit(X, y).score(X, y) > 0.93


def test_repeated_rows_raise_no_alarm():
    rng = np.random.default_rng(0)
    noisy = [(x, y != (rng.random() < 0.15)) for x, y in signs(3000)]
    summary = learnt(row for row in noisy for _ in range(rng.poisson(6))).summary
    assert summary["n_rows_held"] == summary["n_seen"]


@pytest.mark.parametrize("parameters", [{}, {"class_costs": {True: 50}}, {"w": 50}])
def test_a_rare_pattern_that_moves_is_followed(parameters):
    (X, chance), parameters = uniform(40_000), dict(parameters)
    y = chance < np.where(np.where(X.index < 30_000, X.a, X.b) > 0.9, 0.15, 0.003)
    model = fitted(X, y, np.where(y, parameters.pop("w", 1), 1), **parameters)
    assert features_used(model.to_dict()) == {"b"}


def test_a_base_rate_that_moves_for_good_is_followed():
    X, chance = uniform(30_000)
    model = fitted(X, chance < np.where(X.a > 0.8, 0.1, 0.01) * np.where(X.index < 22_000, 1, 5))
    assert model.predict_proba_one({"a": 0.9})[True] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("share", [0.05, 0.2])
def test_a_second_kind_of_fraud_leaves_the_first_in_the_tree(share):
    X, chance = uniform(21_000)
    X["kind"] = np.where((X.index >= 20_000) & (X.b < share), "new", "old")
    y = (chance < np.where(X.a > 0.95, 0.15, 0.002)) | (X.kind == "new")
    model = fitted(X[:20_000], y[:20_000], class_costs={True: 20})
    for start in range(20_000, len(X), 100):
        model.learn_many(X[start : start + 100], y[start : start + 100])
        flagged = model.predict_many(X[:20_000])
        assert flagged.mean() < 0.06
        assert flagged[X.a > 0.96].all()
    assert model.predict_one({"kind": "new"})


@pytest.mark.parametrize("n_rows", [5000, 30_000])
@pytest.mark.parametrize("order", ["y", "not y", "a"])
def test_a_table_of_rare_events_is_learnt_however_it_is_sorted(order, n_rows):
    X, chance = uniform(n_rows)
    table = X.assign(y=chance < np.where(X.a > 0.95, 0.3, 0.005))
    places = np.argsort(table.eval(order).to_numpy(), kind="stable")
    model = fitted(X.iloc[places], table.y.iloc[places], class_costs={True: 20})
    assert (model.predict_many(X) == (X.a > 0.95)).mean() > 0.98
