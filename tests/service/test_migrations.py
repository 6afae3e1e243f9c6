import sqlite3
from contextlib import closing

import pytest

from tests.service.conftest import MODEL, as_events, post, state
from tests.storage.test_stored import unpack
from tests.streams import mixed
from tsdt_service._disk import migrations


def add_table(db):
    db.execute("CREATE TABLE notes (text)")


def format_and_notes(folder):
    with closing(sqlite3.connect(folder / "m.sqlite")) as db:
        [found] = db.execute("PRAGMA user_version").fetchone()
        return found, bool(
            db.execute("SELECT 1 FROM sqlite_schema WHERE name = 'notes'").fetchall()
        )


@pytest.fixture
def before(client):
    post(client, "events", as_events(mixed(300)))
    return state(client)


def test_an_older_file_is_migrated_once_and_opens_whole(before, crash, start, monkeypatch):
    folder, old_format = crash(), migrations.current_format()
    monkeypatch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, add_table])
    assert state(start(folder)) == state(start(folder)) == before
    assert format_and_notes(folder) == (old_format + 1, True)


def test_a_migration_that_fails_changes_nothing(before, crash, start, monkeypatch):
    folder, old_format = crash(), migrations.current_format()
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, add_table, add_table])
        assert start(folder).get(MODEL).status_code == 500
        assert format_and_notes(folder) == (old_format, False)
    assert state(start(folder)) == before


def test_a_log_of_format_2_opens_where_a_feature_of_codes_began_with_a_marker(start, tmp_path):
    """The codes are "", 1 and "A1", of which the last would now be refused among numbers."""
    unpack("service-markers-2.tar.gz", tmp_path / "old")
    tree = start(tmp_path / "old").get("/v1/models/m/tree").json()
    assert tree["n_seen"] == 22
    assert ["A1"] in tree["root"]["categories"]


def test_predictions_that_format_2_had_dropped_from_memory_wait_again(start, tmp_path):
    """Of 80, the last 54 had fitted. The log has the labels of 0, which was skipped, and 4 more."""
    unpack("service-overflowed-2.tar.gz", tmp_path / "old")
    client = start(tmp_path / "old")
    assert client.get(MODEL).json().items() >= {"n_seen": 24, "n_pending": 76}.items()
    for given in ({}, {"max_pending": 100_000}):
        assert client.put(MODEL, json={"max_size": 0.25, "effort": 2} | given).status_code == 200
    receipt = post(client, "labels", [{"id": i, "y": i % 2} for i in range(80)])
    assert (receipt["accepted"], receipt["duplicates"]) == (76, 4)
    assert post(client, "events?correct=true", {"id": "e1", "x": {}, "y": 5})["duplicates"] == 1
    assert client.get(f"{MODEL}/predictions/50").json()["y"] == 0
    erased = post(client, "erase", {"ids": [50, "e4"]})
    assert (erased["rows"], erased["decisions"], len(erased["warnings"])) == (1, 1, 1)
    assert post(client, "erase", {"events": [5, 5]})["rows"] == 1
    assert not any(b"<name 4>" in path.read_bytes() for path in (tmp_path / "old").iterdir())


def test_format_3_opens_with_its_ids_sources_and_erasures(start, tmp_path):
    unpack("service-killed-3.tar.gz", tmp_path / "old")
    client, expected = start(tmp_path / "old"), {"n_seen": 26, "n_rows_held": 23, "n_pending": 75}
    assert client.get(MODEL).json().items() >= expected.items()
    events = [
        {"x": {"a": i % 2, "name": f"<name {i}>"}, "y": i % 2, "id": f"e{i}"} for i in range(20)
    ]
    assert post(client, "events", events)["duplicates"] == 18
    assert client.post(f"{MODEL}/events", json=events[9] | {"y": 0}).status_code == 409
    assert client.get(f"{MODEL}/sources").json() == {"s": [{"stop": 1, "mark": "k"}]}
    assert post(client, "labels", [{"id": i, "y": i % 2} for i in range(80)])["accepted"] == 75
    assert post(client, "erase", {"ids": [50, "e4"]}) == {"rows": 2, "decisions": 1}
