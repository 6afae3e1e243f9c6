"""Models whose answers leaned towards their latest labels, as format 2 could store them."""

import json

import numpy as np
import pytest

from loadtests.servers import serving
from tests.naive import leaves, old_fields
from tests.storage.expected import assert_holds, migrated
from tests.storage.test_stored import FORMATS, Hosted, unpack
from tsdt_stream import TSDTClassifier, TSDTRegressor

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    ("name", "kind"), [("model", TSDTClassifier), ("regressor", TSDTRegressor)]
)
def test_a_saved_model_opens_whole_and_answers_by_its_rows(name, kind):
    model = kind.load(FORMATS / f"{name}-tracking-2.tsdt")
    held = json.loads((FORMATS / f"{name}-tracking-2.json").read_text())
    assert_holds(model.summary, held["summary"])
    document = model.to_dict()
    for leaf, stored in zip(leaves(document), leaves(held["tree"]), strict=True):
        if name == "model":
            shares = np.divide(stored["counts"], stored["n_rows"])
            assert leaf["proba"] == pytest.approx(shares, abs=0.02)
            assert leaf["prediction"] == document["classes"][shares.argmax()]
            del stored["proba"]
        else:
            assert leaf["prediction"] == pytest.approx(stored["mean"], abs=1)
        del stored["prediction"]
    assert_holds(document, held["tree"])
    assert [model.predict_one(x) for x in held["cases"]] != held["answers"]
    for x, y in zip(held["cases"] * 50, held["answers"] * 50, strict=True):
        model.learn_one(x, y)
    assert model.summary["n_seen"] == held["summary"]["n_seen"] + 200


@pytest.mark.slow
def test_a_killed_service_is_whole_and_its_releases_answer_as_they_were_frozen(tmp_path):
    models = json.loads((FORMATS / "service-killed-2.json").read_text())
    unpack("service-killed-2.tar.gz", tmp_path / "data")
    with serving(tmp_path) as server:
        for name, held in models.items():
            model = Hosted(server.client, name)
            assert model.get("/tree") == held["release"]
            answers = model.post("/predict", [{"x": x} for x in held["cases"]])
            assert old_fields(answers, held["answers"]) == held["answers"]
            assert_holds(model.get("/releases"), held["releases"])
            assert_holds(model.get("/predictions/p0"), held["decision"])
            assert_holds(model.get("/history")[: len(held["history"])], held["history"])
            kept = ("n_seen", "n_pending", "release", "parameters")
            assert_holds(model.get(), {key: migrated(held["description"])[key] for key in kept})
            metrics = model.get("/metrics")
            assert_holds(metrics["overall"], held["metrics"]["overall"])
            assert_holds(metrics["serving"]["release"], held["metrics"]["serving"]["release"])

            x, y = held["cases"][0], held["answers"][0]["prediction"]
            again = [{"x": x, "y": y, "id": id} for id in range(held["n_numbered_ids"])]
            assert model.post("/events", again)["accepted"] == 0
            labels = [{"id": each["id"], "y": each["y"]} for each in held["pending"]]
            assert_holds(model.post("/labels", labels), {"accepted": len(labels), "unknown": []})
            assert model.get("/tree") == held["release"]
