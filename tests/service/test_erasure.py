"""Corrections and erasures: what the learner then owes, and what the disk then holds."""

import random
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from tests.service.conftest import MODEL, as_events, post, state
from tests.streams import signs
from tsdt_service._disk import durable
from tsdt_service._disk.backup import back_up
from tsdt_stream.client._arrow import MEDIA_TYPE, encode_table, table_of

TWIN = "/v1/models/twin"


def noisy(n_rows, seed=0):
    rng = random.Random(seed)
    return [(x, y ^ (rng.random() < 0.1)) for x, y in signs(n_rows, seed)]


def root(client, model=MODEL):
    return client.get(f"{model}/tree").json()["root"]


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("which", [{"ids": list(range(2000, 3200))}, {"events": [2001, 3200]}])
def test_an_undone_batch_leaves_the_same_tree_whatever_it_held(client, start, crash, task, which):
    good, trees = noisy(2010), []
    inverted = [(x, not y) for x, y in noisy(1200, 1)]
    for model, bad in ((MODEL, inverted), (TWIN, [({"a": 0, "b": "new"}, 7)] * 1200)):
        client.put(model, json={"task": task})
        rows = [(x, int(y)) for x, y in (*good[:2000], *bad, *good[2000:])]
        post(client, "events", as_events(rows, 0), model)
        assert model == TWIN or client.get(model).json()["n_rows_held"] < 2000
        assert post(client, "erase", which, model) == {"rows": 1200, "decisions": 0}
        described = client.get(model).json()
        assert (described["n_rows_held"], described["n_seen"]) == (2010, 3210)
        assert (described["n_features"], described.get("n_classes", 2)) == (1, 2)
        trees.append(root(client, model))
    assert trees[0] == trees[1]
    record = next(i for i in client.get(f"{MODEL}/history").json() if i["change"] == "erasure")
    assert (record["n_rows"], record.get("events")) == (1200, which.get("events"))
    assert state(start(crash())) == state(client)
    assert post(client, "events", as_events(rows[:1]))["n_seen"] == 3211
    assert post(client, "erase", {"events": [3201, 10**9]})["rows"] == 11


def test_corrected_rows_give_the_tree_that_the_right_ones_would(client, start, crash):
    events = as_events(noisy(900), 0)
    wrong = [e | {"y": "typo", "x": {"b": 1}, "w": 3} for e in events[300:600]]
    post(client, "events", [*events[:300], *wrong, *events[600:]])
    post(client, "events", [*events[:899], events[899] | {"w": 2}], TWIN)
    post(client, "events?correct=true", events[899], TWIN)
    receipt = post(client, "events?correct=true", events[250:650])
    assert receipt.items() >= {"accepted": 0, "corrected": 300, "duplicates": 100}.items()
    assert root(client) == root(client, TWIN)
    assert post(start(crash()), "events", events)["duplicates"] == 900
    assert "correction" in [item["change"] for item in client.get(f"{MODEL}/history").json()]


def test_a_corrected_label_keeps_its_row_and_changes_its_decision(client):
    post(client, "predict", [{"id": i, "x": {"a": i % 2}} for i in range(40)])
    post(client, "labels", [{"id": i, "y": "p"} for i in range(40)])
    mended = [{"id": i, "y": "pq"[i % 2]} for i in range(40)]
    assert post(client, "labels?correct=true", mended)["corrected"] == 20
    assert [child["counts"] for child in root(client)["children"]] == [[20, 0], [0, 20]]
    assert client.get(f"{MODEL}/predictions/1").json()["y"] == "q"
    assert client.post(f"{MODEL}/events", json={"id": 1, "x": {}, "y": "q"}).status_code == 409


@pytest.mark.parametrize("position", [0, 1])
def test_a_correction_beside_a_bad_row_changes_nothing(client, position):
    post(client, "events", as_events(signs(50), 0))
    batch = [{"id": 3, "x": {"a": 0}, "y": "other"}, {"id": 99, "x": {"a": 0}, "y": True}]
    batch[position]["x"], before = {"a": "word"}, state(client)
    refusal = client.post(f"{MODEL}/events?correct=true", json=batch)
    assert (refusal.status_code, refusal.json()["position"]) == (422, position)
    post(client, "events", [])
    assert state(client) == before


def test_labels_erased_by_number_can_be_sent_again(client, clock):
    post(client, "predict", [{"id": i, "x": {"a": i}} for i in range(5)])
    post(client, "labels", [{"id": i, "y": "wrong"} for i in range(5)])
    assert post(client, "erase", {"events": [1, 5]}) == {"rows": 5, "decisions": 0}
    assert (root(client), client.get(f"{MODEL}/predictions/3").json()["y"]) == (None, None)
    assert client.get("/_dashboard/models/m").json()["tree"] is None
    receipt = post(client, "labels", [{"id": i, "y": "right"} for i in range(5)])
    assert (receipt["accepted"], receipt["n_seen"], root(client)["counts"]) == (5, 10, [5])


def test_an_erased_id_does_not_come_back_by_any_retry(client, start, crash):
    event = {"id": "learnt", "x": {"a": 1}, "y": 1}
    post(client, "predict", [{"id": each, "x": {"a": 1}} for each in ("learnt", "waits", "waits")])
    post(client, "events", [event, {"x": {}, "y": 1}])
    assert post(client, "erase", {"ids": ["learnt", "waits", "late"]}) == {
        "rows": 1,
        "decisions": 3,
    }
    client = start(crash())
    assert post(client, "events?correct=true", [event, event | {"id": "late"}])["duplicates"] == 2
    post(client, "predict", {"id": "waits", "x": {"a": 1}})
    assert post(client, "labels", {"id": "waits", "y": 1})["accepted"] == 0
    assert client.get(f"{MODEL}/predictions/waits").status_code == 404
    assert client.get(MODEL).json().items() >= {"n_pending": 0, "n_rows_held": 1}.items()
    assert client.post(f"{MODEL}/events", json=event | {"y": 2}).status_code == 409
    assert post(client, "events?correct=true", event | {"y": 2})["accepted"] == 1


@pytest.mark.parametrize("earlier", ["erased", "weightless", "in the batch"])
def test_a_correction_that_makes_a_new_row_holds_after_a_kill(client, start, crash, earlier):
    event = {"id": 1, "x": {"a": 1}, "y": 1, "w": int(earlier != "weightless")}
    if earlier != "in the batch":
        post(client, "events", event)
    if earlier == "erased":
        post(client, "erase", {"ids": [1]})
    assert post(client, "events?correct=true", [event, event | {"y": 2, "w": 1}])["accepted"] == 1
    assert state(start(crash())) == state(client)


def customer(number, rng):
    x = {"name": f"<name {number}>", "note": f"<note {number}>" * rng.choice([1, 1, 9, 2000])}
    return {"id": f"<id {number}>", "x": x}


def traces(number, folder):
    content = on_disk(folder)
    return [part for part in ("id", "name", "note") if f"<{part} {number}>".encode() in content]


@pytest.mark.parametrize("window", [16, 1000])
def test_no_byte_of_an_erased_customer_stays(client, data, tmp_path, window):
    rng = random.Random(0)
    client.put(MODEL, json={"window_size": window})
    customers = [customer(number, rng) for number in range(240)]
    for first in range(0, 240, 30):
        some = customers[first : first + 30]
        post(client, "predict", some[:20])
        post(client, "labels", [{"id": each["id"], "y": 1} for each in some[:10]])
        post(client, "events", [each | {"y": 1} for each in some[20:]])
    erased = range(0, 240, 7)
    assert all(traces(number, data) for number in erased)
    post(client, "erase", {"ids": [customers[number]["id"] for number in erased]})
    back_up(data, tmp_path / "copy")
    assert not any(traces(n, folder) for n in erased for folder in (data, tmp_path / "copy"))
    assert traces(15, data)


@pytest.mark.parametrize("n_new", [0, 1])
def test_a_late_retry_puts_no_byte_back(client, data, start, crash, n_new):
    events = [customer(number, random.Random(0)) | {"y": 1} for number in range(1 + n_new)]
    post(client, "events", events[0])
    post(client, "erase", {"ids": ["<id 0>"]})
    assert post(client, "events", events)["accepted"] == n_new
    post(client, "labels", {"id": "<id 0>", "y": 1})
    assert not traces(0, data)
    assert state(start(crash())) == state(client)


def test_a_regressions_scores_keep_no_erased_target(client, data):
    client.put(MODEL, json={"task": "regression"})
    post(
        client, "events", [{"x": {}, "y": y, "id": at} for at, y in enumerate([1, 2, 8123.4567, 3])]
    )
    post(client, "erase", {"ids": [2]})
    assert b"8123.4567" not in on_disk(data)


def test_no_byte_of_an_expired_decision_stays_and_its_room_is_used_again(client, data, clock):
    rng = random.Random(0)
    client.put(MODEL, json={"pending_seconds": 25, "decision_seconds": 25})
    for turn in range(12):
        post(client, "predict", [customer(40 * turn + at, rng) for at in range(40)])
        clock.now += 10
        content = on_disk(data)
        left = [n for n in range(40 * turn + 40) if f" {n}>".encode() in content]
        assert left[0] == 40 * max(turn - 2, 0)
    with closing(sqlite3.connect(data / "m.sqlite")) as db:
        assert db.execute("SELECT count(*) FROM records").fetchone()[0] < 300


def test_a_model_with_no_writes_is_swept_too(client, data, clock):
    client.put(MODEL, json={"pending_seconds": 5, "decision_seconds": 5})
    post(client, "predict", customer(1, random.Random(0)))
    clock.now += 10
    client.portal.call(client.app_state["registry"].sweep)
    assert not traces(1, data)


def test_no_byte_of_a_newly_excluded_feature_stays(client, data):
    rng = random.Random(0)
    client.put(MODEL, json={"decision_seconds": 1000})
    post(client, "events", [customer(number, rng) | {"y": 1} for number in range(50)])
    post(client, "predict", customer(50, rng))
    client.patch(MODEL, json={"exclude": ["name"]}).raise_for_status()
    assert post(client, "labels", {"id": "<id 50>", "y": 1})["accepted"] == 1
    assert b"<name " not in on_disk(data)
    assert b"<note 50>" in on_disk(data)


def test_an_erasure_is_not_acknowledged_while_a_reader_keeps_the_values(client, data, monkeypatch):
    monkeypatch.setattr(durable, "_PATIENCE_SECONDS", 0)
    post(client, "predict", customer(1, random.Random(0)))
    with closing(sqlite3.connect(data / "m.sqlite")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM records").fetchall()
        assert client.post(f"{MODEL}/erase", json={"ids": ["<id 1>"]}).status_code == 503
    post(client, "erase", {"ids": ["<id 1>"]})
    assert not traces(1, data)


@pytest.mark.parametrize(
    "body",
    [{}, {"ids": []}, {"ids": [1], "events": [1, 2]}, {"events": [5, 4]}, {"events": [99, 99]}],
)
def test_a_bad_erasure_changes_nothing(client, body):
    post(client, "events", as_events(signs(20), 0))
    before = state(client)
    assert client.post(f"{MODEL}/erase", json=body).status_code == 422
    assert state(client) == before


def test_the_classic_learner_refuses_by_name(client):
    client.put(MODEL, json={"learner": "classic"})
    post(client, "events", event := {"x": {}, "y": 1, "id": 1})
    for route, body in (("erase", {"ids": [1]}), ("events?correct=true", event | {"y": 2})):
        assert "classic learner does not offer" in client.post(f"{MODEL}/{route}", json=body).text


def test_a_correction_brings_its_order_of_categories(client):
    def send(route, levels, used):
        grades = pd.Categorical(used * 40, levels, ordered=True)
        columns = {"y": [grade != "low" for grade in grades], "id": range(len(grades))}
        body = encode_table(table_of(pd.DataFrame({"grade": grades}), columns))
        headers = {"Content-Type": MEDIA_TYPE}
        client.post(f"{MODEL}/{route}", content=body, headers=headers).raise_for_status()

    post(client, "events", [{"x": {}, "y": True, "id": at} for at in range(80)])
    send("events?correct=true", ["none", "low", "high"], ["low", "high"])
    assert not post(client, "predict", {"x": {"grade": "none"}})["prediction"]
    send("events?correct=true", ["low", "high", "top"], ["low", "high", "top"])
    assert root(client)["categories"] == [["none", "low"], ["high", "top"]]


def test_erased_rows_do_not_come_back_in_a_pulled_file(client, data):
    rng = random.Random(0)
    post(client, "events", [customer(number, rng) | {"y": 1} for number in range(20)])
    pulled, headers = (
        client.get(f"{MODEL}/file").content,
        {"Content-Type": "application/octet-stream"},
    )
    post(client, "events", customer(20, rng) | {"y": 1})
    post(client, "erase", {"ids": ["<id 3>", "<id 19>", "<id 20>"]})
    answer = client.put(f"{MODEL}/file?replace=true", content=pulled, headers=headers).json()
    assert (answer["n_rows_held"], "2 of the file's rows" in answer["warnings"][-1]) == (18, True)
    assert not traces(3, data) + traces(19, data)
