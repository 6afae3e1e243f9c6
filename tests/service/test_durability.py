"""A restart, in this process. test_process.py kills real ones."""

import json
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from tests.naive import leaves, old_fields
from tests.service.conftest import MODEL, as_events, post, state
from tests.streams import mixed, signs
from tsdt_service._disk import durable, log_cost
from tsdt_service._disk.backup import back_up
from tsdt_service._disk.model_file import ModelFile
from tsdt_stream import TSDTClassifier

FORMATS = Path(__file__).parents[1] / "formats"
ROWS = mixed(1500)


def teach(client, steps):
    """In each step: events, predictions, labels for some earlier ones, and a refusal."""
    for step in steps:
        first = step * 100
        post(client, "events", as_events(ROWS[first : first + 80], first))
        post(
            client, "predict", [{"x": ROWS[i][0], "id": i} for i in range(first + 80, first + 100)]
        )
        late = range(first - 20, first - 10) if step else ()
        post(client, "labels", [{"id": i, "y": ROWS[i][1]} for i in late])
        assert client.post(f"{MODEL}/events", json={"x": {"age": "old"}, "y": 1}).status_code == 422


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


@pytest.mark.parametrize("snapshots", [False, True])
def test_a_restart_goes_on_exactly_as_an_unbroken_run(start, crash, monkeypatch, snapshots):
    if snapshots:
        monkeypatch.setattr(log_cost, "_SHORTEST_LOG", 25_000)
        monkeypatch.setattr(log_cost, "_LOG_PER_SNAPSHOT", 0)
    unbroken = start()
    teach(unbroken, range(7))
    folder = crash()
    [(n_entries,)] = sql(folder / "m.sqlite", "SELECT count(*) FROM log")
    assert (n_entries < 13) == snapshots
    restarted = start(folder)
    assert restarted.get("/v1/models").json() == unbroken.get("/v1/models").json()
    assert state(restarted) == state(unbroken)
    for client in (unbroken, restarted):
        teach(client, range(7, 15))
        assert post(client, "events", as_events(ROWS[:80], 0))["duplicates"] == 80
        assert post(client, "labels", {"id": 99, "y": "stay"})["accepted"] == 1
    assert state(restarted) == state(unbroken)


def test_format_1_still_opens_with_its_snapshot_log_and_history(start, data):
    shutil.copy(FORMATS / "service-1.sqlite", data / "m.sqlite")
    client = start()
    expected = json.loads((FORMATS / "service-1.json").read_text())
    expected[0]["parameters"]["learner"] = "tsdt"  # the file names none
    # The log is replayed by this release, whose probabilities are smoothed.
    for leaf in leaves(expected[1]):
        del leaf["proba"]
    del expected[2]["overall"]["log_loss"], expected[2]["recent"]["log_loss"]
    found = state(client)
    assert found[0]["parameters"]["max_pending"] is None
    found[0]["parameters"]["max_pending"] = 100_000
    assert old_fields(found, expected) == expected
    assert client.get(MODEL).json()["parameters"]["objective"] == "accuracy"
    parameters = {k: v for k, v in expected[0]["parameters"].items() if k != "learner"}
    repeated = client.put(MODEL, json=parameters | {"objective": "accuracy"})
    assert (repeated.status_code, repeated.json()["parameters"]["objective"]) == (200, "accuracy")
    assert client.put(MODEL, json=parameters).status_code == 409
    assert client.get(f"{MODEL}/tree", params={"version": 1}).json()["version"] == 1
    assert post(client, "events", as_events(ROWS[:1], 0))["duplicates"] == 1
    assert post(client, "labels", [{"id": i, "y": "stay"} for i in (99, 199)])["accepted"] == 2


def test_a_snapshot_holds_a_model_that_the_library_opens(start, data, tmp_path):
    client = start(memory_budget=0)
    post(client, "events", as_events(ROWS))
    tree = client.get(f"{MODEL}/tree").json()
    client.put("/v1/models/other")  # which unloads the first
    assert any("tsdt_unloads_total 1" in client.get("/metrics").text for _ in range(2000))
    [(saved,)] = sql(data / "m.sqlite", "SELECT learner FROM snapshot")
    (tmp_path / "m.tsdt").write_bytes(saved)
    assert TSDTClassifier.load(tmp_path / "m.tsdt").to_dict() == tree


def test_writes_that_wait_share_a_commit_and_are_unseen_until_it_ends(client, monkeypatch):
    post(client, "events", as_events(signs(1)))
    sizes, append, writing, may_end = [], ModelFile.append, threading.Event(), threading.Event()

    def slow_append(file, entries, *rest):
        sizes.append(len(entries))
        writing.set()
        may_end.wait(30)
        return append(file, entries, *rest)

    monkeypatch.setattr(ModelFile, "append", slow_append)
    event = b'{"x": {}, "y": true}'
    with ThreadPoolExecutor(9) as pool:
        posts = [pool.submit(post, client, "events", json.loads(event)) for _ in range(9)]
        assert writing.wait(30)
        assert any("tsdt_waiting_bytes 153" in client.get("/metrics").text for _ in range(2000))
        assert client.get(MODEL).json()["n_seen"] == 1
        assert not any(p.done() for p in posts)
        may_end.set()
    assert sorted(p.result()["n_seen"] for p in posts) == list(range(2, 11))
    assert len(sizes) <= 2


def test_a_full_disk_refuses_writes_loses_nothing_and_recovers(start, crash, monkeypatch, tmp_path):
    client, append = start(), ModelFile.append
    teach(client, range(3))
    before = state(client)

    def append_on_a_full_disk(file, *arguments):
        file._db.execute("PRAGMA max_page_count = 1")  # which SQLite takes as "no more pages"
        append(file, *arguments)

    with monkeypatch.context() as full:
        full.setattr(ModelFile, "append", append_on_a_full_disk)
        for _ in range(2):
            refusal = client.post(f"{MODEL}/events", json=as_events(ROWS, 5000))
            assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "5")
            assert "disk is full" in refusal.json()["detail"]
            assert state(client) == before
    assert post(client, "events", as_events(ROWS, 5000))["accepted"] == len(ROWS)
    assert state(start(crash())) == state(client)


def test_a_failed_snapshot_fails_no_write(start, crash, monkeypatch):
    def fail(*_):
        raise sqlite3.OperationalError("disk I/O error")

    monkeypatch.setattr(log_cost, "_SHORTEST_LOG", 1)
    monkeypatch.setattr(ModelFile, "replace_snapshot", fail)
    client = start()
    teach(client, range(3))
    assert state(start(crash())) == state(client)


def test_a_bug_halfway_through_a_write_leaves_no_trace(client, monkeypatch):
    teach(client, range(2))
    before, apply = state(client), durable.apply

    def apply_and_fail(model, entry):
        apply(model, entry)
        raise ZeroDivisionError

    with monkeypatch.context() as bug, pytest.raises(ZeroDivisionError):  # noqa: PT012
        bug.setattr(durable, "apply", apply_and_fail)
        client.post(f"{MODEL}/events", json=as_events(ROWS))
    assert state(client) == before


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (b"", "holds no model"),
        (b"age,plan\n" * 500, "not a database"),
        ("UPDATE snapshot SET state = CAST('{}' AS BLOB)", "snapshot fails its checksum"),
        ("UPDATE log SET time = time + 1 WHERE id = 2", "entry 2 of the log"),
        ("DELETE FROM log WHERE id = 1", "entry 1 of the log"),
        ("DROP TABLE log", "no such table"),
        ("PRAGMA user_version = 99", "format 99"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_damaged_model_is_named_and_stops_no_other(start, crash, damage, cause):
    client = start()
    teach(client, range(2))
    post(client, "events", as_events(signs(50)), "/v1/models/sound")
    path = crash() / "m.sqlite"
    sql(path, damage if isinstance(damage, str) else "PRAGMA wal_checkpoint")
    if isinstance(damage, bytes):
        path.write_bytes(damage)
    damaged, restarted = path.read_bytes(), start(path.parent)
    listed, sound = restarted.get("/v1/models").json()
    assert cause in listed["damaged"]
    assert sound["n_seen"] == 50
    assert restarted.get("/health/ready").is_success
    assert "tsdt_models_damaged 1" in restarted.get("/metrics").text
    for refusal in (restarted.get(MODEL), restarted.post(f"{MODEL}/events", json=[])):
        assert (refusal.status_code, refusal.json()["detail"]) == (500, listed["damaged"])
    with pytest.raises(OSError, match=r"copied 1 models, but not m \("):
        back_up(path.parent, path.parent.with_name("backup"))
    assert path.read_bytes() == damaged
    assert restarted.delete(MODEL).status_code == 204
    assert restarted.put(MODEL).status_code == 201
    assert post(restarted, "events", as_events(signs(5)))["n_seen"] == 5


def test_a_damaged_earlier_tree_is_never_served(client, data):
    teach(client, range(2))
    sql(data / "m.sqlite", "UPDATE history SET tree = CAST('{}' AS BLOB) WHERE version = 1")
    assert client.get(f"{MODEL}/tree", params={"version": 1}).status_code == 500
    assert client.get(f"{MODEL}/tree", params={"version": 2}).json()["version"] == 2


def test_a_deleted_model_stays_deleted_and_names_keep_their_case(start, crash):
    client = start()
    for name in ("Churn", "churn", "a.b-c_D", "gone"):
        post(client, "events", {"x": {}, "y": name}, f"/v1/models/{name}")
    client.delete("/v1/models/gone")
    folder = crash()
    assert len({path.name.lower() for path in folder.glob("*.sqlite")}) == 3
    restarted = start(folder)
    names = [model["name"] for model in restarted.get("/v1/models").json()]
    assert names == ["Churn", "a.b-c_D", "churn"]
    assert [restarted.get(f"/v1/models/{n}/tree").json()["classes"][0] for n in names] == names
