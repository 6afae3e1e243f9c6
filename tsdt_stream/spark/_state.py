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

# Spark refuses a checkpoint whose schema differs, so whatever may change lives in these columns.
SCHEMA = "model binary, tally string"
# A migration changes the tally's fields in place. The first leads from format 1 to 2, and so on.
# The saved model inside has a separate format and separate migrations.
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
        fields, latest = json.loads(tally), 1 + len(MIGRATIONS)
        if (found := fields.pop("format")) not in range(1, latest + 1):
            raise ModelFileError(
                f"the state is in format {found!r}, and this release reads formats up to {latest}; "
                "upgrade tsdt-stream"
            )
        for migration in MIGRATIONS[found - 1 :]:
            migration(fields)
        file = io.BytesIO(_CODEC.decompress(model, fields.pop("size"), asbytes=True))
        return cls(Engine.load(file), Tally(**fields))
