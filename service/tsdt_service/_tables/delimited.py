"""CSV and its kin as a view in DuckDB, which works out the dialect, the header and the dates."""

import csv
import mmap
import re
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from reprlib import repr as show
from typing import Any, NamedTuple

import duckdb

from tsdt_service._tables.layout import Layout

_LONGEST_TITLE, _CHUNK_CHARACTERS = 10, 2**22
_DELIMITERS = ";\t,|"
# Left free, the sniffer may take an apostrophe for a quote, or a "#" in a value for a comment.
_QUOTING = {"quote": '"', "escape": '"', "comment": ""}
_SNIFFED_TYPES = ["BIGINT", "DOUBLE", "DATE", "TIMESTAMP", "TIME", "VARCHAR"]
_BLANK_LINE = re.compile(r"(?m)^[ \t]+$")


class Dialect(NamedTuple):
    delimiter: str
    n_skipped: int
    has_header: bool
    types: dict[str, str]


def open_delimited(
    db: duckdb.DuckDBPyConnection, file: Path, layout: Layout, landmark: str | None
) -> tuple[Path, Dialect, list[str]]:
    """Make the view `source`, all of text. Return the file that it reads, and any notes."""
    given = {"delim": layout.delimiter, "header": layout.header, "skip": layout.skip}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    options["nullstr"] = layout.markers
    if _may_be_untidy(file):
        file = _blanked(file, _BLANK_LINE, "lines")
    dialect = _find_dialect(db, file, options, landmark)
    notes = [f"skipped {dialect.n_skipped:,} line(s) above the table"] * bool(dialect.n_skipped)
    header = _head(file, dialect.n_skipped + 1)[-1] if dialect.has_header else ""
    if len(dialect.types) > 1 and _comes_again(file, header):
        file = _blanked(
            file, re.compile(rf"(?m)^\ufeff?{re.escape(header)}$"), "body", dialect.n_skipped + 1
        )
        dialect = _sniff(
            db,
            file,
            options
            | {
                "delim": dialect.delimiter,
                "skip": dialect.n_skipped,
                "header": True,
                "ignore_errors": True,
            },
        )
        notes.append("left out the header where it comes again")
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
    read(header=dialect.has_header).create_view("source")
    for written in read(header=False).limit(1).fetchall() if dialect.has_header else ():
        notes += (
            f"a second column named {show(own)} is read as {show(name)}"
            for own, name in zip(written, dialect.types, strict=True)
            if own and name.startswith(f"{own.strip()}_")
        )
    return file, dialect, notes


def find_line(file: Path, dialect: Dialect, name: str, text: str) -> int | None:
    """The first on which a column has this text."""
    position = list(dialect.types).index(name)
    with (
        file.open(encoding="utf-8-sig", errors="replace", newline="") as lines,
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
    if "skip" not in options and dialect.n_skipped > _LONGEST_TITLE:  # all rows above a longer one
        dialect = _sniff(db, file, lenient)
    if len(dialect.types) == 1:  # ragged rows fit no delimiter; reading them will name the line
        dialect = max(dialect, _sniff(db, file, lenient), key=lambda own: len(own.types))
    if not landmark or _has_column(dialect, landmark):
        return dialect
    # A title that is padded with empty cells, or a decimal comma in each column, has misled it.
    for n_skipped, line in enumerate(_head(file, 1 + _LONGEST_TITLE)):
        for delimiter in _DELIMITERS:
            cells = [cell.strip(' "').casefold() for cell in line.split(delimiter)]
            if len(cells) > 1 and landmark.strip().casefold() in cells:
                found = _sniff(db, file, {"delim": delimiter, "skip": n_skipped} | lenient)
                if _has_column(found, landmark):
                    return found
    return dialect


def _sniff(db: duckdb.DuckDBPyConnection, file: Path, options: dict[str, Any]) -> Dialect:
    options = options | _QUOTING | {"auto_type_candidates": _SNIFFED_TYPES}
    arguments = ", ".join(f"{name} = ${name}" for name in options)
    query = f"SELECT Delimiter, SkipRows, HasHeader, Columns FROM sniff_csv($file, {arguments})"
    [(*form, columns)] = db.execute(query, options | {"file": str(file)}).fetchall()
    return Dialect._make([*form, {column["name"]: column["type"] for column in columns}])


def _has_column(dialect: Dialect, name: str) -> bool:
    return name.strip().casefold() in map(str.casefold, dialect.types)


def _head(file: Path, n_lines: int) -> list[str]:
    with file.open(encoding="utf-8-sig", errors="replace") as lines:
        return [line.rstrip("\n") for line in islice(lines, n_lines)]


def _may_be_untidy(file: Path) -> bool:
    """Whether a line starts with a space or has a carriage return. Most files then need no copy."""
    with _mapped(file) as data:
        return data.find(b"\r") >= 0 or any(_has_line(data, start) for start in (b" ", b"\t"))


def _comes_again(file: Path, header: str) -> bool:
    with _mapped(file) as data:
        line = header.encode()
        return bool(line) and data.find(line, data.find(line) + len(line)) >= 0


def _has_line(data: mmap.mmap, start: bytes) -> bool:
    return data.find(start) >= 0 and data.find(b"\n" + start) >= 0


def _mapped(file: Path) -> mmap.mmap:
    with file.open("rb") as opened:
        return mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)


def _blanked(file: Path, pattern: re.Pattern[str], suffix: str, n_kept: int = 0) -> Path:
    """A copy with one kind of line end, and some lines emptied, so that all keep their numbers."""
    target = file.with_name(f"rows.{suffix}")
    options: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape"}
    with file.open(**options) as lines, target.open("w", **options) as copy:
        copy.writelines(islice(lines, n_kept))
        while chunk := lines.read(_CHUNK_CHARACTERS) + lines.readline():
            copy.write(pattern.sub("", chunk))
    return target
