"""A source's columns, cleaned and typed, in batches of Arrow rows."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import replace
from reprlib import repr as show
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tsdt_cli.files.cells import CellReader, markers_of, refusal, tidied
from tsdt_cli.files.delimited import find_line
from tsdt_cli.files.faults import explain, explaining
from tsdt_cli.files.kinds import (
    AmbiguityError,
    Evidence,
    Kind,
    are_codes,
    are_dates,
    kind_of_type,
    settle_marks,
    weigh,
)
from tsdt_cli.files.layout import Layout
from tsdt_cli.files.queries import SQL_TYPES, Columns, Queries
from tsdt_cli.files.source import Source, open_source

_SAMPLE_ROWS, _BATCH_ROWS, _MAX_CELLS = 20_000, 65_536, 2**21


class Table:
    def __init__(self, source: Source, warn: Callable[[str], None], ahead: Executor) -> None:
        self.source, self._layout, self._warn = source, source.layout, warn
        self._ahead = ahead  # It reads the next batch while this one is used.
        self.names = list(source.types)
        self._queries = Queries(source)
        self._is_csv = self._queries.is_csv
        self._numeric: dict[str, Evidence] = {}  # of the columns of text that hold numbers

    @property
    def rules(self) -> dict[str, Any]:
        """What a later file needs in order to be read alike, as JSON."""
        shown = {name: own for name, own in self._numeric.items() if own.mark or own.doubtful}
        marks = self._queries.marks
        rules = {
            "missing": self._layout.own_markers,
            "marks": {name: marks[name] for name in (marks if self._layout.decimal else shown)},
            "units": {name: own.unit for name, own in self._numeric.items() if own.unit},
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
        self._queries = replace(self._queries, outcomes=outcomes)
        query = self._queries.sample(names, min(_SAMPLE_ROWS, _MAX_CELLS // len(names)))
        return self.source.db.sql(query).to_arrow_table()

    def kinds(
        self,
        sample: pa.Table,
        known: Mapping[str, Kind],
        categorical: Collection[str] = (),
    ) -> dict[str, Kind]:
        """The kinds of a sample's columns, beyond those known. It settles the decimal marks too."""
        types, outcomes = self.source.types, self._queries.outcomes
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
        markers = pa.array(markers_of(self._layout))
        for name, own in texts.items():
            if not (len(own) or name in outcomes or re.fullmatch(r"column\d+", name)):
                self._warn(f"column {show(name)} has no values")
            if types[name] == "JSON" and pc.any(pc.starts_with(own, '{"')).as_py():
                raise ValueError(
                    f"column {show(name)} holds objects and also other values; give null where "
                    "there is no object, or --ignore it"
                )
            # A typed file keeps its markers in a column of text, but they tell nothing of its kind.
            evidence = weigh(own.filter(pc.invert(pc.is_in(own, markers))))
            is_code = name in (*categorical, *outcomes) and (
                are_codes(own) or not evidence.is_plain
            )
            kinds[name] = known.get(
                name, "text" if is_code and evidence.kind == "number" else evidence.kind
            )
            if kinds[name] == "number" and (name not in categorical or name in known):
                self._numeric[name] = evidence
        self._settle_numbers(texts, known)
        for name in (name for name in categorical if name not in known):
            if kinds[name] == "date" or not self._always_fits(name, kinds[name]):
                kinds[name] = "text"
        return kinds | dict(known)

    def batches(
        self, columns: Columns, shuffle_seed: int | None = None, *, is_numbered: bool = False
    ) -> Iterator[list[pa.Array]]:
        """The columns; then, if asked for, each row's place."""
        marks, layout = self._queries.marks, self._layout
        readers = {
            at: CellReader(name, kind, marks.get(name) or layout.decimal, layout.own_markers)
            for at, (name, kind) in enumerate(columns)
            if kind in SQL_TYPES
        }
        query, is_faulty = self._queries.rows(columns, readers, shuffle_seed, is_numbered), False
        for batch in self._read(query, len(columns)):
            read = batch.columns[: len(columns)]
            for at, (_, kind) in enumerate(columns):
                if kind == "text" and self._is_csv:
                    read[at] = tidied(read[at], markers_of(self._layout))
            for at, reader in readers.items():
                read[at] = reader.complete(read[at], batch[f"rest{at}"])
            # Reading goes on after a fault, so that one message can name every bad column.
            is_faulty = any(reader.faults for reader in readers.values())
            if not is_faulty:
                yield [*read, batch["place"]] if is_numbered else read
        if is_faulty:
            faulty, outcomes = (r for r in readers.values() if r.faults), self._queries.outcomes
            raise refusal(
                [r.describe(self._place_of, is_feature=r.name not in outcomes) for r in faulty]
            )

    def count_rows(self) -> int:
        """Empty ones too. It takes a pass, which would end any reading of batches."""
        [(n_rows,)] = self.source.db.sql("SELECT count(*) FROM source").fetchall()
        return int(n_rows)

    def repeated_id(self, name: str) -> str | None:
        """A value that two different rows have."""
        query = self._queries.repeated(name)
        return next(
            (value for (value,) in self.source.db.sql(query).limit(2).fetchall() if value), None
        )

    def _settle_numbers(self, texts: Mapping[str, pa.Array], known: Collection[str]) -> None:
        remembered, decimal = self._layout.remembered, self._layout.decimal
        try:
            marks = (
                {name: own.mark or decimal for name, own in self._numeric.items()}
                if decimal
                else settle_marks(
                    self._numeric, self._queries.delimiter, remembered.get("marks", {})
                )
            )
        except AmbiguityError as doubt:
            raise ValueError(f"{self._place_of(doubt.name, doubt.text)}: {doubt}") from None
        self._queries = replace(self._queries, marks=marks)
        for name, (*_, unit) in self._numeric.items():
            before = remembered.get("units", {}).get(name, "" if name in known else unit)
            if (unit == "%" != before) or ("%" in (unit, before) and _has_fractions(texts[name])):
                self._warn(
                    f"column {show(name)} may mix fractions and percentages, in this file or with "
                    "the model's; 12% is read as 12, and 0.12 as 0.12"
                )
            elif unit and before and unit != before:
                self._warn(f"column {show(name)} is in {unit}, but was learnt in {before}")

    def _read(self, query: str, n_columns: int) -> Iterator[pa.RecordBatch]:
        try:
            reader = self.source.db.sql(query).to_arrow_reader(
                min(_BATCH_ROWS, _MAX_CELLS // n_columns)
            )
            coming = self._ahead.submit(next, reader, None)
            try:
                while (batch := coming.result()) is not None:
                    coming = self._ahead.submit(next, reader, None)
                    yield batch
            finally:
                wait([coming])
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
        query = self._queries.first_row_with_text(name)
        return f"row {source.db.execute(query, {'text': text}).fetchall()[0][0]}"

    def _later_values(self, names: Sequence[str]) -> dict[str, pa.Array]:
        [found] = self.source.db.sql(self._queries.ends(names)).fetchall() if names else [()]
        return {
            name: pa.array(filter(None, pair), pa.string())
            for name, pair in zip(names, found, strict=True)
        }

    def _always_fits(self, name: str, kind: Kind) -> bool:
        """Whether all values, past the sample too, are of a kind."""
        if kind not in SQL_TYPES:
            return True
        return not self.source.db.sql(self._queries.has_misfit(name, kind)).fetchall()[0][0]


def _has_fractions(texts: pa.Array) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, r"^-?0[.,]\d+$")).as_py())


@contextmanager
def open_table(
    layout: Layout, landmark: str | None, warn: Callable[[str], None]
) -> Iterator[Table]:
    """`landmark` is a column that the header should have."""
    # The reading thread ends first, since DuckDB refuses to close a connection that is in use.
    with explaining(), open_source(layout, landmark) as source, ThreadPoolExecutor(1) as ahead:
        for note in source.notes:
            warn(note)
        yield Table(source, warn, ahead)
