"""Moves thresholds on the hour to round times of day, where that moves no row."""

from collections.abc import Sequence

import numpy as np

from tsdt_stream._data.schema import Schema
from tsdt_stream._data.times import DAY_SECONDS, HOUR, HOUR_SECONDS
from tsdt_stream._data.window import Rows
from tsdt_stream._tree.predictor import make_predictor, route
from tsdt_stream._tree.structure import NumericSplit, Split, Structure

_STEPS = (3600, 1800, 900, 300, 60, 10, 1)  # seconds, from the roundest


def with_round_times(
    nodes: Sequence[Split | None], schema: Schema, rows: Rows
) -> tuple[Split | None, ...]:
    on_hours = {
        node: split
        for node, split in enumerate(nodes)
        if isinstance(split, NumericSplit) and split.time and split.time.part == HOUR
    }
    if not on_hours:
        return tuple(nodes)
    structure, rounded = Structure(nodes), list(nodes)
    leaf_ids = route(make_predictor(structure, schema), rows.values)
    features = {split.feature for split in on_hours.values()}
    hours = {name: rows.values.column(schema.columns[name]) for name in features}
    for node, split in on_hours.items():
        is_below = np.zeros(len(nodes), np.bool_)
        is_below[node] = True
        for child, parent in structure.parents.items():
            is_below[child] |= is_below[parent]
        passing = hours[split.feature][is_below[leaf_ids]]
        low, high = passing[passing <= split.threshold], passing[passing > split.threshold]
        if len(low) and len(high):
            second = _roundest(round(low.max() * HOUR_SECONDS), round(high.min() * HOUR_SECONDS))
            if second is not None:
                rounded[node] = split._replace(threshold=(second - 0.5) / HOUR_SECONDS)
    return tuple(rounded)


def _roundest(after: int, latest: int) -> int | None:
    """Of the roundest seconds past `after` and up to `latest`, the middle one."""
    for step in _STEPS if 0 <= after < latest < DAY_SECONDS else ():
        if (first := after // step + 1) <= (last := latest // step):
            return (first + last + 1) // 2 * step
    return None
