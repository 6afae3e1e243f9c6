"""What a model's features and labels hold, so that a sender can read more rows alike."""

from collections.abc import Iterable
from typing import Any

from tsdt_stream._data.kinds import is_marker
from tsdt_stream._data.scalars import Scalar
from tsdt_stream._engine import Engine


def kinds_of(engine: Engine) -> dict[str, Any]:
    """As `Engine.features` and `classes`, with one blank of each type in place of the values."""
    features = {
        name: _blanks(known) if isinstance(known, list) else known
        for name, known in engine.features.items()
    }
    decided = {name: known for name, known in features.items() if known != []}
    return {"features": decided, "classes": _blanks(engine.classes)}


def _blanks(values: Iterable[Scalar]) -> list[Scalar]:
    return [kind() for kind in {type(value) for value in values if not is_marker(value)}]
