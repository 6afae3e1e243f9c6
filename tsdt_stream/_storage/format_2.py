"""The step from format 2 to format 3. Only the default learner's part differs.

Format 2 kept two sets of outputs: those of the leaves' own rows, and the served ones, which could
lean towards the latest labels. The first set stays.
"""

from typing import Any

import numpy as np

from tsdt_stream._storage.container import Archive

# For each array of records, whose fields take 8 bytes: their number, and those that stay.
_FIELDS = {
    "tally": (6, [0, 2, 4]),  # the loss, the typical weight, and the weight until a refresh
    "classes": (10, [0, 2, 3, 5, 6, 7, 8, 9]),  # all but the trackers' count and residual
    "scale": (9, [0, 1, 2, 3, 4, 5, 6]),  # all but the trackers' centre and sign
    "moments": (5, [0, 1, 2, 4]),  # all but the served prediction
}


def to_format_3(archive: Archive) -> None:
    header = archive.header
    if header["learner"] not in ("tsdt", "regressor"):
        return
    arrays: dict[str, Any] = {
        name: archive.array(name, np.float64, -1, n_fields)[:, kept]
        for name, (n_fields, kept) in _FIELDS.items()
        if name in archive
    }
    if "moments" in arrays:
        means, squares, _, predictions = arrays["moments"].T
        is_exact = (squares == 0) & (archive.array("counts", np.float64, len(means)) > 0)
        if not header["settings"].get("monotone"):
            predictions[is_exact] = means[is_exact]
    arrays |= {"patience": np.zeros(len(header["tree"])), "merged": np.empty(0, np.int32)}
    n_features = len(archive.array("has_minus_infinity", np.uint8, -1))
    arrays |= {"record": np.empty(0), "bin_columns": np.arange(n_features, dtype=np.int32)}
    archive.update({"length": _length(header), "measured_delay": 0}, arrays)


def _length(header: dict[str, Any]) -> dict[str, Any]:
    """Rows before the concept's start stay aside, with the tree that was kept for them."""
    start, n_seen = header["concept"]["start"], header["n_seen"]
    fallback = header["fallback"] or {"start": 0, "structure": header["tree"]}
    asides = [[fallback["start"], start, fallback["structure"]]] if start else []
    return {
        **header["concept"],
        "since": start,
        "asides": asides,
        "changed_at": n_seen if start else 0,
        "is_awake": bool(start),
        "due": [n_seen + 1, n_seen + 1, 2**62, n_seen + 1, n_seen + 1],
    }
