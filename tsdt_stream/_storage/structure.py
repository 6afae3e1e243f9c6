"""A tree's structure to and from JSON."""

from typing import Any

from tsdt_stream._core.errors import require
from tsdt_stream._data.schema import Schema
from tsdt_stream._tree.structure import (
    CategoricalSplit,
    NumericSplit,
    Split,
    Structure,
    as_tuples,
    in_context,
)

_OF_SCHEMA = ("time", "levels")


def structure_to_json(structure: Structure) -> list[dict[str, Any] | None]:
    """A field that has its default, or follows from the schema, is left out."""
    return [
        {
            k: v
            for k, v in split._asdict().items()
            if (v and k not in _OF_SCHEMA) or k not in split._field_defaults
        }
        if split
        else None
        for split in structure.nodes
    ]


def structure_from_json(nodes: list[dict[str, Any] | None], schema: Schema) -> Structure:
    splits = [_split_from_json(node, schema) if node else None for node in nodes]
    n_placed = 1
    for node, split in enumerate(splits):
        require(node < n_placed, "a node has no parent")
        if split is not None:
            require(split.first_child == n_placed, "a split's children are out of place")
            n_placed += split.n_children
    require(n_placed == len(splits), "a split lacks children")
    return Structure(splits)


def _split_from_json(node: dict[str, Any], schema: Schema) -> Split:
    fields = {key: as_tuples(value) for key, value in node.items()}
    is_categorical = fields["feature"] in schema.vocabularies
    split = CategoricalSplit(**fields) if is_categorical else NumericSplit(**fields)
    routes = {split.missing, fields.get("other", 0)}
    require(routes <= set(range(split.n_children)), "a route leads to no child")
    return in_context(split, schema)
