"""A reviewer's constraints: how they are checked, and what is said where one does not apply."""

import numbers
from collections.abc import Collection, Hashable, Iterator, Mapping
from typing import Any

from tsdt_stream._data.scalars import clean_name, show, suggestion
from tsdt_stream._data.schema import Schema
from tsdt_stream._stream.contract import Finding
from tsdt_stream._stream.warnings import NOT_YET

Directions = Mapping[Any, int] | None
_FEWEST_ROWS = 100  # by which a feature that is often missing has come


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


def doubtful_constraints(schema: Schema, min_leaf_rows: int, n_held: int) -> Iterator[Finding]:
    unmet = [("exclude", name) for name in sorted(schema.excluded - schema.withheld, key=repr)]
    unmet += [("monotone", name) for name in schema.monotone if name not in schema.columns]
    absent = schema.nominal - schema.columns.keys() - schema.excluded
    if n_held >= _FEWEST_ROWS:
        unmet += [("nominal_attributes", name) for name in sorted(absent, key=repr)]
    for parameter, name in unmet if n_held else ():
        yield (
            (parameter, name),
            f"{parameter} has {show(name)}, which no row has had, so it does nothing"
            f"{suggestion(name, schema.columns) or '; check how it is spelt'}",
        )
    if min_leaf_rows > 1 and 0 < n_held < 2 * min_leaf_rows:
        yield (
            (NOT_YET, "split"),
            f"the {n_held:,} rows held are too few for "
            f"{'two leaves' if n_held >= min_leaf_rows else 'even one leaf'} of min_leaf_rows, "
            f"{min_leaf_rows:,}; give more rows, or lower it",
        )
