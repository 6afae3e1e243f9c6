"""The regressor, as users meet it."""

import copy
import json
import math
import pickle
import re
import sqlite3
import warnings
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import checks, datasets, evaluate, metrics, preprocessing

from tests.streams import rentals
from tsdt_stream import InvalidRowError, ModelFileError, Tree, TSDTClassifier, TSDTRegressor

FORMATS = Path(__file__).parents[1] / "formats"
X, Y = rentals(3000)
ROWS = list(zip(X.to_dict("records"), Y.tolist(), strict=True))


def fitted(X=X, y=Y, w=1.0, **parameters):
    model = TSDTRegressor(**{"seed": 0} | parameters)
    with warnings.catch_warnings(action="ignore"):
        model.learn_many(X, y, w)
    return model


def splits_of(model):
    return model.tree._flat.structure.nodes


def leaves_of(node):
    return (
        [leaf for child in node["children"] for leaf in leaves_of(child)]
        if "children" in node
        else [node]
    )


def uniform(n_rows, seed=0, n_features=4):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.random((n_rows, n_features)), columns=list("abcdef"[:n_features])), rng


def test_it_passes_all_of_rivers_checks():
    model = TSDTRegressor()
    assert model._unit_test_skips() == set()
    with warnings.catch_warnings(action="ignore"):
        checks.check_estimator(model)


def test_in_a_pipeline_with_late_labels():
    model = preprocessing.MinMaxScaler() | TSDTRegressor(seed=0)
    stream = datasets.synth.Friedman(seed=0).take(4000)
    assert evaluate.progressive_val_score(stream, model, metrics.R2(), delay=50).get() > 0.45


def test_before_any_row_it_answers_as_rivers_regressors_do():
    model = TSDTRegressor()
    assert (model.predict_one({}), model.predict_many(X[:2]).tolist()) == (0.0, [0.0, 0.0])
    assert Tree.from_dict(model.to_dict()).predict_one({}) is None
    assert pickle.loads(pickle.dumps(model)).to_dict() == model.to_dict()


@pytest.mark.parametrize("seed", range(5))
def test_a_noisy_tree_is_recovered_and_noise_gets_one_leaf(seed):
    X, rng = uniform(3000, seed)
    y = 4.0 * (X.a > 0.5) + 2.0 * np.where(X.a > 0.5, X.b > 0.3, X.c > 0.6) + (X.d > 0.5)
    noise = rng.normal(0, 0.5, len(X))
    assert (fitted(X, y + noise).n_leaves, fitted(X, noise).n_leaves) == (8, 1)


def test_noise_of_uneven_size_is_not_taken_for_signal():
    def is_split(seed):
        X, rng = uniform(4000, seed)
        return fitted(X, rng.normal(size=len(X)) * np.where(X.a > 0.9, 10, 1)).n_leaves > 1

    assert sum(map(is_split, range(20))) <= 4


def test_leaves_state_the_mean_spread_and_number_of_their_rows():
    w = np.random.default_rng(1).integers(1, 4, len(X)).astype(float)
    model = fitted(w=w)
    predictions = model.predict_many(X).to_numpy()
    for leaf in leaves_of(model.to_dict()["root"]):
        own = predictions == leaf["prediction"]
        mean = np.average(Y[own], weights=w[own])
        std = math.sqrt(np.average((Y[own] - mean) ** 2, weights=w[own]))
        stated = leaf["mean"], leaf["std"], leaf["n_rows"], leaf["weight"]
        assert stated == pytest.approx((mean, std, own.sum(), w[own].sum()))
        assert leaf["prediction"] == pytest.approx(mean, abs=std / 4)


@pytest.mark.parametrize(
    ("scale", "shift"), [(1e-30, 0), (1e30, 0), (1, 1e9), (3.7, -1e4), (-1, 0)]
)
def test_the_targets_unit_changes_nothing(scale, shift):
    X, y = rentals(6000)
    y = np.where(np.arange(len(y)) < 4000, y, 300 - y).round()
    plain, other = fitted(X, y), fitted(X, scale * y + shift)
    assert plain.summary["n_drifts"] == other.summary["n_drifts"] > 0
    assert splits_of(plain) == splits_of(other)
    restored = (other.predict_many(X).to_numpy() - shift) / scale
    assert restored == pytest.approx(plain.predict_many(X).to_numpy(), abs=1e-4)


def test_targets_near_a_billion_that_differ_by_one():
    X, _ = uniform(2000)
    model = fitted(X, 1e9 + (X.a > 0.5))
    assert [model.predict_one({"a": a}) for a in (0.1, 0.9)] == [1e9, 1e9 + 1]
    assert "1,000,000,001 ± 0" in model.export()


def test_a_constant_target_gets_one_exact_leaf_and_a_warning():
    model = TSDTRegressor()
    with pytest.warns(UserWarning, match=r"all have the target 0\.1"):
        model.learn_many(X, [0.1] * len(X))
    assert (model.n_leaves, model.predict_one({})) == (1, 0.1)


@pytest.mark.parametrize("position", [0, 30, 1500, 2999])
@pytest.mark.parametrize("wild", [1e12, -9999])
def test_one_wild_target_is_named_and_spoils_nothing(position, wild):
    y = Y.copy()
    y[position] = wild
    model = fitted(y=y)
    assert f"the target {wild:.0f} is far outside" in model.summary["warnings"][0]
    assert np.mean((model.predict_many(X) - Y) ** 2) < 1.3 * np.mean(
        (fitted().predict_many(X) - Y) ** 2
    )


def test_heavy_tails_keep_their_mean_and_get_a_warning():
    X, rng = uniform(20_000)
    y = rng.lognormal(2.0 * (X.a > 0.5), 1.5)
    model = fitted(X, y)
    assert 2 <= model.n_leaves <= 4
    assert model.predict_many(X).mean() == pytest.approx(y.mean(), rel=0.05)
    assert "heavy tails" in model.summary["warnings"][0]
    assert model.summary["n_rows_held"] == len(X)


def test_rare_large_amounts_that_follow_a_rule_are_not_wild():
    X, rng = uniform(5000)
    model = fitted(X, np.where(X.a > 0.99, 1000, 0) + rng.normal(size=len(X)))
    assert model.predict_one({"a": 0.999}) == pytest.approx(1000, rel=0.1)


def test_sorted_targets_are_not_taken_for_drift():
    order = np.argsort(Y)
    summary = fitted(X.iloc[order], Y[order]).summary
    assert summary["n_rows_held"] == len(X)
    assert "sorted order" in summary["warnings"][0]


@pytest.mark.parametrize("batch", [100, 500, 2000])
@pytest.mark.parametrize("as_ratings", [False, True])
def test_batches_that_are_sorted_by_target_move_no_prediction(batch, as_ratings):
    X, rng = uniform(6000)
    y = 30 + 10 * (X.a > 0.5).to_numpy() + rng.normal(0, 10, len(X))
    y = (y / 15).round() * 15 if as_ratings else y
    order = np.lexsort((y * (X.index >= 2000), X.index // batch))
    model = fitted(X.iloc[order], y[order])
    assert [model.predict_one({"a": a}) for a in (0.1, 0.9)] == pytest.approx([30, 40], abs=1.5)
    assert "sorted order" in model.summary["warnings"][0]


@pytest.mark.parametrize("seed", range(4))
def test_a_rare_segment_of_large_targets_is_no_reason_to_forget(seed):
    X, rng = uniform(20_000, seed)
    X["wholesale"] = rng.random(len(X)) < 0.002
    model = fitted(X, np.where(X.wholesale, 5000, 10 * (X.a > 0.5)) + rng.normal(size=len(X)))
    assert model.summary["n_rows_held"] == len(X)


@pytest.mark.parametrize("share", [0.005, 0.05, 0.3])
def test_a_code_for_missing_among_the_targets_is_named(share):
    is_gap = np.random.default_rng(1).random(len(Y)) < share
    [warning] = fitted(y=np.where(is_gap, -999, Y)).summary["warnings"]
    assert f"{is_gap.sum():,} rows have the target -999" in warning


@pytest.mark.parametrize("n_claims", [2, 6, 60])
def test_rare_claims_among_zeros_keep_their_total(n_claims):
    X, rng = uniform(10_000)
    y = np.zeros(len(X))
    y[rng.choice(len(X), n_claims)] = rng.lognormal(7, 1, n_claims)
    assert fitted(X, y).predict_many(X).sum() == pytest.approx(y.sum(), rel=0.05)


def test_weights_that_leave_few_rows_get_a_warning():
    assert "count as 2," in fitted(w=np.append(1e4, np.ones(len(Y) - 1))).summary["warnings"][0]


def test_a_feature_that_is_the_target_in_another_unit_is_named():
    assert "'cents' gives the target away" in fitted(X.assign(cents=100 * Y)).summary["warnings"][0]
    assert fitted().summary["warnings"] == []


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        (None, "missing"),
        (math.nan, "missing"),
        (pd.NA, "missing"),
        (math.inf, "finite"),
        (10**400, "finite"),
        ("3.5", "must be a number"),
        (True, "must be a number"),
        ([1.0], "must be a number"),
    ],
    ids=lambda value: repr(value)[:9],
)
def test_a_bad_target_is_refused_and_changes_nothing(target, cause):
    model = fitted(X[:200], Y[:200])
    before = pickle.dumps(model)
    with pytest.raises(InvalidRowError, match=cause):
        model.learn_one({**ROWS[0][0], "new": 1}, target)
    with pytest.raises(InvalidRowError, match=cause):
        model.learn_one(ROWS[0][0], target)
    with pytest.raises(InvalidRowError, match=cause) as refusal:
        model.learn_many(X[:3], [1.0, 2.0, target])
    assert refusal.value.position == 2
    assert pickle.dumps(model) == before


def test_batching_reading_and_saving_change_nothing(tmp_path):
    X, y = rentals(5000, growth=2.0)
    y[2000], y[4000:] = 1e9, y[4000:][::-1]
    whole, model = fitted(X, y, window_size=3000), TSDTRegressor(seed=0, window_size=3000)
    with warnings.catch_warnings(action="ignore"):
        for row, (x, target) in enumerate(zip(X.to_dict("records"), y, strict=True)):
            prediction = model.predict_one(x)
            if row % 377 == 1:
                assert prediction == model.tree.predict_one(x)
                model.save(tmp_path / "model")
                model = TSDTRegressor.load(tmp_path / "model")
            model.learn_one(x, target)
    assert pickle.dumps(model._engine) == pickle.dumps(whole._engine)
    with pytest.raises(ModelFileError, match="not a TSDTClassifier"):
        TSDTClassifier.load(tmp_path / "model")


def test_a_stored_regressor_and_its_json_open_and_go_on():
    model, document = TSDTRegressor.load(FORMATS / "regressor-2.tsdt"), FORMATS / "regressor-2.json"
    assert model.tree == Tree.from_dict(document.read_text())
    assert model.to_dict()["root"] == json.loads(document.read_text())["root"]
    model.learn_many(X, Y)
    assert model.summary["n_rows_held"] == 400 + len(X)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_any_frame_gives_the_same_tree_and_its_own_kind_of_series(convert):
    frame = convert(X.assign(y=Y))
    model = fitted(convert(X), frame["y"])
    assert model.tree == fitted().tree
    assert np.array_equal(model.predict_many(convert(X)), model.predict_many(X))


def test_missing_values_and_hundreds_of_categories_carry_their_signal():
    X, rng = uniform(12_000)
    shops, levels = rng.integers(300, size=len(X)), rng.choice([0.0, 10.0, 20.0], 300)
    X = X.assign(shop=shops.astype(str), a=X.a.where(X.b > 0.2))
    truth = levels[shops] + 8.0 * X.a.isna()
    model = fitted(X.drop(columns="b"), truth + rng.normal(size=len(X)))
    assert model.n_leaves <= 8
    assert np.mean(abs(model.predict_many(X) - truth)) < 0.5


@pytest.mark.parametrize("change", [lambda y: y + 500, lambda y: 300 - y, lambda y: y * 1000])
def test_an_abrupt_change_is_followed(change):
    later, y = rentals(1500, seed=1)
    model = fitted(pd.concat([X, later]), np.append(Y, change(y)))
    assert 1000 < model.summary["n_rows_held"] < 1600
    [warning] = model.summary["warnings"]
    assert re.match(r"since row (2,99|3,00)\d, older rows are set aside", warning)
    assert np.mean((model.predict_many(X) - change(Y)) ** 2) < 0.15 * change(Y).var()


def test_a_steady_stream_raises_no_alarm():
    assert fitted(*rentals(40_000)).summary["n_drifts"] == 0


def test_a_level_that_moves_is_followed_unless_that_is_turned_off():
    X, y = rentals(5000, growth=1.0)
    errors = [
        np.mean(fitted(X[:4800], y[:4800], detect_drift=is_on).predict_many(X[4800:]) - y[4800:])
        for is_on in (True, False)
    ]
    assert abs(errors[0]) < abs(errors[1]) / 3


@pytest.mark.parametrize("growth", [0.0, 2.0])
def test_the_constraints_hold_at_every_moment(growth):
    X, y = rentals(2400, growth=growth)
    model = TSDTRegressor(
        seed=0, max_leaves=6, min_leaf_rows=20, monotone={"hour": 1, "temp": -1}, exclude=["sky"]
    )
    for start in range(0, len(X), 150):
        model.learn_many(X[start : start + 150], y[start : start + 150])
        leaves, before = leaves_of(model.to_dict()["root"]), model.predict_many(X)
        assert len(leaves) <= 6
        assert min(leaf["n_rows"] for leaf in leaves) >= 20
        assert (model.predict_many(X.assign(hour=X.hour + 3)) >= before).all()
        assert (model.predict_many(X.assign(temp=X.temp + 5)) <= before).all()
    assert model.n_leaves > 1
    assert "sky" not in model.export()


def test_refining_proves_a_small_tree_optimal():
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(400, 4)), columns=list("abcd"))
    model = fitted(X, 5.0 * (X.a != X.b))
    model.refine(30)
    assert (model.n_leaves, model.summary["optimal"]) == (4, True)


def test_the_json_and_the_code_predict_exactly_as_the_model_does():
    model = fitted()
    expected, document = model.predict_many(X).tolist(), json.loads(json.dumps(model.to_dict()))
    assert (document["format"], document["task"], "classes" in document) == (1, "regression", False)
    tree, namespace = Tree.from_dict(document), {}
    assert (tree, tree.task, tree.classes) == (model.tree, "regression", ())
    exec(tree.export("python"), namespace)
    for predict in (tree.predict_one, namespace["predict"], model.predict_one):
        assert [predict(x) for x, _ in ROWS] == expected
    database = sqlite3.connect(":memory:")
    X.to_sql("rows", database)
    answers = [
        value
        for (value,) in database.execute(f"SELECT {tree.export('sql', dialect='sqlite')} FROM rows")
    ]
    assert answers == pytest.approx(expected, rel=1e-15)


def test_rules_and_pictures_give_each_leafs_spread_and_rows():
    model = fitted(pd.DataFrame({"a": [0, 0, 1, 1] * 100}), [9.0, 11.0, 18.0, 22.0] * 100)
    assert model.export("rules").startswith(
        "RULE 2\nIF   a > 0.5\nTHEN 19.97\n     200 rows (50%): mean 20.00 ± 2.00 (95% interval of "
        "the mean 19.60 to 20.40)"
    )
    picture = "".join(ElementTree.fromstring(model.export("svg")).itertext())
    for text in (model.export(), model.export("dot"), picture, model.debug_one({"a": 0})):
        assert "10.01 ± 1.00 (200 rows)" in text
    assert model.to_dataframe().loc[0, ["mean", "n_rows"]].tolist() == [15, 400]


@pytest.mark.parametrize(
    "fault", [{"prediction": "a"}, {"prediction": math.inf}, {"std": -1}, {"n_rows": None}]
)
def test_a_damaged_leaf_is_refused_by_its_place(fault):
    document = copy.deepcopy(fitted(X[:300], Y[:300]).to_dict())
    leaves_of(document["root"])[0].update(fault)
    with pytest.raises(ValueError, match=rf"root\.children.*{min(fault)}"):
        Tree.from_dict(document)


def test_what_needs_classes_is_refused_by_name():
    model = fitted(X[:300], Y[:300])
    for name in ("predict_proba_one", "predict_proba_many"):
        with pytest.raises(AttributeError, match=f"regression tree.*{name}"):
            getattr(model, name)
        with pytest.raises(ValueError, match=f"regression tree.*{name}"):
            getattr(model.tree, name)(X)
    with pytest.raises(ValueError, match=r"regression tree.*proba_of"):
        model.export("sql", dialect="sqlite", proba_of=1)
    for name in ("objective", "class_costs"):
        with pytest.raises(TypeError, match=name):
            TSDTRegressor(**{name: None})


@pytest.mark.parametrize("y", [Y[:300], Y[:300].round()])
def test_a_classifier_that_is_given_amounts_says_how_to_ask_for_regression(y):
    with pytest.warns(UserWarning, match="look like amounts.*TSDTRegressor"):
        TSDTClassifier().learn_many(X[:300], y)
