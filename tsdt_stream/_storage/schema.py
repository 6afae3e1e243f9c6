"""A schema's part of a saved model's header."""

from typing import Any

from tsdt_stream._data.schema import Schema
from tsdt_stream._data.times import checked_zone
from tsdt_stream._tree.structure import as_tuples

_SETS_OF_NAMES = ("withheld", "typed", "takes_text")


def describe_schema(schema: Schema) -> dict[str, Any]:
    header = {"features": schema.features(), "classes": schema.labels, "full": sorted(schema.full)}
    named = {key: sorted(getattr(schema, key), key=repr) for key in _SETS_OF_NAMES}
    orders = [(name, list(order.items())) for name, order in schema.orders.items()]
    others = {"notes": schema.notes, "zones": list(schema.zones.items()), "orders": orders}
    return header | {key: value for key, value in (named | others).items() if value}


def restore_schema(schema: Schema, header: dict[str, Any]) -> None:
    zones, orders = (as_tuples(header.get(key, [])) for key in ("zones", "orders"))
    schema.zones = {name: zone and checked_zone(zone) for name, zone in zones}
    schema.orders = {name: {c: float(rank) for c, rank in order} for name, order in orders}
    schema.set_features(as_tuples(header["features"]))
    schema.full = frozenset(header["full"])
    schema.notes = dict(header.get("notes", {}))
    for key in _SETS_OF_NAMES:
        setattr(schema, key, frozenset(as_tuples(header.get(key, []))))
    for label in header["classes"]:
        schema.add_class(label)
