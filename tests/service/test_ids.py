"""An id makes a retry safe, and hides no new content."""

import datetime as dt
import json
import random

import numpy as np
import pyarrow as pa
import pytest

from tests.service.conftest import MODEL, as_events, post, state
from tests.streams import mixed, signs
from tsdt_service._disk.key_filter import KeyFilter
from tsdt_service._model import ledger
from tsdt_service._model.keys import ABSENT, keys_of
from tsdt_stream.client._arrow import MEDIA_TYPE, encode_table

EVENT = {"id": "k", "x": {"a": 1, "plan": "pro", "user": {"age": 7}}, "y": "stay"}


def as_arrow(client, events, **query):
    body, headers = encode_table(pa.Table.from_pylist(events)), {"content-type": MEDIA_TYPE}
    return client.post(f"{MODEL}/events", content=body, headers=headers, params=query)


def test_a_retry_is_a_duplicate_in_any_encoding(client):
    names = ("age", "visits", "plan", "mobile", "spend")
    events = as_events(mixed(400), 0)
    filled = [e | {"x": {name: e["x"].get(name) for name in names}, "w": 1} for e in events]
    assert post(client, "events", events[:5])["accepted"] == 5
    assert post(client, "events", filled)["duplicates"] == 5
    assert as_arrow(client, filled).json()["duplicates"] == 400
    assert post(client, "events", events[::-1][:50])["duplicates"] == 50


def test_neither_nesting_nor_the_form_of_a_number_or_a_time_is_content(client):
    time = dt.datetime(2026, 3, 1, 9, 30, tzinfo=dt.UTC)
    typed = {"at": time, "day": time.date(), "clock": time.time()}
    assert as_arrow(client, [EVENT | {"x": EVENT["x"] | typed}]).json()["accepted"] == 1
    x = {"user.age": 7.0, "plan": "pro", "a": 1.0, "gap": None}
    x |= {"at": "2026-03-01T10:30:00+01:00", "day": "2026-03-01", "clock": "09:30"}
    assert post(client, "events", EVENT | {"x": x})["duplicates"] == 1
    later = EVENT | {"x": x | {"day": "2026-03-08"}}
    assert client.post(f"{MODEL}/events", json=later).status_code == 409


@pytest.mark.parametrize(
    "other",
    [
        {"y": "leave"},
        {"w": 2},
        {"x": EVENT["x"] | {"a": 1 + 1e-12}},
        {"x": EVENT["x"] | {"plan": "Pro"}},
        {"x": EVENT["x"] | {"more": 0}},
        {"x": {"a": 7, "plan": "pro", "user": {"age": 1}}},
    ],
    ids=str,
)
def test_other_content_is_refused_with_both_ways_out(client, other):
    fresh = {"x": {}, "y": "stay", "id": 1}
    assert client.post(f"{MODEL}/events", json=[EVENT, EVENT | other]).status_code == 409
    post(client, "events", EVENT)
    before, refusal = state(client), client.post(f"{MODEL}/events", json=[fresh, EVENT | other])
    assert (refusal.status_code, refusal.json()["position"]) == (409, 1)
    assert "an id of its own" in refusal.text
    assert "?correct=true" in refusal.text
    post(client, "events", [])
    assert state(client) == before


def test_a_label_and_an_event_are_retries_of_each_other(client):
    post(client, "predict", [{"id": i, "x": {"a": i}} for i in (1, 2)])
    post(client, "labels", {"id": 1, "y": "p"})
    post(client, "events", {"id": 2, "x": {"a": 2}, "y": "q"})
    assert post(client, "events", {"id": 1, "x": {"a": 1}, "y": "p"})["duplicates"] == 1
    assert post(client, "labels", {"id": 2, "y": "q"})["duplicates"] == 1
    assert client.post(f"{MODEL}/labels", json={"id": 2, "y": "p"}).status_code == 409


def test_the_same_label_for_another_row_under_an_id_is_no_duplicate(client):
    for a, status in ((1, 200), (1, 200), (2, 409)):
        post(client, "predict", {"id": "customer", "x": {"a": a}})
        assert client.post(f"{MODEL}/labels", json={"id": "customer", "y": 1}).status_code == status


def test_a_retry_is_still_one_after_a_feature_is_excluded(client):
    post(client, "events", EVENT)
    client.patch(MODEL, json={"exclude": ["plan"]})
    assert post(client, "events", EVENT)["duplicates"] == 1
    assert client.post(f"{MODEL}/events", json=EVENT | {"y": "leave"}).status_code == 409


@pytest.mark.parametrize(("window", "is_known"), [(50, False), (1000, True)])
def test_an_id_is_known_within_the_horizon_or_while_its_row_is_held(
    client, start, crash, monkeypatch, window, is_known
):
    monkeypatch.setattr(ledger, "HORIZON", 100)
    client.put(MODEL, json={"window_size": window})
    events = as_events(signs(600), 0)
    post(client, "predict", {"id": 0, "x": events[0]["x"]})
    for first in range(0, 600, 40):
        post(client, "events", events[first : first + 40])
    restarted = start(crash())
    assert post(restarted, "events", events[500:])["duplicates"] == 100
    assert post(restarted, "events", events[1])["duplicates"] == is_known
    # The record of decisions has its labels for longer.
    assert post(restarted, "labels", {"id": 0, "y": events[0]["y"]})["duplicates"] == 1
    assert post(client, "labels", {"id": 0, "y": events[0]["y"]})["duplicates"] == 1
    assert state(start(crash())) == state(client)
    assert restarted.post(f"{MODEL}/labels", json={"id": 0, "y": "new"}).status_code == 409
    assert post(restarted, "labels?correct=true", {"id": 0, "y": "new"})["corrected"] == 1
    assert restarted.get(f"{MODEL}/predictions/0").json()["y"] == "new"


def send_range(client, start, stop, mark="m"):
    query = {"source": "s", "start": start, "stop": stop, "mark": mark}
    return client.post(f"{MODEL}/events", json=[{"x": {}, "y": 1}] * (stop - start), params=query)


def test_a_sources_range_is_learnt_once_and_only_in_its_turn(client, start, crash):
    assert [send_range(client, 0, 3).json()["accepted"] for _ in range(2)] == [3, 0]
    restarted = start(crash())
    for wrong in ((0, 3, "other"), (2, 5), (4, 5)):
        assert "up to offset 3" in send_range(restarted, *wrong).json()["detail"]
    for offset in range(3, 60):
        send_range(restarted, offset, offset + 1).raise_for_status()
    stops = [each["stop"] for each in restarted.get(f"{MODEL}/sources").json()["s"]]
    assert (len(stops), stops[0], stops[-1], max(np.diff(stops))) == (32, 3, 60, 2)
    post(restarted, "erase", {"events": [4, 60]})
    assert send_range(restarted, 3, 60).json()["accepted"] == 57


def hashed_slowly(event_id):
    word = 1
    for byte in json.dumps(event_id, ensure_ascii=False).encode():
        word = (word ^ word >> 32 ^ byte) * 0x100000001B3 % 2**64
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        word = (word ^ word >> shift) * factor % 2**64
    return 0 if event_id is None else word ^ word >> 31


def test_keys_are_those_of_each_id_alone():
    ids = [7, "7", None, "", "null", 'a","b', "\\", '\\"', "a,b]", "é\n", -(10**30), None]
    assert keys_of(ids).tolist() == list(map(hashed_slowly, ids))


def test_a_ledger_is_a_dict_of_its_keys():
    rng, book, twin = random.Random(0), ledger.Ledger(), {}
    for turn in range(200):
        ids = rng.sample(range(500), rng.randrange(9))
        book.note(keys_of(ids), np.array(ids, np.uint64), np.full(len(ids), turn))
        twin |= dict.fromkeys(ids, turn)
    book = ledger.Ledger.from_bytes(book.to_bytes())
    places = enumerate(book.find(keys_of(list(range(600)))))
    assert {i: book.events[place] for i, place in places if place != ABSENT} == twin


def test_a_filter_passes_its_own_keys_and_few_others():
    passes = KeyFilter(keys_of(list(range(2000)))).may_have(keys_of(list(range(12_000))))
    assert (passes[:2000].all(), passes[2000:].sum() < 50) == (True, True)
