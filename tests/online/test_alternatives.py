"""Trees that are about as good as the served one, and truly differ."""

import pickle

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, r2_score

from tests.naive import features_used, leaves
from tests.streams import fitted, uniform
from tsdt_stream import ClassicTSDTClassifier, Tree, TSDTClassifier, TSDTRegressor
from tsdt_stream.sklearn import SparseTreeClassifier


def twins(n_rows, seed=0):
    """`a2` and `b2` are nearly copies of the two features that matter."""
    X, chance = uniform(n_rows, seed)
    X = X.assign(a2=X.a + 0.002 * X.c, b2=X.b + 0.002 * X.d)
    return X, ((X.a > 0.4) & (X.b > 0.3)) ^ (chance < 0.1)


def outlines(trees):
    documents = [tree.to_dict() for tree in trees]
    return {(own["root"]["feature"], frozenset(features_used(own))) for own in documents}


def test_they_differ_are_as_good_on_new_rows_and_change_nothing():
    model, (X, y) = fitted(*twins(3000)), twins(5000, seed=1)
    before = pickle.dumps(model)
    trees = model.alternatives()
    assert pickle.dumps(model) == before
    assert trees[0] == model.tree
    assert trees == model.alternatives()
    assert len(outlines(trees)) == len(trees) == 5
    assert np.ptp([accuracy_score(y, tree.predict_many(X)) for tree in trees]) < 0.01


@pytest.mark.parametrize(
    ("kind", "score"), [(TSDTClassifier, accuracy_score), (TSDTRegressor, r2_score)]
)
def test_each_has_its_score_and_its_paired_difference(kind, score):
    (X, y), model = twins(2000), kind(seed=0)
    model.learn_many(X, y := 1 * y)
    served, *others = model.alternatives(3)
    assert others
    for tree in others:
        stated = Tree.from_dict(tree.to_dict()).to_dict()["difference"]
        assert stated["score"] == pytest.approx(score(y, tree.predict_many(X)))
        assert stated["score"] - stated["mean"] == pytest.approx(score(y, served.predict_many(X)))
        if kind is TSDTClassifier:
            steps = 1.0 * (tree.predict_many(X) == y) - (served.predict_many(X) == y)
            assert stated["std"] == pytest.approx(steps.std(ddof=0) / len(X) ** 0.5)
        assert "difference" not in tree.refit(X, y).to_dict()


def test_they_keep_every_constraint():
    X, y = twins(2000)
    y ^= (X.a > 0.9) & (X.c > 0.5)
    given = {
        "max_leaves": 4,
        "min_leaf_rows": 150,
        "exclude": ["a2"],
        "monotone": {"b": 1, "b2": 1},
    }
    model = SparseTreeClassifier(random_state=0, **given).fit(X, y)
    trees = model.alternatives()
    assert trees[0] == model.tree_
    assert len(outlines(trees)) == len(trees) > 1
    for tree in trees:
        assert tree.n_leaves <= 4
        assert min(leaf["n_rows"] for leaf in leaves(tree.to_dict())) >= 150
        assert "a2" not in features_used(tree.to_dict())
        low, high = (tree.predict_proba_many(X.assign(b=b, b2=b))[True] for b in (0, 1))
        assert (low <= high).all()


def test_under_fixed_splits_they_differ_below():
    top = {"feature": "c", "threshold": 0.5, "missing": 0, "children": [{}, {}]}
    trees = fitted(*twins(3000), fixed_splits=top).alternatives()
    assert {(t.to_dict()["root"]["feature"], t.to_dict()["root"]["threshold"]) for t in trees} == {
        ("c", 0.5)
    }
    assert len(outlines(trees)) == len(trees) > 1


def test_a_tree_with_no_equal_comes_alone():
    X, _ = uniform(1000)
    assert len(fitted(X, X.a > 0.5).alternatives()) == 1
    assert TSDTClassifier().alternatives() == []


def test_refusals():
    with pytest.raises(ValueError, match="from 1 to 20"):
        TSDTClassifier().alternatives(0)
    with pytest.raises(ValueError, match="classic learner does not offer alternatives"):
        ClassicTSDTClassifier().alternatives()
