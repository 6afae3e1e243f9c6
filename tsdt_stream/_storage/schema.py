"""A schema's part of a saved model's header."""

from typing import Any

from tsdt_stream._data.schema import Schema
from tsdt_stream._tree.structure import as_tuples

_SETS_OF_NAMES = ("withheld", "typed", "takes_text")


def describe_schema(schema: Schema) -> dict[str, Any]:
    header = {"features": schema.features(), "classes": schema.labels, "full": sorted(schema.full)}
    named = {key: sorted(getattr(schema, key), key=repr) for key in _SETS_OF_NAMES}
    return header | {
        key: value for key, value in (named | {"notes": schema.notes}).items() if value
    }


def restore_schema(schema: Schema, header: dict[str, Any]) -> None:
    schema.set_features(as_tuples(header["features"]))
    schema.full = frozenset(header["full"])
    schema.notes = dict(header.get("notes", {}))
    for key in _SETS_OF_NAMES:
        setattr(schema, key, frozenset(as_tuples(header.get(key, []))))
    for label in header["classes"]:
        schema.add_class(label)
