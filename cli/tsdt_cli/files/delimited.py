"""CSV and its kin as a view in DuckDB, which works out the dialect, the header and the dates."""

import csv
import mmap
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from reprlib import repr as show
from typing import Any, NamedTuple

import duckdb

from tsdt_cli.files.cells import markers_of
from tsdt_cli.files.layout import Layout
from tsdt_cli.files.quoting import identifier, literal

_LONGEST_TITLE, _CHUNK_CHARACTERS = 10, 2**22
_TELLING_NAMES = 8  # So many tell a header from a row, and each costs DuckDB memory.
_DELIMITERS = ";\t,|"
# Left free, the sniffer may take an apostrophe for a quote, or a "#" in a value for a comment.
_QUOTING = {"quote": '"', "escape": '"', "comment": ""}
_SNIFFED_TYPES = ["BIGINT", "DOUBLE", "DATE", "TIMESTAMP", "TIME", "VARCHAR"]
_BLANK_LINE = re.compile(r"(?m)^[ \t]+$")


class Dialect(NamedTuple):
    file: Path
    delimiter: str
    n_skipped: int
    has_header: bool
    types: dict[str, str]


def open_delimited(
    db: duckdb.DuckDBPyConnection, file: Path, layout: Layout, landmark: str | None
) -> tuple[Dialect, list[str]]:
    """Make the view `source`, all of text. Return its dialect, and any notes for the user."""
    given = {"delim": layout.delimiter, "header": layout.header, "skip": layout.skip}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    options["nullstr"] = markers_of(layout)
    if _may_be_untidy(file):
        file = _tidy_copy(file)
    dialect = _find_dialect(db, file, options, landmark)
    notes = [f"skipped {dialect.n_skipped:,} line(s) above the table"] * bool(dialect.n_skipped)
    read = partial(
        db.read_csv,
        str(file),
        auto_detect=False,
        columns=dict.fromkeys(dialect.types, "VARCHAR"),
        delimiter=dialect.delimiter,
        skiprows=dialect.n_skipped,
        quotechar=_QUOTING["quote"],
        escapechar=_QUOTING["escape"],
    )
    rows = read(header=dialect.has_header)
    if dialect.has_header and len(dialect.types) > 1:
        rows = rows.filter(f"NOT ({_is_header(dialect.types)})")
    rows.create_view("source")
    for written in read(header=False).limit(1).fetchall() if dialect.has_header else ():
        notes += (
            f"a second column named {show(cell)} is read as {show(name)}"
            for cell, name in zip(written, dialect.types, strict=True)
            if cell and name.startswith(f"{cell.strip()}_")
        )
    return dialect, notes


def find_line(dialect: Dialect, name: str, text: str) -> int | None:
    """The number of the first line on which a column has this text."""
    position = list(dialect.types).index(name)
    with (
        dialect.file.open(encoding="utf-8-sig", errors="replace", newline="") as lines,
        suppress(csv.Error, TypeError),
    ):
        reader = csv.reader(lines, delimiter=dialect.delimiter, skipinitialspace=True)
        for row in reader:
            is_below = reader.line_num > dialect.n_skipped + dialect.has_header
            if is_below and position < len(row) and row[position].strip() == text.strip():
                return reader.line_num
    return None


def _find_dialect(
    db: duckdb.DuckDBPyConnection, file: Path, options: dict[str, Any], landmark: str | None
) -> Dialect:
    dialect = _sniff(db, file, options)
    lenient = options | {"ignore_errors": True}
    # The sniffer takes all the rows above one with an extra cell for a title.
    if "skip" not in options and dialect.n_skipped > _LONGEST_TITLE:
        dialect = _sniff(db, file, lenient)
    if len(dialect.types) == 1:  # ragged rows fit no delimiter; reading them will name the line
        dialect = max(dialect, _sniff(db, file, lenient), key=lambda guess: len(guess.types))
    if not landmark or _has_column(dialect, landmark):
        return dialect
    # A padded title, a blank or numeric name, or decimal commas can mislead the sniffer.
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        head = list(islice(text, 4 * _LONGEST_TITLE))
    for delimiter in _DELIMITERS:
        if (n_skipped := _lines_above(head, delimiter, landmark)) is not None:
            guess = {"delim": delimiter, "skip": n_skipped, "header": True}
            if _has_column(found := _sniff(db, file, guess | lenient), landmark):
                return found
    return dialect


def _lines_above(head: list[str], delimiter: str, name: str) -> int | None:
    """The number of lines above the first row that has this name among other cells."""
    reader, n_lines = csv.reader(head, delimiter=delimiter, skipinitialspace=True), 0
    with suppress(csv.Error):
        for cells in islice(reader, 1 + _LONGEST_TITLE):
            if len(cells) > 1 and name.strip().casefold() in (c.strip().casefold() for c in cells):
                return n_lines
            n_lines = reader.line_num
    return None


def _sniff(db: duckdb.DuckDBPyConnection, file: Path, options: dict[str, Any]) -> Dialect:
    options = options | _QUOTING | {"auto_type_candidates": _SNIFFED_TYPES}
    arguments = ", ".join(f"{name} = ${name}" for name in options)
    query = f"SELECT Delimiter, SkipRows, HasHeader, Columns FROM sniff_csv($file, {arguments})"
    [(*form, columns)] = db.execute(query, options | {"file": str(file)}).fetchall()
    return Dialect._make([file, *form, {column["name"]: column["type"] for column in columns}])


def _has_column(dialect: Dialect, name: str) -> bool:
    return name.strip().casefold() in map(str.casefold, dialect.types)


def _is_header(names: Iterable[str]) -> str:
    """SQL for a row that is the header again, as where files were joined, however it is quoted."""
    margins = literal(' "\ufeff')
    tests = (
        f"coalesce(lower(trim({identifier(name)}, {margins})) = lower({literal(name)}), false)"
        for name in names
        if not re.fullmatch(r"column\d+", name)
    )
    return " AND ".join(islice(tests, _TELLING_NAMES)) or "false"


def _may_be_untidy(file: Path) -> bool:
    """Whether a line starts with a space or has a carriage return. Most files then need no copy."""
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
        # One byte is found far faster than two.
        spaces = (space for space in (b" ", b"\t") if data.find(space) >= 0)
        return data.find(b"\r") >= 0 or any(data.find(b"\n" + space) >= 0 for space in spaces)


def _tidy_copy(file: Path) -> Path:
    """A copy with one kind of line end. Blank lines are emptied, so that line numbers hold."""
    target = file.with_name("rows.tidy")
    options: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape"}
    with file.open(**options) as lines, target.open("w", **options) as copy:
        while chunk := lines.read(_CHUNK_CHARACTERS) + lines.readline():
            copy.write(_BLANK_LINE.sub("", chunk))
    return target
