"""The cells that a plain cast could not read: numbers after all, missing values, or faults."""

from collections.abc import Callable
from reprlib import repr as show

import pyarrow as pa
import pyarrow.compute as pc

from tsdt_cli.files.kinds import CellKind, ambiguity, suggests_points
from tsdt_cli.files.layout import Layout
from tsdt_cli.files.numbers import looks_like_number, read_number
from tsdt_stream._data.kinds import MISSING_MARKERS, is_marker

SPACES = " \t\u00a0"
# What a spreadsheet shows where a formula fails, in English, German, French, Spanish and Italian.
_ERROR_CELLS = (
    "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!",
    "#ERROR!", "Err:502", "#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOM?", "#NOMBRE!",
    "#N/D", "#¡DIV/0!", "#¡VALOR!", "#¡REF!", "#¿NOMBRE?", "#¡NUM!", "#VALORE!", "#RIF!", "#NOME?",
)  # fmt: skip
_MOST_FAULTS, _MOST_COLUMNS, _LONGEST_SHOWN = 3, 50, 1000


class CellReader:
    def __init__(self, name: str, kind: CellKind, mark: str | None, markers: list[str]) -> None:
        """`markers` are the user's, which take the place of the usual ones."""
        self.name, self._kind, self._mark, self._markers = name, kind, mark, markers
        # As a number, -999 also marks -999.0.
        numbers = (read_number(marker, mark or ".") for marker in markers)
        self._missing = [number.value for number in numbers if number and kind == "number"]
        self._unit = ""
        self.faults: dict[str, str | None] = {}  # the first few bad texts, with any special cure

    def complete(self, values: pa.Array, rest: pa.Array) -> pa.Array:
        """`rest` has the text of each cell that is not missing, and yet has no value."""
        if rest.null_count < len(rest):
            coded = rest.dictionary_encode()
            read = pa.array(map(self._read, coded.dictionary.to_pylist()), values.type)
            values = pc.coalesce(values, read.take(coded.indices))
        if self._missing:
            values = pc.if_else(pc.is_in(values, pa.array(self._missing)), None, values)
        return values

    def describe(self, place_of: Callable[[str, str], str], *, is_feature: bool) -> str:
        (first, cure), *others = self.faults.items()
        if cure is None:
            cure = "if that means missing, pass it as --missing"
            cure += ", or else pass the column as --categorical" * is_feature
        values = ", ".join(repr(text[:_LONGEST_SHOWN]) for text in (first, *dict(others)))
        holds = (
            f"holds {self._kind}s, but also" if is_feature else f"must hold {self._kind}s, but has"
        )
        return f"{place_of(self.name, first)}: column {show(self.name)} {holds} {values}; {cure}"

    def _read(self, text: str) -> float | None:
        if not text.strip() or (is_marker(text) and not self._markers):
            return None
        is_number, cure = self._kind == "number", None
        number = read_number(text, self._mark or ".") if is_number else None
        if is_number and not self._mark and read_number(text, ",") not in (None, number):
            if number is None:
                cure = "its decimal comma comes too late to be sniffed, so pass --decimal ','"
            elif "." in text or not suggests_points(text, None):
                number, cure = None, ambiguity(text)
        if number:
            self._unit = self._unit or number.unit
            if number.unit in ("", self._unit):
                return number.value
            cure = f"the others are in {self._unit}, so give them all in one unit"
        elif is_number and not cure and looks_like_number(text):
            cure = "save it with no unit but a currency or %, or pass the column as --categorical"
        if len(self.faults) < _MOST_FAULTS:
            self.faults.setdefault(text, cure)
        return None


def markers_of(layout: Layout) -> list[str]:
    """The texts that mean missing."""
    return list(dict.fromkeys(("", *(layout.user_markers or MISSING_MARKERS), *_ERROR_CELLS)))


def tidied(texts: pa.Array, markers: list[str]) -> pa.Array:
    """The texts without the spaces around them, and with null for each marker."""
    coded = texts.dictionary_encode()
    trimmed = pc.utf8_trim(coded.dictionary, SPACES)
    tidy = pc.if_else(pc.is_in(trimmed, pa.array(markers)), None, trimmed)
    return texts if tidy.equals(coded.dictionary) else tidy.take(coded.indices)


def refusal(lines: list[str]) -> ValueError:
    n_more = len(lines) - _MOST_COLUMNS
    return ValueError(
        "\n".join(lines[:_MOST_COLUMNS] + [f"and {n_more:,} more columns"] * (n_more > 0))
    )
