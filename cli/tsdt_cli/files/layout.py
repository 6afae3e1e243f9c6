"""What a user may say about a file. This module imports little, so `tsdt --help` is quick."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

STDIN = Path("-")


def is_topic(path: Path) -> bool:
    """Whether the argument was kafka://HOST:PORT/TOPIC."""
    return path.parts[:1] == ("kafka:",)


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
    sheet: str | None = None
    date_order: str | None = None
    others: Sequence[Path] = ()  # further Parquet files of the same table
    # How the file was read from which a saved model was learnt, as `Table.rules` gives it.
    remembered: Mapping[str, Any] = field(default_factory=dict)

    @property
    def user_markers(self) -> list[str]:
        """The texts given as `--missing`, now or when the saved model was learnt."""
        return [marker.strip() for marker in self.missing or self.remembered.get("missing", ())]
