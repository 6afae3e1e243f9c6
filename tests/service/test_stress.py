"""What keeps one client or model from harming others. `make stresstest` times them."""

import asyncio
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.service.conftest import MODEL, as_events, post, state
from tests.service.test_many_models import gauge
from tests.streams import mixed, signs
from tsdt_service._api.errors import BusyError, StalledError
from tsdt_service._disk import durable, log_cost, model_file
from tsdt_service._disk.model_file import ModelFile
from tsdt_service._hosting import pacing, writer
from tsdt_service._hosting.memory import Claim, MemoryBudget
from tsdt_service._http import bodies, models, trees
from tsdt_stream._core.pauses import pause
from tsdt_stream._search.search import Search


def n_logged(folder, name="m"):
    with closing(sqlite3.connect(folder / f"{name}.sqlite")) as db:
        return db.execute("SELECT count(*) FROM log").fetchone()[0]


def counted(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(a) or original(*a, **k))
    return calls


def registry_of(client):
    return client.app_state["registry"]


async def stalling_upload(budget, n_bytes):
    chunks = [{"type": "http.request", "body": b" " * n_bytes, "more_body": True}]

    async def receive():
        return chunks.pop() if chunks else await asyncio.Future()

    with Claim(budget) as claim:
        request = SimpleNamespace(scope={"headers": []}, receive=receive)
        await bodies.receive(request, 2**20, claim, lambda _: None)


def test_a_body_counts_while_it_arrives_and_times_out(monkeypatch):
    monkeypatch.setattr(bodies, "STALL_SECONDS", 0.05)

    async def scenario(budget):
        upload = asyncio.create_task(stalling_upload(budget, 6000))
        await asyncio.sleep(0)
        assert budget.n_bytes == 6000
        with pytest.raises(BusyError):
            Claim(budget).take(1000)
        with Claim(budget) as first, Claim(budget) as second:  # Small ones have a reserve.
            first.take(400)
            second.take(100)
        with pytest.raises(StalledError, match="after 6,000 bytes"):
            await upload
        assert (budget.n_bytes, budget.evictions) == (0, {})

    asyncio.run(scenario(MemoryBudget(6400, "bodies")))


def test_a_stalled_body_makes_way_when_the_budget_is_full(monkeypatch):
    monkeypatch.setattr(bodies, "_CROWDED_STALL_SECONDS", 0)

    async def scenario(budget):
        upload = asyncio.create_task(stalling_upload(budget, 6000))
        await asyncio.sleep(0)
        Claim(budget).take(1000)
        with pytest.raises(StalledError):
            await upload
        assert budget.n_bytes == 1000

    asyncio.run(scenario(MemoryBudget(6400, "bodies")))


def test_long_jobs_take_turns_on_the_cores(monkeypatch):
    monkeypatch.setattr(pacing, "_TURN_SECONDS", 0)
    monkeypatch.setattr(pacing, "_MOST_CORES", 1)
    pacer, turns, ready = pacing.Pacer(3), [], threading.Barrier(3)

    def job(name):
        ready.wait()
        pause()
        while len(turns) < 9:
            while len(pacer._cores._line) < 2:
                threading.Event().wait(0.001)
            turns.append(name)
            pause()

    async def scenario():
        await asyncio.gather(*(pacer.start(lambda n=n: job(n), pacing.Permit()) for n in "abc"))

    asyncio.run(scenario())
    assert sorted(turns[:3]) == [*"abc"]
    assert turns == turns[:3] * 3


@pytest.fixture
def searching(client, monkeypatch):
    """The answer to a write whose search goes on until it is stopped."""
    post(client, "events", as_events(signs(50)))
    post(client, "predict", {"x": {"a": 1}, "id": "case"})
    has_begun, has_ended, run = threading.Event(), threading.Event(), Search.run

    def run_for_ever(search, work):
        has_begun.set()
        while not has_ended.wait(0.001):
            run(search, 0)

    monkeypatch.setattr(Search, "run", run_for_ever)
    with ThreadPoolExecutor() as pool:
        write = pool.submit(client.post, f"{MODEL}/events", json=as_events(signs(500)))
        assert has_begun.wait(30)
        monkeypatch.setattr(Search, "run", run)
        yield write
        has_ended.set()


def test_every_read_goes_on_during_a_search(client, searching, monkeypatch):
    monkeypatch.setattr(trees, "_PATIENCE_SECONDS", 0.01)
    for route in ("/history", "/releases", "/predictions/case", "/diff", "/metrics"):
        assert client.get(MODEL + route).is_success
    assert client.get("/_dashboard/models/m").json()["tree"]
    assert not searching.done()


def test_delete_stops_a_search(client, searching, data, monkeypatch):
    monkeypatch.setattr(writer, "_DELETE_PATIENCE_SECONDS", 0)
    assert client.delete(MODEL).status_code == 204
    assert (searching.result().status_code, "deleted" in searching.result().text) == (409, True)
    assert (client.get("/v1/models").json(), list(data.iterdir())) == ([], [])


def test_a_stop_refuses_a_search_and_keeps_none_of_its_rows(client, searching, start, crash):
    client.portal.call(registry_of(client).interrupt)
    for refusal in (searching.result(), client.post(f"{MODEL}/events", json=[])):
        assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "5")
    assert start(crash()).get(MODEL).json()["n_seen"] == 50


def test_no_read_searches_even_after_a_restart(client, start, crash, monkeypatch):
    monkeypatch.setattr(log_cost, "_LOG_SECONDS", 0)
    post(client, "events", as_events(mixed(500)))
    searches = counted(monkeypatch, Search, "__init__")
    pages = [each.get("/_dashboard/models/m").json() for each in (client, start(crash()))]
    assert len(pages[0]["rivals"]) > 1
    assert (pages[0]["rivals"], searches) == (pages[1]["rivals"], [])


def test_a_write_too_long_to_replay_is_kept_as_a_snapshot(client, start, crash, monkeypatch):
    post(client, "predict", {"x": {}, "id": 7})
    monkeypatch.setattr(log_cost, "_LOG_SECONDS", 0)
    monkeypatch.delattr(ModelFile, "append")
    post(client, "events", as_events(mixed(300), 0))
    folder = crash()
    assert n_logged(folder) == 0
    restarted = start(folder)
    assert state(restarted) == state(client)
    assert restarted.get(f"{MODEL}/predictions/7").json()["y"] == mixed(300)[7][1]


def test_only_routine_events_are_learnt_on_the_loop(client, monkeypatch):
    monkeypatch.setattr("tsdt_service._hosting.handle._QUICK_SECONDS", 60)
    loop, threads = client.portal.call(threading.get_ident), {"apply": set(), "run": set()}
    for owner, name in ((durable, "apply"), (Search, "run")):

        def noted(*arguments, name=name, original=getattr(owner, name)):  # noqa: B008
            threads[name].add(threading.get_ident())
            return original(*arguments)

        monkeypatch.setattr(owner, name, noted)
    for event in as_events([*signs(150), *((x, not y) for x, y in signs(100))]):
        post(client, "events", event)
    assert loop in threads["apply"]
    assert threads["run"] - {loop} == threads["run"] != set()


def test_models_that_take_turns_in_memory_are_not_snapshotted_each_time(start, data, monkeypatch):
    monkeypatch.setattr(log_cost, "_LOG_PER_LOAD", 1000)
    client, events = start(memory_budget=0.1), as_events(mixed(60))
    for name in "aba":
        post(client, "events", events[:50], f"/v1/models/{name}")
    assert any(gauge(client, "tsdt_unloads_total") == 2 for _ in range(2000))
    snapshots = counted(monkeypatch, ModelFile, "replace_snapshot")
    for turn, event in enumerate(events[50:]):
        post(client, "events", event, f"/v1/models/{'ba'[turn % 2]}")
        assert any(gauge(client, "tsdt_unloads_total") == 3 + turn for _ in range(2000))
    assert (snapshots, n_logged(data, "b")) == ([], 5)
    assert [model["n_seen"] for model in client.get("/v1/models").json()] == [105, 55]
    client.portal.call(registry_of(client).close, 30)
    assert (n_logged(data, "a"), n_logged(data, "b")) == (0, 0)


def test_the_list_does_not_wait_for_a_replay(client, start, crash, monkeypatch):
    post(client, "events", as_events(signs(50)))
    may_go_on, apply = threading.Event(), durable.apply
    monkeypatch.setattr(models, "_LIST_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(durable, "apply", lambda *a: may_go_on.wait(30) and apply(*a))
    restarted = start(crash())
    [listed] = restarted.get("/v1/models").json()
    assert (listed["recovering"], listed["n_seen"]) == (True, 0)
    may_go_on.set()
    assert [restarted.get(MODEL).json()] == restarted.get("/v1/models").json() == state(client)[:1]


def test_a_bug_in_a_replay_is_not_called_damage(client, start, crash, monkeypatch, caplog):
    post(client, "events", as_events(signs(50)))
    with monkeypatch.context() as bug:
        bug.setattr(durable, "apply", lambda *_: int("a private value"))
        restarted = start(crash())
        refusal, [listed] = restarted.get(MODEL), restarted.get("/v1/models").json()
    assert (refusal.status_code, refusal.json()["detail"]) == (500, listed["failed"])
    assert "(ValueError). Its file passes its checksums" in listed["failed"]
    assert "damaged" not in refusal.text + str(listed) + " ".join(caplog.messages)
    assert state(restarted) == state(client)


def test_a_full_disk_costs_no_replay_and_reads_go_on(client, monkeypatch):
    post(client, "events", as_events(signs(50)))
    before, events = state(client), as_events(mixed(900))
    with monkeypatch.context() as full:
        full.setattr(model_file, "_SETTINGS", model_file._SETTINGS + "PRAGMA max_page_count = 1;")
        client.portal.call(registry_of(client)._writers["m"].handle.unload)
        assert client.post(f"{MODEL}/events", json=events).status_code == 503
        applied = counted(full, durable, "apply")
        for _ in range(3):
            assert client.post(f"{MODEL}/events", json=events).status_code == 503
            assert client.post(f"{MODEL}/releases").status_code == 503
            assert state(client) == before
        assert applied == []
    assert post(client, "events", events)["n_seen"] == 950


def test_a_model_loads_and_is_read_where_the_disk_has_no_room_to_open_it(
    client, start, crash, monkeypatch
):
    def refuse(_path):
        error = sqlite3.OperationalError("database or disk is full")
        error.sqlite_errorcode = sqlite3.SQLITE_FULL
        raise error

    post(client, "events", as_events(signs(50)))
    before, folder = state(client), crash()
    with closing(sqlite3.connect(folder / "m.sqlite")) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with monkeypatch.context() as full:
        full.setattr(model_file, "_opened", refuse)
        restarted = start(folder)
        for route in ("releases", "events"):
            body = [] if route == "events" else {}
            assert restarted.post(f"{MODEL}/{route}", json=body).status_code == 503
            assert state(restarted) == before
    assert post(restarted, "events", as_events(signs(50)))["n_seen"] == 100
