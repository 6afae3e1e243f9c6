"""A reviewer's constraints, and how they are checked."""

import numbers
from collections.abc import Collection, Hashable, Mapping
from typing import Any

from tsdt_stream._data.scalars import clean_name, show

Directions = Mapping[Any, int] | None


def check_directions(name: str, directions: Any) -> Directions:
    if not isinstance(directions, Mapping):
        raise ValueError(f"{name} must be a dict from features to 1 or -1, not {show(directions)}")
    for feature, sign in directions.items():
        if not isinstance(sign, numbers.Real) or isinstance(sign, bool) or sign not in (1, 0, -1):
            raise ValueError(
                f"in {name}, the direction of {show(feature)} must be 1 (rising), -1 (falling) "
                f"or 0 (free), not {show(sign)}"
            )
    return {clean_name(feature): int(sign) for feature, sign in directions.items()}


def check_apart(directions: Directions, names: Collection[Hashable] | None, cause: str) -> None:
    if both := [name for name in names or () if (directions or {}).get(name)]:
        raise ValueError(f"monotone has a direction for {show(both[0])}, which {cause}")
