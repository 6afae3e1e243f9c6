"""Checksums for stored values, since SQLite would not notice a changed byte in one."""

import zlib

from tsdt_service._api.errors import DamagedError


def checksum(*parts: bytes) -> int:
    total = 0
    for part in parts:
        require(type(part) is bytes, "a field has the wrong type")
        total = zlib.crc32(part, total)
    return total


def require(condition: bool, fault: str) -> None:
    if not condition:
        raise DamagedError(fault)
