"""A file or a pipe, of any format, as a view in DuckDB."""

import io
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
from xopen import xopen

from tsdt_cli.files import parquet, parts, records, weka, workbook
from tsdt_cli.files.delimited import Dialect, frame_index, open_delimited
from tsdt_cli.files.layout import STDIN, Layout, is_topic
from tsdt_cli.files.parquet import Declared, open_parquet

_FOREIGN = {".zip", ".tar", ".feather", ".sav", ".dta", ".pkl"}
_JSON, _PARQUET, _CSV = {".jsonl", ".ndjson", ".json"}, {".parquet", ".pq"}, {".csv", ".tsv"}
_WORKBOOK = {".xlsx", ".xlsm", ".xlsb", ".ods"}  # Programs also save plain text as .xls.
_HEAD_BYTES = 2**16  # An ARFF file may begin with a long comment.
_MEGABYTES, _MEGABYTES_A_COLUMN, _COLUMNS_AT_ONCE = 512, 3, 512
_DUCKDB: dict[str, Any] = {"memory_limit": f"{_MEGABYTES}MB", "autoinstall_known_extensions": False}


class Source(NamedTuple):
    db: duckdb.DuckDBPyConnection  # has the view `source`
    files: Sequence[Path]  # as they were given, but decompressed
    layout: Layout  # with what the format settles
    types: dict[str, str]  # by name, in the order of the view's columns
    dialect: Dialect | None = None  # if the view reads CSV, and so gives all its columns as text
    notes: Sequence[str] = ()  # for the user
    declared: Declared = Declared()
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
    if is_topic(layout.path):
        raise ValueError("only `tsdt send` reads from Kafka")
    with (
        tempfile.TemporaryDirectory(prefix="tsdt-") as folder,
        duckdb.connect(config=_DUCKDB | {"temp_directory": folder}) as db,
    ):
        db.execute("SET enable_progress_bar = false")
        given = [layout.path, *layout.others]
        paths = given if given == [STDIN] else [m for path in given for m in parts.matches(path)]
        if len(paths) == 1 and not paths[0].is_dir():
            source = _of_file(db, replace(layout, path=paths[0]), Path(folder), landmark)
        else:
            source = _of_parts(db, layout, paths)
        _fit_to_width(db, len(source.types))
        yield source


def _of_file(
    db: duckdb.DuckDBPyConnection, layout: Layout, folder: Path, landmark: str | None
) -> Source:
    suffixes = {suffix.lower() for suffix in layout.path.suffixes[-2:]}
    if foreign := suffixes & _FOREIGN if not suffixes & (_CSV | _JSON | _PARQUET) else None:
        raise ValueError(
            f"{min(foreign)} is not a format that tsdt reads; "
            "save the table as CSV, TSV, JSON Lines, Parquet, ARFF or a workbook"
        )
    file = _plain_file(layout, folder / "rows")
    if not (head := _head(file)):
        raise ValueError("the file is empty")
    source = Source(db, [file], layout, {})
    if suffixes & _WORKBOOK or head.startswith(workbook.SIGNATURES):
        return _of_workbook(source, landmark)
    if layout.sheet is not None:
        raise ValueError("--sheet is for a workbook, and this file is not one")
    if ".arff" in suffixes or weka.START.match(head):
        return _of_arff(source)
    if suffixes & _PARQUET or (not suffixes & _CSV and head.startswith(parquet.SIGNATURE)):
        return _of_parquet(source, {file: {}})
    if suffixes & _JSON or (not suffixes & _CSV and records.START.match(head)):
        notes = _unheeded(layout, "JSON", "delimiter", "header", "skip")
        return source._replace(types=records.open_json(db, file), notes=notes)
    return _of_delimited(source, file, landmark)


def _of_parts(db: duckdb.DuckDBPyConnection, layout: Layout, paths: list[Path]) -> Source:
    found = parts.files_in(paths) if paths else {}
    files = {
        file: values
        for file, values in found.items()
        if file.suffix.lower() in _PARQUET or _head(file).startswith(parquet.SIGNATURE)
    }
    others = [file.name for file in found if file not in files]
    if not files or (others and not any(path.is_dir() for path in paths)):
        cause = f"{others[0]} is not Parquet" if others else f"{layout.path} has no files"
        raise ValueError(f"{cause}; only Parquet files are read together as one table")
    notes = [
        f"left out {len(others):,} file(s) that are not Parquet, such as {n}" for n in others[:1]
    ]
    return _of_parquet(Source(db, list(files), layout, {}, notes=notes), files)


def _head(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(_HEAD_BYTES)


def _fit_to_width(db: duckdb.DuckDBPyConnection, n_columns: int) -> None:
    """Each of DuckDB's threads holds thousands of rows, or a page of Parquet, for every column."""
    n_threads = max(1, _COLUMNS_AT_ONCE // n_columns)
    db.execute(f"SET threads = least(current_setting('threads'), {n_threads})")
    db.execute(f"SET memory_limit = '{_MEGABYTES + _MEGABYTES_A_COLUMN * n_columns}MB'")


def _plain_file(layout: Layout, target: Path) -> Path:
    """A link or a plain copy, since DuckDB reads a file twice and goes by its suffix."""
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
    layout, target = source.layout, source.files[0].with_name("rows.sheet")
    note = workbook.convert(source.files[0], target, layout.sheet, landmark)
    if not target.stat().st_size:
        raise ValueError("the sheet is empty")
    notes = [*filter(None, [note]), *_unheeded(layout, "a workbook", "delimiter")]
    source = source._replace(layout=replace(layout, delimiter=","), notes=notes, line_word="row")
    return _of_delimited(source, target, landmark)


def _of_arff(source: Source) -> Source:
    given, target = source.layout, source.files[0].with_name("rows.data")
    nominal, is_weighted = weka.convert(source.files[0], target)
    # Only ? is missing in ARFF, so that NA may be a category.
    layout = replace(
        given, missing=given.user_markers or ["?"], delimiter=",", decimal=".", header=True, skip=0
    )
    notes = _unheeded(given, "ARFF", "delimiter", "decimal", "header", "skip")
    source = source._replace(layout=layout, notes=notes, line_word=None)
    source = _of_delimited(source, target, None)
    *names, weight = source.types
    if is_weighted:
        return source._replace(declared=Declared(nominal, weight=weight))
    return source._replace(types=dict.fromkeys(names, "VARCHAR"), declared=Declared(nominal))


def _of_parquet(source: Source, files: Mapping[Path, Mapping[str, str | None]]) -> Source:
    types, declared, notes = open_parquet(source.db, files)
    notes += _unheeded(source.layout, "Parquet", "delimiter", "header", "skip", "sheet")
    return source._replace(types=types, declared=declared, notes=[*source.notes, *notes])


def _of_delimited(source: Source, file: Path, landmark: str | None) -> Source:
    is_own = file not in source.files
    dialect, notes = open_delimited(source.db, file, source.layout, landmark, is_own)
    types = dict.fromkeys(dialect.names, "VARCHAR")
    declared, notes = Declared(frame_index=frame_index(source.db, dialect)), [*source.notes, *notes]
    return source._replace(types=types, dialect=dialect, declared=declared, notes=notes)


def _unheeded(layout: Layout, format: str, *options: str) -> list[str]:
    given = (option for option in options if getattr(layout, option) is not None)
    return [f"--{option} has no effect on {format}" for option in given]
