"""A source's columns, cleaned and typed, in batches of Arrow rows."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from reprlib import repr as show

import pyarrow as pa
import pyarrow.compute as pc

from tsdt_service._tables.faults import explain, explaining
from tsdt_service._tables.kinds import Kind, are_codes, decimal_mark, kind_of_text, kind_of_type
from tsdt_service._tables.layout import Layout
from tsdt_service._tables.quoting import identifier, literal
from tsdt_service._tables.source import Source, open_source

_SAMPLE_ROWS, _BATCH_ROWS, _MAX_CELLS = 20_000, 65_536, 2**21
_SQL_TYPES = {"number": "DOUBLE", "boolean": "BOOLEAN"}
_SPACES = literal(" \t\u00a0")
_ADVICE = "; if it means missing, pass it as --missing, or else pass the column as --categorical"


class Table:
    def __init__(self, source: Source, layout: Layout) -> None:
        self.source, self._layout = source, layout
        self.names = list(source.types)
        self._is_csv = source.delimiter is not None
        self._decimal = layout.decimal or "."

    def find(self, name: str) -> str:
        """A column's name as the file spells it."""
        for spelled in (name, *self.names):
            if spelled in self.names and spelled.casefold() == name.strip().casefold():
                return spelled
        listed = ", ".join((repr(n) if "," in n else n)[:60] for n in self.names[:200])
        hint = (
            "\nIf those are not its columns, see --skip, --delimiter and --header." * self._is_csv
        )
        raise ValueError(f"there is no column {show(name)}; the file has: {listed}{hint}")

    def sample(self, names: Collection[str]) -> pa.Table:
        """The first rows, as text."""
        texts = ", ".join(f"{self._text(name)} AS {identifier(name)}" for name in names)
        n_rows = min(_SAMPLE_ROWS, _MAX_CELLS // len(names))
        return self.source.db.sql(f"SELECT {texts} FROM source LIMIT {n_rows}").to_arrow_table()

    def kinds(
        self,
        sample: pa.Table,
        known: Mapping[str, Kind],
        categorical: Collection[str] = (),
        label: str = "",
    ) -> dict[str, Kind]:
        """The kinds of a sample's columns, beyond those known. It settles the decimal mark too."""
        types = self.source.types
        kinds = {name: kind_of_type(name, types[name]) for name in sample.column_names}
        # JSON is DuckDB's type for a column of mixed values.
        values = {
            name: pc.unique(sample[name].drop_null()).to_pylist()
            for name, kind in kinds.items()
            if (self._is_csv or types[name] == "JSON") and kind != "date"
        }
        values |= self._later_values([name for name, own in values.items() if not own])
        if self._is_csv and not self._layout.decimal:
            maybe_numbers = values.keys() - {
                *categorical,
                *(n for n in known if known[n] == "text"),
            }
            columns = {name: own for name, own in values.items() if name in maybe_numbers}
            self._decimal = decimal_mark(columns, self.source.delimiter)
        for name in (name for name in values if name not in known):
            may_refuse = name not in categorical
            kinds[name] = kind_of_text(name, values[name], self._decimal, may_refuse=may_refuse)
        for name in (
            name for name in (*categorical, label) if name in values and name not in known
        ):
            kinds[name] = "text" if are_codes(values[name]) else kinds[name]
        for name in (name for name in categorical if name not in known):
            if kinds[name] == "date" or not self._always_fits(name, kinds[name]):
                kinds[name] = "text"
        return kinds | dict(known)

    def batches(
        self,
        columns: Sequence[tuple[str, Kind | None]],
        shuffle_seed: int | None = None,
        *,
        is_numbered: bool = False,
    ) -> Iterator[list[pa.Array]]:
        """Columns, each read as a kind or as it is; then, if asked for, each row's place."""
        values = ", ".join(f"{self._value(*own)} AS c{at}" for at, own in enumerate(columns))
        is_filled = f"coalesce({', '.join(f'{identifier(n)}::VARCHAR' for n in self.names)})"
        query = f"SELECT {values} FROM source"
        query += f" WHERE {is_filled} IS NOT NULL" * (self._is_csv and len(self.names) > 1)
        if is_numbered or shuffle_seed is not None:
            query = f"SELECT *, row_number() OVER () AS place FROM ({query})"
        if shuffle_seed is not None:
            query += f" ORDER BY md5_number_lower(place || ' {shuffle_seed:d}')"
        n_rows = min(_BATCH_ROWS, _MAX_CELLS // len(columns))
        try:
            for batch in self.source.db.sql(query).to_arrow_reader(n_rows):
                yield batch.columns[: len(columns) + is_numbered]
        except (OSError, pa.ArrowException) as error:  # as Arrow passes on DuckDB's
            raise ValueError(explain(error)) from None

    def count_rows(self) -> int:
        """Empty ones too. It takes a pass, which would end any reading of batches."""
        [(n_rows,)] = self.source.db.sql("SELECT count(*) FROM source").fetchall()
        return int(n_rows)

    def repeated_id(self, name: str) -> str | None:
        """A value that two different rows have."""
        row = f"hash({', '.join(map(identifier, self.names))})"
        query = f"SELECT {self._text(name)} FROM source GROUP BY 1 HAVING min({row}) < max({row})"
        return next(
            (value for (value,) in self.source.db.sql(query).limit(2).fetchall() if value), None
        )

    def _later_values(self, names: Sequence[str]) -> dict[str, list[str]]:
        """The first and last in text order, which is enough to tell words from numbers."""
        ends = ", ".join(f"[min({text}), max({text})]" for text in map(self._text, names))
        [found] = self.source.db.sql(f"SELECT {ends} FROM source").fetchall() if names else [()]
        return {name: [*filter(None, pair)] for name, pair in zip(names, found, strict=True)}

    def _text(self, name: str) -> str:
        """In typed files, text is taken as it is, unless markers were asked for."""
        column = identifier(name)
        text = f"({column} ->> '$')" if self.source.types[name] == "JSON" else f"{column}::VARCHAR"
        if not (self._is_csv or self._layout.missing):
            return text
        markers = ", ".join(map(literal, self._layout.markers))
        trimmed = f"trim({text}, {_SPACES})"
        return f"CASE WHEN {trimmed} NOT IN ({markers}) THEN {trimmed} END"

    def _cast(self, name: str, kind: Kind) -> str:
        """NULL if the value does not fit. Parsing comes first, as it settles nearly every cell."""
        needs_text = self._layout.missing or self.source.types[name] == "JSON"
        value = self._text(name) if needs_text or kind == "boolean" else identifier(name)
        if kind == "number" and self._decimal == ",":
            value = f"translate({value}, ',.', '.,')"
        return f"TRY_CAST({value} AS {_SQL_TYPES[kind]})"

    def _value(self, name: str, kind: Kind | None) -> str:
        if kind is None:
            is_plain = self.source.types[name] in ("VARCHAR", "BOOLEAN", "INTEGER", "BIGINT")
            return identifier(name) if is_plain else self._text(name)
        if kind not in _SQL_TYPES:
            return self._text(name)
        text = self._text(name)
        before, after = literal(f"column {show(name)} holds {kind}s, but also '"), f"'{_ADVICE}"
        refusal = f"error({before} || left({text}, 40) || {literal(after)})"
        return (
            f"coalesce({self._cast(name, kind)}, CASE WHEN {text} IS NOT NULL THEN {refusal} END)"
        )

    def _always_fits(self, name: str, kind: Kind) -> bool:
        """Whether all values, past the sample too, are of a kind and stay distinct as such."""
        if kind not in _SQL_TYPES:
            return True
        text, cast = self._text(name), self._cast(name, kind)
        misfit = f"{cast} IS NULL OR abs({cast}::DOUBLE) >= 2 ** 53"
        merged = f"count(DISTINCT {cast}) < count(DISTINCT lower({text}))"
        query = f"SELECT bool_or({misfit}) OR {merged} FROM source WHERE {text} IS NOT NULL"
        return not self.source.db.sql(query).fetchall()[0][0]


@contextmanager
def open_table(
    layout: Layout, landmark: str | None, warn: Callable[[str], None]
) -> Iterator[Table]:
    """`landmark` is a column that the header should have."""
    with explaining(), open_source(layout, landmark) as source:
        for note in source.notes:
            warn(note)
        yield Table(source, layout)
