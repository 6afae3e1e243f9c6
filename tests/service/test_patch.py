import io
import random

import numpy as np
import pandas as pd
import pytest

from tests.naive import features_used
from tests.service.conftest import MODEL, as_events, post, state
from tsdt_stream import Tree
from tsdt_stream._engine import Engine


def rows(n_rows, seed=0, task="classification"):
    rng = random.Random(seed)
    xs = [{"a": rng.random(), "b": rng.random(), "town": rng.choice("pqr")} for _ in range(n_rows)]
    scores = [(0.3 < x["a"] < 0.7) + (x["b"] > 0.5) + (x["town"] == "p") for x in xs]
    ys = scores if task == "regression" else [int(score > 1) for score in scores]
    return as_events(zip(xs, ys, strict=True))


def patch(client, **changes):
    return client.patch(MODEL, json=changes).raise_for_status().json()


def tree(client):
    return Tree.from_dict(client.get(f"{MODEL}/tree", params={"release": "live"}).content)


def rises_with_a(tree):
    grid = ({"b": b, "town": town} for b in (0.2, 0.8) for town in "pqr")
    lines = ([tree.predict_one(x | {"a": a / 20}) for a in range(21)] for x in grid)
    return all(line == sorted(line) for line in lines)


def smallest_leaf(node):
    return min(map(smallest_leaf, node["children"])) if "children" in node else node["n_rows"]


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(
    ("changes", "holds"),
    [
        ({"max_leaves": 2}, lambda tree: tree.n_leaves == 2),
        ({"max_depth": 0}, lambda tree: tree.n_leaves == 1),
        ({"min_leaf_rows": 400}, lambda tree: smallest_leaf(tree.to_dict()["root"]) >= 400),
        ({"monotone": {"a": 1}}, rises_with_a),
        ({"exclude": ["a"]}, lambda tree: features_used(tree.to_dict()) == {"b", "town"}),
        ({"exclude": ["a", "b", "town"]}, lambda tree: tree.n_leaves == 1),
    ],
)
def test_a_new_constraint_holds_at_once_and_from_then_on(client, task, changes, holds):
    client.put(MODEL, json={"task": task})
    post(client, "events", rows(2000, task=task))
    before, tag = tree(client), client.get(f"{MODEL}/tree").headers["etag"]
    described = patch(client, **changes)
    assert (holds(before), holds(tree(client))) == (False, True)
    assert (described["n_rows_held"], described["version"]) == (2000, before.version + 1)
    assert client.get(f"{MODEL}/history").json()[-1]["version"] == before.version + 1
    assert client.get(f"{MODEL}/tree").headers["etag"] != tag
    post(client, "events", rows(1000, 1, task))
    assert holds(tree(client))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_any_run_of_changes_leaves_a_model_that_reopens_as_it_is(client, start, crash, seed):
    rng, task = random.Random(seed), ["classification", "regression"][seed % 2]
    choices = {
        "window_size": [2, 50, 700, 65_536],
        "max_size": [1, 100],
        "detect_drift": [True, False],
        "caution": [0, 1],
        "effort": [0, 0.5],
        "max_leaves": [None, 1, 3],
        "exclude": [None, ["a"], ["town", "b"]],
        "max_pending": [1, 9],
    }
    if task == "classification":
        choices |= {"objective": ["auto", "log_loss"], "class_costs": [None, "balanced"]}
    client.put(MODEL, json={"task": task})
    for step in range(8):
        changes = {name: rng.choice(choices[name]) for name in rng.sample(sorted(choices), 3)}
        described = patch(client, **changes)
        assert described["parameters"].items() >= changes.items()
        assert described["n_rows_held"] <= described["parameters"]["window_size"]
        post(client, "events", rows(rng.choice([1, 30, 1500]), step, task))
    assert state(start(crash())) == state(client)


def test_a_newly_excluded_feature_leaves_the_learner_and_the_waiting_rows(client):
    post(client, "events", rows(500))
    post(client, "predict", {"id": 1, "x": {"a": 0.5, "town": "r"}})
    assert patch(client, exclude=["town"])["warnings"] == []
    assert post(client, "labels", {"id": 1, "y": 0})["accepted"] == 1
    assert list(Engine.load(io.BytesIO(client.get(f"{MODEL}/file").content)).features) == ["a", "b"]


def test_a_release_is_untouched_and_says_if_it_tests_what_is_now_excluded(client):
    post(client, "events", rows(500))
    client.put(f"{MODEL}/serving", json={"release": post(client, "releases", {})["release"]})
    served = client.get(f"{MODEL}/tree").json()
    assert "tests 'a', which is now excluded" in patch(client, exclude=["a"])["warnings"][-1]
    assert client.get(f"{MODEL}/tree").json() == served


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"seed": 1}, "seed cannot change"),
        ({"task": "regression"}, "task cannot change"),
        ({"learner": "classic"}, "learner cannot change"),
        ({"nominal_attributes": ["a"]}, "nominal_attributes cannot change"),
        ({"max_leaf": 3}, "max_leaf: a model of this learner and task has no such"),
        ({"max_leaves": 3, "caution": -1}, "caution"),
        ({"monotone": {"town": 1}}, "'town', which is a category"),
        ([], "object"),
    ],
)
def test_a_refusal_names_the_parameter_and_changes_nothing(client, changes, cause):
    post(client, "events", rows(300))
    before, response = state(client), client.patch(MODEL, json=changes)
    assert (response.status_code, state(client)) == (422, before)
    assert cause in response.json()["detail"]


def test_its_own_parameters_change_nothing(client):
    post(client, "events", rows(300))
    before = state(client)
    patch(client, **before[0]["parameters"])
    assert state(client) == before


def test_the_classic_learner_changes_only_the_services_parameters(client):
    client.put(MODEL, json={"learner": "classic"})
    assert patch(client, max_pending=5)["parameters"]["max_pending"] == 5
    refusal = client.patch(MODEL, json={"split_penalty": 0.2}).json()["detail"]
    assert refusal == "the classic learner does not offer a change of parameters"


def test_a_search_copes_with_subtrees_that_agree_on_every_row(client):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.random(2000).round(3) for name in "ab"})
    X = X.assign(k=rng.integers(0, 4, 2000), p=rng.choice(["x", "y", "z"], 2000))
    y = ((X.a > 0.6) & (X.p != "x") | (X.b > 0.9)) ^ (rng.random(2000) < 0.05)
    post(client, "events", as_events(zip(X.to_dict("records"), map(int, y), strict=True)))
    patch(client, exclude=["a"])
    assert "a" not in features_used(tree(client).to_dict())


def test_an_excluded_whole_takes_its_parts_however_and_whenever_they_came(client, data):
    events = [{"x": {"u": {"mail": f"<mail {i % 2}>"}, "us": 1}, "y": i % 2} for i in range(60)]
    post(client, "events", events)
    assert patch(client, exclude=["u"])["n_features"] == 1
    dotted = [{"x": {"u.mail": f"<later {i % 2}>", "us": 1}, "y": i % 2} for i in range(600)]
    for batch in (dotted[:9], dotted):
        post(client, "events", batch)
    assert (tree(client).n_leaves, client.get(MODEL).json()["n_features"]) == (1, 1)
    assert not any(b"<later" in path.read_bytes() for path in data.iterdir())
