import random

import numpy as np
import pandas as pd

from tests.streams import feed, learnt, signs
from tsdt_stream import TSDTClassifier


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


def test_a_burst_of_bad_labels_costs_no_rows_for_good():
    rng = random.Random(1)
    noisy = [(x, y != (rng.random() < 0.1)) for x, y in signs(6000)]
    model = learnt(noisy[:4000] + flipped(noisy[4000:4012]) + noisy[4012:4040])
    assert model.summary["n_rows_held"] < 100
    summary = feed(model, noisy[4040:]).summary
    assert (summary["n_rows_held"], summary["n_drifts"]) == (6000, 1)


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
        return schedule.next_round - schedule.last_round

    model = learnt(signs(20_000))
    assert gap() > 5000
    feed(model, flipped(signs(300, seed=1)))
    assert gap() < 200


def test_a_new_feature_is_tried_without_waiting_for_the_next_round():
    rng = random.Random(1)
    model = learnt([(x, rng.random() < 0.5) for x, _ in signs(20_000)])
    feed(model, [({"b": x["a"]}, y) for x, y in signs(2500)])
    assert model.to_dict()["root"]["feature"] == "b"


def test_the_window_alone_forgets_in_the_end():
    model = learnt(signs(2000) + flipped(signs(400)), detect_drift=False, window_size=300)
    assert model.predict_one({"a": 0.5}) is False
    assert model.summary["n_rows_held"] == 300
