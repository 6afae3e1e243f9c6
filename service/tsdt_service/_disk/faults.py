"""Tells apart a disk that has failed and may recover, a damaged file, and a bug in the service."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from tsdt_service._api.errors import DamagedError, FaultError, StorageError
from tsdt_stream import ModelFileError

_log = logging.getLogger("tsdt")
_FAULTS_OF_CONTENT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_FAULTS_OF_OURS = (None, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISUSE)


@contextmanager
def on_disk(name: str) -> Iterator[None]:
    """Turns any failure of a model's file into the refusal that says whose fault it is."""
    try:
        yield
    except DamagedError as error:
        raise _damaged(name, str(error)) from error
    except OSError as error:
        raise _failed(name, error.strerror) from error
    except sqlite3.Error as error:
        code = error.sqlite_errorcode & 0xFF if hasattr(error, "sqlite_errorcode") else None
        if code in _FAULTS_OF_CONTENT or str(error).startswith("no such table"):
            raise _damaged(name, str(error)) from error
        if code in _FAULTS_OF_OURS:
            _log.exception("model failed", extra={"model": name})
            raise FaultError(f"tsdt-stream failed on the file of {name!r} ({error})") from error
        raise _failed(name, str(error)) from error


@contextmanager
def rebuilding(name: str) -> Iterator[None]:
    """Turns an error into a `FaultError`, for work on contents that passed their checksums."""
    try:
        yield
    except (DamagedError, FaultError, StorageError):
        raise
    except Exception as error:
        _log.exception("model failed", extra={"model": name})
        # Other messages could quote a feature's value, which the read token must not show.
        is_plain = isinstance(error, ModelFileError) and not error.__cause__
        cause = str(error) if is_plain else type(error.__cause__ or error).__name__
        raise FaultError(
            f"tsdt-stream failed to rebuild the model {name!r} ({cause}). Its file passes its "
            "checksums, so keep it; the server's log says where the fault lies"
        ) from error


def _failed(name: str, cause: str | None) -> StorageError:
    _log.error("storage failed", extra={"model": name, "cause": cause})
    return StorageError(f"the disk failed ({cause}); try again")


def _damaged(name: str, cause: str | None) -> DamagedError:
    _log.error("model damaged", extra={"model": name, "cause": cause})
    return DamagedError(f"the model {name!r} is damaged or unreadable: {cause}")
