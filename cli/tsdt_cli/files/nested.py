"""A typed file's rows as the view `source`, with a column for each part of a nested value."""

from collections.abc import Callable, Iterator, Sequence
from reprlib import repr as show
from typing import Any, NamedTuple

import duckdb

from tsdt_cli.files.header import names_for
from tsdt_cli.files.quoting import column_at, identifier
from tsdt_stream._core.limits import MAX_NESTING


class Field(NamedTuple):
    name: str
    sql: str
    type: Any  # DuckDB's


def flat_view(
    rows: duckdb.DuckDBPyRelation, fields: Sequence[Field], spell: Callable[[str], str] = str
) -> dict[str, str]:
    """Return the columns' types. `spell` gives a nested key as the file has it."""
    names, _ = names_for([field.name for field in fields])
    parts: dict[str, Field] = {}
    for name, field in zip(names, fields, strict=True):
        for part in _parts([name], f"({field.sql})", field.type, spell):
            if parts.setdefault(part.name, part) is not part:
                raise ValueError(f"column {show(part.name)} is given twice, once in a nested value")
    selected = (f"{part.sql} AS {column_at(at)}" for at, part in enumerate(parts.values()))
    rows.select(", ".join(selected)).create_view("source")
    return {name: str(part.type) for name, part in parts.items()}


def _parts(path: list[str], sql: str, kind: Any, spell: Callable[[str], str]) -> Iterator[Field]:
    if kind.id != "struct":
        yield Field(".".join(path), sql, kind)
    elif len(path) > MAX_NESTING:
        raise ValueError(f"column {show(path[0])} is nested over {MAX_NESTING} deep")
    else:
        for key, child in kind.children:
            yield from _parts([*path, spell(key)], f"{sql}.{identifier(key)}", child, spell)
