"""The rival first splits that the page lists."""

from collections.abc import Sequence
from typing import Any

from tsdt_stream._exports.wording import question
from tsdt_stream._tree.rival import Rival
from tsdt_stream._tree.shape import Split

_MOST_SPLITS = 6


def shortlist(rivals: Sequence[Rival], served: Split | None) -> list[dict[str, Any]]:
    """The split in use, no split at all, and the best on each of a few features; best first."""
    best: dict[Any, Rival] = {}
    in_use = _name(served)
    for rival in sorted(rivals, key=lambda r: (_name(r.split) != in_use, bool(r.split), -r.mean)):
        best.setdefault(rival.split and (rival.split.feature,), rival)
    listed = sorted([*best.values()][: 1 + _MOST_SPLITS], key=lambda rival: -rival.mean)
    return [
        {"split": _name(split), "mean": mean, "std": std, "is_served": _name(split) == in_use}
        for split, mean, std in listed
    ]


def _name(split: Split | None) -> str:
    return question(split) if split else "No split"
