"""Backups, and the modes and syncs of the data folder's files."""

import fcntl
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.service.conftest import MODEL, as_events, post, state
from tests.service.test_durability import FORMATS, sql
from tests.streams import learnt, signs
from tsdt_service._disk import backup
from tsdt_service._disk.backup import back_up
from tsdt_service._disk.folder import Folder

EVENTS = as_events(signs(50))
NOBODY = 65534


def modes(folder):
    return {path.name: path.stat().st_mode & 0o777 for path in folder.iterdir()}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def after_reading(monkeypatch, act):
    """Acts once, when the first model has been read and its connection is still open."""
    acts = [act]

    @contextmanager
    def acting(db):
        with closing(db):
            yield db
            while acts:
                acts.pop()()

    monkeypatch.setattr(backup, "closing", acting)


@pytest.fixture
def public():
    """A folder that any user can reach, as pytest's own are not."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        yield Path(folder)


@contextmanager
def read_only(folder):
    """Modes do not bind root, who becomes another user for the while."""
    user = os.geteuid()
    for path in folder.iterdir():
        path.chmod(0o444)
    folder.chmod(0o555)
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)
        folder.chmod(0o755)


def test_only_the_owner_can_read_a_models_files_or_its_backup(client, data, tmp_path):
    post(client, "events", EVENTS)
    assert modes(data) == dict.fromkeys(["m.sqlite", "m.sqlite-wal", "m.sqlite-shm"], 0o600)
    (copy := tmp_path / "copy").mkdir(0o755)
    back_up(data, copy)
    assert modes(copy).items() <= {"m.sqlite": 0o600, "lock": 0o600}.items()


def test_a_start_tightens_older_files_and_loosens_none(data):
    before = {"a.sqlite": 0o644, "a.sqlite-wal": 0o666, "b.sqlite": 0o440, "c.draft": 0o644}
    for name, mode in (before | {"notes.txt": 0o644}).items():
        (data / name).touch()
        (data / name).chmod(mode)
    with Folder(data).locked():
        tightened = {name: mode & 0o600 for name, mode in before.items()}
        assert modes(data) == tightened | {"notes.txt": 0o644, "lock": 0o600}


@pytest.mark.parametrize(("before", "after"), [(None, 0o600), (0o644, 0o600), (0o440, 0o400)])
def test_a_saved_model_is_its_owners_alone(tmp_path, before, after):
    if before:
        (tmp_path / "m.tsdt").touch(before)
    learnt(signs(10)).save(tmp_path / "m.tsdt")
    assert modes(tmp_path) == {"m.tsdt": after}


def test_the_drive_is_flushed_where_fsync_would_not_do_it(client, data, tmp_path, monkeypatch):
    flushed, copy, saved = [], tmp_path / "copy", tmp_path / "m.tsdt"

    def assert_flushed(*paths):
        assert flushed == [path.stat().st_ino for path in paths]
        flushed.clear()

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda file, _: flushed.append(os.fstat(file).st_ino))
    learnt(signs(10)).save(saved)
    assert_flushed(saved, tmp_path)
    client.put(f"{MODEL}/file", content=saved.read_bytes()).raise_for_status()
    assert_flushed(data / "m.sqlite", data)
    back_up(data, copy)
    assert_flushed(tmp_path, copy / "m.sqlite", copy)
    client.delete(MODEL)
    assert_flushed(data)


def test_models_may_be_deleted_or_made_anew_during_a_backup(start, data, tmp_path, monkeypatch):
    client = start()
    for name in "abc":
        post(client, "events", EVENTS, f"/v1/models/{name}")

    def change():
        for name in "ab":
            client.delete(f"/v1/models/{name}").raise_for_status()
        client.put("/v1/models/a")

    after_reading(monkeypatch, change)
    assert back_up(data, tmp_path / "copy") == 2
    copied = start(tmp_path / "copy").get("/v1/models").json()
    assert [(model["name"], model["n_seen"]) for model in copied] == [("a", 0), ("c", 50)]


@pytest.mark.parametrize("is_emptied", [False, True])
@pytest.mark.parametrize("left", [["-wal", "-shm"], ["-wal"], []], ids=str)
def test_a_read_only_folder_is_copied_with_its_wal(start, data, public, left, is_emptied):
    client, source = start(), public / "source"
    post(client, "events", EVENTS)
    if is_emptied or not left:
        sql(data / "m.sqlite", "PRAGMA wal_checkpoint(TRUNCATE)")
    source.mkdir()
    for ending in ("", *left):
        shutil.copy(data / f"m.sqlite{ending}", source)
    before = contents(source)
    with read_only(source):
        assert back_up(source, public / "copy") == 1
    assert contents(source) == before
    assert state(start(shutil.copytree(public / "copy", data.with_name("copy")))) == state(client)


def test_a_file_that_is_written_while_it_is_read_unlocked_is_read_again(
    data, tmp_path, monkeypatch
):
    path = Path(shutil.copy(FORMATS / "service-2.sqlite", data / "m.sqlite"))
    os.utime(path, (0, 0))
    monkeypatch.setattr(os, "access", lambda *_, **__: False)
    after_reading(monkeypatch, lambda: sql(path, "CREATE TABLE late (a)"))
    back_up(data, tmp_path / "copy")
    assert sql(tmp_path / "copy" / "m.sqlite", "SELECT * FROM late") == []


def test_a_backup_has_no_free_pages_and_keeps_the_files_format(data, tmp_path):
    path = Path(shutil.copy(FORMATS / "service-1.sqlite", data / "m.sqlite"))
    with closing(sqlite3.connect(path)) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA secure_delete = OFF; CREATE TABLE gone AS "
            f"SELECT '{'SECRET' * 9000}' AS a; DROP TABLE gone"
        )
    back_up(data, tmp_path / "copy")
    copy = tmp_path / "copy" / "m.sqlite"
    assert (b"SECRET" in path.read_bytes(), b"SECRET" in copy.read_bytes()) == (True, False)
    assert {*modes(data), *modes(copy.parent)} <= {"m.sqlite", "lock"}
    for setting in ("user_version", "page_size", "journal_mode"):
        assert sql(copy, f"PRAGMA {setting}") == sql(path, f"PRAGMA {setting}")


def test_a_backup_holds_up_no_checkpoint_once_a_model_is_read(client, data, tmp_path, monkeypatch):
    post(client, "events", EVENTS)
    found = []
    after_reading(
        monkeypatch, lambda: found.extend(sql(data / "m.sqlite", "PRAGMA wal_checkpoint(TRUNCATE)"))
    )
    back_up(data, tmp_path / "copy")
    assert found == [(0, 0, 0)]
