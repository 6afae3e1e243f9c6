"""Brings a saved model of an earlier format up to this release's.

A new parameter needs no step here: its declaration says what value older models take.
"""

from collections.abc import Callable
from typing import Any

from tsdt_stream._core.errors import ModelFileError

# Changes a model's header and the bytes of its arrays, in place.
Migration = Callable[[dict[str, Any], dict[str, bytes]], None]

MIGRATIONS: list[Migration] = []  # The first leads from format 1 to format 2, and so on.


def current_format() -> int:
    return 1 + len(MIGRATIONS)


def migrate(header: dict[str, Any], arrays: dict[str, bytes]) -> None:
    if (found := header["format"]) not in range(1, current_format() + 1):
        raise ModelFileError(
            f"the model is in format {found!r}, and this release reads formats up to "
            f"{current_format()}; upgrade tsdt-stream"
        )
    for migration in MIGRATIONS[found - 1 :]:
        migration(header, arrays)
