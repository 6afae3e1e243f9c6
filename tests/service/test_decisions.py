from urllib.parse import quote

import pytest

from tests.service.conftest import MODEL, as_events, post
from tests.streams import signs


@pytest.fixture
def taught(client):
    client.put(MODEL, json={"decision_seconds": 100, "max_pending": 2, "exclude": ["sex"]})
    post(client, "events", as_events(signs(300)))
    return client


def look_up(client, event_id, **query):
    return client.get(f"{MODEL}/predictions/{quote(str(event_id), safe='')}", params=query)


def test_a_decision_has_all_of_its_answer_and_later_its_label(taught):
    answer = post(taught, "predict", {"id": "k", "x": {"a": 0.5}})
    rest = {"id": "k", "x": {"a": 0.5}, "release": None, "time": "2027-01-15T08:00:00Z", "y": None}
    assert look_up(taught, "k").json() == answer | rest | {"earlier": [], "n_earlier": 0}
    post(taught, "labels", {"id": "k", "y": "odd"})
    assert look_up(taught, "k").json()["y"] == "odd"


def test_an_event_with_its_id_labels_it_too(taught):
    post(taught, "predict", {"id": 1, "x": {"a": 0.5}})
    post(taught, "events", {"id": 1, "x": {"a": 0.5}, "y": "odd"})
    post(taught, "predict", {"id": 1, "x": {"a": 0.6}})
    found = look_up(taught, 1).json()
    assert (found["x"], found["y"], found["earlier"][0]["y"]) == ({"a": 0.6}, "odd", "odd")


def test_earlier_predictions_with_the_id_are_kept_and_paged(taught):
    post(taught, "predict", [{"id": "k", "x": {"a": a}} for a in range(102)])
    post(taught, "labels", {"id": "k", "y": "odd"})
    found, rest = look_up(taught, "k").json(), look_up(taught, "k", offset=100).json()
    shown = [
        (record["x"]["a"], record["y"]) for record in (found, *found["earlier"], *rest["earlier"])
    ]
    assert shown == [(101, "odd"), *((a, None) for a in reversed(range(101)))]
    assert found["n_earlier"] == 101


def test_ids_that_look_alike_are_kept_apart(taught):
    ids = ["a", "a/", "a\n", "a/b?c#d%", "é ü", "007", 10**30, -3, "7", 7]
    post(taught, "predict", [{"id": event_id, "x": {"a": at}} for at, event_id in enumerate(ids)])
    assert [look_up(taught, event_id).json()["id"] for event_id in ids[:-2]] == ids[:-2]
    assert look_up(taught, 7).status_code == 409
    assert [look_up(taught, 7, type=t).json()["id"] for t in ("string", "integer")] == ["7", 7]


def test_a_decision_expires_though_its_row_still_waits(taught, clock):
    post(taught, "predict", {"id": "old", "x": {}})
    clock.now += 60
    post(taught, "predict", {"id": "new", "x": {}})
    clock.now += 60
    assert "expired, as each does after 0:01:40" in look_up(taught, "old").json()["detail"]
    assert look_up(taught, "new").status_code == 200
    assert post(taught, "labels", {"id": "old", "y": True})["accepted"] == 1


def test_an_excluded_value_and_a_refused_batch_leave_no_record(taught):
    post(taught, "predict", {"id": "k", "x": {"a": 1, "sex": "f"}})
    assert look_up(taught, "k").json()["x"] == {"a": 1, "sex": None}
    batch = [{"id": "good", "x": {}}, {"id": "bad", "x": {"a": "text"}}]
    assert taught.post(f"{MODEL}/predict", json=batch).status_code == 422
    assert look_up(taught, "good").status_code == 404


def test_the_read_token_gets_no_rows(start):
    client = start(write_token="w", read_token="r")
    client.headers["Authorization"] = "Bearer w"
    post(client, "predict", {"id": "k", "x": {}})
    routes = ("predictions/k", "file", "releases")
    assert [client.get(f"{MODEL}/{route}").status_code for route in routes] == [200, 200, 200]
    client.headers["Authorization"] = "Bearer r"
    assert [client.get(f"{MODEL}/{route}").status_code for route in routes] == [403, 403, 200]
    assert client.head(f"{MODEL}/file").status_code == 403
