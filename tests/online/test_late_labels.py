"""A tree follows from its figures, and a short memory is judged as far ahead as labels are late."""

import numpy as np
import pandas as pd
import pytest

from tests.naive import leaves
from tests.streams import fitted, uniform
from tsdt_stream import ClassicTSDTClassifier, TSDTClassifier, TSDTRegressor


def answers(model, X, y, delay, step=25):
    """Those given to each row from `delay` rows after the latest label, and those rows' labels."""
    given, y = [], np.asarray(y)
    for start in range(0, len(X) - delay - step, step):
        model.learn_many(X[start : start + step], y[start : start + step])
        given.append(model.predict_many(X[start + step + delay :][:step]))
    given = np.concatenate(given)
    return given, y[-len(given) :]


def test_each_answer_is_its_leafs_majority_at_every_row():
    (X, chance), model = uniform(3000), TSDTClassifier(seed=0, objective="accuracy")
    levels = np.random.default_rng(1).uniform(-0.4, 0.4, 30).repeat(100)
    for x, y in zip(X.to_dict("records"), chance < 0.4 + 0.2 * X.a + levels, strict=True):
        answer = model.predict_one(x)
        model.learn_one(x, y)
        document = model.to_dict()
        for leaf in leaves(document):
            assert leaf["counts"][document["classes"].index(leaf["prediction"])] == max(
                leaf["counts"]
            )
    assert answer is not None


def test_a_prediction_does_not_depend_on_the_rows_that_wait_in_the_buffer():
    (X, chance), read, unread = uniform(6000), TSDTClassifier(seed=0), TSDTClassifier(seed=0)
    labels = chance < np.where(X.a > 0.95, np.linspace(0.9, 0.1, len(X)), 0.9 * (X.b > 0.5))
    for x, y in zip(X.to_dict("records"), labels, strict=True):
        assert unread.predict_proba_one(x) == read.tree.predict_proba_one(x)
        read.learn_one(x, y)
        unread.learn_one(x, y)


def test_rows_grouped_by_customer_leave_a_tree_that_is_true_to_its_counts(tmp_path):
    X, chance = uniform(10_000)
    levels = np.random.default_rng(1).uniform(-0.25, 0.25, 200).repeat(50)
    levels[-50:] = -1
    fitted(X, chance < np.where(X.a > 0.5, 0.72, 0.28) + levels).save(tmp_path / "model")
    model = TSDTClassifier.load(tmp_path / "model")
    assert [model.predict_one({"a": a}) for a in (0.1, 0.9)] == [False, True]
    assert model.predict_proba_one({"a": 0.9})[True] == pytest.approx(0.72, abs=0.04)


def test_a_leaf_of_equal_targets_predicts_that_number_while_the_level_moves():
    X, chance = uniform(3000)
    model = TSDTRegressor(seed=0)
    model.learn_many(X, np.where(X.a > 0.2, 200 + X.index / 10 + 30 * chance, 0))
    assert model.predict_one({"a": 0.1, "b": 0.5, "c": 0.5, "d": 0.5}) == 0
    assert "→ 0 ± 0" in model.export()
    for leaf in leaves(model.to_dict()):
        assert leaf["prediction"] == pytest.approx(leaf["mean"], abs=leaf["std"] / 2)


def test_a_trend_is_followed_where_labels_come_at_once():
    days = np.arange(1500)
    y = 100 + 0.2 * days + 20 * (days % 7 > 4) + np.random.default_rng(0).normal(0, 3, len(days))
    model, X = TSDTRegressor(seed=0, label_delay=0), pd.DataFrame({"weekday": days % 7})
    given, y = answers(model, X, y, 0, step=5)
    assert np.abs(given - y).mean() < 10


@pytest.mark.parametrize(
    ("label_delay", "delay", "least"), [(0, 0, 0.7), (None, 500, 0.45), (500, 500, 0.45)]
)
def test_brief_episodes_are_followed_only_where_labels_come_in_time(label_delay, delay, least):
    def accuracy(seed):
        X, chance = uniform(10_000, seed)
        y = (X.a > 0.5) ^ (chance < 0.05) ^ (X.index // 500 % 2 == 1)
        given, y = answers(TSDTClassifier(seed=0, label_delay=label_delay), X, y, delay, step=50)
        return (given == y)[3000:].mean()

    assert np.mean([accuracy(seed) for seed in range(3 if delay else 1)]) > least


def test_a_cycle_is_left_alone_where_labels_are_half_of_it_late():
    X, chance = uniform(20_000)
    y = 10 * (X.a > 0.5) + 4 * np.sin(X.index * np.pi / 3000) + 3 * chance
    models = TSDTRegressor(seed=0, label_delay=3000), TSDTRegressor(seed=0, detect_drift=False)
    told, plain = (np.square(np.subtract(*answers(own, X, y, 3000, 250))).mean() for own in models)
    assert told < 1.02 * plain


@pytest.mark.parametrize("label_delay", [1, 20, 1000])
def test_a_lasting_change_is_followed_once_it_has_outlasted_the_delay(label_delay):
    X, chance = uniform(5500 + 3 * label_delay)
    y = (X.a > 0.5) ^ (chance < 0.1) ^ (X.index >= 5000)
    model = fitted(X[: 5000 + label_delay], y[: 5000 + label_delay], label_delay=label_delay)
    assert model.predict_one({"a": 0.9}) is True
    model.learn_many(X[5000 + label_delay :], y[5000 + label_delay :])
    assert model.predict_one({"a": 0.9}) is False


def test_each_change_in_a_series_starts_a_concept_when_its_wait_ends():
    model, due = TSDTClassifier(seed=0, label_delay=1500), 2 * 1500 + 200
    for change in range(8):
        X, chance = uniform(7500, seed=change)
        y = (X.iloc[:, change % 4] > 0.5) ^ (change >= 4) ^ (chance < 0.05)
        model.learn_many(X[:due], y[:due])
        assert model.summary["n_drifts"] == change
        model.learn_many(X[due:], y[due:])


@pytest.mark.parametrize("label_delay", [1000, 3000])
def test_a_concept_that_was_shorter_than_the_delay_is_set_aside_all_the_same(label_delay):
    X, chance = uniform(12_000)
    model = fitted(X, (X.a > 0.5) ^ (chance < 0.2) ^ (X.index >= 700), label_delay=label_delay)
    assert model.summary["n_drifts"] == 1
    assert model.summary["n_rows_held"] == pytest.approx(11_300, abs=100)


@pytest.mark.parametrize("label_delay", [-1, 0.5, "50", True])
def test_a_bad_delay_is_refused(label_delay):
    with pytest.raises(ValueError, match="label_delay"):
        TSDTRegressor(label_delay=label_delay)


def test_the_classic_learner_refuses_a_delay_by_name():
    with pytest.raises(TypeError, match="label_delay"):
        ClassicTSDTClassifier(label_delay=0)


def boxes(n_rows):
    X, chance = uniform(n_rows)
    return X, (X.a > 0.5) ^ (X.b > 0.7) ^ (chance < 0.05)


@pytest.mark.parametrize("delay", [0, 300])
def test_rows_come_back_after_a_feature_was_missing_whatever_the_delay(delay):
    X, y = boxes(23_300)
    X.loc[20_000:23_000, "a"] = np.nan
    assert fitted(X, y, label_delay=delay).summary["n_rows_held"] > 20_000


def test_a_concept_that_outlasted_the_delay_comes_back_after_a_longer_fault():
    X, y = boxes(7300)
    model = fitted(X, y ^ ((X.index >= 3000) & (X.index < 7000)), label_delay=750)
    assert model.summary["n_rows_held"] == pytest.approx(3300, abs=50)
    assert (model.predict_many(X) == y).mean() > 0.9
