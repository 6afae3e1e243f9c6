"""SQLite itself would not notice a changed byte in a value."""

import zlib
from functools import reduce

from tsdt_service._errors import DamagedError


def checksum(*parts: bytes) -> int:
    require(all(isinstance(part, bytes) for part in parts), "a field has the wrong type")
    return reduce(lambda so_far, part: zlib.crc32(part, so_far), parts, 0)


def require(condition: bool, fault: str) -> None:
    if not condition:
        raise DamagedError(fault)
