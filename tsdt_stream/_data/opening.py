"""Opens what users give, nested values and times, into the features that a schema has."""

from collections.abc import Mapping
from typing import Any

from tsdt_stream._core.errors import InvalidRowError
from tsdt_stream._data.nesting import flatten, flatten_columns
from tsdt_stream._data.scalars import Name, Scalar, as_row, clean_row, show
from tsdt_stream._data.schema import Schema, TimedRow
from tsdt_stream._data.times import (
    Zone,
    column_parts,
    holds_times,
    is_time,
    parts_of,
    read_time,
    zone_of,
)


def read_row(schema: Schema, x: object) -> dict[Name, Scalar]:
    """The values that are present, as built-in types. Of an excluded one, only the name."""
    flat = flatten(as_row(x), schema.is_wanted)
    times = {
        name: read_time(name, value)
        for name, value in flat.items()
        if _is_time(schema, name, is_typed=is_time(value))
    }
    zones = {n: schema.zones.get(n, zone_of(t)) for n, t in times.items() if t is not None}
    if times:
        parts = {n: {} if t is None else parts_of(t, zones[n]) for n, t in times.items()}
        flat = flatten({**flat, **parts}, schema.is_wanted)
    if named := schema.excluded and schema.excluded.met_in(flat):
        flat = {n: v for n, v in flat.items() if schema.is_wanted(n)} | dict.fromkeys(named, 0.0)
    if zones.keys() <= schema.zones.keys():
        return clean_row(flat)
    row = TimedRow(clean_row(flat))
    row.zones = zones
    return row


def flat_columns(
    schema: Schema, given: Mapping[Any, Any]
) -> tuple[dict[Name, Any], dict[Name, Zone]]:
    """A column for each part of what is nested or is a time; and the zones of new times."""
    columns, parts, zones = flatten_columns(given, schema.is_wanted), {}, dict[Name, Zone]()
    for name, column in columns.items():
        if _is_time(schema, name, is_typed=holds_times(column)):
            parts[name], found = column_parts(name, column, schema.zones)
            zones |= {} if name in schema.zones else found
    return flatten_columns(columns | parts, schema.is_wanted) if parts else columns, zones


def _is_time(schema: Schema, name: Name, *, is_typed: bool) -> bool:
    if name in schema.excluded or not (
        is_typed or name in schema.zones or name in (schema.named_times or ())
    ):
        return False
    if schema.named_times is None:
        raise InvalidRowError(
            f"feature {show(name)} is a time, which only the default learner takes; give this "
            "one the hour or the weekday"
        )
    if name in schema.columns and not (name in schema.vocabularies and schema.is_undecided(name)):
        raise InvalidRowError(
            f"feature {show(name)} has held other values, but got a time; if all are times, "
            "list it in time_attributes"
        )
    return True
