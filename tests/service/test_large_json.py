import json

import pytest

from tests.service.conftest import MODEL, as_events, post, state
from tests.streams import mixed, signs
from tsdt_service._api.errors import BadInputError
from tsdt_service._bodies.json_columns import read_columns
from tsdt_service._bodies.parsing import Body
from tsdt_service._model.entries import EVENTS

JSON, TWIN = {"content-type": "application/json"}, "/v1/models/twin"


def long_array(last, value="0.5"):
    """Long enough to be decoded in pieces."""
    item = '{"x": {"a": A, "b": "[,\\"{"}, "y": 1},\n'.replace("A", value)
    return Body(("[" + item * 20_000 + last + "]").encode())


@pytest.mark.parametrize("value", ["0.5", "NaN"])
def test_a_long_array_gives_each_of_its_items(value):
    events = EVENTS.parse(long_array('{"x": {}, "y": 2}', value))
    assert [event.y for event in events] == [1] * 20_000 + [2]
    assert events[12_345].x["b"] == '[,"{'


@pytest.mark.parametrize("value", ["0.5", "NaN"])
@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ('{"x": {}}', "position 20000: Object missing"),
        ('{"x": }', "at line 20001 column 7"),
        ("", "trailing comma"),
    ],
)
def test_a_fault_late_in_a_long_array_has_the_clients_position(value, last, cause):
    with pytest.raises(BadInputError, match=cause):
        EVENTS.parse(long_array(last, value))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'[{"x":{"a":1}}' + b',{"x":{}}' * 100_000 + b"]", "100,000 items"),
        (b'{"x":{"a":[' + b"0," * 3_000_001 + b"0]}}", "3,000,000 values"),
        (b"[" + (b'{"x":{"a":[' + b"[]," * 99 + b"[]]}},") * 10_000 + b"{}]", "objects and arrays"),
    ],
    ids=["items", "values", "containers"],
)
@pytest.mark.parametrize("route", ["events", "predict"])
def test_a_body_past_a_limit_is_refused(client, route, body, cause):
    refusal = client.post(f"{MODEL}/{route}", content=body, headers=JSON)
    assert (refusal.status_code, cause in refusal.text) == (413, True)


@pytest.mark.parametrize(
    "odd",
    [
        {},
        {"x": {"age": None, "plan": None}},
        {"x": {"age": True}},
        {"x": {"age": 30, "plan": "unheard of"}},
        {"x": {"age": 30, "late": 1}},
        {"x": {"code": 2**53 + 1}},
        {"y": "another"},
        {"w": 0},
        {"id": 700},
    ],
    ids=str,
)
def test_a_batch_gives_the_same_model_by_columns_as_by_rows(client, odd):
    rows = [(x | {"code": 2**53 * (n == 0)}, y) for n, (x, y) in enumerate(mixed(1200))]
    events = as_events(rows, 0)
    events[900] |= events[odd["id"]] if "id" in odd else odd
    assert read_columns(Body(json.dumps(events[350:850]).encode()))
    for model, size in ((MODEL, 600), (TWIN, 50)):
        client.put(model, json={"nominal_attributes": ["code"]})
        for first in range(0, len(events), size):
            post(client, "events", events[first : first + size], model)
    assert state(client)[1:] == state(client, TWIN)[1:]


def test_an_excluded_feature_is_noticed_in_a_large_batch(client):
    client.put(MODEL, json={"exclude": ["secret"]})
    events = as_events(signs(1000))
    post(client, "events", events)
    assert "secret" in str(client.get(MODEL).json()["warnings"])
    post(client, "events", [e | {"x": e["x"] | {"secret": 1}} for e in events])
    assert client.get(MODEL).json()["warnings"] == []


def test_a_long_name_is_not_spelt_out_for_each_of_many_parts(client):
    x = {"n" * 60_000: dict.fromkeys(map(str, range(2000)), 1)}
    refusal = client.post(f"{MODEL}/events", json={"x": x, "y": 1})
    assert (refusal.status_code, "too long in all" in refusal.text) == (422, True)
