import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.naive import walk
from tests.service.conftest import MODEL, as_events, post
from tests.streams import learnt, mixed, signs

JSON, NDJSON = ({"content-type": f"application/{kind}"} for kind in ("json", "x-ndjson"))


def test_every_kind_of_body_gives_the_librarys_tree(client):
    events = as_events(mixed(900))
    for event in events[:10]:
        client.post(f"{MODEL}/events", json=event)
    client.post(f"{MODEL}/events", json=events[10:400])
    lines = "\ufeff" + "\r\n\r\n".join(map(json.dumps, events[400:])) + "\n"
    receipt = client.post(f"{MODEL}/events", content=lines, headers=NDJSON)
    assert receipt.json().items() >= {"accepted": 500, "duplicates": 0, "n_seen": 900}.items()
    assert client.get(f"{MODEL}/tree").json() == learnt(mixed(900)).to_dict()


def test_walking_the_served_json_gives_every_prediction(client):
    client.post(f"{MODEL}/events", json=as_events(mixed(900)))
    tree = client.get(f"{MODEL}/tree").json()
    xs = [x for x, _ in mixed(200, seed=1)] + [{}, {"plan": "unseen", "age": None}]
    answers = client.post(f"{MODEL}/predict", json=[{"x": x} for x in xs]).json()
    for x, answer in zip(xs, answers, strict=True):
        node = tree["root"]
        for step in answer["path"]:
            assert step["feature"] == node["feature"]
            node = node["children"][step["child"]]
        assert node is walk(tree, x)
        assert (answer["prediction"], answer["proba"]) == (node["prediction"], node["proba"])
        assert (answer["version"], answer["classes"]) == (tree["version"], tree["classes"])
    assert client.post(f"{MODEL}/predict", json={"x": xs[0]}).json() == answers[0]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"x": {"a": "high"}, "y": True}, "feature 'a' is numeric"),
        ({"x": {"b": "word"}, "y": True}, "feature 'b' is numeric"),
        ({"x": {"a": [1]}, "y": True}, "feature 'a' has a value of type list"),
        ({"x": {"a": 1}, "y": None}, "label y is missing"),
        ({"x": {"a": 1}, "y": {}}, "label y must be"),
        ({"x": {"a": 1}}, "missing required field `y`"),
        ({"x": {"a": 1}, "y": True, "w": -1}, "weight w"),
        ({"x": {"a": 1}, "y": True, "weight": 2}, "unknown field `weight`"),
        (7, "Expected `object`"),
    ],
)
def test_a_batch_with_a_bad_event_is_refused_whole(client, bad, cause):
    client.post(f"{MODEL}/events", json=as_events(signs(50)))
    before = client.get(MODEL).json()
    good = {"x": {"a": 1, "b": 2}, "y": "new", "id": 1}
    lines = "\n".join(map(json.dumps, [good, good, bad]))
    for refusal in (
        client.post(f"{MODEL}/events", json=[good, good, bad]),
        client.post(f"{MODEL}/events", content=lines, headers=NDJSON),
    ):
        assert (refusal.status_code, refusal.json()["position"]) == (422, 2)
        assert cause in refusal.json()["detail"]
    assert client.get(MODEL).json() == before
    assert client.post(f"{MODEL}/events", json=good).json()["accepted"] == 1


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        (b'{"x": {', JSON, 422, "invalid JSON"),
        (b"", JSON, 422, "invalid JSON"),
        (b'{"x": {}, "y": null}', JSON, 422, "label"),
        ('{"x": {}, "y": "é"}'.encode("latin-1"), JSON, 422, "UTF-8"),
        pytest.param(b'{"x": {"a": ' + b"[" * 100_000, JSON, 422, "recursion limit", id="deep"),
        pytest.param(b" " * (17 << 20), JSON, 413, "MiB", id="large"),
        (b'{"x": {}, "y": 1}', {"content-type": "text/plain"}, 415, "application/json"),
    ],
)
def test_a_refused_body_creates_no_model(client, body, headers, status, cause):
    refusal = client.post(f"{MODEL}/events", content=body, headers=headers)
    assert refusal.status_code == status
    assert cause in refusal.json()["detail"]
    assert client.get("/v1/models").json() == []


def test_nan_is_missing_and_labels_keep_their_types(client):
    body = '[{"x": {"a": NaN}, "y": false}, {"x": {"a": 1e999}, "y": ""}, {"x": {}, "y": 2}]'
    client.post(f"{MODEL}/events", content=body, headers=JSON)
    assert repr(client.get(f"{MODEL}/tree").json()["classes"]) == "[False, '', 2]"


def test_a_repeated_id_is_skipped(client):
    events = [{"x": {}, "y": 1, "id": event_id} for event_id in (0, "0", 0, None, None)]
    receipts = [client.post(f"{MODEL}/events", json=events).json() for _ in range(2)]
    assert [tuple(receipt.values()) for receipt in receipts] == [(4, 1, 4), (2, 3, 6)]


def test_concurrent_writers_lose_nothing(client):
    with ThreadPoolExecutor(8) as pool:
        posts = pool.map(
            lambda seed: client.post(f"{MODEL}/events", json=as_events(signs(25, seed))), range(40)
        )
        assert {answer.status_code for answer in posts} == {200}
    assert sum(client.get(f"{MODEL}/tree").json()["root"]["counts"]) == 1000


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ([{"x": {}, "y": 1}] * 100_001, 413, "100,000 items"),
        ({"x": dict.fromkeys(range(2049), 1), "y": 1}, 422, "2,049 features"),
        ([{"x": {}, "y": y} for y in range(1001)], 422, "position 1000: the label 1000 is one"),
        ({"x": {"a": "a" * 70_000}, "y": 1}, 422, "65,536 characters"),
        ({"x": {}, "y": 1, "id": "a" * 257}, 422, "id: Expected `str` of length <= 256"),
    ],
    ids=["batch", "features", "classes", "text", "id"],
)
def test_each_limit_is_named(client, body, status, cause):
    refusal = client.post(f"{MODEL}/events", json=body)
    assert refusal.status_code == status
    assert cause in refusal.json()["detail"]


def test_a_batch_of_predictions_is_limited_by_the_size_of_its_answer(client):
    post(client, "events", [{"x": {}, "y": f"class {y}"} for y in range(500)])
    refusal = client.post(f"{MODEL}/predict", json=[{"x": {}}] * 10_000)
    assert refusal.status_code == 413
    assert "a batch may hold 3," in refusal.json()["detail"]


def test_numbers_sent_as_strings_get_one_warning(client):
    x = {"price": "29,85", "weight": "1.5", "floor": "2", "plan": "pro", "age": 3}
    warnings = post(client, "events", {"x": x, "y": 1})["warnings"]
    assert [warning.split("'")[1] for warning in warnings] == ["price", "weight"]
    assert "warnings" not in post(client, "events", {"x": x, "y": 1})
