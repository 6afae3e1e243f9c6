import math

import pytest

from tests.service.conftest import MODEL, as_events, post, state
from tests.streams import learnt, signs
from tsdt_service._api.errors import NotFoundError
from tsdt_service._bodies.parsing import Body
from tsdt_service._clock import Clock
from tsdt_service._disk.folder import Folder
from tsdt_service._hosting.handle import ModelHandle
from tsdt_service._model.entries import Entry


def metrics(client, model=MODEL):
    return client.get(f"{model}/metrics").json()


@pytest.mark.parametrize("label", [False, 0, ""])
def test_falsy_labels_and_ids_are_joined_and_keep_their_types(client, label):
    for event_id in (0, ""):
        post(client, "predict", {"x": {"a": 1}, "id": event_id})
        assert post(client, "labels", {"id": event_id, "y": label})["accepted"] == 1
        assert "NaN" not in client.get(f"{MODEL}/metrics").text
    assert repr(metrics(client)["classes"]) == repr([label])
    assert (metrics(client)["n_seen"], metrics(client)["overall"]["accuracy"]) == (2, 1)


def test_a_label_is_scored_against_the_prediction_then_made(client):
    post(client, "events", [{"x": {}, "y": y} for y in "aaab"])
    _, chance = post(client, "predict", {"x": {}, "id": 1})["proba"]
    assert chance < 0.3
    post(client, "events", [{"x": {}, "y": "b"}] * 6)
    before = metrics(client)["overall"]
    assert post(client, "predict", {"x": {}})["prediction"] == "b"
    post(client, "labels", {"id": 1, "y": "b"})
    after = metrics(client)["overall"]
    assert after["confusion"][1] == [before["confusion"][1][0] + 1, before["confusion"][1][1]]
    assert after["log_loss"] * 10 - before["log_loss"] * 9 == pytest.approx(-math.log(chance))


def test_labelled_rows_are_learnt_as_events_are_and_scored_as_predicted(client):
    rows = signs(700)
    post(client, "events", as_events(rows[:1]))
    post(client, "predict", [{"x": x, "id": i} for i, (x, _) in enumerate(rows)][1:])
    post(client, "labels", [{"id": i, "y": y} for i, (_, y) in enumerate(rows)][1:])
    assert client.get(f"{MODEL}/tree").json() == learnt(rows).to_dict()
    as_first = sum(y == rows[0][1] for _, y in rows[1:])
    assert metrics(client)["overall"]["confusion"] == [[as_first, 0], [699 - as_first, 0]]


def test_models_keep_their_ids_and_metrics_apart(client):
    models = {"/v1/models/p": True, "/v1/models/q": False}
    for model in models:
        post(client, "events", {"x": {}, "y": True}, model)
        post(client, "predict", {"x": {}, "id": "same"}, model)
    for model, label in models.items():
        assert metrics(client, model)["n_pending"] == 1
        assert post(client, "labels", {"id": "same", "y": label}, model)["accepted"] == 1
    assert [metrics(client, model)["overall"]["accuracy"] for model in models] == [1, 0]


def test_repeated_and_unknown_labels_are_counted_and_skipped(client):
    post(client, "predict", [{"x": {}, "id": i} for i in (1, 2)])
    post(client, "events", {"x": {}, "y": 1, "id": 2})
    receipt = post(client, "labels", [{"id": i, "y": 1} for i in (1, 1, 2, 3)])
    assert "1 label(s) were not learnt" in receipt.pop("warnings")[0]
    assert receipt == {"accepted": 1, "duplicates": 2, "unknown": [3], "n_seen": 2}
    assert post(client, "labels", {"id": 1, "y": 1})["duplicates"] == 1
    assert client.post(f"{MODEL}/labels", json={"id": 3, "y": 1}).status_code == 404
    assert client.post("/v1/models/none/labels", json=[]).status_code == 404
    assert metrics(client)["n_pending"] == 0


def test_predictions_expire_and_the_oldest_make_room(client, clock):
    client.put(MODEL, json={"max_pending": 3, "pending_seconds": 60})
    for event_id in range(5):
        post(client, "predict", {"x": {}, "id": event_id})
        clock.now += 15
    assert metrics(client)["n_pending"] == 3
    clock.now += 20
    assert post(client, "labels", [{"id": i, "y": 1} for i in range(4)])["unknown"] == [0, 1, 2]
    clock.now += 60
    post(client, "events", [])
    assert metrics(client)["n_pending"] == 0


def test_no_count_or_size_cuts_the_wait_short(client, start, crash):
    client.put(MODEL, json={"max_size": 1})
    post(client, "predict", [{"x": {"text": "a" * 10_000}, "id": i} for i in range(200)])
    assert (metrics(client)["n_pending"], metrics(client)["n_expired"]) == (200, 0)
    restarted = start(crash())
    assert restarted.get("/v1/models").json()[0]["n_pending"] == 200
    assert post(restarted, "labels", [{"id": i, "y": 1} for i in range(200)])["accepted"] == 200


def test_what_expires_is_counted_and_warned_of_until_the_wait_is_changed(client, clock):
    client.put(MODEL, json={"pending_seconds": 60})
    post(client, "predict", [{"x": {}, "id": i} for i in range(3)])
    post(client, "labels", {"id": 0, "y": 1})
    clock.now += 61
    post(client, "events", [])
    assert (metrics(client)["n_pending"], metrics(client)["n_expired"]) == (0, 2)
    assert "2 prediction(s) expired" in client.get(MODEL).json()["warnings"][0]
    assert 'expired_predictions_total{model="m"} 2' in client.get("/metrics").text
    assert client.patch(MODEL, json={"pending_seconds": 600}).json()["warnings"] == []


def test_events_find_the_predictions_that_wait_among_many(client, start, crash):
    for first in (0, 3000):  # The second batch outgrows the filter of waiting ids.
        post(client, "predict", [{"x": {}, "id": i} for i in range(first, first + 3000)])
        post(client, "events", [{"x": {}, "y": 1, "id": i} for i in range(first, first + 3000, 2)])
    restarted = start(crash())
    post(restarted, "events", [{"x": {}, "y": 1, "id": i} for i in range(5001, 7000, 2)])
    assert (metrics(client)["n_pending"], metrics(restarted)["n_pending"]) == (3000, 2500)


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("labels", [{"id": 1, "y": True}, {"id": 2, "y": None}], "label y is missing"),
        ("labels", [{"id": 1, "y": True}, {"y": True}], "`id`"),
        ("predict", [{"x": {}}, {"x": {"unused": "word"}, "id": 3}], "'unused' is numeric"),
        ("events", [{"x": {}, "y": True, "id": 1}, {"x": {"a": "word"}, "y": True}], "'a'"),
    ],
)
def test_a_refusal_counts_in_no_metric_and_keeps_predictions_pending(client, route, body, cause):
    post(client, "events", as_events((x | {"unused": 0}, y) for x, y in signs(50)))
    post(client, "predict", [{"x": {}, "id": i} for i in (1, 2)])
    before = state(client)
    refusal = client.post(f"{MODEL}/{route}", json=body)
    assert (refusal.status_code, refusal.json()["position"]) == (422, 1)
    assert cause in refusal.json()["detail"]
    post(client, "events", [])  # publishes whatever the refusal might have left
    assert state(client) == before


def test_a_value_that_no_longer_fits_its_feature_blocks_no_label(client):
    for event_id, value in enumerate([10, "N1"]):
        post(client, "predict", {"x": {"zip": value}, "id": event_id})
    assert post(client, "labels", [{"id": i, "y": 1} for i in (0, 1)])["accepted"] == 2


def test_a_prediction_under_an_id_already_learnt_is_not_kept(client):
    post(client, "events", {"x": {}, "y": 1, "id": 1})
    assert post(client, "predict", {"x": {}, "id": 1})["prediction"] == 1
    assert metrics(client)["n_pending"] == 0


def test_labels_that_outlive_their_model_do_not_bring_it_back(data):
    handle = ModelHandle("m", Folder(data), Clock(data / "clock", 0.0))
    [outcome] = handle.commit([Entry("labels", 0.0, Body(b'[{"id": 1, "y": 1}]'))])
    assert isinstance(outcome, NotFoundError)
    assert not handle.exists
