"""A column's cells as values. What a cast cannot read is a number after all, or a fault."""

from collections.abc import Callable, Collection, Iterator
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
_DUMPED_NULL = "\\N"  # as PostgreSQL, MySQL and Hive write it
_AS_CODES = "; only if the values are codes and not amounts, pass the column as --categorical"
_MOST_FAULTS, _MOST_COLUMNS, _LONGEST_SHOWN = 3, 50, 1000


class CellReader:
    def __init__(
        self,
        name: str,
        kind: CellKind,
        cast: Callable[[pa.Array], pa.Array],
        mark: str | None,
        layout: Layout,
    ) -> None:
        self.name, self._kind, self._cast, self._mark = name, kind, cast, mark
        self._markers = markers = layout.user_markers  # which take the place of the usual ones
        self._all_markers = pa.array(markers_of(layout))
        self._is_tidy = not markers  # Most columns need only the cast.
        # As a number, -999 also marks -999.0.
        numbers = (read_number(marker, mark or ".") for marker in markers)
        self._missing = [number.value for number in numbers if number and kind == "number"]
        self._unit = ""
        self.faults: dict[str, str | None] = {}  # the first few bad texts, with any special cure
        self._bad: set[str] = set()  # all those of the latest cells

    def values(self, cells: pa.Array) -> pa.Array:
        values = self._parse(cells) if pa.types.is_string(cells.type) else self._typed(cells)
        if self._missing:
            values = pc.if_else(pc.is_in(values, pa.array(self._missing)), None, values)
        return values

    def bad_cells(self, cells: pa.Array) -> Iterator[tuple[int, str]]:
        """The position and the cause of each fault in the cells that `values` has just read."""
        for at, text in enumerate(cells.to_pylist() if self._bad else ()):
            if text and text.strip(SPACES) in self._bad:
                yield at, f"{show(self.name)} holds {self._kind}s, but has {show(text)} here"

    def describe(self, place: str, *, is_feature: bool) -> str:
        (first, cure), *others = self.faults.items()
        if cure is None:
            cure = "if that means missing, pass it as --missing"
            if self._kind == "time":
                cure += ", or else write it as the others are, in their order and with their parts"
            elif is_feature:
                cure += _AS_CODES
        values = ", ".join(repr(text[:_LONGEST_SHOWN]) for text in (first, *dict(others)))
        holds = (
            f"holds {self._kind}s, but also" if is_feature else f"must hold {self._kind}s, but has"
        )
        return f"{place}: column {show(self.name)} {holds} {values}; {cure}"

    def _typed(self, cells: pa.Array) -> pa.Array:
        return self._cast(cells) if self._kind == "time" else cells

    def _parse(self, texts: pa.Array) -> pa.Array:
        self._bad.clear()
        if self._is_tidy:
            if (values := self._cast(texts)).null_count == texts.null_count:
                return values
            self._is_tidy = False
        texts = tidied(texts, self._all_markers)
        values = self._cast(texts)
        if values.null_count == texts.null_count:
            return values
        rest = pc.if_else(values.is_null(), texts, None).dictionary_encode()
        read = pa.array(map(self._read, rest.dictionary.to_pylist()), values.type)
        return pc.coalesce(values, read.take(rest.indices))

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
            cure = f"save it with no unit but a currency or %{_AS_CODES}"
        self._bad.add(text)
        if len(self.faults) < _MOST_FAULTS:
            self.faults.setdefault(text, cure)
        return None


def markers_of(layout: Layout) -> list[str]:
    """The texts that mean missing."""
    usual = layout.user_markers or MISSING_MARKERS
    return list(dict.fromkeys(("", *usual, *_ERROR_CELLS, _DUMPED_NULL)))


def tidied(texts: pa.Array, markers: pa.Array) -> pa.Array:
    """The texts without the spaces around them, and with null for each marker."""
    trimmed = pc.utf8_trim(texts, SPACES)
    is_missing = pc.is_in(trimmed, markers)
    return pc.if_else(is_missing, None, trimmed) if is_missing.true_count else trimmed


def refusal(
    faulty: list[CellReader],
    place_of: Callable[[str, str], str],
    first_place: str | None,
    outcomes: Collection[str],
) -> str:
    shown, n_more = faulty[:_MOST_COLUMNS], len(faulty) - _MOST_COLUMNS
    words: dict[str, set[str]] = {}  # by place
    lines = []
    for reader in shown:
        place = place_of(reader.name, text := next(iter(reader.faults)))
        if len(reader.faults) < _MOST_FAULTS:
            words.setdefault(place, set()).add(text)
        lines.append(reader.describe(place, is_feature=reader.name not in outcomes))
    # To pass a header's words as missing, or its columns as categories, would spoil the model.
    odd = [place for place, texts in words.items() if place == first_place or len(texts) > 1]
    if first_place and odd:
        lines.insert(
            0,
            f"{odd[0]} may not be a row of the table. If it holds units or a note, delete it. If "
            "it begins a second table, give each table a file. If it is the only header, pass "
            "--header, with the number of lines above it as --skip. Only if it is a row:",
        )
    return "\n".join(lines + [f"and {n_more:,} more columns"] * (n_more > 0))
