"""CSV and its kin as a view in DuckDB."""

import csv
import mmap
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from tsdt_cli.files import aligned
from tsdt_cli.files.cells import markers_of
from tsdt_cli.files.header import HEAD_LINES, LONGEST_TITLE, Form, find_header, names_for
from tsdt_cli.files.layout import Layout
from tsdt_cli.files.quotes import with_regular_quotes
from tsdt_cli.files.quoting import column_at, literal, pattern_for

_CHUNK_CHARACTERS = 2**22
_TELLING_NAMES = 8  # So many tell a header from a row, and each costs DuckDB memory.
# Left free, the sniffer may take an apostrophe for a quote, or a "#" in a value for a comment.
_QUOTING: dict[str, Any] = {"quote": '"', "escape": '"', "comment": ""}
_SNIFFED_TYPES = ["BIGINT", "DOUBLE", "DATE", "TIMESTAMP", "TIME", "VARCHAR"]
_NO_NAME = re.compile(r"column0+|Unnamed: 0")
_SPARSEST_INDEX = 10  # Numbers that lie further apart than a sample's rows may be amounts.
_BLANK_LINE = re.compile(r"(?m)^[ \t]+$")


class Dialect(NamedTuple):
    file: Path
    delimiter: str
    n_skipped: int
    has_header: bool
    names: list[str]


def open_delimited(
    db: duckdb.DuckDBPyConnection, file: Path, layout: Layout, landmark: str | None, is_own: bool
) -> tuple[Dialect, list[str]]:
    """Make the view `source`, all of text. Return its dialect, and any notes for the user.

    `is_own` marks a file that was converted from another format, and so has no stray quotes.
    """
    if _may_be_untidy(file):
        file = _tidy_copy(file)
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        head = list(islice(text, (layout.skip or 0) + HEAD_LINES))
    found = find_header(head, landmark, layout) if landmark else None
    form, given = found or _find_form(db, file, head, layout, landmark), file
    notes: list[str] = []
    if form.delimiter in aligned.GAPS:
        file = aligned.with_tabs(file, form.delimiter, form.n_skipped, form.width)
        form = form._replace(delimiter="\t")
    elif not is_own:
        file, notes = with_regular_quotes(file, form)
    if file != given and not found:  # What was mended may have misled the sniffer.
        form = _find_form(db, file, [], replace(layout, delimiter=form.delimiter), landmark)
    read = partial(
        db.read_csv,
        pattern_for(file),
        auto_detect=False,
        hive_partitioning=False,
        columns=dict.fromkeys(map(column_at, range(form.width)), "VARCHAR"),
        delimiter=form.delimiter,
        skiprows=form.n_skipped,
        quotechar=_QUOTING["quote"],
        escapechar=_QUOTING["escape"],
    )
    first = read(header=False).limit(1).fetchall() if form.has_header else []
    cells = [(cell or "").strip() for cell in (first[0] if first else [None] * form.width)]
    rows = read(header=form.has_header)
    if form.width > 1 and any(map(str.isalpha, "".join(cells))):  # A row may well be 0,1,2.
        rows = rows.filter(f"NOT ({_is_header(cells)})")
    rows.create_view("source")
    names, repeats = names_for(cells)
    notes += [f"skipped {form.n_skipped:,} line(s) above the table"] * bool(form.n_skipped)
    return Dialect(file, form.delimiter, form.n_skipped, form.has_header, names), notes + repeats


def frame_index(db: duckdb.DuckDBPyConnection, dialect: Dialect) -> list[str]:
    """The first column, if it is as pandas and R write an index: row numbers, with no name."""
    if not (dialect.has_header and _NO_NAME.fullmatch(name := dialect.names[0])):
        return []
    cells = f"SELECT trim({column_at(0)}) AS cell FROM source"
    numbers = "FILTER (cell ~ '\\d{1,15}')"
    query = f"SELECT count(cell), count(DISTINCT cell) {numbers}, max(try_cast(cell AS BIGINT))"
    [(n_cells, n_numbers, highest)] = db.sql(f"{query} FROM ({cells})").fetchall()
    return [name] * (0 < n_numbers == n_cells and highest <= _SPARSEST_INDEX * n_cells)


def find_line(dialect: Dialect, name: str, text: str) -> int | None:
    """The number of the first line on which a column has this text."""
    position = dialect.names.index(name)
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


def _find_form(
    db: duckdb.DuckDBPyConnection, file: Path, head: list[str], layout: Layout, landmark: str | None
) -> Form:
    """The form of a file in which no header has the landmark, as DuckDB sniffs it."""
    given = {"delim": layout.delimiter, "header": layout.header, "skip": layout.skip}
    options = _QUOTING | {name: value for name, value in given.items() if value is not None}
    options["nullstr"] = markers_of(layout)
    lenient = options | {"ignore_errors": True}
    unquoted = lenient | {"quote": "", "escape": ""}
    try:
        form = _sniff(db, file, options)
    except duckdb.InvalidInputException:
        form = _sniff(db, file, unquoted)
    # The sniffer takes all the rows above one with an extra cell for a title.
    if "skip" not in options and form.n_skipped > LONGEST_TITLE:
        form = _sniff(db, file, lenient)
    # Ragged rows and stray quotes fit no delimiter. Reading will name the one and mend the other.
    for looser in (lenient, unquoted):
        with suppress(duckdb.InvalidInputException):
            if form.width == 1 and (guess := _sniff(db, file, looser)).width > 1:
                form = guess
    lines = head[layout.skip or 0 :]
    is_alone = str(landmark).casefold() in (line.strip(' "\n').casefold() for line in lines)
    may_be_aligned = layout.delimiter == " " or (form.width == 1 and not layout.delimiter)
    if may_be_aligned and not is_alone and (width := aligned.common_width(lines) or 0) > 1:
        return Form(aligned.GAPS[0], layout.skip or 0, form.has_header, width)
    return form


def _sniff(db: duckdb.DuckDBPyConnection, file: Path, options: dict[str, Any]) -> Form:
    options = options | {"auto_type_candidates": _SNIFFED_TYPES}
    arguments = ", ".join(f"{name} = ${name}" for name in options)
    query = (
        f"SELECT Delimiter, SkipRows, HasHeader, len(Columns) FROM sniff_csv($file, {arguments})"
    )
    return Form._make(db.execute(query, options | {"file": pattern_for(file)}).fetchall()[0])


def _is_header(cells: Iterable[str]) -> str:
    """SQL for a row that is the header again, as where files were joined, however it is quoted."""
    margins = literal(' "\ufeff')
    tests = (
        f"coalesce(lower(trim({column_at(at)}, {margins})) = lower({literal(cell)}), false)"
        for at, cell in enumerate(cells)
        if cell
    )
    return " AND ".join(islice(tests, _TELLING_NAMES))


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
