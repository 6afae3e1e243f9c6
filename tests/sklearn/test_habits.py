"""What scikit-learn's users are used to: sparse matrices, no limit on depth, and ensembles."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.metrics import recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import compute_sample_weight

from tests.sklearn.test_sklearn import quick
from tsdt_stream.sklearn import SparseTreeRegressor

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.random((2000, 2)), columns=["a", "b"])
Y = np.where(RNG.random(2000) < np.where(X.a > 0.7, 0.3, 0.01), 1, 2)


@pytest.mark.parametrize("model", [quick(max_depth=None), SparseTreeRegressor(max_depth=None)])
def test_one_hot_columns_fit_with_no_limit_on_depth(model):
    plans = pd.DataFrame({"plan": list("abcdefgh") * 50})
    y = plans.plan.isin(["b", "g"]) * 1
    assert make_pipeline(OneHotEncoder(), model).fit(plans, y).score(plans, y) > 0.99


def test_a_sparse_matrix_is_as_its_dense_one_and_is_predicted_in_little_memory():
    matrix = sparse.random_array((300, 200), density=0.3, format="csr", random_state=0)
    y = matrix.toarray()[:, 7] > 0.2
    model = quick().fit(matrix, y)
    assert model.tree_ == quick().fit(matrix.toarray(), y).tree_
    assert (model.predict(matrix.tocoo()) == y).all()
    tall = sparse.csr_array((200_000, 200))
    tracemalloc.start()
    assert not model.predict(tall).any()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 32 * 2**20
    with pytest.raises(ValueError, match="no one-hot"):
        quick().fit(sparse.csr_array((300, 10**6)), y)


def test_costs_hold_in_a_hard_vote():
    alone = quick(class_costs={1: 10})
    vote = VotingClassifier([("tree", make_pipeline(alone))]).fit(X, Y)
    assert recall_score(Y, vote.predict(X)) == recall_score(Y, alone.fit(X, Y).predict(X)) > 0.85


@pytest.mark.parametrize(
    "around",
    [
        lambda tree: VotingClassifier([("tree", tree)], voting="soft"),
        lambda tree: BaggingClassifier(tree, 3, random_state=0),
    ],
)
def test_other_ensembles_refuse_costs_and_name_a_way_that_works(around):
    with pytest.raises(ValueError, match="compute_sample_weight"):
        around(quick(class_costs={1: 10})).fit(X, Y)
    model = around(quick()).fit(X, Y, sample_weight=compute_sample_weight({1: 10}, Y))
    assert recall_score(Y, model.predict(X)) > 0.75


def test_a_tested_column_that_comes_empty_is_named():
    model = quick().fit(X, X.a > 0.5)
    with pytest.warns(UserWarning, match="'a' is missing in every row"):
        model.predict(X.assign(a=np.nan))
    model.predict(X.assign(b=np.nan, a=X.a.mask(X.index < 9)))
    quick().fit(X.mask(X < 0.1), X.a > 0.5).predict(X.assign(a=np.nan))
