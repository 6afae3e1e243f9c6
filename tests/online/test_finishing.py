"""The served tree has round thresholds and no rule of a handful of rows, and seldom changes."""

from datetime import time
from itertools import product

import pandas as pd
import pytest

from tests.naive import leaves
from tests.streams import fitted, learnt, uniform
from tsdt_stream import TSDTClassifier
from tsdt_stream._online.finishing import Finisher
from tsdt_stream.sklearn import SparseTreeClassifier


@pytest.mark.parametrize("seed", range(3))
def test_a_noisy_limit_is_found_as_people_would_write_it(seed):
    X, draws = uniform(4000, seed)
    X = (X * 1000).round(2)
    assert fitted(X, (X.a > 400) ^ (draws < 0.15)).to_dict()["root"]["threshold"] == 400


def test_an_exact_limit_keeps_the_figures_that_it_needs():
    X, _ = uniform(4000)
    model = SparseTreeClassifier(random_state=0).fit(X, y := X.a > 0.4137)
    assert model.score(X, y) == 1


@pytest.mark.parametrize("seed", range(3))
def test_no_rule_of_a_noisy_table_rests_on_a_handful_of_rows(seed):
    X, draws = uniform(1000, seed)
    X["is_odd"] = X.index < 4
    X.loc[:3, "a"], draws[:4] = 0.9, 1
    y = (X.a > 0.5) ^ (draws < 0.005) ^ X.is_odd
    model = SparseTreeClassifier(random_state=0).fit(X, y)
    assert min(leaf["n_rows"] for leaf in leaves(model.tree_.to_dict())) >= 5


@pytest.mark.parametrize("objective", ["accuracy", "log_loss"])
@pytest.mark.parametrize("n_rare", [1, 3])
def test_a_rare_category_does_not_cost_a_split_into_many(objective, n_rare):
    X, draws = uniform(1200)
    y = (X.a * 30).astype(int)
    X = pd.DataFrame({"code": y.map("c{}".format)})
    y = y.where(draws > 0.1, (y + 1) % 30)
    X.loc[: 2 * n_rare - 1, "code"] = [f"rare{at // 2}" for at in range(2 * n_rare)]
    y[: 2 * n_rare] = 30
    estimator = SparseTreeClassifier(effort=0.1, objective=objective, random_state=0)
    for tree in (fitted(X, y, objective=objective).tree, estimator.fit(X, y).tree_):
        assert (tree.predict_many(X) == y).mean() > 0.87
        assert min(leaf["n_rows"] for leaf in leaves(tree.to_dict())) >= 5


def test_a_test_of_whether_a_time_is_missing_is_not_rounded():
    rows = [({"at": time(row % 24) if row % 3 else None}, row % 3 == 0) for row in range(200)]
    model = learnt(rows)
    assert [model.predict_one(x) for x, _ in rows] == [y for _, y in rows]


def test_an_exact_concept_keeps_its_small_rules():
    X = pd.DataFrame(list(product([0, 1], repeat=6)), columns=list("abcdef"))
    y = (X.a == 1) | (X[list("bcd")].sum(axis=1) == 3)
    assert SparseTreeClassifier(random_state=0).fit(X, y).score(X, y) == 1


def test_a_steady_stream_does_not_swap_its_top_for_one_that_is_only_as_good(monkeypatch):
    def count_swaps():
        n_swaps = 0
        for seed in range(12):
            X, draws = uniform(6000, seed)
            y, model, roots = draws < 0.5, TSDTClassifier(seed=0), []
            X = X.apply(lambda column, y=y: y ^ (column < 0.25))[["a", "b"]]
            for start in range(0, 6000, 200):
                model.learn_many(X[start : start + 200], y[start : start + 200])
                roots.append(model.to_dict()["root"]["feature"])
            n_swaps += sum(map(str.__ne__, roots, roots[1:]))
        return n_swaps

    n_swaps = count_swaps()
    monkeypatch.setattr(Finisher, "successor", lambda _, old, new, cost: new.tree.structure.nodes)
    assert 2 * n_swaps < count_swaps()
