"""Each of the four steps, beside a slow and obvious way to do it."""

import math
import random

import numpy as np
import pytest

from tests.classic.twin import Twin
from tests.streams import feed
from tsdt_stream import ClassicTSDTClassifier
from tsdt_stream._classic.space import NONE, tree_of
from tsdt_stream._classic.ziggurat import exact_normal
from tsdt_stream._core.posterior import normal_maximum
from tsdt_stream._data.binning import FIRST_NAMED_BIN

PENALTY, GAMMA, SAMPLES = 0.01, 0.6, 20
FEATURES = {"a": "xy", "b": "xyz", "c": "xy", "d": "xyz"}


class Watched:
    """A model and its twin, an iteration at a time."""

    def __init__(self, seed, **parameters):
        self.model = ClassicTSDTClassifier(
            PENALTY, samples_per_iteration=SAMPLES, gamma=GAMMA, seed=seed, **parameters
        )
        self.rng, self.twin = random.Random(seed), Twin()
        self.learner = self.model._engine._flushed()
        for label in range(3):  # so that ties go the same way
            self.learner.extend_schema({}, label)

    @property
    def states(self):
        return self.learner.space.states[: self.learner.space.tally["n_states"][0]]

    def iterate(self):
        rows = []
        for _ in range(SAMPLES):
            x = {name: self.rng.choice(values) for name, values in FEATURES.items()}
            y = "xyz".index(x["b"]) if x["a"] == "x" else int(x["c"] == x["d"])
            rows.append((x, self.rng.randrange(3) if self.rng.random() < 0.1 else y))
        feed(self.model, rows)
        selected = int(self.learner.space.tally["selected"][0])
        for x, y in rows:
            self.twin.simulate(self.tree(selected), x, y)
        return selected

    def children(self, state):
        return np.flatnonzero(self.states["parent"] == state).tolist()

    def tree(self, state):
        tree = {}
        while state:
            node, attribute, state = self.states[["node", "attribute", "parent"]][state].item()
            if node != NONE:
                tree[self.path(node)] = self.feature(attribute)
        return tree

    def path(self, node):
        parent, attribute, outcome = self.learner.space.nodes[["parent", "attribute", "outcome"]][
            node
        ]
        if not parent:
            return ()
        name = self.feature(attribute)
        value = list(self.learner.schema.vocabularies[name])[outcome - FIRST_NAMED_BIN]
        return (*self.path(parent), (name, value))

    def feature(self, attribute):
        return list(FEATURES)[self.learner.space.attributes["column"][attribute]]


@pytest.mark.parametrize("seed", range(3))
def test_posteriors_are_those_of_the_twin(seed):
    watched, n_splits = Watched(seed), set()
    for _ in range(150):
        selected = watched.iterate()
        for state in watched.children(selected) or [selected]:
            if not watched.children(state):
                tree = watched.tree(state)
                mean, variance = watched.twin.posterior(tree)
                expected = (mean - PENALTY * len(tree), math.sqrt(variance) ** GAMMA)
                assert watched.states[["value", "value_std"]][state].item() == pytest.approx(
                    expected
                )
                n_splits.add(len(tree))
    assert n_splits >= {0, 1, 2, 3, 4}


@pytest.mark.parametrize("seed", range(3))
def test_a_visit_splits_the_most_impure_leaf_by_each_unused_feature(seed):
    watched = Watched(seed)
    watched.iterate()
    for _ in range(150):
        n_before = len(watched.states)
        state = tree_of(watched.learner.space, watched.iterate())
        tree, twin = watched.tree(state), watched.twin
        actions = {c: watched.tree(c).items() - tree.items() for c in watched.children(state)}
        done = {path for c, splits in actions.items() if c < n_before for path, _ in splits}
        new = [split for c, splits in actions.items() if c >= n_before for split in splits]
        outcomes = [(*p, (name, value)) for p, name in tree.items() for value in FEATURES[name]]
        leaves = [p for p in outcomes if p not in tree and p not in done and len(p) < len(FEATURES)]
        waiting = [twin.gini(p) for p in leaves if any(key[:-1] == p for key in twin.labels)]
        assert bool(new) == any(waiting)
        if new:
            [leaf] = {path for path, _ in new}
            assert twin.gini(leaf) == pytest.approx(max(waiting))
            assert sorted(name for _, name in new) == sorted(FEATURES.keys() - dict(leaf).keys())
            assert list(actions.values()).count(set()) == 1  # the terminal action


@pytest.mark.parametrize("variant", ["fast", "tsdt"])
def test_every_state_backs_up_its_children(variant):
    watched = Watched(0, variant=variant)
    for _ in range(200):
        watched.iterate()
    for state in set(watched.states["parent"][1:]):
        children = [
            (m, s**2) for m, s in watched.states[["value", "value_std"]][watched.children(state)]
        ]
        expected = (
            max(children, key=lambda child: child[0]) if variant == "fast" else children.pop()
        )
        for child in children[::-1] if variant == "tsdt" else ():
            expected = normal_maximum(*expected, *child)
        mean, std = watched.states[["value", "value_std"]][state]
        assert (mean, std**2) == pytest.approx(expected)


def test_the_most_visited_children_lead_to_the_served_tree():
    watched = Watched(0)
    for _ in range(400):
        watched.iterate()
    state, visits = 0, watched.states["visits"]
    while any(visits[children := watched.children(state)]):
        state = watched.states["favourite"][state]
        assert visits[state] == max(visits[children])
    splits = watched.learner.structure.splits.values()
    assert sorted(split.feature for split in splits) == sorted(watched.tree(state).values())


@pytest.mark.parametrize("seed", range(10))
def test_the_normal_maximum_agrees_with_sampling(seed):
    rng = np.random.default_rng(seed)
    means, stds = rng.uniform(0.5, 0.7, 2), rng.uniform(0.01, 0.2, 2)
    draws = rng.normal(means, stds, (400_000, 2)).max(axis=1)
    mean, variance = normal_maximum(means[0], stds[0] ** 2, means[1], stds[1] ** 2)
    assert (mean, math.sqrt(variance)) == pytest.approx((draws.mean(), draws.std()), abs=1e-3)


def test_the_maximum_of_certain_values_is_the_larger():
    assert normal_maximum(0.3, 0.0, 0.8, 0.0) == normal_maximum(0.8, 0.0, 0.8, 0.0) == (0.8, 0.0)


def test_draws_are_normal_far_into_the_tails():
    state = np.zeros(1, np.uint64)
    draws = np.array([exact_normal(state) for _ in range(1_000_000)])
    for level in np.arange(-4, 4.1, 0.25):
        expected = math.erfc(level / math.sqrt(2)) / 2
        error = math.sqrt(expected * (1 - expected) / len(draws))
        assert np.mean(draws > level) == pytest.approx(expected, abs=4 * error)
