"""The kinds of value that a saved model has learnt."""

from collections.abc import Hashable, Iterable
from typing import Any

from tsdt_cli.files.kinds import Kind
from tsdt_stream._data.schema import Features


def feature_kinds(features: Features) -> dict[Hashable, Kind]:
    """A file must be read as the model's rows were, or "1" would be another category than 1."""
    return {name: "number" if known is None else kind_of(known) for name, known in features.items()}


def kind_of(values: Iterable[Any]) -> Kind:
    types = set(map(type, values))
    return "text" if str in types or not types else "boolean" if types == {bool} else "number"
