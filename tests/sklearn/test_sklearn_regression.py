import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.streams import rentals
from tsdt_stream import TSDTRegressor
from tsdt_stream.sklearn import SparseTreeClassifier, SparseTreeRegressor

X, Y = rentals(1500)


def quick(**parameters):
    return SparseTreeRegressor(**{"effort": 0.1, "random_state": 0} | parameters)


@parametrize_with_checks([SparseTreeRegressor(effort=0.1)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_it_does_as_well_as_cart_of_the_same_size():
    cart = DecisionTreeRegressor(max_leaf_nodes=5, random_state=0)
    peer = cross_val_score(cart, pd.get_dummies(X), Y, cv=3).mean()
    assert cross_val_score(quick(max_leaves=5), X, Y, cv=3).mean() > peer - 0.002


@pytest.mark.parametrize("seed", range(4))
def test_with_no_caution_it_finds_the_best_of_all_small_trees(seed):
    rng = np.random.default_rng(seed)
    bits, w = rng.integers(2, size=(120, 4)), rng.uniform(1, 3, 120)
    y = rng.normal(size=16)[bits @ [1, 2, 4, 8]] + rng.normal(0, 0.3, 120)

    def least_error(rows, n_leaves):
        errors = [w[rows] @ (y[rows] - np.average(y[rows], weights=w[rows])) ** 2]
        for column, share in itertools.product(bits.T == 1, range(1, n_leaves)):
            if (rows & column).any() and (rows & ~column).any():
                low, high = rows & column, rows & ~column
                errors.append(least_error(low, share) + least_error(high, n_leaves - share))
        return min(errors)

    model = quick(split_penalty=0, caution=0, max_leaves=4, effort=1).fit(bits, y, w)
    for n_leaves, tree in model.frontier_.items():
        leaves = tree.predict_many(pd.DataFrame(bits)).to_numpy()
        error = sum(least_error(leaves == leaf, 1) for leaf in set(leaves))
        assert error == pytest.approx(least_error(np.ones(120, bool), n_leaves))
    assert list(model.frontier_) == [1, 2, 3, 4]


def test_neither_the_order_of_the_rows_nor_the_targets_unit_matters():
    plain, order = quick().fit(X, Y), np.argsort(Y)
    other = quick().fit(X.iloc[order], 1e9 + 1000 * Y[order])
    assert (other.predict(X) - 1e9) / 1000 == pytest.approx(plain.predict(X))
    assert list(plain.feature_importances_.argsort()) == [1, 2, 0]


def test_noise_gets_one_leaf():
    rng = np.random.default_rng(0)
    assert quick(effort=1).fit(rng.random((1000, 5)), rng.normal(size=1000)).tree_.n_leaves == 1


def test_every_tree_of_the_frontier_is_monotone():
    for tree in quick(monotone={"temp": -1}).fit(X, Y).frontier_.values():
        assert (tree.predict_many(X.assign(temp=X.temp + 5)) <= tree.predict_many(X)).all()


def test_a_fit_goes_on_as_a_stream_also_after_a_pickle():
    model = pickle.loads(pickle.dumps(quick().fit(X, Y)))
    stream = model.to_river()
    assert (type(stream), stream.tree) == (TSDTRegressor, model.tree_)
    stream.learn_many(*rentals(1000, seed=1))
    assert (stream.summary["n_rows_held"], stream.summary["n_drifts"]) == (2500, 0)


def test_each_estimator_sends_the_other_kind_of_label_to_the_other():
    with pytest.raises(ValueError, match="SparseTreeRegressor"):
        SparseTreeClassifier().fit(X, Y)
    with pytest.raises(ValueError, match="classes need a classifier"):
        quick().fit(X, X.sky)
    with pytest.raises(AttributeError, match="predict_proba"):
        quick().predict_proba(X)
