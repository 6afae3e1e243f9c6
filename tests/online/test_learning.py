import json
import math
import random

import numpy as np
import pandas as pd
import pytest

from tests.naive import features_used, splits, walk
from tests.streams import feed, learnt, mixed, parity, signs
from tsdt_stream import TSDTClassifier


def test_nothing_is_predicted_before_the_first_row_and_always_after():
    model = TSDTClassifier()
    assert (model.predict_one({"a": 1}), model.predict_proba_one({"a": 1})) == (None, {})
    assert model.to_dict()["root"] is None
    assert (model.n_leaves, model.n_nodes, model.height) == (0, 0, 0)
    model.learn_one({"a": 1}, "first")
    assert (model.n_leaves, model.n_nodes, model.height) == (1, 1, 1)
    assert model.predict_proba_one({"b": "new"}) == {"first": 1.0}


def test_missing_values_take_one_route_and_infinity_is_a_number():
    model = learnt(signs(500))
    root = model.to_dict()["root"]
    expected = root["children"][root["missing"]]["prediction"]
    for x in ({}, {"a": None}, {"a": math.nan}):
        assert model.predict_one(x) is expected
        model.learn_one(x, expected)
        assert sum(model.predict_proba_one(x).values()) == pytest.approx(1)
    feed(model, [({"a": math.inf}, True), ({"a": -math.inf}, False), *signs(500, seed=1)])
    assert (model.predict_one({"a": math.inf}), model.predict_one({"a": -math.inf})) == (
        True,
        False,
    )
    json.dumps(model.to_dict(), allow_nan=False)


def test_being_missing_can_be_the_signal():
    model = learnt(({"a": None if y else x["a"] * 7 % 0.01}, y) for x, y in signs(400))
    assert model.n_leaves == 2
    assert (model.predict_one({}), model.predict_one({"a": -1e300})) == (True, False)


def test_features_may_vanish_and_appear():
    rng = random.Random(0)
    rows = [{name: rng.random() for name in names} for names in ["abc"] * 500 + ["a"] * 500]
    model = learnt((x, x["a"] > 0.5) for x in rows)
    late = [{"a": rng.random(), "d": rng.random()} for _ in range(2000)]
    feed(model, ((x, x["d"] > 0.5) for x in late))
    assert sum(model.predict_one(x) == (x["d"] > 0.5) for x in late) > 1990


def test_noise_grows_no_tree():
    rng = random.Random(0)
    rows = (({i: rng.random() for i in range(200)}, rng.random() < 0.5) for _ in range(3000))
    assert learnt(rows).n_leaves <= 3


@pytest.mark.parametrize("seed", range(5))
def test_xor_is_found_behind_a_decoy(seed):
    tree = learnt(parity(2000, n_bits=4, n_relevant=2, seed=seed), seed=seed).to_dict()
    assert (tree["n_splits"], features_used(tree)) == (3, {"bit0", "bit1"})


@pytest.mark.parametrize("seed", range(5))
def test_a_noisy_parity_of_three_bits_ends_with_eight_leaves(seed):
    rows = parity(10_000, n_bits=10, n_relevant=3, noise=0.1, seed=seed)
    assert learnt(rows, seed=seed).n_leaves == 8


@pytest.mark.slow
def test_a_late_xor_of_numbers_is_found_in_a_corner_of_a_full_window():
    def accuracy(seed):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.random((120_000, 10)))
        high = X > 0.5
        y = high[2].mask(high[3] & high[4] & (X.index > 60_000), high[0] ^ high[1])
        model = TSDTClassifier(seed=seed)
        model.learn_many(X, y ^ (rng.random(len(X)) < 0.05))
        return (model.predict_many(X[-5000:]) == y[-5000:]).mean()

    assert np.mean([accuracy(seed) for seed in range(8)]) > 0.98


@pytest.mark.parametrize("n_rows", [400, 4000])
@pytest.mark.slow
def test_the_reported_accuracy_covers_the_true_one(n_rows):
    def sample(rng, size):
        X = pd.DataFrame(rng.random((size, 4)))
        return X, (X[0] + X[1] > 1) != (rng.random(size) < 0.05)

    (X, y), errors = sample(np.random.default_rng(1000), 50_000), []
    for seed in range(60):
        model = TSDTClassifier(seed=seed)
        model.learn_many(*sample(np.random.default_rng(seed), n_rows))
        reported = model.to_dict()["accuracy"]
        errors.append(abs((model.predict_many(X) == y).mean() - reported["mean"]) / reported["std"])
    assert np.mean(np.array(errors) <= 2) >= 0.85
    assert np.mean(errors) > 0.3  # so not by being vague


def test_booleans_in_a_numeric_feature_are_zero_and_one():
    rows = [({"a": i % 2}, i % 2) for i in range(50)]
    spelt = [({"a": bool(x["a"]) if i else x["a"]}, y) for i, (x, y) in enumerate(rows)]
    assert learnt(spelt).to_dict() == learnt(rows).to_dict()
    assert learnt(rows).predict_one({"a": True}) == 1


def test_categories_split_by_subset_and_many_ways():
    rng = random.Random(0)
    letters = [rng.choice("abcdef") for _ in range(600)]
    [subset] = splits(learnt(({"c": c}, c in "ade") for c in letters).to_dict())
    assert sorted(map(sorted, subset["categories"])) == [list("ade"), list("bcf")]
    [multiway] = splits(learnt((({"c": c}, ord(c) % 3) for c in letters), caution=0).to_dict())
    assert sorted(map(sorted, multiway["categories"])) == [list("ad"), list("be"), list("cf")]


def test_nominal_attributes_make_numbers_categories():
    rows = [({"zip": i % 5}, i % 5 in (1, 3)) for i in range(300)]
    [split] = splits(learnt(rows, nominal_attributes=["zip"]).to_dict())
    assert sorted(split["categories"]) == [[0, 2, 4], [1, 3]]


def test_large_numbers_keep_their_digits():
    rng, start = random.Random(0), 1_800_000_000_000
    model = learnt(({"t": start + t}, t >= 20) for t in rng.choices(range(40), k=600))
    assert model.to_dict()["root"]["threshold"] == start + 19.5


@pytest.mark.parametrize("max_depth", [0, 1, 2])
def test_max_depth_bounds_the_height(max_depth):
    assert learnt(mixed(900)[:600], max_depth=max_depth).height == max_depth + 1


def test_the_version_rises_exactly_when_the_structure_changes():
    def structure(tree):
        return [
            {k: v for k, v in s.items() if k not in ("counts", "children")}
            | {"leaves": ["prediction" in child for child in s["children"]]}
            for s in splits(tree)
        ]

    rows = mixed(600)
    model = learnt(rows[:1])
    before = model.to_dict()
    for row in rows[1:]:
        after = feed(model, [row]).to_dict()
        assert after["version"] - before["version"] == (structure(after) != structure(before))
        before = after


def test_the_errors_counted_are_those_of_predict_one():
    model, errors = TSDTClassifier(seed=0), 0
    for x, y in mixed(3000):
        errors += model.predict_one(x) not in (y, None)
        model.learn_one(x, y)
    assert model.summary["n_errors"] == errors


@pytest.mark.parametrize("seed", range(3))
def test_walking_the_json_gives_every_prediction(seed):
    model = TSDTClassifier(seed=seed)
    for position, (x, y) in enumerate(mixed(2000, seed)):
        model.learn_one(x, y)
        if position % 97:
            continue
        prediction = model.predict_one(x)  # before anything flushes the buffer
        tree = json.loads(json.dumps(model.to_dict(), allow_nan=False))
        assert prediction == walk(tree, x)["prediction"]
        for probe in (x | {s["feature"]: value} for s in splits(tree) for value in edge_values(s)):
            leaf = walk(tree, probe)
            assert model.predict_one(probe) == leaf["prediction"]
            assert model.predict_proba_one(probe) == dict(
                zip(tree["classes"], leaf["proba"], strict=True)
            )


@pytest.mark.parametrize("n_rows", [150, 900, 5000])
def test_ids_are_not_memorised_but_a_common_value_among_them_counts(n_rows):
    rng = random.Random(0)
    names = ["guest" if rng.random() < 0.2 else f"user {i}" for i in range(n_rows)]
    tree = learnt(({"name": n}, n != "guest" and rng.random() < 0.75) for n in names).to_dict()
    assert [sorted(split["categories"]) for split in splits(tree)] == [[[], ["guest"]]]


def edge_values(split):
    if "categories" in split:
        return [None, math.nan, "unseen", 7]
    threshold = split["threshold"]
    return [None, math.nan, threshold, math.nextafter(threshold, math.inf), -math.inf]
