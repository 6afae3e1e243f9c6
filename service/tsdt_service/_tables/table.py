"""A source's columns, cleaned and typed, in batches of Arrow rows."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from reprlib import repr as show
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tsdt_service._tables.cells import SPACES, CellReader, refusal, tidied
from tsdt_service._tables.delimited import find_line
from tsdt_service._tables.faults import explain, explaining
from tsdt_service._tables.kinds import (
    AmbiguityError,
    Evidence,
    Kind,
    are_codes,
    are_dates,
    kind_of_type,
    settle_marks,
    weigh,
)
from tsdt_service._tables.layout import Layout
from tsdt_service._tables.quoting import identifier, literal
from tsdt_service._tables.source import Source, open_source

_SAMPLE_ROWS, _BATCH_ROWS, _MAX_CELLS = 20_000, 65_536, 2**21
_SQL_TYPES = {"number": "DOUBLE", "boolean": "BOOLEAN"}

Columns = Sequence[tuple[str, Kind | None]]  # Each is read as a kind, or as it is.


class Table:
    def __init__(self, source: Source, warn: Callable[[str], None]) -> None:
        self.source, self._layout, self._warn = source, source.layout, warn
        self.names = list(source.types)
        self._is_csv = source.delimited is not None
        self._numeric: dict[str, Evidence] = {}  # of the columns of text that hold numbers
        self._marks: dict[str, str | None] = {}
        self._outcomes: Collection[str] = ()

    @property
    def rules(self) -> dict[str, Any]:
        """What a later file needs in order to be read alike, as JSON."""
        shown = {name: own for name, own in self._numeric.items() if own.mark or own.doubtful}
        rules = {
            "missing": self._layout.own_markers,
            "marks": {
                name: self._marks[name] for name in (self._marks if self._layout.decimal else shown)
            },
            "percent": [name for name, own in self._numeric.items() if own.is_percent],
        }
        return {name: rule for name, rule in rules.items() if rule}

    def find_all(self, name: str) -> list[str]:
        """A column, or all the parts of a nested one."""
        parts = [own for own in self.names if own.casefold().startswith(f"{name.casefold()}.")]
        is_column = name.strip().casefold() in map(str.casefold, self.names)
        return parts if parts and not (is_column or self._is_csv) else [self.find(name)]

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

    def sample(self, names: Collection[str], outcomes: Collection[str] = ()) -> pa.Table:
        """The first rows, as text. `outcomes` has the label and any weight."""
        self._outcomes = outcomes
        texts = ", ".join(f"{self._text(name)} AS {identifier(name)}" for name in names)
        n_rows = min(_SAMPLE_ROWS, _MAX_CELLS // len(names))
        return self.source.db.sql(f"SELECT {texts} FROM source LIMIT {n_rows}").to_arrow_table()

    def kinds(
        self,
        sample: pa.Table,
        known: Mapping[str, Kind],
        categorical: Collection[str] = (),
    ) -> dict[str, Kind]:
        """The kinds of a sample's columns, beyond those known. It settles the decimal marks too."""
        types, outcomes = self.source.types, self._outcomes
        kinds = {name: kind_of_type(name, types[name]) for name in sample.column_names}
        for name in (
            name for name, kind in kinds.items() if kind == "text" and name not in outcomes
        ):
            kinds[name] = "date" if are_dates(sample[name].drop_null().combine_chunks()) else "text"
        # JSON is DuckDB's type for a column of mixed values.
        texts = {
            name: pc.unique(sample[name].drop_null())
            for name, kind in kinds.items()
            if ((self._is_csv or types[name] == "JSON") and kind != "date")
            or (known.get(name) == "number" and kind == "text")
        }
        texts |= self._later_values([name for name, own in texts.items() if not len(own)])
        for name, own in texts.items():
            evidence = weigh(own)
            is_code = name in (*categorical, *outcomes) and (
                are_codes(own) or not evidence.is_plain
            )
            kinds[name] = known.get(
                name, "text" if is_code and evidence.kind == "number" else evidence.kind
            )
            if kinds[name] == "number" and (name not in categorical or name in known):
                self._numeric[name] = evidence
        self._settle_numbers(texts)
        for name in (name for name in categorical if name not in known):
            if kinds[name] == "date" or not self._always_fits(name, kinds[name]):
                kinds[name] = "text"
        return kinds | dict(known)

    def batches(
        self, columns: Columns, shuffle_seed: int | None = None, *, is_numbered: bool = False
    ) -> Iterator[list[pa.Array]]:
        """The columns; then, if asked for, each row's place."""
        readers = {
            at: CellReader(
                name, kind, self._marks.get(name) or self._layout.decimal, self._layout.own_markers
            )
            for at, (name, kind) in enumerate(columns)
            if kind in _SQL_TYPES
        }
        is_faulty = False
        for batch in self._query(columns, readers, shuffle_seed, is_numbered):
            read = batch.columns[: len(columns)]
            for at, (_, kind) in enumerate(columns):
                if kind == "text" and self._is_csv:
                    read[at] = tidied(read[at], self._layout.markers)
            for at, reader in readers.items():
                read[at] = reader.complete(read[at], batch[f"rest{at}"])
            # Reading goes on after a fault, so that one message can name every bad column.
            is_faulty = any(reader.faults for reader in readers.values())
            if not is_faulty:
                yield [*read, batch["place"]] if is_numbered else read
        if is_faulty:
            faulty = (reader for reader in readers.values() if reader.faults)
            raise refusal(
                [
                    r.describe(self._place_of, is_feature=r.name not in self._outcomes)
                    for r in faulty
                ]
            )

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

    def _settle_numbers(self, texts: Mapping[str, pa.Array]) -> None:
        remembered, delimited = self._layout.remembered, self.source.delimited
        if self._layout.decimal:
            self._marks = {n: own.mark or self._layout.decimal for n, own in self._numeric.items()}
        else:
            delimiter = delimited[1].delimiter if delimited else None
            try:
                self._marks = settle_marks(self._numeric, delimiter, remembered.get("marks", {}))
            except AmbiguityError as doubt:
                raise ValueError(f"{self._place_of(doubt.name, doubt.text)}: {doubt}") from None
        for name, evidence in self._numeric.items():
            has_fractions = pc.any(pc.match_substring_regex(texts[name], r"^-?0[.,]\d+$")).as_py()
            if has_fractions and (evidence.is_percent or name in remembered.get("percent", ())):
                self._warn(
                    f"column {show(name)} has fractions where there are or were percentages; "
                    "12% is read as 12, so write 0.12 as 12 if it means that"
                )

    def _query(
        self, columns: Columns, cast: Collection[int], shuffle_seed: int | None, is_numbered: bool
    ) -> Iterator[pa.RecordBatch]:
        """Each column that is cast comes with the text of the cells for which that has failed."""
        values = [f"{self._value(*own)} AS c{at}" for at, own in enumerate(columns)]
        rests = [
            f"CASE WHEN c{at} IS NULL THEN {self._text(columns[at][0], f'raw{at}')} END AS rest{at}"
            for at in cast
        ]
        raws = [f"{identifier(columns[at][0])} AS raw{at}" for at in cast]
        is_filled = f"coalesce({', '.join(map(identifier, self.names))})"
        query = f"SELECT {', '.join(values + raws)} FROM source"
        query += f" WHERE {is_filled} IS NOT NULL" * (self._is_csv and len(self.names) > 1)
        query = (
            f"SELECT {', '.join([f'c{at}' for at in range(len(columns))] + rests)} FROM ({query})"
        )
        if is_numbered or shuffle_seed is not None:
            query = f"SELECT *, row_number() OVER () AS place FROM ({query})"
        if shuffle_seed is not None:
            query += f" ORDER BY md5_number_lower(place || ' {shuffle_seed:d}')"
        try:
            reader = self.source.db.sql(query).to_arrow_reader(
                min(_BATCH_ROWS, _MAX_CELLS // len(columns))
            )
            with ThreadPoolExecutor(1) as ahead:  # The next batch is read while this one is used.
                coming = ahead.submit(next, reader, None)
                while (batch := coming.result()) is not None:
                    coming = ahead.submit(next, reader, None)
                    yield batch
        except (OSError, pa.ArrowException) as error:  # as Arrow passes on DuckDB's
            raise ValueError(explain(error)) from None

    def _place_of(self, name: str, text: str) -> str:
        source = self.source
        if (
            source.delimited
            and source.line_word
            and (line := find_line(*source.delimited, name, text))
        ):
            return f"{source.line_word} {line}"
        numbered = f"SELECT {self._text(name)} AS cell, row_number() OVER () AS place FROM source"
        query = f"SELECT min(place) FROM ({numbered}) WHERE cell = $text"
        return f"row {source.db.execute(query, {'text': text}).fetchall()[0][0]}"

    def _later_values(self, names: Sequence[str]) -> dict[str, pa.Array]:
        """The first and last in text order, which is enough to tell words from numbers."""
        ends = ", ".join(f"[min({text}), max({text})]" for text in map(self._text, names))
        [found] = self.source.db.sql(f"SELECT {ends} FROM source").fetchall() if names else [()]
        return {
            name: pa.array(filter(None, pair), pa.string())
            for name, pair in zip(names, found, strict=True)
        }

    def _text(self, name: str, alias: str | None = None) -> str:
        """In typed files, a feature's text is taken as it is, unless markers were asked for."""
        column = alias or identifier(name)
        text = f"({column} ->> '$')" if self.source.types[name] == "JSON" else f"{column}::VARCHAR"
        trimmed = f"trim({text}, {literal(SPACES)})"
        if not (self._is_csv or self._layout.own_markers):
            return f"CASE WHEN {trimmed} <> '' THEN {text} END" if name in self._outcomes else text
        markers = ", ".join(map(literal, self._layout.markers))
        return f"CASE WHEN {trimmed} NOT IN ({markers}) THEN {trimmed} END"

    def _cast(self, name: str, kind: Kind) -> str:
        """NULL if the value does not fit. Parsing comes first, as it settles nearly every cell."""
        needs_text = self.source.types[name] == "JSON" or (kind == "boolean" and self._is_csv)
        value = self._text(name) if needs_text else identifier(name)
        if kind == "number" and self._marks.get(name) == ",":
            value = f"translate({value}, ',.', '.,')"
        return f"TRY_CAST({value} AS {_SQL_TYPES[kind]})"

    def _value(self, name: str, kind: Kind | None) -> str:
        if kind is None:
            is_plain = self.source.types[name] in ("VARCHAR", "BOOLEAN", "INTEGER", "BIGINT")
            return identifier(name) if is_plain else self._text(name)
        if kind == "text" and self._is_csv:  # `tidied` is far quicker, as values recur.
            return identifier(name)
        return self._cast(name, kind) if kind in _SQL_TYPES else self._text(name)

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
        yield Table(source, warn)
