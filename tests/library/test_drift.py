import random

from tests.streams import feed, learnt, signs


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
    rng = random.Random(0)
    noisy = [(x, y != (rng.random() < 0.1)) for x, y in signs(6000)]
    model = learnt(noisy[:4000] + flipped(noisy[4000:4012]) + noisy[4012:4040])
    assert model.summary["n_rows_held"] < 100
    assert feed(model, noisy[4040:]).summary["n_rows_held"] == 6000


def test_the_window_alone_forgets_in_the_end():
    model = learnt(signs(2000) + flipped(signs(400)), detect_drift=False, window_size=300)
    assert model.predict_one({"a": 0.5}) is False
    assert model.summary["n_rows_held"] == 300
