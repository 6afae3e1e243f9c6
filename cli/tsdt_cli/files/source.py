"""A file or a pipe, of any format, as a view in DuckDB."""

import io
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
from xopen import xopen

from tsdt_cli.files import weka, workbook
from tsdt_cli.files.delimited import Dialect, open_delimited
from tsdt_cli.files.layout import STDIN, Layout
from tsdt_cli.files.typed import open_json, open_parquet

_FOREIGN = {".zip", ".tar", ".feather", ".sav", ".dta", ".pkl"}
_JSON, _PARQUET, _CSV = {".jsonl", ".ndjson", ".json"}, {".parquet", ".pq"}, {".csv", ".tsv"}
_WORKBOOK = {".xlsx", ".xlsm", ".xlsb", ".ods"}  # Programs also save plain text as .xls.
_HEAD_BYTES = 2**16  # An ARFF file may begin with a long comment.
_MEGABYTES, _MEGABYTES_A_COLUMN, _COLUMNS_AT_ONCE = 512, 3, 512
_DUCKDB: dict[str, Any] = {"memory_limit": f"{_MEGABYTES}MB", "autoinstall_known_extensions": False}


class Source(NamedTuple):
    db: duckdb.DuckDBPyConnection  # has the view `source`
    file: Path  # as it was given, but decompressed
    layout: Layout  # with what the format settles
    types: dict[str, str]  # by column
    dialect: Dialect | None = None  # if the view reads CSV, and so gives all its columns as text
    notes: Sequence[str] = ()  # for the user
    nominal: Sequence[str] = ()  # the columns that the file itself declares to be categories
    line_word: str | None = "line"  # for a line of the CSV, if the user's file has such lines

    @property
    def is_csv(self) -> bool:
        return self.dialect is not None

    @property
    def delimiter(self) -> str | None:
        return self.dialect.delimiter if self.dialect else None


@contextmanager
def open_source(layout: Layout, landmark: str | None) -> Iterator[Source]:
    """`landmark` is a column that the header should have."""
    suffixes = {suffix.lower() for suffix in layout.path.suffixes[-2:]}
    if foreign := suffixes & _FOREIGN if not suffixes & (_CSV | _JSON | _PARQUET) else None:
        raise ValueError(
            f"{min(foreign)} is not a format that tsdt reads; "
            "save the table as CSV, TSV, JSON Lines, Parquet, ARFF or a workbook"
        )
    with (
        tempfile.TemporaryDirectory(prefix="tsdt-") as folder,
        duckdb.connect(config=_DUCKDB | {"temp_directory": folder}) as db,
    ):
        db.execute("SET enable_progress_bar = false")
        file = _plain_file(layout, Path(folder) / "rows")
        with file.open("rb") as opened:
            head = opened.read(_HEAD_BYTES)
        if not head:
            raise ValueError("the file is empty")
        source = Source(db, file, layout, {})
        if suffixes & _WORKBOOK or head.startswith(workbook.SIGNATURES):
            source = _of_workbook(source, landmark)
        elif layout.sheet is not None:
            raise ValueError("--sheet is for a workbook, and this file is not one")
        elif ".arff" in suffixes or weka.START.match(head):
            source = _of_arff(source)
        else:
            source = _of_typed(source, suffixes) or _of_delimited(source, file, landmark)
        _fit_to_width(db, len(source.types))
        yield source


def _fit_to_width(db: duckdb.DuckDBPyConnection, n_columns: int) -> None:
    """Each of DuckDB's threads holds thousands of rows, or a page of Parquet, for every column."""
    n_threads = max(1, _COLUMNS_AT_ONCE // n_columns)
    db.execute(f"SET threads = least(current_setting('threads'), {n_threads})")
    db.execute(f"SET memory_limit = '{_MEGABYTES + _MEGABYTES_A_COLUMN * n_columns}MB'")


def _plain_file(layout: Layout, target: Path) -> Path:
    """A link or a plain copy, since DuckDB reads a file twice and takes its name for a pattern."""
    given: Any = sys.stdin.buffer if layout.path == STDIN else layout.path.open("rb")
    with given, xopen(given, "rb", threads=0) as plain:
        if layout.encoding:
            text = io.TextIOWrapper(plain, layout.encoding)
            with text, target.open("w", encoding="utf-8") as copy:
                shutil.copyfileobj(text, copy)
        elif plain is given and layout.path != STDIN and layout.path.is_file():
            target.symlink_to(layout.path.resolve())
        else:
            with target.open("wb") as copy:
                shutil.copyfileobj(plain, copy)
    return target


def _of_workbook(source: Source, landmark: str | None) -> Source:
    layout, target = source.layout, source.file.with_name("rows.sheet")
    note = workbook.convert(source.file, target, layout.sheet, landmark)
    if not target.stat().st_size:
        raise ValueError("the sheet is empty")
    notes = [*filter(None, [note]), *_unheeded(layout, "a workbook", "delimiter")]
    source = source._replace(layout=replace(layout, delimiter=","), notes=notes, line_word="row")
    return _of_delimited(source, target, landmark)


def _of_arff(source: Source) -> Source:
    given, target = source.layout, source.file.with_name("rows.data")
    nominal = weka.convert(source.file, target)
    # Only ? is missing in ARFF, so that NA may be a category.
    layout = replace(
        given, missing=given.user_markers or ["?"], delimiter=",", decimal=".", header=True, skip=0
    )
    notes = _unheeded(given, "ARFF", "delimiter", "decimal", "header", "skip")
    source = source._replace(layout=layout, notes=notes, nominal=nominal, line_word=None)
    return _of_delimited(source, target, None)


def _of_typed(source: Source, suffixes: set[str]) -> Source | None:
    """A file with no telling name is offered to each reader, which refuses other formats."""
    named = [open_parquet] if suffixes & _PARQUET else [open_json] if suffixes & _JSON else []
    for read in named or ([] if suffixes & _CSV else [open_parquet, open_json]):
        with suppress(*[] if named else [duckdb.Error]):
            notes = _unheeded(source.layout, "JSON or Parquet", "delimiter", "header", "skip")
            return source._replace(types=read(source.db, source.file), notes=notes)
    return None


def _of_delimited(source: Source, file: Path, landmark: str | None) -> Source:
    dialect, notes = open_delimited(source.db, file, source.layout, landmark)
    return source._replace(types=dialect.types, dialect=dialect, notes=[*source.notes, *notes])


def _unheeded(layout: Layout, format: str, *options: str) -> list[str]:
    given = (option for option in options if getattr(layout, option) is not None)
    return [f"--{option} has no effect on {format}" for option in given]
