"""Parquet files as one view in DuckDB, with what Arrow and pandas have recorded of the columns."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from reprlib import repr as show
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from tsdt_cli.files.nested import Field, flat_view
from tsdt_cli.files.quoting import identifier, literal, pattern_for

SIGNATURE = b"PAR1"
_IN_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class Declared(NamedTuple):
    """What a file says of its columns, beyond their types."""

    nominal: Sequence[str] = ()  # categories, even if they are numbers
    levels: Mapping[str, pa.Array] = {}  # of ordered categories
    zones: Mapping[str, str] = {}
    frame_index: Sequence[str] = ()  # of the frame that was saved
    weight: str | None = None


def open_parquet(
    db: duckdb.DuckDBPyConnection, files: Mapping[Path, Mapping[str, str | None]]
) -> tuple[dict[str, str], Declared, list[str]]:
    """Make the view `source`. Return its columns' types, what is declared, and any notes."""
    paths = ", ".join(literal(pattern_for(file)) for file in files)
    db.sql(f"FROM parquet_file_metadata([{paths}]) SELECT num_rows").fetchall()  # names a bad file
    schemas = {file: pq.read_schema(file) for file in files}
    first = next(iter(schemas.values()))
    is_mixed = not all(first.equals(schema) for schema in schemas.values())
    scan = f"read_parquet([{paths}], hive_partitioning = false, union_by_name = {is_mixed})"
    rows, fields = db.sql(f"FROM {scan}"), {f.name: f for s in schemas.values() for f in s}
    # DuckDB renames a column whose name is empty, or is another's in a different case.
    names: dict[str, str] = {}
    for file, schema in {tuple(s.names): (file, s) for file, s in schemas.items()}.values():
        renamed = db.read_parquet(pattern_for(file), hive_partitioning=False).columns
        names |= dict(zip(renamed, schema.names, strict=True))
    columns = [
        _field(fields[names[column]], identifier(column), kind, schemas.values())
        for column, kind in zip(rows.columns, rows.types, strict=True)
    ]
    keys = [key for key in {k: None for by in files.values() for k in by} if key not in fields]
    for key in keys:  # As JSON, a folder's value gets its kind from its text.
        values = ", ".join(literal(v) if (v := by.get(key)) else "NULL" for by in files.values())
        sql = f"to_json(([{values}]::VARCHAR[])[file_index::BIGINT + 1])"
        columns.append(Field(key, sql, db.sqltype("JSON")))
    rows = db.sql(f"SELECT *, file_index FROM {scan}") if keys else rows
    declared = _declared(schemas)
    notes = [
        f"column {show(name)} is not in {file.name}, so it is missing in those rows"
        for name in (fields if is_mixed else ())
        if name not in declared.frame_index
        for file in [file for file, s in schemas.items() if s.get_field_index(name) < 0][:1]
    ]
    return flat_view(rows, columns), declared, notes


def _field(field: pa.Field, column: str, kind: Any, schemas: Iterable[pa.Schema]) -> Field:
    """A duration is a number of seconds."""
    if pa.types.is_duration(field.type):
        if len({s.field(field.name).type for s in schemas if field.name in s.names}) > 1:
            raise ValueError(f"the files have column {show(field.name)} in different units of time")
        seconds = f"{column} / {_IN_A_SECOND[field.type.unit]}"
    elif kind.id == "interval":
        seconds = f"epoch({column})"
    else:
        return Field(field.name, column, kind)
    return Field(field.name, seconds, duckdb.sqltype("DOUBLE"))


def _declared(schemas: Mapping[Path, pa.Schema]) -> Declared:
    nominal, index, zones, levels = set[str](), set[str](), {}, dict[str, list[str]]()
    for file, schema in schemas.items():
        frame = schema.pandas_metadata or {}
        index.update(name for name in frame.get("index_columns", ()) if isinstance(name, str))
        # Parquet loses the levels of ordered numbers, which keep their order by staying numbers.
        nominal.update(
            column["field_name"]
            for column in frame.get("columns", ())
            if column["pandas_type"] == "categorical"
            and not column["metadata"]["ordered"]
            and column["field_name"] in schema.names
            and not pa.types.is_dictionary(schema.field(column["field_name"]).type)
        )
        for field in schema:
            if pa.types.is_timestamp(field.type) and field.type.tz:
                zones[field.name] = field.type.tz
            elif pa.types.is_dictionary(field.type) and field.type.ordered:
                levels[field.name] = _levels(file, field.name, levels.get(field.name, []))
    arrays = {name: pa.array(found, pa.string()) for name, found in levels.items()}
    return Declared(sorted(nominal), arrays, zones, sorted(index))


def _levels(file: Path, name: str, levels: list[str]) -> list[str]:
    """Each group of rows lists its levels, and the longest list must have the others in order."""
    with pq.ParquetFile(file) as parquet:
        for group in range(parquet.num_row_groups):
            for chunk in parquet.read_row_group(group, [name])[name].chunks:
                fewer, levels = sorted([chunk.dictionary.to_pylist(), levels], key=len)
                rest = iter(levels)
                if not all(level in rest for level in fewer):
                    raise ValueError(
                        f"the ordered categories of {show(name)} differ from one part of the table "
                        "to another; save all its parts with one list of them"
                    )
    return levels
