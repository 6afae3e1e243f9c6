"""What an untrusted file would take once unpacked, told from its header before any of it is."""

import json
import zipfile
from typing import IO

from tsdt_stream._core.errors import ModelFileError
from tsdt_stream._core.limits import MAX_CATEGORIES, MAX_FEATURES
from tsdt_stream._storage.archive import reporting_damage
from tsdt_stream._storage.container import HEADER, check_entries

_MAX_HEADER_BYTES = 16 * 2**20
_MAX_NODES = 20_000
_MAX_ORDERED_NODES = 2000  # Under `monotone`, leaves are compared in pairs.
_BYTES_PER_COUNT = 64  # in all the arrays that are by node and by class


def check_sizes(file: IO[bytes], learners: tuple[str, ...], max_size: int) -> None:
    """`max_size` is in MiB."""
    with reporting_damage(), zipfile.ZipFile(file) as members:
        check_entries(members, file)
        _limit("bytes in its header", members.getinfo(HEADER).file_size, _MAX_HEADER_BYTES)
        header = json.loads(members.read(HEADER))
        if header["learner"] not in learners:
            raise ModelFileError(f"the {header['learner']!s:.40} learner does not offer uploads")
        settings, features = header["settings"], header["features"]
        # No migration has run yet, and formats keep the trees of earlier concepts in two places.
        trees = [header["tree"], (header.get("fallback") or {}).get("structure", ())]
        trees += [tree for _, _, tree in header.get("length", {}).get("asides", ())]
        n_nodes, n_rows = max(map(len, trees)), header.get("n_rows", 0)
        _limit("MiB as its max_size", settings["max_size"], max_size)
        _limit("features", len(features), MAX_FEATURES)
        _limit(
            "categories",
            max((len(known or ()) for _, known in features), default=0),
            MAX_CATEGORIES,
        )
        _limit("nodes", n_nodes, _MAX_ORDERED_NODES if settings.get("monotone") else _MAX_NODES)
        n_bytes = int(n_rows) * 8 * (4 + len(features))
        n_bytes += _BYTES_PER_COUNT * n_nodes * len(header["classes"])
        _limit("MiB once unpacked", n_bytes >> 20, max_size)


def _limit(what: str, found: float, most: int) -> None:
    if found > most:
        raise ModelFileError(f"the model has {found:,} {what}, and the limit is {most:,}")
