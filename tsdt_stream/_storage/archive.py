"""The container: a zip of one JSON header and NumPy arrays, each under a checksum."""

import json
import os
import secrets
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tsdt_stream._core.errors import ModelFileError, require
from tsdt_stream._storage.migrations import current_format, migrate

Contents = tuple[dict[str, Any], dict[str, NDArray[Any]]]  # a header, and arrays
_HEADER = "model.json"
_MAX_MEMBERS = 32  # a model has at most half as many
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ArithmeticError,
    AttributeError, LookupError, TypeError, ValueError,
)  # fmt: skip


class Archive:
    def __init__(self, members: zipfile.ZipFile) -> None:
        # Nothing is compressed, so nothing takes more memory than it takes on disk.
        entries = members.infolist()
        require(all(m.compress_type == zipfile.ZIP_STORED for m in entries), "it has been repacked")
        require(len(entries) <= _MAX_MEMBERS, "it has too many parts")
        self.header: dict[str, Any] = json.loads(members.read(_HEADER))
        self._members = {name: members.read(name) for name in members.namelist()}
        migrate(self.header, self._members)

    def array(self, name: str, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
        """An array of a known type and shape, in which the first size may be -1 for any."""
        kind = np.dtype(dtype)
        data = np.frombuffer(self._members[name], kind.newbyteorder("<"))
        return data.reshape(shape).astype(kind)


def write_archive(
    file: IO[bytes], header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    with zipfile.ZipFile(file, "w") as members:
        # A bare `ZipInfo` has a fixed date, so that equal models give equal bytes.
        text = json.dumps({"format": current_format(), **header}, default=np.generic.item)
        members.writestr(zipfile.ZipInfo(_HEADER), text)
        for name, array in arrays.items():
            data = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
            members.writestr(zipfile.ZipInfo(name), data.reshape(-1).view(np.uint8).data)


@contextmanager
def open_archive(file: IO[bytes]) -> Iterator[Archive]:
    """Whatever goes wrong while the archive is read becomes a `ModelFileError`."""
    try:
        with zipfile.ZipFile(file) as members:
            yield Archive(members)
    except ModelFileError:
        raise
    except _DAMAGE as error:
        raise ModelFileError(f"the file is damaged, or is not a saved model ({error})") from error


def within(values: NDArray[Any], limit: Any, lowest: Any = 0) -> bool:
    return bool(np.all((values >= lowest) & (values < limit)))


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole and on disk."""
    path = path.resolve()
    draft = path.with_name(f".tsdt-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
