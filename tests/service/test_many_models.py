import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.conftest import MODEL, as_events, post
from tests.streams import learnt, mixed, signs
from tsdt_service._disk import durable
from tsdt_service._hosting import writer as _writer


def gauge(client, name):
    [line] = [
        line for line in client.get("/metrics").text.splitlines() if line.startswith(f"{name} ")
    ]
    return float(line.split()[1])


@pytest.fixture
def stalled(client, monkeypatch):
    """A pool of clients, while the model `m` is stuck in the middle of a write."""
    post(client, "events", as_events(signs(50)))
    busy, done, apply = threading.Event(), threading.Event(), durable.apply

    def apply_slowly(model, entry):
        receipt = apply(model, entry)
        if model.name == "m":
            busy.set()
            done.wait(30)
        return receipt

    monkeypatch.setattr(durable, "apply", apply_slowly)
    with ThreadPoolExecutor() as pool:
        stuck = pool.submit(post, client, "events", as_events(signs(50)))
        assert busy.wait(30)
        yield pool
        assert not stuck.done()
        done.set()
    assert stuck.result()["n_seen"] == 100


def test_a_busy_model_stalls_neither_its_readers_nor_another_model(client, stalled):
    assert client.get(f"{MODEL}/tree").json()["n_seen"] == 50
    assert post(client, "predict", {"x": {"a": 0.9}})["prediction"] is True
    assert post(client, "events", as_events(signs(9)), "/v1/models/other")["n_seen"] == 9


@pytest.mark.parametrize(
    ("module", "limit"),
    [(_writer, "MAX_QUEUED"), (_writer, "MAX_QUEUED_BYTES")],
)
def test_a_full_queue_says_when_to_come_back(client, stalled, monkeypatch, module, limit):
    waiting = gauge(client, "tsdt_waiting_bytes")
    stalled.submit(post, client, "events", [])
    assert any(gauge(client, "tsdt_waiting_bytes") > waiting for _ in range(2000))
    monkeypatch.setattr(module, limit, 1)
    refusal = client.post(f"{MODEL}/events", json={"x": {}, "y": 1})
    assert (refusal.status_code, refusal.headers["retry-after"]) == (429, "1")


def test_idle_models_leave_memory_and_come_back_whole(start):
    client, rows = start(memory_budget=2), mixed(300)

    def teach(number):
        for first in range(0, len(rows), 100):
            events = as_events(rows[first : first + 100], first)
            post(client, "events", events, f"/v1/models/m{number}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(teach, range(20)))
    assert any(gauge(client, "tsdt_loaded_bytes") <= 2 * 2**20 for _ in range(2000))
    assert 1 <= gauge(client, "tsdt_models_loaded") < 7
    assert [model["n_seen"] for model in client.get("/v1/models").json()] == [300] * 20
    expected = learnt(rows).to_dict()
    for number in range(20):
        assert client.get(f"/v1/models/m{number}/tree").json() == expected
    assert post(client, "events", as_events(rows, 0), "/v1/models/m0")["duplicates"] == 300


@pytest.mark.parametrize("parameters", [{}, {"task": "regression"}, {"learner": "classic"}])
def test_a_model_that_leaves_memory_does_not_wait_for_the_collector(client, parameters):
    client.put(MODEL, json=parameters).raise_for_status()
    post(client, "events", [{"x": {"a": row % 7}, "y": row % 7 // 4} for row in range(300)])
    post(client, "predict", {"x": {"a": 1}})
    handle = client.app_state["registry"]._writers["m"].handle
    learner = weakref.ref(handle._model.model.engine._learner)
    gc.disable()
    try:
        handle.unload()
        assert learner() is None
    finally:
        gc.enable()


def test_the_number_of_models_is_limited_and_refusals_use_none_up(start):
    client = start(max_models=2)
    for name in ("a", "b", "c"):
        assert (
            client.post(f"/v1/models/{name}/events", json={"x": {}, "y": None}).status_code == 422
        )
    assert [client.put(f"/v1/models/{name}").status_code for name in "pqr"] == [201, 201, 409]
    client.delete("/v1/models/p")
    assert client.put("/v1/models/r").status_code == 201
