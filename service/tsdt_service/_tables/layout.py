"""What a user may say about a file. It imports little, so that `tsdt --help` is quick."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

STDIN = Path("-")
MISSING_MARKERS = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?")


@dataclass(frozen=True)
class Layout:
    """None leaves a setting to the sniffer."""

    path: Path
    missing: Sequence[str] | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip: int | None = None

    @property
    def markers(self) -> list[str]:
        return ["", *(marker.strip() for marker in self.missing or MISSING_MARKERS)]
