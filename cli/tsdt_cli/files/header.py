"""A text file's header, found by a name that it must have, and the names of its columns."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from reprlib import repr as show
from typing import NamedTuple

from tsdt_cli.files import aligned
from tsdt_cli.files.layout import Layout

HEAD_LINES, LONGEST_TITLE = 200, 10
_DELIMITERS = ";\t,|"
_NUMBER = re.compile(r"[-+]?[\d.,]+")


class Form(NamedTuple):
    delimiter: str
    n_skipped: int
    has_header: bool
    width: int


class _Row(NamedTuple):
    n_above: int  # lines
    cells: list[str]

    @property
    def n_filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def n_words(self) -> int:
        return sum(not _NUMBER.fullmatch(cell) for cell in self.cells if cell)


def find_header(head: list[str], landmark: str, layout: Layout) -> Form | None:
    """A title may have the name too, so the row that is most like a header wins."""
    given = layout.delimiter and layout.delimiter.replace("\\t", "\t")
    delimiters = (
        aligned.GAPS if given == " " else [given] if given else [*_DELIMITERS, *aligned.GAPS]
    )
    found = []
    for delimiter in delimiters if layout.header is not False else ():
        rows = [row for row in _rows(head, delimiter, layout.skip or 0) if row.n_filled]
        for at in _headers(rows, landmark, layout):
            width, below = len(rows[at].cells), [len(row.cells) for row in rows[at + 1 :]]
            n_fitting = below.count(width)
            fits, is_gap = 2 * n_fitting >= len(below), delimiter in aligned.GAPS
            is_ragged = is_gap and n_fitting < len(below)
            if is_ragged and (places := aligned.fields(head[rows[at].n_above :], delimiter)):
                fits, width = True, len(places)
            if fits or not is_gap:
                tops_numbers = any(row.n_words < row.n_filled for row in rows[at + 1 : at + 2])
                n_ragged = (len(below) - n_fitting) * is_gap
                merit = (fits, not is_gap, -n_ragged, rows[at].n_words, tops_numbers)
                found.append((merit, Form(delimiter, rows[at].n_above, True, width)))
    return max(found, key=lambda pair: pair[0])[1] if found else None


def names_for(cells: Sequence[str | None]) -> tuple[list[str], list[str]]:
    """A name of its own for each column, and notes on those that were repeated."""
    digits, names, notes = len(str(len(cells) - 1)), dict[str, None](), []
    taken, copies = set(cells), Counter[str]()
    for at, cell in enumerate(cells):
        name = written = cell or f"column{at:0{digits}}"
        while name in names or (name != cell and name in taken):
            copies[written] += 1
            name = f"{written}_{copies[written]}"
        if cell and name != cell:
            notes.append(f"a second column named {show(cell)} is read as {show(name)}")
        names[name] = None
    return list(names), notes


def _rows(head: list[str], delimiter: str, n_skipped: int) -> Iterator[_Row]:
    if delimiter in aligned.GAPS:
        for n_above, line in enumerate(head[n_skipped:], n_skipped):
            yield _Row(n_above, aligned.split(line, delimiter))
        return
    with suppress(csv.Error, TypeError):  # DuckDB alone takes a delimiter of several characters.
        reader = csv.reader(head[n_skipped:], delimiter=delimiter, skipinitialspace=True)
        n_above = n_skipped
        for cells in reader:
            yield _Row(n_above, [cell.strip() for cell in cells])
            n_above = n_skipped + reader.line_num


def _headers(rows: list[_Row], landmark: str, layout: Layout) -> Iterator[int]:
    """The rows that have the name among other cells, unless it is a value there."""
    name = landmark.strip().casefold()
    folded = [tuple(cell.casefold() for cell in row.cells) for row in rows]
    places = {at: row.index(name) for at, row in enumerate(folded) if name in row and len(row) > 1}
    n_rows_with = Counter(place for _, place in {(folded[at], p) for at, p in places.items()})
    last = 0 if layout.skip is not None else min(places, default=0) + LONGEST_TITLE
    for at in (at for at in places if at <= last):
        row, recurs = rows[at], n_rows_with[places[at]] > 2
        has_numbers = row.n_words < row.n_filled
        follows_its_like = at > 0 and rows[at - 1].n_filled >= row.n_filled
        is_numbering = row.cells[-2:] == [str(len(row.cells) - 2), str(len(row.cells) - 1)]
        if follows_its_like and (recurs or has_numbers):
            continue
        if layout.header or is_numbering or not (recurs and has_numbers):
            yield at
