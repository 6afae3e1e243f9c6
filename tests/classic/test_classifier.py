import json
import math
import pickle
import random
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import checks

from tests.naive import features_used, splits, walk
from tests.online.test_learning import edge_values
from tests.online.test_limits import MIB, allocating_at_most
from tests.storage.test_storage import rewrite
from tests.streams import feed, mixed, parity, signs
from tsdt_stream import ClassicTSDTClassifier, InvalidRowError, ModelFileError, TSDTClassifier

FORMATS = Path(__file__).parents[1] / "formats"
ROWS = mixed(3000)


def classic(rows=(), **parameters):
    return feed(
        ClassicTSDTClassifier(**{"seed": 0, "samples_per_iteration": 10} | parameters), rows
    )


@pytest.mark.parametrize("variant", ["fast", "tsdt"])
def test_it_passes_all_of_rivers_checks(variant):
    model = ClassicTSDTClassifier(variant=variant)
    assert model._unit_test_skips() == set()
    checks.check_estimator(model)


def test_it_predicts_from_the_second_row_on():
    model = classic()
    assert (model.predict_one({}), model.predict_proba_one({})) == (None, {})
    assert (model.to_dict()["root"], model.n_leaves) == (None, 0)
    feed(model, [({"a": 1}, "x"), ({"a": 2}, "y"), ({}, "y")])
    assert (model.predict_one({}), model.to_dict()["root"]["counts"]) == ("y", [1, 2])


@pytest.mark.parametrize("seed", range(3))
def test_xor_is_found_although_no_single_split_gains(seed):
    rows = [({"a": x["bit0"], "b": x["bit1"]}, y) for x, y in parity(3000, n_bits=2, n_relevant=2)]
    tree = classic(rows, seed=seed).to_dict()
    assert (tree["n_splits"], features_used(tree)) == (3, {"a", "b"})


def test_a_split_has_a_child_for_each_category_and_for_missing_values():
    values = random.Random(0).choices(["a", "b", "b", "c", None], k=500)
    model = classic(({"v": value}, str(value)) for value in values)
    [split] = splits(model.to_dict())
    assert sorted(split["categories"]) == [[], ["a"], ["b"], ["c"]]
    assert [model.predict_one({"v": v}) for v in ("a", None, "unseen")] == ["a", "None", "b"]


def test_numbers_are_split_at_thresholds():
    model = classic(signs(20_000), samples_per_iteration=100)
    assert np.mean([model.predict_one(x) == y for x, y in signs(1000, seed=1)]) > 0.96
    assert min(abs(split["threshold"]) for split in splits(model.to_dict())) < 0.08


def test_a_number_that_is_constant_at_first_or_often_missing_can_be_split():
    rng = random.Random(0)
    flags = [0] * 300 + rng.choices([0, 1], k=2000)
    assert classic(({"flag": flag}, flag) for flag in flags).predict_one({"flag": 1}) == 1
    patchy = classic(({"a": rng.random() if flag else None}, flag) for flag in flags[300:])
    assert (patchy.predict_one({}), patchy.predict_one({"a": -1e9})) == (0, 1)


def test_a_late_feature_is_tried():
    rng = random.Random(0)
    early = [({"a": rng.choice("xy")}, rng.random() < 0.5) for _ in range(500)]
    late = [(x | {"d": str(y)}, y) for x, y in rng.choices(early, k=3000)]
    assert features_used(classic(early + late).to_dict()) == {"d"}


def test_a_weight_counts_as_that_many_rows():
    model = classic()
    for y, w in [("a", 3), ("b", 1), ("a", 2), ("c", 0)]:
        model.learn_one({}, y, w)
    root = model.to_dict()["root"]
    assert (root["counts"], root["alpha"], root["beta"]) == ([5, 1], 3, 2)


def test_predictions_follow_the_json_and_are_those_counted():
    model, n_errors, versions = classic(), 0, {}
    for position, (x, y) in enumerate(ROWS):
        n_errors += model.predict_one(x) not in (y, None)
        model.learn_one(x, y, w=1 + position % 3 / 10)
        tree = json.loads(json.dumps(model.to_dict(), allow_nan=False))
        structure = [{k: v for k, v in s.items() if k[:2] not in "co ch"} for s in splits(tree)]
        assert versions.setdefault(tree["version"], structure) == structure
        for split in splits(tree) if position % 50 == 0 else ():
            for probe in (x | {split["feature"]: value} for value in edge_values(split)):
                leaf = walk(tree, probe)
                assert model.predict_one(probe) == leaf["prediction"]
                assert list(model.predict_proba_one(probe).values()) == leaf["proba"]
    assert len(versions) > 3
    assert model.summary["n_errors"] == n_errors
    assert sum(tree["root"]["counts"]) == pytest.approx(1.1 * len(ROWS))
    X = pd.DataFrame([x for x, _ in ROWS])
    assert model.predict_many(X).tolist() == [model.predict_one(x) for x, _ in ROWS]


@pytest.mark.parametrize("max_size", [0.25, 256])
@pytest.mark.parametrize(
    ("size", "frame"),
    [pytest.param(1, pd.DataFrame, marks=pytest.mark.slow), (7, pl.DataFrame), (999, pd.DataFrame)],
)
def test_batching_and_pickling_make_no_difference(size, frame, max_size):
    model, rows = classic(max_size=max_size), ROWS[: 1000 * size]
    names = ["spend", "mobile", "plan", "visits", "age"]
    for start in range(0, len(rows), size):
        xs, ys = zip(*rows[start : start + size], strict=True)
        model.learn_many(frame({name: [x.get(name) for x in xs] for name in names}), ys)
        model = pickle.loads(pickle.dumps(model)) if start % 3 == 0 else model
    straight = classic(rows, max_size=max_size)
    assert model.__getstate__() == straight.__getstate__()


def test_expansion_stops_at_max_size_and_learning_goes_on():
    rows = parity(30_000, n_bits=12, n_relevant=1, noise=0.2)
    with allocating_at_most(MIB):
        model = classic(rows[:20_000], max_size=1)
        before = model.summary
        after = feed(model, rows[20_000:]).summary
    assert (before["limits_met"], before["n_states"]) == (["max_size"], after["n_states"])
    assert np.mean([model.predict_one(x) == x["bit0"] for x, _ in rows[:500]]) > 0.95


def test_a_flood_of_names_and_classes_stays_in_bounds():
    rows = (
        ({"a": str(y), "id": f"u{i}", f"f{i}": i % 2 or "x"}, y if i % 50 else i)
        for i, (_, y) in enumerate(signs(20_000))
    )
    with allocating_at_most(4 * MIB):
        model = classic(rows, max_size=2)
    assert model.summary["limits_met"] == ["max_categories", "max_features", "max_size"]
    assert (model.summary["n_classes"], model.predict_one({"a": "True"})) == (
        401,
        True,
    )  # 0 is False
    assert pickle.loads(pickle.dumps(model)).to_dict() == model.to_dict()


def test_a_bad_row_changes_nothing():
    model = classic(signs(150))
    with pytest.raises(InvalidRowError, match="feature 'a' is numeric"):
        model.learn_one({"new": "x", "a": "high"}, "new")
    assert pickle.dumps(model) == pickle.dumps(classic(signs(150)))


@pytest.mark.parametrize(
    "parameter",
    [{"variant": "slow"}, {"policy": None}, {"gamma": math.nan}, {"samples_per_iteration": 0}],
)
def test_a_bad_parameter_is_named(parameter):
    with pytest.raises(ValueError, match=next(iter(parameter))):
        ClassicTSDTClassifier(**parameter)


def test_format_1_still_opens_and_learns():
    model = ClassicTSDTClassifier.load(FORMATS / "classic-1.tsdt")
    expected = json.loads((FORMATS / "classic-1.json").read_text())
    assert model.to_dict() == expected | {"fingerprint": "79e1c94f"}
    assert feed(model, ROWS[:500]).summary["n_seen"] == expected["n_seen"] + 500


def test_each_class_opens_only_its_own_files():
    with pytest.raises(ModelFileError, match="not a TSDTClassifier"):
        TSDTClassifier.load(FORMATS / "classic-1.tsdt")
    with pytest.raises(ModelFileError, match="not a ClassicTSDTClassifier"):
        ClassicTSDTClassifier.load(FORMATS / "model-1.tsdt")


@pytest.mark.parametrize(
    "member", ["tally", "attributes", "cell_of", "states", "nodes", "majority", "child"]
)
def test_an_altered_index_is_refused_or_harmless(tmp_path, member):
    rng, model, path, n_refused = random.Random(0), classic(ROWS[:400]), tmp_path / "model", 0

    def alter(data):
        words = np.frombuffer(data, np.int32).copy()
        words[rng.randrange(len(words))] = rng.choice([-2, -1, 0, 1, 2, 7, 70, 10**6])
        return words.tobytes()

    for _ in range(60):
        model.save(path)
        rewrite(path, member, alter)
        try:
            feed(ClassicTSDTClassifier.load(path), ROWS[:100])  # the tests' kernels check bounds
        except ModelFileError:
            n_refused += 1
    assert n_refused > 5
