"""A schema's part of a saved model's header."""

from typing import Any

from tsdt_stream._data.schema import Schema
from tsdt_stream._tree.structure import as_tuples


def describe_schema(schema: Schema) -> dict[str, Any]:
    header = {"features": schema.features(), "classes": schema.labels, "full": sorted(schema.full)}
    return header | ({"withheld": sorted(schema.withheld, key=repr)} if schema.withheld else {})


def restore_schema(schema: Schema, header: dict[str, Any]) -> None:
    schema.set_features(as_tuples(header["features"]))
    schema.full = frozenset(header["full"])
    schema.withheld = frozenset(as_tuples(header.get("withheld", [])))
    for label in header["classes"]:
        schema.add_class(label)
