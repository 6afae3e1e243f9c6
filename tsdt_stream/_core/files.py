"""What a file that holds rows needs: to be its owner's alone, and to outlast a loss of power."""

import errno
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

if sys.platform != "win32":
    import fcntl

OWNER_ONLY = 0o600
_NOT_OFFERED = (errno.EINVAL, errno.ENOTSUP, errno.ENOTTY)


def sync(path: Path) -> None:
    """Put a file, or a folder's list of names, on the disk as surely as SQLite puts a commit."""
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
        # On macOS, fsync leaves the data in the drive's cache.
        if sys.platform != "win32" and hasattr(fcntl, "F_FULLFSYNC"):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    except OSError as error:
        if error.errno not in _NOT_OFFERED:  # A network share may offer no more than it has done.
            raise
    finally:
        os.close(descriptor)


def restrict(path: Path, most: int = OWNER_ONLY) -> None:
    """Take from a file each permission that `most` lacks, and give it none."""
    mode = path.stat().st_mode & 0o777
    if mode & ~most:
        path.chmod(mode & most)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole and on disk.

    Only its owner may read it, and it has no permission that the file before it lacked.
    """
    path = path.resolve()
    draft = path.with_name(f".tsdt-{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=OWNER_ONLY)) as file:
            yield file
        sync(draft)
        with suppress(FileNotFoundError, PermissionError):  # Some file systems have no modes.
            restrict(draft, path.stat().st_mode)
        draft.replace(path)
        with suppress(PermissionError):  # Windows opens no folder, and a drop box cannot be read.
            sync(path.parent)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
