"""JSON and Parquet as a view in DuckDB, with a column for each part of a nested value."""

from collections.abc import Iterator
from pathlib import Path
from reprlib import repr as show
from typing import Any

import duckdb

from tsdt_cli.files.quoting import identifier
from tsdt_stream._core.limits import MAX_NESTING

_KEPT_TYPES = ("BOOLEAN", "BIGINT", "JSON")


def open_parquet(db: duckdb.DuckDBPyConnection, file: Path) -> dict[str, str]:
    """Make the view `source`, and return its columns' types."""
    rows = db.read_parquet(str(file))
    return _flat_view(rows, dict(zip(rows.columns, rows.types, strict=True)))


def open_json(db: duckdb.DuckDBPyConnection, file: Path) -> dict[str, str]:
    # The whole file is the sample, since a key may appear late; and objects are never maps.
    sniffed = db.read_json(
        str(file),
        records="true",
        sample_size=-1,
        maximum_depth=MAX_NESTING + 3,
        map_inference_threshold=-1,
        field_appearance_threshold=0.0,
    )
    types = dict(zip(sniffed.columns, sniffed.types, strict=True))
    as_written = {name: _as_written(kind) for name, kind in types.items()}
    return _flat_view(db.read_json(str(file), records="true", columns=as_written), types)


def _as_written(kind: Any) -> str:
    """Text in place of each type that would rewrite a value, as those of dates and of UUIDs do."""
    if kind.id == "struct":
        return f"STRUCT({', '.join(f'{identifier(k)} {_as_written(v)}' for k, v in kind.children)})"
    return str(kind) if str(kind) in _KEPT_TYPES else "VARCHAR"


def _flat_view(rows: duckdb.DuckDBPyRelation, types: dict[str, Any]) -> dict[str, str]:
    columns: dict[str, tuple[str, str]] = {}  # the SQL expression and the type, by name
    folded = set()
    for path, kind in (part for top in types for part in _parts((top,), types[top])):
        name = ".".join(path)
        if name.lower() in folded:
            raise ValueError(f"column {show(name)} is given twice, once in a nested value")
        folded.add(name.lower())
        columns[name] = (
            f"({identifier(path[0])})" + "".join(f".{identifier(key)}" for key in path[1:]),
            str(kind),
        )
    selected = (f"{expression} AS {identifier(name)}" for name, (expression, _) in columns.items())
    rows.select(", ".join(selected)).create_view("source")
    return {name: kind for name, (_, kind) in columns.items()}


def _parts(path: tuple[str, ...], kind: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    if kind.id != "struct":
        yield path, kind
    elif len(path) > MAX_NESTING:
        raise ValueError(f"column {show(path[0])} is nested over {MAX_NESTING} deep")
    else:
        for key, child in kind.children:
            yield from _parts((*path, key), child)
