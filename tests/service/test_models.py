import threading

import pytest
from pydantic import TypeAdapter

from tests.service.conftest import MODEL, as_events
from tests.streams import learnt, mixed
from tsdt_service._api.messages import Description, Metrics
from tsdt_service._api.tree_schema import TreeDocument


def test_the_order_of_names_makes_no_other_model(client):
    assert client.put(MODEL, json={"exclude": ["a", "b"]}).status_code == 201
    assert client.put(MODEL, json={"exclude": ["b", "a"]}).status_code == 200
    assert client.put(MODEL, json={"exclude": ["b"]}).status_code == 409


def test_a_model_is_created_described_listed_and_deleted(client):
    parameters = {"split_penalty": 0.01, "nominal_attributes": ["visits"], "seed": 5}
    assert client.put(MODEL, json=parameters).status_code == 201
    assert client.get(f"{MODEL}/tree").json()["root"] is None
    assert client.post(f"{MODEL}/predict", json={"x": {}}).json()["prediction"] is None
    client.post(f"{MODEL}/events", json=as_events(mixed(300)))
    assert client.put(MODEL, json=parameters).status_code == 200
    assert client.put(MODEL, json={}).status_code == 409
    assert client.get(f"{MODEL}/tree").json() == learnt(mixed(300), **parameters).to_dict()
    assert client.get("/v1/models").json() == [client.get(MODEL).json()]
    assert client.delete(MODEL).status_code == 204
    for gone in (client.get(MODEL), client.delete(MODEL), client.get(f"{MODEL}/tree")):
        assert (gone.status_code, gone.json()) == (404, {"detail": "there is no model named 'm'"})


@pytest.mark.parametrize("parameters", [{"effort": -1}, {"effort": "much"}, {"lambda": 0.1}])
def test_a_bad_parameter_is_named(client, parameters):
    refusal = client.put(MODEL, json=parameters)
    assert refusal.status_code == 422
    assert next(iter(parameters)) in refusal.json()["detail"]


@pytest.mark.parametrize("name", [".hidden", "a b", "a%0A", "x" * 101])
def test_a_bad_name_is_refused(client, name):
    assert client.put(f"/v1/models/{name}").status_code == 422
    assert client.post(f"/v1/models/{name}/events", json=[]).status_code == 422


def test_the_etag_holds_until_the_tree_changes(client):
    def status_for(tag, **query):
        return client.get(f"{MODEL}/tree", params=query, headers={"if-none-match": tag}).status_code

    client.post(f"{MODEL}/events", json={"x": {}, "y": 1})
    tag = client.get(f"{MODEL}/tree").headers["etag"]
    assert (status_for(tag), status_for(f'"other", W/{tag}')) == (304, 304)
    assert status_for(tag, format="text") == 200
    client.delete(MODEL)
    client.post(f"{MODEL}/events", json={"x": {}, "y": 2})
    assert status_for(tag) == 200
    tag = client.get(f"{MODEL}/tree").headers["etag"]
    client.post(f"{MODEL}/events", json={"x": {}, "y": 2})
    assert status_for(tag) == 200


def test_answers_are_what_openapi_says(client):
    client.post(f"{MODEL}/events", json=as_events(mixed(600)))
    for part, kind in (("", Description), ("/tree", TreeDocument), ("/metrics", Metrics)):
        answer, adapter = client.get(MODEL + part).json(), TypeAdapter(kind)
        assert adapter.dump_python(adapter.validate_python(answer)) == answer
    events = client.get("/openapi.json").json()["paths"]["/v1/models/{name}/events"]["post"]
    assert events["requestBody"]["content"]["application/x-ndjson"]["schema"]["required"] == [
        "x",
        "y",
    ]


def test_it_is_live_at_once_but_ready_only_when_compiled(start):
    compiled = threading.Event()
    client = start(warm_up=lambda: compiled.wait(30))
    assert client.get("/health/live").status_code == 200
    assert client.get("/health/ready").status_code == 503
    compiled.set()
    assert any(client.get("/health/ready").is_success for _ in range(1000))
