"""The rival first splits that the page lists."""

from collections.abc import Sequence
from typing import Any

from tsdt_stream._engine import RootSplit

_MOST_SPLITS = 6


def shortlist(rivals: Sequence[RootSplit]) -> list[dict[str, Any]]:
    """The split in use, no split at all, and the best on each of a few features; best first."""
    best: dict[Any, RootSplit] = {}
    for rival in sorted(rivals, key=lambda r: (not r.is_served, r.feature is not None, -r.mean)):
        best.setdefault(rival.feature, rival)
    listed = sorted([*best.values()][: 1 + _MOST_SPLITS], key=lambda rival: -rival.mean)
    return [
        {
            "split": rival.question,
            "mean": rival.mean,
            "std": rival.std,
            "is_served": rival.is_served,
        }
        for rival in listed
    ]
