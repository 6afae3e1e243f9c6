import copy
import json
import pickle
import random
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.naive import walk
from tests.streams import exported, feed, learnt, mixed
from tsdt_stream import ClassicTSDTClassifier, Tree, TSDTClassifier
from tsdt_stream._tree.exports.formats import WRITERS

FORMATS = Path(__file__).parents[1] / "formats"
XS = [x for x, _ in mixed(200, seed=1)] + [{"plan": "unseen"}, {}]


@pytest.fixture(scope="module")
def document():
    return learnt(mixed(900)).to_dict()


@pytest.mark.parametrize("kind", [TSDTClassifier, ClassicTSDTClassifier])
def test_a_tree_from_json_answers_as_its_model_does(kind):
    model, X = feed(kind(seed=0), mixed(1500)), pd.DataFrame(XS)
    tree = Tree.from_dict(json.loads(json.dumps(model.to_dict())))
    assert tree == model.tree == pickle.loads(pickle.dumps(tree))
    for method in ("predict_one", "predict_proba_one", "debug_one"):
        assert list(map(getattr(tree, method), XS)) == list(map(getattr(model, method), XS))
    assert tree.predict_many(X).tolist() == list(map(model.predict_one, XS))
    assert tree.predict_proba_many(X).to_dict("records") == list(map(model.predict_proba_one, XS))
    assert [exported(tree, f) for f in WRITERS] == [exported(model, f) for f in WRITERS]


def test_a_tree_stays_as_it_was_while_its_model_learns():
    model = learnt(mixed(300))
    tree, before = model.tree, model.to_dict()
    feed(model, mixed(600, seed=1))
    tree.to_dict()["classes"].clear()
    assert tree.to_dict() == before != model.to_dict()
    for name in ("classes", "n_leaves", "anything"):
        with pytest.raises(AttributeError):
            setattr(tree, name, 1)


def test_a_tree_that_has_seen_no_row_predicts_nothing():
    tree = Tree.from_dict(TSDTClassifier().to_dict())
    assert (tree.predict_one({}), tree.predict_proba_one({}), tree.n_leaves) == (None, {}, 0)


@pytest.mark.parametrize("name", ["model-1", "classic-1", "fitted-1"])
def test_the_first_releases_json_gives_the_answers_that_it_states(name):
    text = (FORMATS / f"{name}.json").read_text()
    tree, document = Tree.from_dict(text), json.loads(text)
    for x in XS:
        leaf = walk(document, x)
        assert tree.predict_one(x) == leaf["prediction"]
        assert list(tree.predict_proba_one(x).values()) == leaf["proba"]


LEAF = {"prediction": "a", "counts": [1, 0], "proba": [1, 0], "alpha": 1, "beta": 1}
SPLIT = {"feature": "x", "threshold": 1, "missing": 0, "children": [LEAF, LEAF]}
GROUPS = {
    "feature": "x",
    "categories": [[1], [2]],
    "missing": 0,
    "other": 0,
    "children": [LEAF] * 2,
}


def nested(depth):
    root = LEAF
    for _ in range(depth):
        root = SPLIT | {"children": [root, LEAF]}
    return root


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 3}, "format 3.*upgrade"),
        ({"classes": ["a", "a"]}, "class twice"),
        ({"n_seen": "many"}, "n_seen"),
        ({"root": None}, "`root` does not fit"),
        ({"root": {"feature": "a"}}, "in root, it has no `prediction`"),
        ({"root": LEAF | {"prediction": "c"}}, "'c' is not in `classes`"),
        ({"root": LEAF | {"counts": [1]}}, "a number for each class"),
        ({"root": LEAF | {"proba": [1, 1]}}, "sum to 1"),
        ({"root": SPLIT | {"threshold": float("nan")}}, "threshold"),
        ({"root": SPLIT | {"missing": 2}}, "`missing` names no child"),
        ({"root": SPLIT | {"children": [LEAF]}}, "`children` does not fit"),
        ({"root": SPLIT | {"children": [LEAF, GROUPS]}}, r"root.children\[1\].*both numeric and"),
        ({"root": GROUPS | {"categories": [[1], [1.0]]}}, "listed twice"),
        ({"root": SPLIT | {"children": [SPLIT, SPLIT]}}, "in the tree twice"),
        ({"root": nested(5000)}, "100 tests deep"),
    ],
)
def test_bad_json_is_refused_with_its_cause(document, change, cause):
    with pytest.raises(ValueError, match=cause):
        Tree.from_dict(document | {"classes": ["a", "b"], "root": SPLIT} | change)


@pytest.mark.parametrize("text", ["", "[1]", "{}", "[" * 100_000, b"\xff\xfe\xfd", None, 7])
def test_what_is_no_tree_is_refused(text):
    with pytest.raises(ValueError, match="not a tree's JSON"):
        Tree.from_dict(text)


def test_a_changed_field_is_refused_or_gives_a_tree_that_works(document):
    rng, n_refused = random.Random(0), 0
    for _ in range(400):
        part = changed = copy.deepcopy(document)
        while True:
            key = rng.choice(
                list(part) + ["root"] * 20 * ("root" in part)
                if type(part) is dict
                else range(len(part))
            )
            if not (isinstance(part[key], dict | list) and part[key] and rng.random() < 0.85):
                break
            part = part[key]
        part[key] = rng.choice([None, -1, 0, 3, 1e308, 10**400, "x", {}, True])
        try:
            tree = Tree.from_dict(changed)
        except ValueError:
            n_refused += 1
            continue
        if tree.n_leaves and not tree.n_seen:  # A leaf has been left open.
            continue
        assert all(exported(tree, format) for format in WRITERS)
        assert tree.predict_one({}) == walk(changed, {})["prediction"]
    assert 200 < n_refused < 400


def test_an_agents_tree_opens_without_its_extra():
    script = f"""
import pickle, sys
sys.modules.update(jax=None, gymnasium=None, sklearn=None)
from tsdt_stream import Tree
from tsdt_stream.rl import FittedTree
fitted = FittedTree.load({str(FORMATS / "fitted-1.tsdt")!r})
assert Tree.from_dict(fitted.to_dict()) == pickle.loads(pickle.dumps(fitted)).tree
"""
    subprocess.run([sys.executable, "-c", script], check=True)
