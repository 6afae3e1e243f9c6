"""Pickles and data folders that the first release wrote. Each JSON file says what they held."""

import json
import pickle
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from loadtests.servers import serving
from tests.storage.expected import (
    ANSWERS,
    CASES,
    CLASSES,
    FRAME,
    answer,
    assert_holds,
    assert_proba,
    assert_views,
    attributes,
    migrated,
    rows,
    table,
)
from tsdt_stream import ClassicTSDTClassifier, TSDTClassifier
from tsdt_stream.rl import FittedTree, Growth, Rewards, RLTreeClassifier, Training

# A later release may warn about doubtful data.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FORMATS = Path(__file__).parents[1] / "formats"


def unpickled(name):
    held = json.loads((FORMATS / "pickles-1.json").read_text())[name]
    return pickle.loads((FORMATS / f"{name}-1.pickle").read_bytes()), held


def assert_whole(model, held):
    assert_holds(attributes(model, held["parameters"]), held["parameters"])
    assert_holds(attributes(model.clone(), held["parameters"]), held["parameters"])
    assert_holds(model.to_dict(), held["tree"])
    assert_holds(model.summary, held["summary"])


@pytest.mark.parametrize(
    ("name", "kind"), [("model", TSDTClassifier), ("classic", ClassicTSDTClassifier)]
)
def test_a_pickled_learner_is_whole_and_goes_on(name, kind, tmp_path):
    model, held = unpickled(name)
    assert isinstance(model, kind)
    assert_whole(model, held)
    assert [model.predict_one(x) for x in CASES] == ANSWERS
    model.learn_many(*table(800))
    assert_views(model, held["tree"]["n_seen"] + 800)
    model.save(tmp_path / "model")
    for again in (kind.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert again.to_dict() == model.to_dict()


def test_a_pickled_pipeline_is_whole_and_goes_on():
    pipeline, held = unpickled("pipeline")
    assert_whole(pipeline["TSDTClassifier"], held)
    for x, y in rows(160):
        assert pipeline.predict_one(x) == y
        pipeline.learn_one(x, y)
    assert pipeline["TSDTClassifier"].summary["n_seen"] == held["tree"]["n_seen"] + 160
    assert pipeline.clone().predict_one(CASES[0]) is None


@pytest.mark.skipif(pd.__version__ < "3", reason="It holds a frame, which pandas 3 pickled.")
@pytest.mark.slow
def test_a_pickled_agent_is_whole_and_fits_again():
    model, held = unpickled("agent")
    assert isinstance(model, RLTreeClassifier)
    assert_holds(model.get_params(), held["parameters"])
    for group, kind in (("growth", Growth), ("rewards", Rewards), ("training", Training)):
        options = held[group] | ({"hidden": (8,)} if kind is Training else {})
        assert getattr(model, group) == kind(**options)
    assert_holds([tree.to_dict() for tree in model.best_trees_], held["best_trees"])
    assert_holds(model.policy_tree_.to_dict(), held["policy_tree"])
    assert_holds(model.history_.to_dict("list"), held["history"])
    assert_views(model, 160)
    assert model.predict(FRAME).tolist() == ANSWERS
    assert_proba(model.predict_proba(FRAME), model.classes_)
    model.set_params(training__episodes=8).fit(*table(320))
    assert (len(model.history_), model.predict(FRAME).tolist()) == (8, ANSWERS)


def test_a_pickled_tree_is_whole(tmp_path):
    tree, held = unpickled("fitted")
    assert isinstance(tree, FittedTree)
    tree.save(tmp_path / "tree")
    for each in (tree, FittedTree.load(tmp_path / "tree")):
        assert_holds(each.to_dict(), held["tree"])
        assert each.f1 == pytest.approx(held["f1"])
        assert each.predict(FRAME).tolist() == ANSWERS
        assert_proba(each.predict_proba(FRAME), CLASSES)
    assert_views(tree, 160)


def unpack(name, folder):
    folder.mkdir()
    with tarfile.open(FORMATS / name) as archive:
        for file in archive:
            (folder / file.name).write_bytes(archive.extractfile(file).read())


class Hosted:
    def __init__(self, client, name):
        self._client, self._path = client, f"/v1/models/{name}"

    def get(self, route="", **query):
        return answer(self._client.get(self._path + route, params=query))

    def post(self, route, body):
        return answer(self._client.post(self._path + route, json=body))

    def predictions(self):
        return [each["prediction"] for each in self.post("/predict", [{"x": x} for x in CASES])]


def assert_kept(model, held):
    assert_holds(model.get(), held["description"])
    assert_holds(model.get("/history")[: len(held["history"])], held["history"])
    metrics = model.get("/metrics")
    assert_holds(metrics, held["metrics"])
    for span, counts in held["label_counts"].items():
        assert np.sum(metrics[span]["confusion"], axis=1).tolist() == counts
    # A replay may choose other trees, so only a clean stop has these.
    for version, tree in held.get("versions", {}).items():
        assert_holds(model.get("/tree", version=version), tree)
    assert_holds(model.get("/tree"), held.get("tree", {}))
    assert model.predictions() == ANSWERS


def assert_goes_on(model, held):
    n_seen, pending = held["description"]["n_seen"], held["pending"]
    ids = [*range(held["n_numbered_ids"]), *held["other_ids"]]
    receipt = model.post("/events", [{"x": CASES[0], "y": ANSWERS[0], "id": id} for id in ids])
    assert_holds(receipt, {"accepted": 0, "duplicates": len(ids), "n_seen": n_seen})

    # A late label is scored against the prediction that was stored, right or wrong.
    before = model.get("/metrics")
    confusion, place = before["overall"]["confusion"], before["classes"].index
    for each in pending:
        receipt = model.post("/labels", {"id": each["id"], "y": each["y"]})
        assert_holds(receipt, {"accepted": 1, "unknown": []})
        confusion[place(each["y"])][place(each["prediction"])] += 1
    assert_holds(model.get("/metrics"), {"n_pending": 0, "overall": {"confusion": confusion}})

    events = [{"x": x, "y": y, "id": f"new {at}"} for at, (x, y) in enumerate(rows(320))]
    receipt = model.post("/events", events)
    assert_holds(receipt, {"accepted": 320, "n_seen": n_seen + len(pending) + 320})
    assert model.predictions() == ANSWERS


@pytest.mark.parametrize("ending", ["stopped", "killed"])
@pytest.mark.slow
def test_a_data_folder_is_whole_and_goes_on(ending, tmp_path):
    """Only models with a very long `pending_seconds` hold predictions, so that none expires."""
    models = json.loads((FORMATS / f"service-{ending}-1.json").read_text())
    unpack(f"service-{ending}-1.tar.gz", tmp_path / "data")
    with serving(tmp_path) as server:
        listed = {model["name"]: model for model in answer(server.client.get("/v1/models"))}
        assert listed.keys() == models.keys()
        for name, held in models.items():
            held["description"] = migrated(held["description"])
            assert_holds(listed[name], held["description"])
            assert_kept(Hosted(server.client, name), held)
            assert_goes_on(Hosted(server.client, name), held)
