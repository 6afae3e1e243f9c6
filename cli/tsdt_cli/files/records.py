"""JSON and JSON Lines as a view in DuckDB."""

import codecs
import json
import mmap
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from reprlib import repr as show
from typing import Any

import duckdb

from tsdt_cli.files.nested import Field, flat_view
from tsdt_cli.files.quoting import column_at, identifier, pattern_for
from tsdt_stream._core.limits import MAX_NESTING

START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*["}]')
_KEPT_TYPES = ("BOOLEAN", "BIGINT", "JSON")
_STRING = re.compile(rb'("(?:[^"\\\n]++|\\.)*+")(\s*:)?')
_EMPTY_KEY = re.compile(rb'""\s*:')
_CLASH = re.compile("differ only in case|[Dd]uplicate name")


def open_json(db: duckdb.DuckDBPyConnection, file: Path) -> dict[str, str]:
    """Make the view `source`, and return its columns' types."""
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if not (re.match(rb"\xef\xbb\xbf\s*\[", data) or _EMPTY_KEY.search(data)):
            try:
                return _view(db, file, str)
            except duckdb.Error as error:
                if not _CLASH.search(str(error)):
                    raise
        keys = _number_keys(data, copy := file.with_name("rows.keys"))
    types = _view(db, copy, lambda number: keys[int(number)])
    _check_case(db, types)
    return types


def _view(db: duckdb.DuckDBPyConnection, file: Path, spell: Callable[[str], str]) -> dict[str, str]:
    # The whole file is the sample, since a key may appear late; and objects are never maps.
    sniffed = db.read_json(
        pattern_for(file),
        records="true",
        hive_partitioning=False,
        sample_size=-1,
        maximum_depth=MAX_NESTING + 3,
        map_inference_threshold=-1,
        field_appearance_threshold=0.0,
    )
    types = dict(zip(sniffed.columns, sniffed.types, strict=True))
    as_written = {key: _as_written(kind) for key, kind in types.items()}
    rows = db.read_json(
        pattern_for(file), records="true", hive_partitioning=False, columns=as_written
    )
    found = flat_view(rows, [Field(spell(k), identifier(k), v) for k, v in types.items()], spell)
    # Strings are text whatever DuckDB took them for, so that times are read in one way.
    return {name: re.sub(r"^(DATE|TIME)[A-Z_ ]*$", "VARCHAR", kind) for name, kind in found.items()}


def _as_written(kind: Any) -> str:
    """Text in place of each type that would rewrite a value, as those of dates and of UUIDs do."""
    if kind.id == "struct":
        return f"STRUCT({', '.join(f'{identifier(k)} {_as_written(v)}' for k, v in kind.children)})"
    return str(kind) if str(kind) in _KEPT_TYPES else "VARCHAR"


def _number_keys(data: mmap.mmap, target: Path) -> list[str]:
    """Copy the text with numbers for keys, since DuckDB has no empty names and ignores case."""
    numbers: dict[str, int] = {}
    at = len(codecs.BOM_UTF8) * (data[:3] == codecs.BOM_UTF8)
    with target.open("wb") as copy:
        while found := _STRING.search(data, at):
            copy.write(data[at : found.start() if found[2] else found.end()])
            if found[2]:
                copy.write(b'"%d":' % numbers.setdefault(json.loads(found[1]), len(numbers)))
            at = found.end()
        copy.write(data[at:])
    return list(numbers)


def _check_case(db: duckdb.DuckDBPyConnection, names: Iterable[str]) -> None:
    """Keys that differ only in case are two columns if a row has both, and otherwise a slip."""
    alike = defaultdict[str, dict[str, str]](dict)
    for at, name in enumerate(names):
        alike[name.casefold()][name] = f"({column_at(at)} IS NOT NULL)::INT"
    for group in (group for group in alike.values() if len(group) > 1):
        if not db.sql(f"FROM source WHERE {' + '.join(group.values())} > 1 LIMIT 1").fetchall():
            keys = " and ".join(map(show, group))
            raise ValueError(f"the keys {keys} differ only in letter case; spell each key one way")
