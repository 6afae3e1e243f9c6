"""The data folder: its lock, and the files of its models."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import filelock

from tsdt_service._api.limits import NAME_PATTERN
from tsdt_service._disk.model_file import ModelFile, connect
from tsdt_service._disk.snapshot import Snapshot

_SUFFIX = ".sqlite"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Create the folder and keep other servers out, for as long as this process lives."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / "lock").acquire(blocking=False)
        except filelock.Timeout:
            raise OSError(f"another server is using {self.path}") from None
        with lock:
            yield

    def names(self) -> list[str]:
        stems = (path.stem for path in self.path.glob(f"*{_SUFFIX}"))
        names = (re.sub(r"\+(.)", lambda escaped: escaped[1].upper(), stem) for stem in stems)
        return sorted(n for n in names if re.match(NAME_PATTERN, n) and self.file_of(n).exists())

    def file_of(self, name: str) -> Path:
        """`Churn` is `+churn.sqlite`, since some file systems would take it for `churn`."""
        if not re.fullmatch(NAME_PATTERN, name):
            raise ValueError("not a model's name")
        return self.path / (re.sub("[A-Z]", lambda upper: f"+{upper[0].lower()}", name) + _SUFFIX)

    def create(self, name: str, snapshot: Snapshot) -> None:
        self._place(name, partial(ModelFile.write_new, snapshot=snapshot))

    def delete(self, name: str) -> None:
        _remove(self.file_of(name))
        _sync(self.path)

    def copy_to(self, other: "Folder", name: str) -> None:
        """Copy a model as it is at one moment, even while a server writes to it."""

        def copy(draft: Path) -> None:
            with (
                closing(connect(self.file_of(name), "rw")) as source,
                closing(connect(draft, "rwc")) as target,
            ):
                source.backup(target)
            with closing(ModelFile(draft)) as file:
                file.verify()

        other._place(name, copy)

    def _place(self, name: str, write: Callable[[Path], None]) -> None:
        """A model's file appears whole or not at all."""
        path = self.file_of(name)
        draft = path.with_suffix(".draft")
        _remove(draft)
        try:
            write(draft)
            _sync(draft)
            _remove(path)  # SQLite would apply a deleted namesake's leftover log to it
            draft.rename(path)
        finally:
            _remove(draft)
        _sync(self.path)


def _remove(database: Path) -> None:
    for ending in ("", "-wal", "-shm"):
        Path(f"{database}{ending}").unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
