"""What a full window keeps past its time."""

import pickle

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.naive import leaves
from tests.streams import fitted, uniform
from tsdt_stream import TSDTClassifier

WINDOW = 8192


def frauds(n_rows, seed=0):
    X, chance = uniform(n_rows, seed)
    risks = np.where(X.a > 0.97, 0.03, np.where(X.b < 0.05, 0.01, 0.0003))
    return X, chance < risks, risks


@pytest.mark.parametrize("weight", [1.0, 2.5])
def test_a_rare_class_outlives_the_window_and_every_rate_stays_true(weight):
    (X, y, _), (new, labels, risks) = frauds(200_000), frauds(100_000, seed=1)
    model = fitted(X, y, weight, window_size=WINDOW)
    stated = model.predict_proba_many(new)[True]
    assert roc_auc_score(labels, stated) > roc_auc_score(labels, risks) - 0.04
    assert stated.mean() == pytest.approx(y.mean(), rel=0.1)
    assert model.summary["n_rows_held"] <= WINDOW
    own = model.predict_proba_many(X)[True]
    for leaf in leaves(model.to_dict()):
        is_in = own == leaf["proba"][1]
        assert leaf.get("row_counts", leaf["counts"])[1] == pytest.approx(y[is_in].sum(), abs=3)
        assert leaf["n_rows"] == pytest.approx(is_in.sum(), rel=0.2)
    assert ("weights" in model.export()) == (weight != 1)


def test_thinning_depends_on_neither_batches_nor_saving():
    X, y, _ = frauds(30_000)
    model = TSDTClassifier(seed=0, window_size=2048)
    for start in range(0, len(X), 3331):
        model.learn_many(X[start : start + 3331], y[start : start + 3331])
        model = pickle.loads(pickle.dumps(model))
    assert sum(leaf["n_rows"] for leaf in leaves(model.to_dict())) > 20_000
    assert model.__getstate__() == fitted(X, y, window_size=2048).__getstate__()


def test_the_reach_of_a_class_that_has_gone_is_bounded():
    X, chance = uniform(60_000)
    model = fitted(X, (chance < 0.2) & (X.index < 500), window_size=512)
    assert model.predict_proba_one({})[True] < 0.001


@pytest.mark.parametrize("changes", [False, True])
def test_a_leaf_that_gets_no_more_labels_keeps_its_answer(changes):
    def cases(n_rows, seed):
        X, chance = uniform(n_rows, seed)
        flagged_risk = np.where(X.c > 0.5, 0.8, 0.08) if changes and seed > 5 else 0.2
        return X, chance < np.where((X.a > 0.8) & (X.b > 0.8), flagged_risk, 0.002)

    model = fitted(*cases(WINDOW, 0), class_costs={True: 20}, window_size=WINDOW)
    for seed in range(1, 16):
        X, y = cases(40_000, seed)
        is_flagged = model.predict_many(X).to_numpy(bool)
        assert is_flagged.mean() == pytest.approx(0.04, abs=0.012)
        model.learn_many(X[is_flagged], y[is_flagged])


def test_labels_that_come_clean_ones_first_leave_the_risk_as_it_was():
    X, chance = uniform(18_000)
    y = chance < np.where(X.a > 0.8, 0.09, 0.002)
    order = np.lexsort((y & (X.index >= WINDOW), X.index >= WINDOW))
    model = fitted(X.iloc[order], y[order], window_size=WINDOW)
    assert model.predict_proba_one({"a": 0.9})[True] == pytest.approx(0.09, abs=0.02)


def test_kept_rows_go_once_later_ones_contradict_their_rate():
    X, chance = uniform(370_000)
    y = chance < np.where((X.a > 0.9) & (X.index < 300_000), 0.03, 0.0005)
    assert fitted(X, y).predict_proba_one({"a": 0.95})[True] < 0.002
