"""The trees that clients have read lately, so that a release can be exactly one of them."""

import time
import zlib
from collections import OrderedDict
from typing import NamedTuple

KEPT_SECONDS, KEPT_BYTES = 3600, 64 * 2**20
_ENTRY_BYTES = 500


class _Read(NamedTuple):
    time: float
    version: tuple[str, str, int] | None  # with the model's name and instance
    packed: bytes


class ReadTrees:
    """Used only on the event loop. Past `KEPT_BYTES`, the trees read longest ago leave."""

    def __init__(self) -> None:
        self._by_tag: OrderedDict[tuple[str, str], _Read] = OrderedDict()
        self._last_tags: dict[tuple[str, str, int], str] = {}
        self._n_bytes = 0

    def keep(
        self, name: str, instance: str, tag: str, version: int | None, document: bytes
    ) -> None:
        """The tree becomes the last that was read of `version`, if that is given."""
        of_version = None if version is None else (name, instance, version)
        if known := self._by_tag.pop((name, tag), None):
            packed, kept_as = known.packed, of_version or known.version
        else:
            self._n_bytes += _ENTRY_BYTES + len(packed := zlib.compress(document, 1))
            kept_as = of_version
        self._by_tag[name, tag] = _Read(time.monotonic(), kept_as, packed)
        if of_version:
            self._last_tags[of_version] = tag
        while self._n_bytes > KEPT_BYTES:
            (_, oldest), read = self._by_tag.popitem(last=False)
            self._n_bytes -= _ENTRY_BYTES + len(read.packed)
            if read.version and self._last_tags.get(read.version) == oldest:
                del self._last_tags[read.version]

    def under(self, name: str, tag: str) -> bytes | None:
        read = self._by_tag.get((name, tag))
        is_kept = read and time.monotonic() - read.time <= KEPT_SECONDS
        return zlib.decompress(read.packed) if read and is_kept else None

    def last_of(self, name: str, instance: str, version: int) -> bytes | None:
        read = self._by_tag.get((name, self._last_tags.get((name, instance, version), "")))
        return zlib.decompress(read.packed) if read else None
