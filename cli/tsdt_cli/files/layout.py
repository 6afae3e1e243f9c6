"""What a user may say about a file. It imports little, so that `tsdt --help` is quick."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

STDIN = Path("-")
MISSING_MARKERS = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?")
# What a spreadsheet shows where a formula fails, in English, German, French, Spanish and Italian.
_ERROR_CELLS = (
    "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!",
    "#ERROR!", "Err:502", "#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOM?", "#NOMBRE!",
    "#N/D", "#¡DIV/0!", "#¡VALOR!", "#¡REF!", "#¿NOMBRE?", "#¡NUM!", "#VALORE!", "#RIF!", "#NOME?",
)  # fmt: skip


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
    # How the file was read from which a saved model was learnt, as `Table.rules` gives it.
    remembered: Mapping[str, Any] = field(default_factory=dict)

    @property
    def own_markers(self) -> list[str]:
        """Those of `--missing`, now or then."""
        return [marker.strip() for marker in self.missing or self.remembered.get("missing", ())]

    @property
    def markers(self) -> list[str]:
        return ["", *dict.fromkeys((*(self.own_markers or MISSING_MARKERS), *_ERROR_CELLS))]
