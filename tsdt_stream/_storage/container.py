"""The container: a zip of one JSON header and NumPy arrays, each under a checksum."""

import json
import os
import zipfile
from collections.abc import Mapping
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tsdt_stream._core.errors import require

Contents = tuple[dict[str, Any], dict[str, NDArray[Any]]]  # a header, and arrays
HEADER = "model.json"
_MAX_MEMBERS = 64  # a model has at most half as many


class Archive:
    def __init__(self, file: IO[bytes]) -> None:
        with zipfile.ZipFile(file) as members:
            check_entries(members, file)
            self._members: dict[str, Any] = {
                name: members.read(name) for name in members.namelist()
            }
        self.header: dict[str, Any] = json.loads(self._members[HEADER])

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def array(self, name: str, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
        """An array of a known type and shape, in which the first size may be -1 for any."""
        kind = np.dtype(dtype)
        data = np.frombuffer(self._members[name], kind.newbyteorder("<"))
        return data.reshape(shape).astype(kind)

    def update(self, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
        """For migrations."""
        self.header.update(header)
        self._members |= {name: _as_bytes(array) for name, array in arrays.items()}


def check_entries(members: zipfile.ZipFile, file: IO[bytes]) -> None:
    """Nothing is compressed or overlaps, so nothing takes more memory than it takes on disk."""
    entries = members.infolist()
    is_stored = all(entry.compress_type == zipfile.ZIP_STORED for entry in entries)
    require(is_stored, "it has been repacked")
    require(len(entries) <= _MAX_MEMBERS, "it has too many parts")
    n_bytes = sum(max(entry.file_size, entry.compress_size) for entry in entries)
    require(n_bytes <= file.seek(0, os.SEEK_END), "its parts are larger than it is")


def write_container(
    file: IO[bytes], header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    with zipfile.ZipFile(file, "w") as members:
        # A bare `ZipInfo` has a fixed date, so that equal models give equal bytes.
        members.writestr(zipfile.ZipInfo(HEADER), json.dumps(header, default=np.generic.item))
        for name, array in arrays.items():
            members.writestr(zipfile.ZipInfo(name), _as_bytes(array))


def within(values: NDArray[Any], limit: Any, lowest: Any = 0) -> bool:
    return bool(np.all((values >= lowest) & (values < limit)))


def _as_bytes(array: NDArray[Any]) -> memoryview:
    return (
        np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view(np.uint8).data
    )
