"""The passes over a source. The SQL only picks columns, as each expression costs DuckDB memory."""

from collections.abc import Collection, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from tsdt_cli.files.cells import SPACES, markers_of, tidied
from tsdt_cli.files.delimited import find_line
from tsdt_cli.files.faults import explain
from tsdt_cli.files.kinds import CellKind, is_time_type, kind_of_type
from tsdt_cli.files.quoting import column_at
from tsdt_cli.files.source import Source

_SQL_TYPES = {"number": "DOUBLE", "boolean": "BOOLEAN"}
_SAMPLE_ROWS, _BATCH_ROWS, _MAX_CELLS = 20_000, 65_536, 2**21
# Among texts, JSON's own 1.234 becomes 1234e-3, which no decimal mark reads another way.
_WITHOUT_POINT = r"""CASE WHEN json_type({column}) = 'DOUBLE' AND contains({text}, '.') THEN
regexp_replace({text}, '\.|[eE].*', '', 'g') || 'e' || (
    coalesce(try_cast(regexp_extract({text}, '[eE](.*)', 1) AS INTEGER), 0)
    - length(regexp_extract({text}, '\.(\d*)', 1))
) ELSE {text} END"""

Columns = Sequence[tuple[str, CellKind | None]]  # A column with no kind is read as it is.


class Queries:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.outcomes: Sequence[str] = ()  # the label, and then any weight
        self._columns = {name: column_at(at) for at, name in enumerate(source.types)}
        self._markers = pa.array(markers_of(source.layout))

    def rows(self, columns: Columns, most: int = _BATCH_ROWS) -> Iterator[list[pa.Array]]:
        """All rows but empty ones. A column is text, unless the file has it typed as its kind."""
        query = f"SELECT {', '.join(self._value(*column) for column in columns)} FROM source"
        if self.source.is_csv and len(self.source.types) > 1:
            query += f" WHERE coalesce({self._all_names()}) IS NOT NULL"
        try:
            n_rows = min(most, _MAX_CELLS // len(columns))
            for batch in self.source.db.sql(query).to_arrow_reader(n_rows):
                yield batch.columns
        except (OSError, pa.ArrowException) as error:  # Arrow wraps DuckDB's errors.
            raise ValueError(explain(error)) from None

    def tidy(self, name: str, texts: pa.Array) -> pa.Array:
        """In typed files, a feature's text is taken as it is, unless markers were asked for."""
        if self.source.is_csv or self.source.layout.user_markers:
            return tidied(texts, self._markers)
        if name in self.outcomes:
            return pc.if_else(pc.equal(pc.utf8_trim(texts, SPACES), ""), None, texts)
        return texts

    def texts(self, names: Collection[str], most: int = _BATCH_ROWS) -> Iterator[pa.Table]:
        """A row with no label, such as a total, is left out, so nothing in it is a fault."""
        read = list(dict.fromkeys([*names, *self.outcomes[:1]]))
        for columns in self.rows([(name, "text") for name in read], most) if names else ():
            rows = pa.table(list(map(self.tidy, read, columns)), read)
            yield rows.filter(rows[self.outcomes[0]].is_valid()) if self.outcomes else rows

    def sample(self, names: Collection[str]) -> pa.Table:
        n_rows = min(_SAMPLE_ROWS, _MAX_CELLS // len(names))
        parts = [pa.schema(dict.fromkeys(names, pa.string())).empty_table()]
        for rows in self.texts(names, n_rows):
            parts.append(rows)
            if sum(map(len, parts)) >= n_rows:
                break
        return pa.concat_tables(parts)[:n_rows]

    def distinct(self, names: Collection[str], *, is_sample: bool = False) -> dict[str, pa.Array]:
        """Each column's values in the whole file or, for a sample, the first that it has."""
        found = dict.fromkeys(names, pa.array([], pa.string()))
        most = min(_SAMPLE_ROWS, _MAX_CELLS // max(len(names), 1)) if is_sample else None
        for rows in self.texts(names):
            for name, earlier in found.items():
                if len(earlier) != most:
                    both = pa.chunked_array([earlier, *rows[name].drop_null().chunks])
                    found[name] = pc.unique(both)[:most]
        return found

    def count_rows(self) -> int:
        """Empty rows count too. The count takes a pass, which would end any reading of batches."""
        return int(self.source.db.sql("SELECT count(*) FROM source").fetchall()[0][0])

    def repeated_id(self, name: str) -> str | None:
        """A value that two different rows have."""
        rows = f"SELECT trim({self._text(name)}) AS id, hash({self._all_names()}) AS h FROM source"
        query = f"SELECT id FROM ({rows}) GROUP BY id HAVING min(h) < max(h) LIMIT 100"
        found = self.tidy(name, self.source.db.sql(query).to_arrow_table()[0].combine_chunks())
        return next(filter(None, found.to_pylist()), None)

    def place_of(self, name: str, text: str) -> str:
        """The first line or row in which a column has this text, for a message."""
        dialect, word = self.source.dialect, self.source.line_word
        if dialect and word and (line := find_line(dialect, name, text)):
            return f"{word} {line}"
        n_above = 0
        for [texts] in self.rows([(name, "text")]):
            if (at := pc.index(pc.utf8_trim(texts, SPACES), text.strip(SPACES)).as_py()) >= 0:
                return f"row {n_above + at + 1}"
            n_above += len(texts)
        return "in a row"

    @property
    def first_place(self) -> str | None:
        """Where the rows begin, in a file that may have lines that are no rows."""
        dialect, word = self.source.dialect, self.source.line_word
        return f"{word} {dialect.n_skipped + dialect.has_header + 1}" if dialect and word else None

    def _all_names(self) -> str:
        return ", ".join(self._columns.values())

    def _text(self, name: str) -> str:
        column = self._columns[name]
        return f"({column} ->> '$')" if self.source.types[name] == "JSON" else f"{column}::VARCHAR"

    def _value(self, name: str, kind: CellKind | None) -> str:
        column, sql_type = self._columns[name], self.source.types[name]
        if self.source.is_csv:
            return column
        if kind in _SQL_TYPES and kind_of_type(name, sql_type) in _SQL_TYPES:
            return f"{column}::{_SQL_TYPES[kind]}"
        if kind == "number" and sql_type == "JSON":
            return _WITHOUT_POINT.format(column=column, text=self._text(name))
        if kind == "time" and is_time_type(sql_type):
            return column if sql_type.startswith(("DATE", "TIMESTAMP")) else f"{column}::TIME"
        is_kept = kind is None and sql_type in ("BOOLEAN", "INTEGER", "BIGINT")
        return column if is_kept else self._text(name)
