"""In onnxruntime, the ONNX model must say what the tree says."""

import json
import math

import numpy as np
import onnx
import onnxruntime
import pytest

from tests import sql, sql_times
from tests.streams import feed, learnt, mixed
from tsdt_stream import ClassicTSDTClassifier, Tree
from tsdt_stream._data.times import parts_of

CASES = sql.cases()


def facts_of(model):
    return {each.key: json.loads(each.value) for each in model.metadata_props}


def run(model, xs):
    """Feed rows as the docs say."""
    onnx.checker.check_model(model, full_check=True)
    facts, inputs = facts_of(model), {}
    for name, feature in facts["features"].items():
        values = [x.get(feature) for x in xs]
        if (missing := facts["missing"].get(name)) is None:
            inputs[name] = np.array(values, np.float64)
        else:
            texts = [v if v is None or isinstance(v, str) else json.dumps(v) for v in values]
            inputs[name] = np.array([missing if v is None else v for v in texts], object)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)


def assert_alike(tree, xs, given=None):
    predictions, *rest = run(tree.to_onnx(), given or xs)
    expected = list(map(tree.predict_one, xs))
    assert predictions.tolist() == expected
    assert type(predictions.tolist()[0]) is type(expected[0])
    shares = [[list(tree.predict_proba_one(x).values()) for x in xs]] if tree.classes else []
    assert [proba.tolist() for proba in rest] == shares


@pytest.mark.parametrize("name", CASES)
def test_awkward_trees_and_values_get_the_models_answers(name):
    assert_alike(*CASES[name][:2])


@pytest.mark.parametrize("seed", range(3))
def test_any_learners_tree_gets_the_models_answers(seed):
    xs = [x for x, _ in mixed(500, seed + 9)] + [{"plan": "unseen", "mobile": 7}, {}]
    classic = ClassicTSDTClassifier(0, samples_per_iteration=3, gamma=3, seed=seed)
    assert_alike(feed(classic, mixed(600, seed)).tree, xs)
    assert_alike(learnt(mixed(900, seed)[:600], nominal_attributes=["visits"], caution=0).tree, xs)


def test_numbers_as_categories_match_in_any_spelling():
    tree = sql._by_category([0, 1, 0.5], [*"abcd"], missing=1)
    assert_alike(tree, [{"v": v} for v in (-0.0, True, 0.5, math.inf, -math.nan, 2)])
    tree = sql._by_category([4, "4+", True], [*"abcd"], missing=1)
    assert_alike(tree, [{"v": v} for v in (4, "4+", True, 5, None)])


@pytest.mark.parametrize("zone", sql_times.ZONES)
def test_the_parts_of_times_are_inputs(zone):
    times, name = [*sql_times.instants()], sql_times.NAME
    parts = [{f"{name}.{part}": v for part, v in parts_of(t, zone).items()} for t in times]
    for tree in (tree for trees in sql_times.trees(zone).values() for tree in trees):
        assert_alike(tree, [*({name: time} for time in times), {}], [*parts, {}])
        assert facts_of(tree.to_onnx())["times"] == tree.to_dict()["times"]


def test_a_name_that_onnx_cannot_take_gains_an_underscore():
    names, node = ["prediction", "proba", "proba_", "", 1, "1", "_0", "_1", "a b\n😀"], 9
    for at, name in enumerate(names):
        node = {"feature": name, "threshold": 0, "children": [node, at]}
    tree = sql.tree_of(node, [*range(10)])
    assert_alike(tree, [{name: 1} for name in names] + [{}])
    renamed = {a: b for a, b in facts_of(tree.to_onnx())["features"].items() if a != b}
    assert renamed == {"prediction_": "prediction", "proba__": "proba", "_": "", "1_": 1}


def test_a_tree_that_parts_no_rows_still_answers():
    assert_alike(learnt([({"a": 1}, "only")]).tree, [{"a": 1}])
    split = {"feature": "v", "categories": [[], ["a"]], "children": ["x", "y"]}
    assert_alike(sql.tree_of(split, ["x", "y"]), [{"v": "a"}, {}, {"v": "b"}])


@pytest.mark.parametrize(
    ("tree", "cause"),
    [
        (learnt([]).tree, "learnt no row"),
        (Tree.from_dict({"feature": "a", "threshold": 0, "children": [{}, {}]}), "refit it"),
        (sql.tree_of("a", ["a", 1]), "no one type"),
        (sql.tree_of(1, [1, 2**70]), "no one type"),
        (sql._by_category([1, "1"], [*"abc"], missing=0), "both as a number and as text"),
    ],
)
def test_what_onnx_cannot_hold_is_refused(tree, cause):
    with pytest.raises(ValueError, match=cause):
        tree.to_onnx()
