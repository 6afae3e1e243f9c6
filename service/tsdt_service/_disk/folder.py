"""The data folder: its lock, and the files of its models."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import filelock

from tsdt_service._api.limits import NAME_PATTERN
from tsdt_service._disk.model_file import ModelFile
from tsdt_service._disk.snapshot import Snapshot
from tsdt_stream._core.files import OWNER_ONLY, replacing, restrict, sync

_SUFFIX, _DELETED = ".sqlite", ".deleted"
_HOLDS_ROWS = re.compile(r".+\.(sqlite|draft)(-wal|-shm|-journal)?")


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Create the folder and keep other servers out, for as long as this process lives."""
        missing = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in missing:
            sync(folder.parent)
        try:
            lock = filelock.FileLock(self.path / "lock", mode=OWNER_ONLY).acquire(blocking=False)
        except filelock.Timeout:
            raise OSError(f"another server is using {self.path}") from None
        with lock:
            self._restrict_files()
            yield

    def _restrict_files(self) -> None:
        """An earlier release, or a copy made by hand, may have left files that others can read."""
        for path in self.path.iterdir():
            if _HOLDS_ROWS.fullmatch(path.name) and path.is_file():
                # Only its owner may change a file's mode, and a backup's WAL may go at any time.
                with suppress(PermissionError, FileNotFoundError):
                    restrict(path)

    def names(self) -> list[str]:
        stems = (path.stem for path in self.path.iterdir() if path.suffix == _SUFFIX)
        names = (re.sub(r"\+(.)", lambda escaped: escaped[1].upper(), stem) for stem in stems)
        return sorted(n for n in names if re.match(NAME_PATTERN, n) and self.file_of(n).exists())

    def file_of(self, name: str) -> Path:
        """`Churn` is `+churn.sqlite`, since some file systems would take it for `churn`."""
        if not re.fullmatch(NAME_PATTERN, name):
            raise ValueError("not a model's name")
        return self.path / (re.sub("[A-Z]", lambda upper: f"+{upper[0].lower()}", name) + _SUFFIX)

    def create(self, name: str, snapshot: Snapshot) -> None:
        self.place(name, partial(ModelFile.write_new, snapshot=snapshot))
        self._marker_of(name).unlink(missing_ok=True)

    def delete(self, name: str, parameters: bytes | None) -> None:
        """Leave a marker with the model's parameters, unless they are None, for the defaults."""
        marker = self._marker_of(name)
        if parameters is None:
            marker.unlink(missing_ok=True)
        else:
            marker.touch(OWNER_ONLY)
            with suppress(OSError):  # A full disk must not stop a deletion.
                marker.write_bytes(parameters)
            sync(self.path)
        _remove(self.file_of(name))
        sync(self.path)

    def parameters_of_deleted(self, name: str) -> bytes | None:
        """What `delete` was given. It is empty if they are not known."""
        marker = self._marker_of(name)
        return marker.read_bytes() if marker.exists() else None

    def copy_markers_to(self, other: "Folder") -> None:
        for marker in self.path.glob(f"*{_DELETED}"):
            with suppress(FileNotFoundError), replacing(other.path / marker.name) as file:
                file.write(marker.read_bytes())

    def last_write(self) -> float | None:
        """When a model's file was last written, if there is one."""
        return max((self.file_of(name).stat().st_mtime for name in self.names()), default=None)

    def _marker_of(self, name: str) -> Path:
        return self.file_of(name).with_suffix(_DELETED)

    def place(self, name: str, write: Callable[[Path], None]) -> None:
        """A model's file appears whole or not at all."""
        path = self.file_of(name)
        draft = path.with_suffix(".draft")
        _remove(draft)
        try:
            draft.touch(OWNER_ONLY, exist_ok=False)  # SQLite gives the WAL its file's mode.
            write(draft)
            sync(draft)
            _remove(path)  # SQLite would apply a deleted namesake's leftover log to it
            draft.rename(path)
        finally:
            _remove(draft)
        sync(self.path)


def _remove(database: Path) -> None:
    for ending in ("", "-wal", "-shm", "-journal"):
        Path(f"{database}{ending}").unlink(missing_ok=True)
