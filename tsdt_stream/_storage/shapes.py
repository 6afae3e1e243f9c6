"""A tree's structure to and from JSON."""

from typing import Any

from tsdt_stream._encoding.encoder import Encoder
from tsdt_stream._storage.archive import require
from tsdt_stream._tree.shape import CategoricalSplit, NumericSplit, Shape, Split


def shape_to_json(shape: Shape) -> list[dict[str, Any] | None]:
    return [split._asdict() if split else None for split in shape.nodes]


def shape_from_json(nodes: list[dict[str, Any] | None], encoder: Encoder) -> Shape:
    splits = [_split_from_json(node, encoder) if node else None for node in nodes]
    n_placed = 1
    for node, split in enumerate(splits):
        require(node < n_placed, "a node has no parent")
        if split is not None:
            require(split.first_child == n_placed, "a split's children are out of place")
            n_placed += split.n_children
    require(n_placed == len(splits), "a split lacks children")
    return Shape(splits)


def _split_from_json(node: dict[str, Any], encoder: Encoder) -> Split:
    fields = {key: as_tuples(value) for key, value in node.items()}
    is_categorical = fields["feature"] in encoder.vocabularies
    split = CategoricalSplit(**fields) if is_categorical else NumericSplit(**fields)
    routes = {split.missing, fields.get("other", 0)}
    require(routes <= set(range(split.n_children)), "a route leads to no child")
    return split


def as_tuples(value: Any) -> Any:
    """JSON has only lists, where names and groups of categories were tuples."""
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value
