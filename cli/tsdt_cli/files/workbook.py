"""A workbook's sheet as CSV."""

import csv
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import python_calamine as calamine

from tsdt_cli.files.header import HEAD_LINES
from tsdt_cli.files.opendocument import Merge, merged_cells

MAX_UNPACKED_BYTES, _MAX_CELLS = 2**30, 50_000_000
SIGNATURES = b"PK\3\4", bytes.fromhex("d0cf11e0a1b11ae1")  # of a zip file, and of old Excel
_TOO_LARGE = "save the sheet as CSV, which has no limit"


def convert(file: Path, target: Path, wanted: str | None, landmark: str | None) -> str:
    """Return a note on the choice of sheet, if there was one to make."""
    try:
        _check_size(file)
        with file.open("rb") as opened:
            sheet, note = _choose(calamine.CalamineWorkbook.from_filelike(opened), wanted, landmark)
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"the file is not a workbook that can be read: {error}") from None
    if sheet.height * sheet.width > _MAX_CELLS:
        raise ValueError(
            f"the sheet spans over {_MAX_CELLS:,} cells; clear stray ones, or {_TOO_LARGE}"
        )
    merged = sheet.merged_cell_ranges or merged_cells(file, sheet.name)
    with target.open("w", encoding="utf-8", newline="") as text:
        writer = csv.writer(text, lineterminator="\n")
        writer.writerows(cells if any(cells) else () for cells in _rows(sheet, merged))
    return note


def _rows(sheet: Any, merged: list[Merge]) -> Iterator[list[str]]:
    """A cell that is merged downwards holds for each of its rows."""
    if sheet.start is None:
        return
    ends = defaultdict[int, dict[int, int]](dict)  # by first row, then by column: the last row
    for (top, left), (bottom, _) in merged:
        ends[top][left - sheet.start[1]] = bottom
    carried: dict[int, tuple[int, str]] = {}
    for number, row in enumerate(sheet.iter_rows()):
        cells = list(map(_spell, row))
        carried = {at: held for at, held in carried.items() if held[0] >= number}
        carried |= {
            at: (end, cells[at]) for at, end in ends.get(number, {}).items() if 0 <= at < len(cells)
        }
        for at, (_, text) in carried.items():
            cells[at] = text
        yield cells


def _check_size(file: Path) -> None:
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as parts:
        if sum(part.file_size for part in parts.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(
                f"the workbook unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB; {_TOO_LARGE}"
            )
        if damaged := parts.testzip():  # A part longer than it claims counts as damaged.
            raise zipfile.BadZipFile(f"its part {damaged!r} is damaged")


def _choose(book: Any, wanted: str | None, landmark: str | None) -> tuple[Any, str]:
    sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    listed = ", ".join(map(repr, names[:50]))
    if wanted:
        by_key = {str(at): name for at, name in enumerate(names, 1)}
        by_key |= {name.strip().casefold(): name for name in names}
        if wanted.strip().casefold() not in by_key:
            raise ValueError(f"there is no sheet {wanted!r}; the workbook has {listed}")
        return book.get_sheet_by_name(by_key[wanted.strip().casefold()]), ""
    shown = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
    fitting = [name for name in shown if len(names) == 1 or _has_column(book, name, landmark)]
    if not fitting:
        raise ValueError(
            f"no visible sheet has a column {landmark!r}; the workbook has {listed}, and --sheet "
            "chooses one"
        )
    if len(fitting) > 1:
        raise ValueError(
            f"several sheets have {landmark!r}, and only one is read. If they are parts of one "
            "table, copy their rows into one sheet; or else choose the table with --sheet: "
            + ", ".join(map(repr, fitting[:50]))
        )
    note = f"read the sheet {fitting[0]!r}; --sheet chooses another" * (len(names) > 1)
    return book.get_sheet_by_name(fitting[0]), note


def _has_column(book: Any, name: str, landmark: str | None) -> bool:
    sheet = book.get_sheet_by_name(name)
    if sheet.start is None or not landmark:
        return sheet.start is not None
    cells = (cell for row in islice(sheet.iter_rows(), sheet.start[0] + HEAD_LINES) for cell in row)
    return landmark.strip().casefold() in (str(cell).strip().casefold() for cell in cells)


def _spell(cell: Any) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if not isinstance(cell, float):
        return str(cell)
    # A fourth decimal keeps 1.234 from being taken for a thousand.
    text = repr(cell).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." else text
