"""`fixed_splits` holds the top of every tree, while the search goes on below."""

import copy
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest

from tests.naive import features_used, leaves
from tests.streams import fitted, mixed, uniform
from tsdt_stream import ClassicTSDTClassifier, InvalidRowError, Tree, TSDTClassifier, TSDTRegressor
from tsdt_stream._data.schema import Declared
from tsdt_stream._engine import Correction
from tsdt_stream.sklearn import SparseTreeClassifier, SparseTreeRegressor


def at(feature, threshold, *children):
    children = list(children) or [{}, {}]
    return {"feature": feature, "threshold": threshold, "missing": 1, "children": children}


PLANS = {
    "feature": "plan",
    "categories": [["free", "pro"], ["trial"], ["never seen"]],
    "missing": 1,
    "other": 0,
    "children": [at("visits", 7.25), {}, {}],
}


def begins_with(node, top):
    if not top:
        return True
    is_same = all(node.get(key) == value for key, value in top.items() if key != "children")
    return is_same and all(map(begins_with, node["children"], top["children"]))


def depth(node):
    return 1 + max(map(depth, node["children"])) if "children" in node else 0


@pytest.mark.parametrize(
    "constraints", [{}, {"max_leaves": 6}, {"max_depth": 3}, {"min_leaf_rows": 40}, {"effort": 0}]
)
def test_every_tree_of_a_changing_stream_has_the_top(constraints):
    model, hits = TSDTClassifier(seed=0, fixed_splits=PLANS, **constraints), []
    assert model.predict_one({"plan": "pro"}) is None
    for row, (x, y) in enumerate(mixed(3000)):
        hits.append(model.predict_one(x) == y)
        with warnings.catch_warnings(action="ignore"):
            model.learn_one(x, y)
        if row < 20 or row % 50 == 0:
            document = model.to_dict()
            assert begins_with(document["root"], PLANS)
            assert document["n_leaves"] <= constraints.get("max_leaves", 1000)
            assert depth(document["root"]) <= constraints.get("max_depth", 16)
    assert model.n_leaves > 4
    assert np.mean(hits[1500:2000]) > (0.6 if "max_leaves" in constraints else 0.75)


@pytest.mark.parametrize(
    "kind", [TSDTClassifier, TSDTRegressor, SparseTreeClassifier, SparseTreeRegressor]
)
def test_the_search_finds_the_concept_under_a_useless_split(kind):
    X, _ = uniform(2000)
    y, model = 1 * (X.a > 0.5), kind(fixed_splits=at("d", 0.123456))
    tree = (
        model.fit(X, y).tree_ if hasattr(model, "fit") else (model.learn_many(X, y) or model.tree)
    )
    assert begins_with(tree.to_dict()["root"], at("d", 0.123456))
    assert (tree.n_leaves, features_used(tree.to_dict())) == (4, {"a", "d"})
    for size, smaller in getattr(model, "frontier_", {}).items():
        assert begins_with(smaller.to_dict()["root"], at("d", 0.123456))
        assert smaller.n_leaves == size


def test_a_shallow_leaf_has_all_the_depth_that_is_left():
    X, _ = uniform(3000)
    top = at("d", 0.5, {}, at("c", 0.5, {}, at("b", 0.5)))
    model = fitted(X, (X.a > 0.3) & (X.b > 0.3) & (X.d <= 0.5), fixed_splits=top, max_depth=3)
    assert [depth(child) for child in model.to_dict()["root"]["children"]] == [2, 2]


def test_rows_that_all_take_one_side_are_searched_and_warned_of():
    X, _ = uniform(1000)
    with pytest.warns(UserWarning, match=r"fixed_splits leaves 0 row\(s\) where A ≤ 0.5"):
        model = fitted(X, X.b > 0.5, fixed_splits=at("A", 0.5))
    assert begins_with(model.to_dict()["root"], at("A", 0.5, {}, {"feature": "b", "children": []}))
    model.learn_many(X.assign(A=X.a), X.b > 0.5)
    assert model.n_leaves == 4


def test_a_monotone_feature_stays_in_order_across_a_fixed_split():
    X, chance = uniform(3000)
    model = fitted(
        X, chance < 0.2 + 0.6 * X.b - 0.2 * X.a, fixed_splits=at("a", 0.5), monotone={"a": 1}
    )
    low, high = (model.predict_proba_many(X.assign(a=a))[True] for a in (0.1, 0.9))
    assert (low <= high + 1e-12).all()


def test_a_trees_times_and_ordered_categories_are_kept():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "at": pd.Timestamp("2026-01-01", tz="Asia/Tokyo")
            + pd.to_timedelta(rng.integers(10**7, size=1500), "s"),
            "size": pd.Categorical.from_codes(rng.integers(3, size=1500), [*"SML"], ordered=True),
            "a": rng.random(1500),
        }
    )
    first = fitted(X, (X["at"].dt.hour < 6) & (X["size"] > "S")).tree
    model = fitted(X, X.a > 0.5, fixed_splits=first)
    assert model.tree.n_leaves == 2 * first.n_leaves == 6
    assert pd.crosstab(model.tree.apply(X), first.apply(X)).gt(0).sum(axis=1).eq(1).all()
    assert [model.predict_one(x) for x in X[:50].to_dict("records")] == list(
        model.predict_many(X[:50])
    )
    assert pickle.loads(pickle.dumps(model)).fixed_splits == model.fixed_splits


@pytest.mark.filterwarnings("ignore:fixed_splits leaves")
def test_the_top_outlasts_saving_erasure_and_other_parameters():
    X, y = zip(*mixed(1500), strict=True)
    X, y = pd.DataFrame(X), list(y)
    model = fitted(X[:1000], y[:1000], fixed_splits=PLANS)
    twin = copy.deepcopy(model)
    for each in (model, twin):
        each.learn_many(X[1000:], y[1000:])
    assert model.tree == twin.tree
    erased = np.flatnonzero(X.plan.notna()) + 1
    revised = model._engine.revised(erased, {2000: Correction(None, "stay", 1.0, Declared())})
    assert begins_with(revised.tree.to_dict()["root"], PLANS)
    other = model.clone({"fixed_splits": at("age", 33.0)}, include_attributes=True)
    assert begins_with(other.to_dict()["root"], at("age", 33.0))
    free = model.clone({"fixed_splits": None}, include_attributes=True)
    assert not begins_with(free.to_dict()["root"], PLANS)
    for wrong, cause in ((at("plan", 1), "by a threshold"), (at("agee", 1), "no row has had")):
        with pytest.raises(ValueError, match=cause):
            model.clone({"fixed_splits": wrong}, include_attributes=True)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_leaves", 3),
        ("max_depth", 1),
        ("exclude", ["visits"]),
        ("monotone", {"plan": 1}),
        ("nominal_attributes", ["visits"]),
        ("time_attributes", ["plan"]),
    ],
)
def test_a_broken_constraint_is_refused_by_name(name, value):
    with pytest.raises(ValueError, match=f"fixed_splits .*{name}"):
        TSDTClassifier(fixed_splits=PLANS, **{name: value})


def test_a_table_refuses_a_top_that_it_cannot_fill_or_does_not_have():
    X, _ = uniform(300)
    with pytest.raises(ValueError, match=r"where a ≤ 0\.01, and min_leaf_rows is 20"):
        SparseTreeClassifier(fixed_splits=at("a", 0.01), min_leaf_rows=20).fit(X, X.b > 0.5)
    with pytest.raises(ValueError, match="fixed_splits has 'z'"):
        SparseTreeClassifier(fixed_splits=at("z", 0.5)).fit(X, X.b > 0.5)


@pytest.mark.parametrize(
    "given", ["a > 1", [1], {"feature": "a"}, {"feature": "a", "children": [{}, {}]}]
)
def test_what_is_no_tree_is_refused(given):
    with pytest.raises(ValueError, match="fixed_splits must be a Tree"):
        TSDTClassifier(fixed_splits=given)


def test_a_fixed_threshold_makes_its_feature_numeric():
    model = TSDTClassifier(fixed_splits=Tree.from_dict(at("a", 1)))
    with pytest.raises(InvalidRowError, match="'a'"):
        model.learn_one({"a": "high"}, True)
    model.learn_one({"a": 3}, True)
    assert [leaf["prediction"] for leaf in leaves(model.to_dict())] == [True, True]
    with pytest.raises(TypeError, match="fixed_splits"):
        ClassicTSDTClassifier(fixed_splits=at("a", 1))
