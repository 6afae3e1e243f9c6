"""The queries that read a source's cells as text, or as values of a kind."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pyarrow as pa

from tsdt_cli.files.cells import SPACES, markers_of
from tsdt_cli.files.delimited import find_line
from tsdt_cli.files.kinds import CellKind
from tsdt_cli.files.quoting import identifier, literal
from tsdt_cli.files.source import Source

SQL_TYPES = {"number": "DOUBLE", "boolean": "BOOLEAN"}

Columns = Sequence[tuple[str, CellKind | None]]  # A column with no kind is read as it is.


class Queries:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.outcomes: Collection[str] = ()  # the label, and then any weight
        self.marks: Mapping[str, str | None] = {}  # the decimal marks, by column

    def sample(self, names: Collection[str], n_rows: int) -> pa.Table:
        texts = ", ".join(f"{self._text(name)} AS {identifier(name)}" for name in names)
        query = f"SELECT {texts} FROM source WHERE {self._has_label()} LIMIT {n_rows}"
        return self.source.db.sql(query).to_arrow_table()

    def rows(
        self, columns: Columns, cast: Collection[int], shuffle_seed: int | None, is_numbered: bool
    ) -> str:
        """SQL for all rows. A cast column comes with the text of the cells whose cast failed."""
        inner = [f"{self._value(*column)} AS c{at}" for at, column in enumerate(columns)]
        inner += [f"{identifier(label)} AS raw_label" for label in list(self.outcomes)[:1]]
        outer = [f"c{at}" for at in range(len(columns))]
        for at in cast:
            name, has_failed = columns[at][0], f"c{at} IS NULL AND {self._has_label('raw_label')}"
            inner.append(f"{identifier(name)} AS raw{at}")
            outer.append(f"CASE WHEN {has_failed} THEN {self._text(name, f'raw{at}')} END rest{at}")
        query = f"SELECT {', '.join(inner)} FROM source"
        if self.source.is_csv and len(self.source.types) > 1:
            query += f" WHERE coalesce({self._all_names()}) IS NOT NULL"
        query = f"SELECT {', '.join(outer)} FROM ({query})"
        if is_numbered or shuffle_seed is not None:
            query = f"SELECT *, row_number() OVER () AS place FROM ({query})"
        if shuffle_seed is not None:
            query += f" ORDER BY md5_number_lower(place || ' {shuffle_seed:d}')"
        return query

    def count_rows(self) -> int:
        """Empty rows count too. The count takes a pass, which would end any reading of batches."""
        return int(self._first_row("SELECT count(*) FROM source")[0])

    def repeated_id(self, name: str) -> str | None:
        """A value that two different rows have."""
        row = f"hash({self._all_names()})"
        query = f"SELECT {self._text(name)} FROM source GROUP BY 1 HAVING min({row}) < max({row})"
        found = self.source.db.sql(query).limit(2).fetchall()
        return next((value for (value,) in found if value), None)

    def place_of(self, name: str, text: str) -> str:
        """The first line or row in which a column has this text, for a message."""
        dialect, word = self.source.dialect, self.source.line_word
        if dialect and word and (line := find_line(dialect, name, text)):
            return f"{word} {line}"
        numbered = f"SELECT {self._text(name)} AS cell, row_number() OVER () AS place FROM source"
        [place] = self._first_row(f"SELECT min(place) FROM ({numbered}) WHERE cell = ?", text)
        return f"row {place}"

    def ends(self, names: Sequence[str]) -> dict[str, pa.Array]:
        """Each column's first and last value in text order, which tell words from numbers."""
        ends = ", ".join(f"[min({text}), max({text})]" for text in map(self._text, names))
        found = self._first_row(f"SELECT {ends} FROM source") if names else ()
        arrays = (pa.array(filter(None, pair), pa.string()) for pair in found)
        return dict(zip(names, arrays, strict=True))

    def has_misfit(self, name: str, kind: CellKind) -> bool:
        """Whether any value in the file is not of a kind, or would not stay distinct as such."""
        text, cast = self._text(name), self._cast(name, kind)
        misfit = f"{cast} IS NULL OR abs({cast}::DOUBLE) >= 2 ** 53"
        merged = f"count(DISTINCT {cast}) < count(DISTINCT lower({text}))"
        query = f"SELECT bool_or({misfit}) OR {merged} FROM source WHERE {text} IS NOT NULL"
        return bool(self._first_row(query)[0])

    def _first_row(self, query: str, *parameters: str) -> tuple[Any, ...]:
        return self.source.db.execute(query, parameters).fetchall()[0]

    def _all_names(self) -> str:
        return ", ".join(map(identifier, self.source.types))

    def _has_label(self, alias: str | None = None) -> str:
        """A row with no label, such as a total, is left out, so nothing in it is a fault."""
        label = next(iter(self.outcomes), None)
        return f"{self._text(label, alias)} IS NOT NULL" if label else "true"

    def _text(self, name: str, alias: str | None = None) -> str:
        """In typed files, a feature's text is taken as it is, unless markers were asked for."""
        column, layout = alias or identifier(name), self.source.layout
        text = f"({column} ->> '$')" if self.source.types[name] == "JSON" else f"{column}::VARCHAR"
        trimmed = f"trim({text}, {literal(SPACES)})"
        if not (self.source.is_csv or layout.user_markers):
            return f"CASE WHEN {trimmed} <> '' THEN {text} END" if name in self.outcomes else text
        markers = ", ".join(map(literal, markers_of(layout)))
        return f"CASE WHEN {trimmed} NOT IN ({markers}) THEN {trimmed} END"

    def _cast(self, name: str, kind: CellKind) -> str:
        """NULL if the value does not fit. Parsing comes first, as it settles nearly every cell."""
        needs_text = self.source.types[name] == "JSON" or (kind == "boolean" and self.source.is_csv)
        value = self._text(name) if needs_text else identifier(name)
        if kind == "number" and self.marks.get(name) == ",":
            value = f"translate({value}, ',.', '.,')"
        elif kind == "number" and self.source.delimiter == ";" and not self.marks.get(name):
            value = f"replace({value}, '.', ',')"  # A point may part thousands, so it must fail.
        return f"TRY_CAST({value} AS {SQL_TYPES[kind]})"

    def _value(self, name: str, kind: CellKind | None) -> str:
        if kind is None:
            is_plain = self.source.types[name] in ("VARCHAR", "BOOLEAN", "INTEGER", "BIGINT")
            return identifier(name) if is_plain else self._text(name)
        if kind == "text" and self.source.is_csv:  # `tidied` trims far quicker, as values recur.
            return identifier(name)
        return self._cast(name, kind) if kind in SQL_TYPES else self._text(name)
