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
