"""What Spark keeps for a key: a saved model, compressed, and a tally of its rows."""

import dataclasses
import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from tsdt_stream import ModelFileError
from tsdt_stream._engine import Engine

# Spark refuses a checkpoint whose schema differs, so whatever may change lives inside these two.
SCHEMA = "model binary, tally string"
# Each changes the tally's fields in place. The first leads from format 1 to format 2, and so on.
# The saved model inside has a format and migrations of its own.
MIGRATIONS: list[Callable[[dict[str, Any]], None]] = []
_CODEC = pa.Codec("zstd", compression_level=1)


@dataclass
class Tally:
    last_order: float | None = None  # the highest among the rows learnt
    n_late: int = 0
    n_bad: int = 0
    error: str | None = None  # why the latest bad row was left out
    errors: list[list[float]] | None = None  # a regression's `RunningMean` and `ErrorSums`


@dataclass
class KeyState:
    engine: Engine
    tally: Tally

    def pack(self) -> tuple[bytes, str]:
        self.engine.dump(file := io.BytesIO())
        header = {"format": 1 + len(MIGRATIONS), "size": file.tell()}
        fields = dataclasses.asdict(self.tally)
        if self.tally.errors is None:
            del fields["errors"]
        tally = json.dumps(header | fields)
        return _CODEC.compress(file.getbuffer(), asbytes=True), tally

    @classmethod
    def unpack(cls, model: bytes, tally: str) -> Self:
        file, own = open_state(model, tally)
        return cls(Engine.load(file), own)


def open_state(model: bytes, tally: str) -> tuple[io.BytesIO, Tally]:
    """A key's saved model, and its tally in this release's format."""
    fields, latest = json.loads(tally), 1 + len(MIGRATIONS)
    if (found := fields.pop("format")) not in range(1, latest + 1):
        raise ModelFileError(
            f"the state is in format {found!r}, and this release reads formats up to {latest}; "
            "upgrade tsdt-stream"
        )
    for migration in MIGRATIONS[found - 1 :]:
        migration(fields)
    return io.BytesIO(_CODEC.decompress(model, fields.pop("size"), asbytes=True)), Tally(**fields)
