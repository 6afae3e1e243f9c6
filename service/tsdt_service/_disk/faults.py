"""Tells a disk that has failed, and may recover, from a file that is damaged."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from tsdt_service._errors import DamagedError, RefusalError, StorageError

_log = logging.getLogger("tsdt")
_FAULTS_OF_CONTENT = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@contextmanager
def writing(name: str) -> Iterator[None]:
    """Turns a failure of the disk into a `StorageError`."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else str(error)
        if getattr(error, "sqlite_errorcode", -1) & 0xFF in _FAULTS_OF_CONTENT:
            raise _damaged(name, cause) from error
        _log.error("storage failed", extra={"model": name, "cause": cause})
        raise StorageError(f"the disk failed ({cause}); try again") from error


@contextmanager
def reading(name: str) -> Iterator[None]:
    """As `writing`, and what cannot be understood becomes a `DamagedError`."""
    with writing(name):
        try:
            yield
        except DamagedError as error:
            raise _damaged(name, str(error)) from error
        except (RefusalError, ValueError, TypeError, LookupError) as error:
            # The message could quote a feature's value, which the logs must not hold.
            raise _damaged(name, f"its contents raised {type(error).__name__}") from error


def _damaged(name: str, cause: str | None) -> DamagedError:
    _log.error("model damaged", extra={"model": name, "cause": cause})
    return DamagedError(f"the model {name!r} is damaged or unreadable: {cause}")
