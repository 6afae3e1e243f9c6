import math
import pickle
import re
import sqlite3

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.naive import features_used, leaves, walk
from tests.streams import fitted, learnt, mixed, uniform
from tsdt_stream import ClassicTSDTClassifier, Tree, TSDTClassifier
from tsdt_stream.sklearn import SparseTreeClassifier


def conversions(n_rows=20_000, seed=0):
    X, chance = uniform(n_rows, seed)
    return X, chance < np.where(X.a > 0.9, 0.25, 0.004)


def test_a_risk_that_changes_no_answer_gets_its_split():
    model, (X, y) = fitted(*conversions()), conversions(seed=1)
    tree = model.to_dict()
    assert (tree["objective"], features_used(tree), model.n_leaves) == ("log_loss", {"a"}, 2)
    assert roc_auc_score(y, model.predict_proba_many(X)[True]) > 0.88
    assert fitted(*conversions(), objective="accuracy").n_leaves == 1
    assert fitted(*conversions(2000), caution=0).to_dict()["objective"] == "accuracy"


@pytest.mark.parametrize("fit", [fitted, lambda X, y: SparseTreeClassifier().fit(X, y).tree_])
@pytest.mark.parametrize(
    ("high", "low", "objective"),
    [
        (0.35, 0.1, "log_loss"),
        (0.48, 0.28, "log_loss"),
        (0.8, 0.1, "accuracy"),
        (0.5, 0.5, "accuracy"),
    ],
)
def test_auto_takes_log_loss_where_no_answer_shows_the_risks(fit, high, low, objective):
    X, chance = uniform(5000)
    tree = fit(X, chance < np.where(X.a > 0.5, high, low)).to_dict()
    assert tree["objective"] == objective
    assert features_used(tree) == {"a"} or high == low


def test_labels_that_are_noise_seldom_get_a_split():
    streams = (uniform(5000, seed) for seed in range(20))
    assert sum(fitted(X, chance < 0.5).n_leaves > 1 for X, chance in streams) <= 5


@pytest.mark.parametrize("n_classes", [64, 100, pytest.param(500, marks=pytest.mark.slow)])
def test_a_category_may_decide_among_more_classes_than_there_are_bins(n_classes):
    codes = np.random.default_rng(0).integers(n_classes, size=20 * n_classes)
    X, y = pd.DataFrame({"part": [f"p{code}" for code in codes]}), codes.tolist()
    half = len(y) // 2
    model = pickle.loads(pickle.dumps(fitted(X[:half], y[:half])))
    model.learn_many(X[half:], y[half:])
    assert model.tree == fitted(X, y).tree
    assert model.predict_many(X).tolist() == y
    assert [
        walk(tree, x)["prediction"] for tree in [model.to_dict()] for x in X.to_dict("records")
    ] == y


@pytest.mark.parametrize("share", [0.89, 0.9, 0.91])
def test_the_objective_does_not_flap_near_nine_tenths(share):
    (X, chance), model, seen = uniform(30_000), TSDTClassifier(seed=0), []
    for start in range(0, len(X), 500):
        model.learn_many(X[start : start + 500], chance[start : start + 500] < share)
        seen.append(model.to_dict()["objective"])
    assert np.count_nonzero(np.array(seen[1:]) != seen[:-1]) <= 2


@pytest.mark.parametrize(
    ("low", "high", "n_leaves"), [(0.995, 1, 2), (0, 0.005, 2), (0.6, 0.605, 3)]
)
def test_a_rule_narrower_than_a_bin_is_found(low, high, n_leaves):
    X, _ = uniform(20_000)
    model = fitted(X, y := X.b.between(low, high))
    assert model.n_leaves == n_leaves
    assert model.predict_many(X)[y].mean() > 0.97


@pytest.mark.parametrize(("n_shops", "n_bad"), [(300, 150), (300, 15), (1000, 100)])
@pytest.mark.slow
def test_bad_shops_are_found_among_many_and_a_noisy_twin_is_not_used(n_shops, n_bad):
    rng = np.random.default_rng(0)
    codes = rng.integers(n_shops, size=(25_000, 2))
    X, y = pd.DataFrame(codes, columns=["shop", "till"]).astype(str), codes[:, 0] < n_bad
    model = fitted(X, y)
    assert (model.predict_many(X) == y).mean() > 0.998
    assert features_used(model.to_dict()) == {"shop"}
    assert [fitted(X, rng.permutation(y)).n_leaves for _ in range(4)] == [1] * 4


def test_one_bad_shop_is_found_among_a_thousand():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": rng.integers(1000, size=40_000)})
    model = fitted(
        X, rng.random(len(X)) < np.where(X.shop == 7, 0.9, 0.02), nominal_attributes=["shop"]
    )
    assert set(X.shop[model.predict_many(X)]) == {7}


def test_missing_values_and_both_infinities_are_told_apart():
    rng = np.random.default_rng(0)
    kinds = {"none": None, "low": -math.inf, "high": math.inf}
    labels = rng.choice([*kinds, "finite"], 2000).tolist()
    rows = [({"v": kinds.get(y, rng.normal())}, y) for y in labels]
    model = learnt(rows)
    tree = model.to_dict()
    assert [model.predict_one(x) for x, _ in rows] == labels
    assert [walk(tree, x)["prediction"] for x, _ in rows] == labels


@pytest.mark.parametrize("objective", ["accuracy", "log_loss"])
def test_no_known_class_has_a_probability_of_zero(objective):
    model = TSDTClassifier(seed=0, objective=objective)
    for x, y in mixed(1200):
        model.learn_one(x, y)
        proba = model.predict_proba_one(x).values()
        assert min(proba) > 0
        assert sum(proba) == pytest.approx(1)


@pytest.mark.parametrize("costs", [{True: 20}, {"true": 20}, {False: 0.05}, "balanced"])
def test_costs_change_the_answer_and_not_the_probability(costs):
    model = fitted(*conversions(), class_costs=costs)
    assert (model.predict_one({"a": 0.95}), model.predict_one({"a": 0.5})) == (True, False)
    assert model.predict_proba_one({"a": 0.95})[True] == pytest.approx(0.25, abs=0.03)
    assert Tree.from_dict(model.to_dict()).predict_one({"a": 0.95}) is True
    assert model.summary["warnings"] == []


def test_costs_make_a_split_worth_having():
    X, chance = uniform(10_000)
    y = chance < np.where(X.a > 0.5, 0.4, 0.05)
    assert fitted(X, y, objective="accuracy").n_leaves == 1
    costly = fitted(X, y, objective="accuracy", class_costs={True: 5})
    assert features_used(costly.to_dict()) == {"a"}


@pytest.mark.parametrize(
    "costs", ["even", [1, 2], {"a": 0}, {"a": -1}, {"a": "2"}, {"a": math.nan}]
)
def test_bad_costs_are_refused(costs):
    with pytest.raises(ValueError, match="class_costs"):
        TSDTClassifier(class_costs=costs)


def test_the_classic_learner_refuses_costs_by_name():
    with pytest.raises(TypeError, match="class_costs"):
        ClassicTSDTClassifier(class_costs="balanced")


def test_a_rule_gives_its_rows_and_rate_without_the_weights():
    X, y = conversions()
    model = fitted(X, y, np.where(y, 50.0, 1.0))
    risky = X.a > model.to_dict()["root"]["threshold"]
    pattern = r"([\d,]+) rows .*?, (\d+) of them True: .*?interval (.+?)% to (.+?)%\), lift (.+);"
    first = re.search(pattern, model.export("rules")).groups()
    n_rows, count, low, high, lift = (float(text.replace(",", "")) for text in first)
    assert (n_rows, count) == (risky.sum(), y[risky].sum())
    assert 20 < low < 100 * count / n_rows < high < 30
    assert lift == pytest.approx(count / n_rows / y.mean(), abs=0.01)
    assert re.search(r"; with the weights, probability 9\d", model.export("rules"))
    assert sum(leaf["n_rows"] for leaf in leaves(model.to_dict())) == len(X)


def test_the_text_gives_each_leafs_risk():
    assert re.search(r"→ False \(True: 0\.\d\d% of 1\d,\d+\)", fitted(*conversions()).export())


def test_sql_and_python_give_a_probability():
    X, y = conversions()
    model, probe = fitted(X, y), X[:300].mask(X > 0.98)
    expected = model.predict_proba_many(probe)[True].tolist()
    exec(model.export("python", proba_of=True), scope := {})
    assert list(map(scope["predict"], probe.to_dict("records"))) == expected
    probe.to_sql("t", db := sqlite3.connect(":memory:"))
    scores = db.execute(
        f"SELECT {model.export('sql', dialect='sqlite', proba_of=False)} FROM t"
    ).fetchall()
    assert [1 - score for (score,) in scores] == pytest.approx(expected)
    db.close()
    with pytest.raises(ValueError, match=r"no class 'fraud'; it has \(False, True\)"):
        model.export("sql", dialect="sqlite", proba_of="fraud")
    with pytest.raises(ValueError, match="proba_of is for the formats sql and python, not svg"):
        model.export("svg", proba_of=True)
