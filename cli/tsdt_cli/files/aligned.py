"""Columns that are parted by runs of spaces."""

import csv
import re
from pathlib import Path
from typing import Any

# Where names or values have spaces in them, only a longer gap parts the cells.
_CELLS = {
    " ": re.compile(r'"((?:[^"]|"")*)"(?!\S)|([^ \t\n]+)'),
    "  ": re.compile(r'"((?:[^"]|"")*)"(?!\S)|([^ \t\n]+(?: [^ \t\n]+)*)'),
}
GAPS = tuple(_CELLS)
_RULE = re.compile(r"\s*[-=]{2}[-=\s]*")  # a line drawn under the header


def split(line: str, gap: str) -> list[str]:
    cells = () if _RULE.fullmatch(line) else _CELLS[gap].findall(line)
    return [bare or quoted.replace('""', '"') for quoted, bare in cells]


def common_width(lines: list[str]) -> int | None:
    """The number of cells, if all the lines have the same."""
    widths = {len(split(line, GAPS[0])) for line in lines} - {0}
    return widths.pop() if len(widths) == 1 else None


def with_tabs(file: Path, gap: str, n_skipped: int, width: int) -> Path:
    """A copy, line for line."""
    target = file.with_name("rows.tabs")
    options: dict[str, Any] = {"errors": "surrogateescape"}
    with (
        file.open(encoding="utf-8-sig", **options) as lines,
        target.open("w", encoding="utf-8", newline="", **options) as copy,
    ):
        writer, is_padded = csv.writer(copy, delimiter="\t", lineterminator="\n"), None
        for n_above, line in enumerate(lines):
            cells = split(line, gap) if n_above >= n_skipped else []
            if cells and is_padded is None:
                is_padded = "  " in line
            # Where one space parts the cells, two stand around an empty one.
            if 0 < len(cells) < width and not is_padded:
                cells = next(csv.reader([line], delimiter=" "))
            if cells and len(cells) != width:
                raise ValueError(
                    f"line {n_above + 1:,} has {len(cells)} cell(s) between its spaces, and the "
                    f"table has {width} columns; write NA in an empty cell, and put quotes around "
                    "a value that has spaces"
                )
            writer.writerow(cells)
    return target
