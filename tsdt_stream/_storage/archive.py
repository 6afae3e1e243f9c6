"""A saved model's file: written in this release's format, and read from that of any so far.

A new parameter needs no migration if older models are right with its default.
"""

import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

from numpy.typing import NDArray

from tsdt_stream._core.errors import ModelFileError
from tsdt_stream._storage.container import Archive, write_container
from tsdt_stream._storage.format_1 import to_format_2
from tsdt_stream._storage.format_2 import to_format_3

# Each changes an archive in place. The first leads from format 1 to format 2, and so on.
MIGRATIONS: list[Callable[[Archive], None]] = [to_format_2, to_format_3]

_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ArithmeticError,
    AttributeError, LookupError, TypeError, ValueError,
)  # fmt: skip


def write_archive(
    file: IO[bytes], header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    write_container(file, {"format": 1 + len(MIGRATIONS), **header}, arrays)


@contextmanager
def open_archive(file: IO[bytes]) -> Iterator[Archive]:
    with reporting_damage():
        archive = Archive(file)
        if (found := archive.header["format"]) not in range(1, 2 + len(MIGRATIONS)):
            raise ModelFileError(
                f"the model is in format {found!r}, and this release reads formats up to "
                f"{1 + len(MIGRATIONS)}; upgrade tsdt-stream"
            )
        for migration in MIGRATIONS[found - 1 :]:
            migration(archive)
        yield archive


@contextmanager
def reporting_damage() -> Iterator[None]:
    """Whatever goes wrong while a file is read becomes a `ModelFileError`."""
    try:
        yield
    except ModelFileError:
        raise
    except _DAMAGE as error:
        raise ModelFileError(f"the file is damaged, or is not a saved model ({error})") from error
