import json
import pickle
import random
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.naive import best_value, breaks_order, features_used, leaves, objective, old_fields
from tests.online.test_constraints import loans
from tests.online.test_refine import random_problem
from tests.streams import feed, uniform
from tsdt_stream.sklearn import SparseTreeClassifier


def as_table(rows):
    return pd.DataFrame([x for x, _ in rows]), np.array([y for _, y in rows])


def quick(**parameters):
    return SparseTreeClassifier(**{"effort": 0.1, "random_state": 0} | parameters)


FORMATS = Path(__file__).parents[1] / "formats"
X, Y = as_table(loans(2000, is_steady=True))


@parametrize_with_checks([SparseTreeClassifier(effort=0.1)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_iris_in_file_order():
    assert cross_val_score(quick(effort=1), *load_iris(return_X_y=True)).mean() >= 0.93


def test_it_works_inside_other_estimators():
    grid = GridSearchCV(quick(), {"max_leaves": [1, 6]}, scoring="roc_auc", cv=3).fit(X, Y)
    assert grid.best_params_ == {"max_leaves": 6}
    assert CalibratedClassifierCV(quick(), cv=2).fit(X, Y).score(X, Y) > 0.7
    numbers = X[["debt", "income"]]
    assert (
        make_pipeline(StandardScaler(), quick(monotone={0: 1})).fit(numbers, Y).score(numbers, Y)
        > 0.65
    )
    model = quick(exclude=["gender"]).fit(X, Y)
    shuffled = permutation_importance(model, X, Y, n_repeats=2, random_state=0).importances_mean
    for shares in (shuffled, model.feature_importances_):
        assert (X.columns[shares.argmax()], shares[-1]) == ("debt", 0)


def test_importances_are_those_of_the_same_tree_in_scikit_learn():
    table, _ = uniform(1000)
    y = np.where(table.a > 0.5, 2, table.c > 0.6)
    expected = DecisionTreeClassifier().fit(table, y).feature_importances_
    np.testing.assert_allclose(quick().fit(table, y).feature_importances_, expected)


@pytest.mark.parametrize("kind", ["plain", "whole", "fractions"])
def test_the_order_of_the_rows_makes_no_difference(kind):
    rng = np.random.default_rng(0)
    table = X.assign(shop=rng.integers(1500, size=len(X)).astype(str), mixed=[True, 2.5] * 1000)
    weights = {
        "plain": np.ones(2000),
        "whole": rng.integers(4, size=2000),
        "fractions": rng.random(2000),
    }[kind]
    orders = np.arange(2000), np.argsort(Y), rng.permutation(2000)[::-1]
    fits = [quick().fit(table.iloc[at], Y[at], weights[at]).frontier_ for at in orders]
    assert fits[0] == fits[1] == fits[2]
    assert len(fits[0]) > 3


def test_every_kind_of_table_gives_the_same_predictions():
    expected = quick().fit(X, Y).predict_proba(X)
    for table in (
        pl.from_pandas(X),
        pa.table(X),
        X.astype(object),
        X.convert_dtypes(),
        X.astype({"region": "category"}),
    ):
        np.testing.assert_array_equal(quick().fit(table, Y).predict_proba(table), expected)
    unnamed = X.sort_index(axis=1).to_numpy()  # The search takes features in their names' order.
    np.testing.assert_array_equal(quick().fit(unnamed, Y).predict_proba(unnamed.tolist()), expected)


def test_a_categorical_column_of_numbers_holds_categories():
    shops = pd.DataFrame({"shop": pd.Categorical(np.arange(600) % 6)})
    tree = quick().fit(shops, np.arange(600) % 2).tree_.to_dict()
    assert sorted(map(sorted, tree["root"]["categories"])) == [[0, 2, 4], [1, 3, 5]]


def test_every_row_is_used():
    table = pd.DataFrame({"early": np.arange(70_000) < 3000})
    model = quick().fit(table, table.early)
    assert sorted(leaf["n_rows"] for leaf in leaves(model.tree_.to_dict())) == [3000, 67_000]
    assert model.to_river().summary["n_rows_held"] == 70_000


@pytest.mark.parametrize("weight", [3, 50, 2.5])
def test_weights_move_the_probabilities_but_are_not_rows(weight):
    weights = np.where(Y == "yes", weight, 1)
    model = quick().fit(X, Y, weights)
    tree = model.tree_.to_dict()
    assert sum(leaf["n_rows"] for leaf in leaves(tree)) == tree["n_seen"] == len(X)
    assert tree["root"]["counts"] == [np.sum(Y == "no"), weight * np.sum(Y == "yes")]
    assert model.to_river().tree == model.tree_
    guarded = quick(min_leaf_rows=150).fit(X, Y, weights).tree_.to_dict()
    assert min(leaf["n_rows"] for leaf in leaves(guarded)) >= 150


def test_the_whole_frontier_keeps_the_constraints_and_each_leaf_buys_something():
    given = {"max_leaves": 8, "min_leaf_rows": 60, "monotone": {"debt": 1}, "exclude": ["gender"]}
    model = quick(caution=0, **given).fit(X, Y)
    assert model.frontier_[max(model.frontier_)] is model.tree_
    assert 4 < model.tree_.n_leaves <= 8
    for n_leaves, tree in model.frontier_.items():
        document = tree.to_dict()
        assert tree.n_leaves == n_leaves
        assert min(leaf["n_rows"] for leaf in leaves(document)) >= 60
        assert "gender" not in features_used(document)
        assert not breaks_order(document, "debt", 1, "yes")
    accuracies = [np.mean(tree.predict_many(X) == Y) for tree in model.frontier_.values()]
    assert np.all(np.diff(accuracies) > 0)


@pytest.mark.parametrize("seed", range(10))
def test_a_small_table_gets_the_optimum_of_brute_force(seed):
    rng = random.Random(seed)
    rows = random_problem(rng)
    limits = {"max_leaves": rng.choice([None, 3, 5]), "min_leaf_rows": rng.choice([1, 6])}
    model = quick(split_penalty=0.01, caution=0, max_depth=3, effort=10, **limits)
    tree = model.fit(*as_table(rows)).tree_.to_dict()
    best = best_value(rows, lambda n: max(n.values()) / len(rows), lambda _: 0.01, 3, **limits)
    assert tree["optimal"]
    assert objective(tree, rows) == pytest.approx(best)


def test_a_stream_goes_on_from_the_table_under_its_constraints():
    model = pickle.loads(pickle.dumps(quick(max_leaves=5, exclude=["gender"]).fit(X, Y)))
    stream = model.to_river()
    assert stream.tree == model.tree_
    assert stream.summary["warnings"] == []
    feed(stream, [(x, "yes" if x.get("region") == "e" else "no") for x, _ in loans(3000)])
    assert features_used(stream.to_dict()) == {"region"}
    assert (stream.summary["n_seen"], stream.max_leaves) == (5000, 5)
    assert model.to_river().tree == model.tree_


@pytest.mark.parametrize("as_copies", [True, False])
def test_neither_whole_weights_nor_copies_make_noise_look_like_evidence(as_copies):
    table, noise = uniform(400)
    counts = 1 + np.arange(400) % 10
    rows = np.repeat(np.arange(400), counts if as_copies else 1)
    model = quick(effort=1).fit(table.iloc[rows], noise[rows] > 0.5, None if as_copies else counts)
    tree = model.tree_.to_dict()
    assert tree["n_leaves"] <= 2
    assert tree["accuracy"]["mean"] < 0.6
    assert sum(leaf["n_rows"] for leaf in leaves(tree)) == len(rows)
    assert model.to_river().tree == model.tree_


def test_rows_that_are_equal_by_nature_are_evidence():
    table = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (10, 1))
    assert quick().fit(table, table[:, 0] ^ table[:, 1]).tree_.n_leaves == 4


@pytest.mark.parametrize("n_rows", [1, 2, 3, 9])
def test_a_tiny_table_with_an_empty_column_goes_on_into_a_stream(n_rows):
    table = pd.DataFrame({"a": range(n_rows), "note": pd.Series([None] * n_rows, dtype="string")})
    stream = quick().fit(table, np.arange(n_rows) % 3).to_river()
    stream.learn_one({"a": 1, "note": "late"}, 0)
    assert stream.summary["n_features"] == 2


def test_bands_are_categories():
    table = pd.DataFrame({"age": pd.cut(np.arange(300) % 90 + 1, [0, 30, 60, 90])})
    y = table.age.cat.codes == 1
    assert quick().fit(table, y).score(table, y) == 1


def test_the_stated_accuracy_is_not_that_of_the_training_rows():
    table, noise = uniform(400)
    model = quick(caution=0).fit(table, noise > 0.5)
    assert model.score(table, noise > 0.5) > 0.9
    assert model.tree_.to_dict()["accuracy"]["mean"] < 0.6


def test_rare_events_get_a_tree_of_risks():
    table, noise = uniform(5000)
    tree = quick().fit(table, noise < np.where(table.a > 0.9, 0.25, 0.004)).tree_.to_dict()
    assert (tree["objective"], features_used(tree)) == ("log_loss", {"a"})


@pytest.mark.parametrize(
    ("given", "table", "labels", "cause"),
    [
        ({"exclude": ["Gender"]}, X, Y, "not a column of X; did you mean 'gender'"),
        ({"monotone": {"debt": 1}}, X.to_numpy(), Y, "no names, so give positions"),
        ({"monotone": {"region": 1}}, X, Y, "'region' has a direction"),
        ({"monotone": {"income": 1}}, X.astype({"income": "category"}), Y, "is a category"),
        ({"monotone": {"debt": 1}}, X, np.arange(2000) % 3, "two"),
        ({"max_leaves": 0}, X, Y, "max_leaves must be"),
        ({"monotone": {"debt": 1}}, X.assign(debt=[*X.debt[1:], "unknown"]), Y, "got the category"),
        ({}, X, [None, *Y[1:]], "label y is missing"),
        ({}, np.zeros((2, 2049)), [0, 1], "the limit is 2,048"),
    ],
)
def test_bad_input_is_refused_and_leaves_the_earlier_fit(given, table, labels, cause):
    model = quick().fit(X[:200], Y[:200])
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match=cause):
        model.set_params(**given).fit(table, labels)
    np.testing.assert_array_equal(model.predict_proba(X), before)


def test_a_long_search_does_not_chase_noise():
    sizes = []
    for seed in range(4):
        table, noise = uniform(1000, seed)
        y = ((table.a > 0.3) & (table.b > 0.4)) ^ (noise < 0.2)
        sizes.append(quick(effort=1).fit(table, y).tree_.n_leaves)
    assert np.median(sizes) <= 4


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_stored_estimator_opens_whole():
    held = json.loads((FORMATS / "estimator-2.json").read_text())
    model = pickle.loads((FORMATS / "estimator-2.pickle").read_bytes())
    assert old_fields(model.get_params(), held["parameters"]) == held["parameters"]
    frontier = [tree.to_dict() for tree in model.frontier_.values()]
    assert old_fields(frontier, held["frontier"]) == held["frontier"]
    assert model.feature_importances_.tolist() == held["importances"]
    assert model.predict(X).tolist() == model.tree_.predict_many(X).tolist()
    stream = feed(model.to_river(), loans(300, is_steady=True))
    assert (stream.summary["n_seen"], stream.summary["warnings"]) == (500, [])
    assert not breaks_order(stream.to_dict(), "debt", 1, "yes")
