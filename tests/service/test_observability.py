import math
from collections import Counter
from statistics import fmean

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sklearn import metrics as reference

from tests.naive import walk
from tests.service.conftest import MODEL, as_events, post
from tests.streams import learnt, mixed, signs
from tsdt_service._disk import history as history_table
from tsdt_stream import TSDTClassifier


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
def test_metrics_are_those_of_testing_then_training(client):
    rows, model, scored = mixed(2500), TSDTClassifier(seed=0), []
    for x, y in rows:
        scored.append((y, model.predict_one(x), model.predict_proba_one(x).get(y, 0)))
        model.learn_one(x, y)
    for start in range(0, len(rows), 37):
        post(client, "events", as_events(rows[start : start + 37]))
    served = client.get(f"{MODEL}/metrics").json()
    for span, part in (("overall", scored[1:]), ("recent", scored[-1000:])):
        ys, guesses, chances = zip(*part, strict=True)
        confusion = reference.confusion_matrix(ys, guesses, labels=served["classes"])
        assert served[span].pop("confusion") == confusion.tolist()
        expected = {
            "n": len(part),
            "accuracy": reference.accuracy_score(ys, guesses),
            "balanced_accuracy": reference.balanced_accuracy_score(ys, guesses),
            "macro_f1": reference.f1_score(ys, guesses, average="macro"),
            "log_loss": fmean(-math.log(max(chance, 1e-15)) for chance in chances),
            "majority_baseline": max(Counter(ys).values()) / len(part),
        }
        assert {name: served[span][name] for name in expected} == pytest.approx(expected)


def test_metrics_are_null_until_a_prediction_is_scored(client):
    client.put(MODEL)
    assert client.get(f"{MODEL}/metrics").json()["recent"]["confusion"] == []
    post(client, "events", {"x": {}, "y": 1})
    overall = client.get(f"{MODEL}/metrics").json()["overall"]
    assert (overall.pop("n"), overall.pop("confusion")) == (0, [[0]])
    assert all(figure in (None, [None]) for figure in overall.values())


def test_history_has_every_version_and_the_drift_with_its_row_and_time(client, clock):
    rows = signs(1000) + [(x, not y) for x, y in signs(200, seed=1)]
    post(client, "events", as_events(rows[:1000]))
    clock.now += 3600
    post(client, "events", as_events(rows[1000:]))
    history = client.get(f"{MODEL}/history").json()
    [drift] = [item for item in history if item["change"] == "drift"]
    assert 1000 < drift["n_seen"] < 1064
    assert (history[0]["time"], drift["time"]) == ("2027-01-15T08:00:00Z", "2027-01-15T09:00:00Z")
    changes = [item for item in history if item["change"] == "structure"]
    assert [c["version"] for c in changes] == list(range(1, learnt(rows).to_dict()["version"] + 1))
    for change in changes:
        versions = [learnt(rows[: change["n_seen"] - i]).to_dict()["version"] for i in (1, 0)]
        assert versions == [change["version"] - 1, change["version"]]


def test_an_earlier_version_is_the_tree_that_made_a_prediction(client):
    rows, served = mixed(900), {}
    for start in range(0, len(rows), 100):
        post(client, "events", as_events(rows[start : start + 100]))
        answer = post(client, "predict", {"x": rows[0][0]})
        text = client.get(f"{MODEL}/tree", params={"format": "text"}).text
        served[answer["version"]] = answer, client.get(f"{MODEL}/tree").json(), text
    assert len(served) > 3
    for version, (answer, tree, text) in served.items():
        earlier = client.get(f"{MODEL}/tree", params={"version": version}).json()
        assert earlier == tree
        assert walk(earlier, rows[0][0])["proba"] == answer["proba"]
        assert client.get(f"{MODEL}/tree?version={version}&format=text").text == text


def test_the_lone_leaf_that_a_model_starts_as_can_be_audited_too(client):
    post(client, "events", as_events(signs(1)))
    first = client.get(f"{MODEL}/tree").json()
    post(client, "events", as_events(signs(100)))
    assert client.get(f"{MODEL}/tree", params={"version": 0}).json() == first


def test_history_keeps_only_the_latest_changes(client, monkeypatch):
    monkeypatch.setattr(history_table, "RETAINED_CHANGES", 4)
    post(client, "events", as_events(mixed(900)))
    assert client.get(f"{MODEL}/history").text.count("structure") == 4
    for version in (1, 10**6):
        refusal = client.get(f"{MODEL}/tree", params={"version": version})
        assert refusal.status_code == 404
        assert f"version {version} is not in the history" in refusal.json()["detail"]


def test_prometheus_has_each_model_and_requests_by_route(client):
    post(client, "events", as_events(signs(100)))
    for name in ("none", "neither"):
        client.get(f"/v1/models/{name}/tree")
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for sample in family.samples
    }
    assert samples["tsdt_model_events_total", "m"] == 100
    assert samples["tsdt_model_accuracy", "m"] == client.get(MODEL).json()["accuracy"] > 0.9
    assert samples["tsdt_request_seconds_count", "learn_events", "200"] == 1
    assert samples["tsdt_request_seconds_count", "get_tree", "404"] == 2
