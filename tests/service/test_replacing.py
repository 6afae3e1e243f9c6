"""A model is replaced in one step, and a deleted one does not come back without its parameters."""

from tests.service.conftest import MODEL, as_events, post, state
from tests.streams import signs
from tsdt_service._disk import snapshot
from tsdt_service._disk.backup import back_up

OTHER = "/v1/models/other"


def file_of(client, model=MODEL):
    return client.get(f"{model}/file").content


def replace(client, content):
    return client.put(f"{MODEL}/file?replace=true", content=content)


def test_releases_decisions_and_waiting_predictions_outlast_the_learner(client, start, crash):
    client.put(MODEL, json={"pending_seconds": 999, "max_depth": 3})
    post(client, "events", as_events(signs(200), 0))
    client.put(f"{MODEL}/serving", json={"release": post(client, "releases", {})["release"]})
    answer = post(client, "predict", {"id": "k", "x": {"a": 1}})
    post(client, "events", as_events((x, "pq"[y]) for x, y in signs(900, 1)), OTHER)
    replaced = replace(client, file_of(client, OTHER))
    assert (replaced.status_code, replaced.json()["n_seen"]) == (200, 900)
    assert replaced.json()["parameters"]["pending_seconds"] == 999
    assert "max_depth was 3" in replaced.json()["warnings"][0]
    assert state(start(crash())) == state(client)
    live = client.get(f"{MODEL}/tree?release=live").json()
    assert live["root"] == client.get(f"{OTHER}/tree").json()["root"]
    assert client.get(f"{MODEL}/tree?version={answer['version']}").json()["classes"] != ["p", "q"]
    assert post(client, "predict", {"x": {"a": 1}}) == answer
    assert post(client, "labels", {"id": "k", "y": "q"})["accepted"] == 1
    assert client.get(f"{MODEL}/metrics").json()["label_delay"] == 0
    assert post(client, "events", as_events(signs(200), 0))["duplicates"] == 200
    erased = post(client, "erase", {"ids": [5]})
    assert (erased["rows"], "cannot be found" in erased["warnings"][0]) == (0, True)


def test_a_file_that_was_pulled_from_the_model_keeps_its_ids(client):
    events = as_events(signs(300), 0)
    post(client, "events", events[:200])
    pulled = file_of(client)
    post(client, "events", events[200:])
    replace(client, pulled).raise_for_status()
    post(client, "events", as_events(signs(100, 1)))
    assert post(client, "erase", {"ids": [5, 250]})["rows"] == 1


def test_a_replacement_may_create_but_not_change_the_task(client):
    client.put(OTHER, json={"task": "regression"})
    assert replace(client, file_of(client, OTHER)).status_code == 201
    client.delete(OTHER)
    client.put(OTHER)
    before = state(client)
    assert replace(client, file_of(client, OTHER)).status_code == 409
    assert replace(client, b"no model").status_code == 422
    assert state(client) == before


def test_no_first_use_brings_back_a_model_without_its_parameters(client, start, data, tmp_path):
    client.put(MODEL, json={"exclude": ["sex"]})
    client.delete(MODEL)
    back_up(data, tmp_path / "copy")
    client, event = start(tmp_path / "copy"), {"x": {"sex": "f"}, "id": 1}
    for route, body in (("events", event | {"y": 1}), ("predict", event)):
        assert "with PUT" in client.post(f"{MODEL}/{route}", json=body).json()["detail"]
    assert client.put(f"{MODEL}?first_use=true", json={"max_depth": 2}).status_code == 409
    assert (client.get(MODEL).status_code, client.get("/v1/models").json()) == (404, [])
    assert client.put(f"{MODEL}?first_use=true", json={"exclude": ["sex"]}).status_code == 201
    client.delete(MODEL)
    assert client.put(MODEL).status_code == 201
    client.delete(MODEL)
    assert post(client, "events", event | {"y": 1})["accepted"] == 1


def test_a_snapshot_may_take_many_rows(client, start, crash, monkeypatch):
    monkeypatch.setattr(snapshot, "SLICE_BYTES", 3000)
    post(client, "events", as_events(signs(900), 0))
    client.patch(MODEL, json={"effort": 2}).raise_for_status()
    assert state(start(crash())) == state(client)
