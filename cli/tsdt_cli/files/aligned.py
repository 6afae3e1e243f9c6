"""Columns that are parted by runs of spaces."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice, pairwise, starmap
from pathlib import Path
from typing import Any

# Where names or values have spaces in them, only a longer gap parts the cells.
_CELLS = {
    " ": re.compile(r'"((?:[^"]|"")*)"(?!\S)|([^ \t\n]+)'),
    "  ": re.compile(r'"((?:[^"]|"")*)"(?!\S)|([^ \t\n]+(?: [^ \t\n]+)*)'),
}
GAPS = tuple(_CELLS)
_RULE = re.compile(r"\s*[-=]{2}[-=\s]*")  # a line drawn under the header
_GUTTER = re.compile(r"(?<=x) +")
_INDEX, _DATE = re.compile(r"\d+ "), re.compile(r" *\d+[-/.]\d+[-/.]\d+ \d")
_LENIENT: dict[str, Any] = {"errors": "surrogateescape"}

_Lines = Iterable[tuple[int, str]]  # with their numbers


def split(line: str, gap: str) -> list[str]:
    cells = () if _RULE.fullmatch(line) else _CELLS[gap].findall(line)
    return [bare or quoted.replace('""', '"') for quoted, bare in cells]


def common_width(lines: list[str]) -> int | None:
    """The number of cells, if all the lines have the same."""
    widths = {len(split(line, GAPS[0])) for line in lines} - {0}
    return widths.pop() if len(widths) == 1 else None


def fields(lines: Iterable[str], gap: str) -> list[slice] | None:
    """The places of a padded table's columns, if blanks run down between the names on its top."""
    rows = (line.rstrip() for line in lines if split(line, gap))
    header = next(rows, "")
    names = [name.span() for name in _CELLS[gap].finditer(header)]
    inked, n_blanks = set[int](), 0
    for row in chain([header], rows):
        inked.update(at for at, letter in enumerate(row) if letter != " ")
        n_blanks += row.count("  ")
    if not n_blanks:
        return None
    mask = "".join(" x"[at in inked] for at in range(max(inked) + 1))
    gutters = [gutter.span() for gutter in _GUTTER.finditer(mask)]
    # A frame's index has no name above it.
    cuts = [stop for _, stop in gutters[:1] if stop <= names[0][0] and not _DATE.match(row)]
    for (_, end), (start, _) in pairwise(names):
        between = [(a, b) for a, b in gutters if end <= a and b <= start]
        # A blank may also run down within the values, but then no name is set against it.
        if len(between) > 1:
            between = [(a, b) for a, b in between if a == end or b == start]
        if len(between) != 1:
            return None
        cuts.append(between[0][1])
    has_other_index = len(cuts) == len(names) and not _INDEX.match(row)
    has_unnamed = any(b not in cuts and (b - a > 1 or a >= names[-1][1]) for a, b in gutters)
    if has_other_index or has_unnamed:
        return None
    return list(starmap(slice, pairwise([0, *cuts, None])))


def with_tabs(file: Path, gap: str, n_skipped: int, width: int) -> Path:
    """A copy, line for line. Where the spaces give a row too many or few cells, places decide."""
    try:
        return _copy(file, n_skipped, partial(_parted, gap=gap, width=width))
    except ValueError:
        with file.open(encoding="utf-8-sig", **_LENIENT) as lines:
            places = fields(islice(lines, n_skipped, None), gap)
        if not places or len(places) != width:
            raise
    return _copy(file, n_skipped, partial(_cut, gap=gap, places=places))


def _copy(file: Path, n_skipped: int, rows_of: Callable[[_Lines], Iterable[list[str]]]) -> Path:
    target = file.with_name("rows.tabs")
    with (
        file.open(encoding="utf-8-sig", **_LENIENT) as lines,
        target.open("w", encoding="utf-8", newline="", **_LENIENT) as copy,
    ):
        copy.write("\n" * n_skipped)
        rows = rows_of(islice(enumerate(lines, 1), n_skipped, None))
        csv.writer(copy, delimiter="\t", lineterminator="\n").writerows(rows)
    return target


def _cut(lines: _Lines, gap: str, places: list[slice]) -> Iterator[list[str]]:
    for _, line in lines:
        yield [line[place].strip().strip('"') for place in places] if split(line, gap) else []


def _parted(lines: _Lines, gap: str, width: int) -> Iterator[list[str]]:
    is_padded = None
    for number, line in lines:
        cells = split(line, gap)
        if cells and is_padded is None:
            is_padded = "  " in line
        # Where one space parts the cells, two stand around an empty one.
        if 0 < len(cells) < width and not is_padded:
            cells = next(csv.reader([line], delimiter=" "))
        if cells and len(cells) != width:
            raise ValueError(
                f"line {number:,} has {len(cells)} cell(s) between its spaces, and the table has "
                f"{width} columns; write NA in an empty cell, and put quotes around a value that "
                "has spaces"
            )
        yield cells
