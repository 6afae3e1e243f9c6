"""What Spark keeps for a key: a saved model, compressed, and a tally of its rows."""

import dataclasses
import io
import json
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from tsdt_stream._classifier import TSDTClassifier
from tsdt_stream._errors import ModelFileError
from tsdt_stream._storage.learners import read_learner, write_learner

# Spark refuses a checkpoint whose schema differs, so whatever may change lives inside these two.
SCHEMA = "model binary, tally string"
FORMAT = 1
_CODEC = pa.Codec("zstd", compression_level=1)


@dataclass
class Tally:
    last_order: float | None = None  # the highest among the rows learnt
    n_late: int = 0
    n_bad: int = 0
    error: str | None = None  # why the latest bad row was left out


@dataclass
class KeyState:
    model: TSDTClassifier
    tally: Tally

    def pack(self) -> tuple[bytes, str]:
        file = io.BytesIO()
        write_learner(self.model._current(), file)
        header = {"format": FORMAT, "size": file.tell(), **dataclasses.asdict(self.tally)}
        return _CODEC.compress(file.getbuffer(), asbytes=True), json.dumps(header)

    @classmethod
    def unpack(cls, model: bytes, tally: str) -> Self:
        header = json.loads(tally)
        if (found := header.pop("format")) != FORMAT:
            raise ModelFileError(
                f"the state is in format {found!r}, and this release reads format {FORMAT}; "
                "upgrade tsdt-stream"
            )
        learner: Any = read_learner(
            io.BytesIO(_CODEC.decompress(model, header.pop("size"), asbytes=True))
        )
        return cls(TSDTClassifier._around(learner), Tally(**header))
