"""Copies a data folder, model by model."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

from tsdt_service._api.errors import DamagedError
from tsdt_service._disk.folder import Folder
from tsdt_service._disk.migrations import check_format, current_format
from tsdt_service._disk.model_file import ModelFile, connect

_N_TRIES = 10
# A server that opens or closes a model meanwhile adds or removes its WAL, which can give these.
_MAY_PASS = (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
# SQLite's locks need files beside the model's. These modes read where it cannot create them.
_WITHOUT_WAL, _WITHOUT_SHM = "ro&immutable=1", "ro&vfs=unix-none"


class _ChangedError(OSError):
    """The file was deleted, replaced, or written while no lock could be held on it."""


def back_up(data_dir: Path, destination: Path) -> int:
    """Return the number of models. A model that fails raises once the others are copied."""
    if not data_dir.is_dir():
        raise OSError(f"there is no data folder at {data_dir}")
    if destination.exists() and any(destination.iterdir()):
        raise OSError(f"{destination} is not empty")
    source, target = Folder(data_dir), Folder(destination)
    names, n_copied, failures = source.names(), 0, []
    with target.locked():
        for name in names:
            try:
                n_copied += _copy_model(source.file_of(name), target, name)
            except (sqlite3.Error, OSError, DamagedError, ValueError, TypeError) as error:
                failures.append(f"{name} ({error})")
        source.copy_markers_to(target)
    if failures:
        raise OSError(f"copied {n_copied} models, but not {', '.join(failures)}")
    return n_copied


def _copy_model(path: Path, target: Folder, name: str) -> bool:
    """False if the model has been deleted."""
    for _ in range(_N_TRIES):
        if not path.exists():
            return False
        try:
            target.place(name, partial(_write_copy, path))
        except _ChangedError as error:
            cause = error.__cause__ or "it kept changing while it was read"
        else:
            return True
    raise OSError(str(cause))


def _write_copy(path: Path, draft: Path) -> None:
    """The model at one moment, without the free pages, in which deleted values may lie."""
    mode = _mode_for(path)
    before = _stamp(path, mode)
    try:
        with closing(connect(path, mode)) as source:
            if mode == _WITHOUT_SHM:
                source.execute("PRAGMA locking_mode = EXCLUSIVE")  # The WAL's index is in memory.
            source.execute("PRAGMA fullfsync = ON")  # The last connection to close empties the WAL.
            source.execute("VACUUM INTO ?", (draft.absolute().as_uri(),))
    except sqlite3.DatabaseError as error:
        if before == _stamp(path, mode) and error.sqlite_errorcode & 0xFF not in _MAY_PASS:
            raise
        raise _ChangedError from error
    if before != _stamp(path, mode):
        raise _ChangedError
    _finish(draft)


def _mode_for(path: Path) -> str:
    may_write = partial(os.access, mode=os.W_OK, effective_ids=True)
    if Path(f"{path}-wal").exists():
        return "ro" if Path(f"{path}-shm").exists() or may_write(path.parent) else _WITHOUT_SHM
    # Only a connection that may write removes the WAL that it has created.
    return "rw" if may_write(path.parent) and may_write(path) else _WITHOUT_WAL


def _stamp(path: Path, mode: str) -> tuple[int, ...]:
    """What must stay the same during a copy. A server may write what is read-only to us."""
    try:
        found = path.stat()
    except FileNotFoundError:
        return ()
    if mode in (_WITHOUT_WAL, _WITHOUT_SHM):
        return found.st_ino, found.st_size, found.st_mtime_ns
    return (found.st_ino,)


def _finish(draft: Path) -> None:
    """Check a copy, and leave it in its own format, so that the release that wrote it opens it."""
    with closing(connect(draft, "rw")) as db:
        is_current = check_format(db) == current_format()
        db.execute("PRAGMA journal_mode = WAL")
    with tempfile.TemporaryDirectory(dir=draft.parent) as folder:
        checked = draft if is_current else Path(shutil.copy(draft, folder))  # Opening migrates.
        with closing(ModelFile(checked)) as file:
            file.verify()
