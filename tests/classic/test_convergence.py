"""The slides' theorem, on problems small enough to solve by brute force."""

import itertools

import numpy as np
import pandas as pd
import pytest

from tests.naive import features_used
from tsdt_stream import ClassicTSDTClassifier

PENALTY, NOISE = 0.03, 0.1
GRID = pd.DataFrame(itertools.product("pqr", "pq", "pq"), columns=list("abc"))
# Each has one best first split, so that the optimal action is known.
CONCEPTS = {
    "switch": (lambda X: np.where(X.a == "p", X.b == "p", X.a == "q"), "a"),
    "conjunction": (lambda X: (X.a != "r") & (X.c == "p") | (X.a == "p"), "a"),
}


def best_value(X, y):
    leaf = max(share := y.mean() * (1 - 2 * NOISE) + NOISE, 1 - share) * len(X) / len(GRID)
    splits = (
        sum(best_value(part.drop(columns=name), y[part.index]) for _, part in X.groupby(name))
        for name in X
    )
    return max([leaf, *(value - PENALTY for value in splits)])


def converge(model, truth, first_split, rng):
    """After each of three phases: the root's error, its deviation, and the best action's share."""
    visits, attribute = np.zeros(1 + len(GRID.columns)), 1 + list(GRID).index(first_split)
    for n_rows in (2_000, 20_000, 300_000):
        rows = rng.integers(len(GRID), size=n_rows)
        noise = rng.random(n_rows) < NOISE
        model.learn_many(GRID.astype("category").iloc[rows], truth.to_numpy()[rows] ^ noise)
        root, states = model.summary["best_value"], model._engine._flushed().space.states
        actions = states[1 : 1 + len(visits)]  # the root's children come first
        draws, visits = actions["visits"] - visits, actions["visits"].copy()
        [share] = draws[actions["attribute"] == attribute] / draws.sum()
        yield abs(root["mean"] - best_value(GRID, truth)), root["std"], share


@pytest.mark.parametrize("concept", CONCEPTS)
@pytest.mark.parametrize("policy", ["thompson", "ucb", "epsilon_greedy"])
@pytest.mark.parametrize("variant", ["fast", "tsdt"])
@pytest.mark.slow
def test_the_root_converges_to_the_optimum(variant, policy, concept):
    label, first_split = CONCEPTS[concept]
    truth, runs = pd.Series(label(GRID)), []
    for seed in range(4):
        model = ClassicTSDTClassifier(PENALTY, variant=variant, policy=policy, seed=seed)
        runs.append([*converge(model, truth, first_split, np.random.default_rng(seed))])
        tree = model.to_dict()
        assert model.predict_many(GRID).tolist() == truth.tolist()
        assert (tree["root"]["feature"], len(features_used(tree))) == (first_split, 2)
        assert tree["accuracy"]["mean"] == pytest.approx(1 - NOISE, abs=0.005)
    errors, stds, shares = np.mean(runs, axis=0).T
    assert errors[-1] < min(errors[0], 0.005)
    assert stds[-1] < stds[1] < stds[0]
    assert shares[-1] > 0.9
