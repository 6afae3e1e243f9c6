"""The SQL that reads a source's cells as text, or as values of a kind."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from tsdt_cli.files.cells import SPACES, markers_of
from tsdt_cli.files.kinds import Kind
from tsdt_cli.files.quoting import identifier, literal
from tsdt_cli.files.source import Source

SQL_TYPES = {"number": "DOUBLE", "boolean": "BOOLEAN"}

Columns = Sequence[tuple[str, Kind | None]]  # Each is read as a kind, or as it is.


@dataclass(frozen=True)
class Queries:
    source: Source
    outcomes: Collection[str] = ()  # the label, and then any weight
    marks: Mapping[str, str | None] = field(default_factory=dict)

    @property
    def is_csv(self) -> bool:
        return self.source.delimited is not None

    @property
    def delimiter(self) -> str | None:
        return self.source.delimited[1].delimiter if self.source.delimited else None

    def sample(self, names: Collection[str], n_rows: int) -> str:
        texts = ", ".join(f"{self._text(name)} AS {identifier(name)}" for name in names)
        return f"SELECT {texts} FROM source WHERE {self._has_label()} LIMIT {n_rows}"

    def rows(
        self, columns: Columns, cast: Collection[int], shuffle_seed: int | None, is_numbered: bool
    ) -> str:
        """Each column that is cast comes with the text of the cells for which that has failed."""
        inner = [f"{self._value(*own)} AS c{at}" for at, own in enumerate(columns)]
        inner += [f"{identifier(label)} AS raw_label" for label in list(self.outcomes)[:1]]
        outer = [f"c{at}" for at in range(len(columns))]
        for at in cast:
            name, has_failed = columns[at][0], f"c{at} IS NULL AND {self._has_label('raw_label')}"
            inner.append(f"{identifier(name)} AS raw{at}")
            outer.append(f"CASE WHEN {has_failed} THEN {self._text(name, f'raw{at}')} END rest{at}")
        query = f"SELECT {', '.join(inner)} FROM source"
        if self.is_csv and len(self.source.types) > 1:
            query += f" WHERE coalesce({self._all_names()}) IS NOT NULL"
        query = f"SELECT {', '.join(outer)} FROM ({query})"
        if is_numbered or shuffle_seed is not None:
            query = f"SELECT *, row_number() OVER () AS place FROM ({query})"
        if shuffle_seed is not None:
            query += f" ORDER BY md5_number_lower(place || ' {shuffle_seed:d}')"
        return query

    def repeated(self, name: str) -> str:
        """The values that two different rows have."""
        row = f"hash({self._all_names()})"
        return f"SELECT {self._text(name)} FROM source GROUP BY 1 HAVING min({row}) < max({row})"

    def first_row_with_text(self, name: str) -> str:
        numbered = f"SELECT {self._text(name)} AS cell, row_number() OVER () AS place FROM source"
        return f"SELECT min(place) FROM ({numbered}) WHERE cell = $text"

    def ends(self, names: Sequence[str]) -> str:
        """The first and last in text order, which is enough to tell words from numbers."""
        ends = ", ".join(f"[min({text}), max({text})]" for text in map(self._text, names))
        return f"SELECT {ends} FROM source"

    def has_misfit(self, name: str, kind: Kind) -> str:
        """Whether some value is not of a kind, or would not stay distinct as such."""
        text, cast = self._text(name), self._cast(name, kind)
        misfit = f"{cast} IS NULL OR abs({cast}::DOUBLE) >= 2 ** 53"
        merged = f"count(DISTINCT {cast}) < count(DISTINCT lower({text}))"
        return f"SELECT bool_or({misfit}) OR {merged} FROM source WHERE {text} IS NOT NULL"

    def _all_names(self) -> str:
        return ", ".join(map(identifier, self.source.types))

    def _has_label(self, alias: str | None = None) -> str:
        """A row with none is left out, so nothing in it is a fault: it may be a total."""
        label = next(iter(self.outcomes), None)
        return f"{self._text(label, alias)} IS NOT NULL" if label else "true"

    def _text(self, name: str, alias: str | None = None) -> str:
        """In typed files, a feature's text is taken as it is, unless markers were asked for."""
        column, layout = alias or identifier(name), self.source.layout
        text = f"({column} ->> '$')" if self.source.types[name] == "JSON" else f"{column}::VARCHAR"
        trimmed = f"trim({text}, {literal(SPACES)})"
        if not (self.is_csv or layout.own_markers):
            return f"CASE WHEN {trimmed} <> '' THEN {text} END" if name in self.outcomes else text
        markers = ", ".join(map(literal, markers_of(layout)))
        return f"CASE WHEN {trimmed} NOT IN ({markers}) THEN {trimmed} END"

    def _cast(self, name: str, kind: Kind) -> str:
        """NULL if the value does not fit. Parsing comes first, as it settles nearly every cell."""
        needs_text = self.source.types[name] == "JSON" or (kind == "boolean" and self.is_csv)
        value = self._text(name) if needs_text else identifier(name)
        if kind == "number" and self.marks.get(name) == ",":
            value = f"translate({value}, ',.', '.,')"
        elif kind == "number" and self.delimiter == ";" and not self.marks.get(name):
            value = f"replace({value}, '.', ',')"  # A point may part thousands, so it must fail.
        return f"TRY_CAST({value} AS {SQL_TYPES[kind]})"

    def _value(self, name: str, kind: Kind | None) -> str:
        if kind is None:
            is_plain = self.source.types[name] in ("VARCHAR", "BOOLEAN", "INTEGER", "BIGINT")
            return identifier(name) if is_plain else self._text(name)
        if kind == "text" and self.is_csv:  # `tidied` is far quicker, as values recur.
            return identifier(name)
        return self._cast(name, kind) if kind in SQL_TYPES else self._text(name)
