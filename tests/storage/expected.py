"""The rows from which the stored files were made, and what a model of them must show."""

import json
import random
import sqlite3
from contextlib import closing
from itertools import product
from xml.etree import ElementTree

import graphviz
import numpy as np
import pandas as pd
import pytest

CASES = [
    {"age": age, "plan": plan, "zone": zone}
    for age, plan, zone in product([20, 30, 60, 70], ["free", "pro"], [1, 2])
]
ANSWERS = [f"{'old' if x['age'] > 45 else 'young'} {x['plan']}" for x in CASES]
CLASSES = sorted(set(ANSWERS))
FRAME = pd.DataFrame(CASES)

FORMATS = ["text", "rules", "dot", "svg", "sql", "python"]


def rows(n_rows, seed=0):
    """Four balanced classes, which age and plan settle. Every 16 rows hold each case once."""
    rng, pairs = random.Random(seed), []
    while len(pairs) < n_rows:
        pairs += sorted(zip(CASES, ANSWERS, strict=True), key=lambda _: rng.random())
    return pairs[:n_rows]


def table(n_rows):
    xs, ys = zip(*rows(n_rows), strict=True)
    return pd.DataFrame(xs), pd.Series(ys)


def assert_holds(actual, expected):
    """Equal, but that an object may have gained fields."""
    if isinstance(expected, dict):
        assert actual.keys() >= expected.keys()
        for name, value in expected.items():
            assert_holds(actual[name], value)
    elif isinstance(expected, list | tuple):
        for pair in zip(actual, expected, strict=True):
            assert_holds(*pair)
    else:
        assert actual == (pytest.approx(expected) if isinstance(expected, float) else expected)


def migrated(description):
    """A stored description, without the limit on waiting predictions that was once the default."""
    parameters = description["parameters"]
    lifted = {"max_pending": None} if parameters["max_pending"] == 100_000 else {}
    return description | {"parameters": parameters | lifted}


def attributes(thing, names):
    return {name: getattr(thing, name) for name in names}


def assert_proba(proba, classes, answers=ANSWERS):
    proba = np.asarray(proba, float)
    assert proba.min() >= 0
    assert proba.sum(axis=1) == pytest.approx(1)
    assert [classes[at] for at in proba.argmax(axis=1)] == answers


def leaf_of(tree, x):
    """By the rules that the docs give for the tree's JSON."""
    node = tree["root"]
    while "prediction" not in node:
        assert len(node["counts"]) == len(tree["classes"])
        if (value := x.get(node["feature"])) is None:
            child = node["missing"]
        elif "threshold" in node:
            child = int(value > node["threshold"])
        else:
            listed = (at for at, group in enumerate(node["categories"]) if value in group)
            child = next(listed, node["other"])
        node = node["children"][child]
    return node


def assert_tree(tree, n_seen):
    assert_holds(tree, {"format": 1, "n_seen": n_seen})
    assert tree.keys() >= {"version", "split_penalty", "optimal"}
    assert tree["n_leaves"] > tree["n_splits"] >= 2
    assert sorted(tree["classes"]) == CLASSES
    assert 0 <= tree["accuracy"]["mean"] <= 1
    assert tree["accuracy"]["std"] >= 0
    leaves = [leaf_of(tree, x) for x in CASES]
    assert [leaf["prediction"] for leaf in leaves] == ANSWERS
    assert_proba([leaf["proba"] for leaf in leaves], tree["classes"])
    for leaf in leaves:
        assert tree["classes"][np.argmax(leaf["counts"])] == leaf["prediction"]
        assert min(leaf["alpha"], leaf["beta"]) > 0


def assert_export(format, text):
    assert all(word in text for word in ["age", "plan", *CLASSES])
    if format == "python":
        exec(text, code := {})
        assert list(map(code["predict"], CASES)) == ANSWERS
    elif format == "sql":
        with closing(sqlite3.connect(":memory:")) as db:
            FRAME.to_sql("cases", db)
            assert [y for [y] in db.execute(f"SELECT {text} FROM cases")] == ANSWERS
    elif format == "svg":
        assert ElementTree.fromstring(text).tag.endswith("svg")
    elif format == "dot":
        assert "digraph" in text


def assert_views(model, n_seen):
    tree = json.loads(json.dumps(model.to_dict()))
    assert_tree(tree, n_seen)
    for format in FORMATS:
        assert_export(format, model.export(format, dialect="sqlite" if format == "sql" else None))
    assert model.export() == model.export(format="text")
    assert ANSWERS[0] in model.debug_one(x=CASES[0])
    assert isinstance(model.draw(), graphviz.Digraph)
    assert model.draw(1).source == model.draw(max_depth=1).source != model.draw().source
    nodes = model.to_dataframe()
    assert nodes.index.name == "node"
    assert set(nodes) >= {"parent", "depth", "condition", "feature", "threshold", "categories"}
    assert nodes["is_leaf"].sum() == tree["n_leaves"]
    assert set(nodes["prediction"][nodes["is_leaf"]]) == set(CLASSES)
    assert nodes["counts"][0] == dict(zip(tree["classes"], tree["root"]["counts"], strict=True))


def answer(response, status=200):
    assert response.status_code == status, response.text
    return response.json()
