"""A file or a pipe as a view in DuckDB, which works out its dialect, header and types."""

import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from reprlib import repr as show
from typing import Any, NamedTuple

import duckdb
from xopen import xopen

from tsdt_service._tables.layout import STDIN, Layout

_FOREIGN = {".arff", ".xlsx", ".xls", ".ods", ".zip", ".tar", ".feather", ".sav", ".dta", ".pkl"}
_JSON, _PARQUET, _CSV = {".jsonl", ".ndjson", ".json"}, {".parquet", ".pq"}, {".csv", ".tsv"}
_LONGEST_TITLE = 10  # lines
_DUCKDB: dict[str, Any] = {"memory_limit": "512MB", "autoinstall_known_extensions": False}
# Left free, the sniffer may take an apostrophe for a quote, or a "#" in a value for a comment.
_QUOTING = {"quote": '"', "escape": '"', "comment": ""}
_SNIFFED_TYPES = ["BIGINT", "DOUBLE", "DATE", "TIMESTAMP", "TIME", "VARCHAR"]


class Source(NamedTuple):
    db: duckdb.DuckDBPyConnection  # has the view `source`
    file: Path  # decompressed
    types: dict[str, str]  # by column
    delimiter: str | None = None  # of CSV, all of whose columns the view gives as text
    notes: tuple[str, ...] = ()  # for the user


@contextmanager
def open_source(layout: Layout, landmark: str | None) -> Iterator[Source]:
    """`landmark` is a column that the header should have."""
    suffixes = {suffix.lower() for suffix in layout.path.suffixes[-2:]}
    if foreign := suffixes & _FOREIGN if not suffixes & (_CSV | _JSON | _PARQUET) else None:
        raise ValueError(
            f"{min(foreign)} is not a format that tsdt reads; "
            "save the table as CSV, TSV, JSON Lines or Parquet"
        )
    with (
        tempfile.TemporaryDirectory(prefix="tsdt-") as folder,
        duckdb.connect(config=_DUCKDB | {"temp_directory": folder}) as db,
    ):
        db.execute("SET enable_progress_bar = false")
        file = _plain_file(layout, Path(folder) / "rows")
        if not file.stat().st_size:
            raise ValueError("the file is empty")
        if suffixes & _PARQUET:
            yield _parquet(db, file)
        elif suffixes & _JSON:
            yield _json(db, file)
        else:
            unnamed = None if suffixes & _CSV else _parquet_or_json(db, file)
            yield unnamed or _csv(db, file, layout, landmark)


def _plain_file(layout: Layout, target: Path) -> Path:
    """DuckDB reads a file more than once, and takes its name for a pattern."""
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


def _parquet_or_json(db: duckdb.DuckDBPyConnection, file: Path) -> Source | None:
    """Each reader refuses what is not its own."""
    for read in (_parquet, _json):
        with suppress(duckdb.Error):
            return read(db, file)
    return None


def _parquet(db: duckdb.DuckDBPyConnection, file: Path) -> Source:
    return Source(db, file, _view(db.read_parquet(str(file))))


def _json(db: duckdb.DuckDBPyConnection, file: Path) -> Source:
    # The whole file is the sample, since a key may appear late; and objects are never maps.
    rows = db.read_json(
        str(file),
        records="true",
        sample_size=-1,
        map_inference_threshold=-1,
        field_appearance_threshold=0.0,
    )
    return Source(db, file, _view(rows))


def _csv(db: duckdb.DuckDBPyConnection, file: Path, layout: Layout, landmark: str | None) -> Source:
    given = {"delim": layout.delimiter, "header": layout.header, "skip": layout.skip}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    options["nullstr"] = layout.markers
    dialect = _sniff(db, file, options)
    if layout.skip is None and dialect.n_skipped > _LONGEST_TITLE:  # all rows above a longer one
        dialect = _sniff(db, file, options | {"ignore_errors": True})
    if len(dialect.types) == 1:  # ragged rows fit no delimiter; reading them will name the line
        dialect = max(
            dialect,
            _sniff(db, file, options | {"ignore_errors": True}),
            key=lambda sniffed: len(sniffed.types),
        )
    if landmark and layout.skip is None and _is_title(dialect, landmark):
        lower = (_sniff(db, file, options | {"skip": n}) for n in range(1, _LONGEST_TITLE + 1))
        dialect = next((d for d in lower if _has_column(d, landmark)), dialect)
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
    _view(read(header=dialect.has_header))
    notes = [f"skipped {dialect.n_skipped:,} line(s) above the table"] * bool(dialect.n_skipped)
    for written in read(header=False).limit(1).fetchall() if dialect.has_header else ():
        notes += (
            f"a second column named {show(own)} is read as {show(name)}"
            for own, name in zip(written, dialect.types, strict=True)
            if own and name.startswith(f"{own.strip()}_")
        )
    return Source(db, file, dialect.types, dialect.delimiter, tuple(notes))


class _Dialect(NamedTuple):
    delimiter: str
    n_skipped: int
    has_header: bool
    types: dict[str, str]


def _sniff(db: duckdb.DuckDBPyConnection, file: Path, options: dict[str, Any]) -> _Dialect:
    options = options | _QUOTING | {"auto_type_candidates": _SNIFFED_TYPES}
    arguments = ", ".join(f"{name} = ${name}" for name in options)
    query = f"SELECT Delimiter, SkipRows, HasHeader, Columns FROM sniff_csv($file, {arguments})"
    [(*form, columns)] = db.execute(query, options | {"file": str(file)}).fetchall()
    return _Dialect._make([*form, {column["name"]: column["type"] for column in columns}])


def _is_title(dialect: _Dialect, landmark: str) -> bool:
    """A spreadsheet pads a title with empty cells, so it passes for a header with names missing."""
    lacks_names = any(re.fullmatch(r"column\d+", name) for name in dialect.types)
    return dialect.has_header and lacks_names and not _has_column(dialect, landmark)


def _has_column(dialect: _Dialect, name: str) -> bool:
    return name.casefold() in map(str.casefold, dialect.types)


def _view(rows: duckdb.DuckDBPyRelation) -> dict[str, str]:
    rows.create_view("source")
    return dict(zip(rows.columns, map(str, rows.types), strict=True))
