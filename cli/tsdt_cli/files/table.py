"""A source's columns, cleaned and typed, in batches of Arrow rows."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import contextmanager
from reprlib import repr as show
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tsdt_cli.files.cells import CellReader, markers_of, refusal, tidied
from tsdt_cli.files.faults import explain, explaining
from tsdt_cli.files.kinds import (
    CellKind,
    Evidence,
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
        self._ahead = ahead  # a thread that reads the next batch while this one is used
        self.names = list(source.types)
        self.queries = Queries(source)
        self._numeric: dict[str, Evidence] = {}  # of the columns of text that hold numbers

    @property
    def rules(self) -> dict[str, Any]:
        """What a later file needs in order to be read alike, as JSON."""
        shown = [name for name, found in self._numeric.items() if found.mark or found.ambiguous]
        marks = self.queries.marks
        rules = {
            "missing": self._layout.user_markers,
            "marks": {name: marks[name] for name in (marks if self._layout.decimal else shown)},
            "units": {name: found.unit for name, found in self._numeric.items() if found.unit},
        }
        return {name: rule for name, rule in rules.items() if rule}

    def find_all(self, name: str) -> list[str]:
        """A column, or all the parts of a nested one."""
        parts = [part for part in self.names if part.casefold().startswith(f"{name.casefold()}.")]
        is_column = name.strip().casefold() in map(str.casefold, self.names)
        return parts if parts and not (is_column or self.source.is_csv) else [self.find(name)]

    def find(self, name: str) -> str:
        """A column's name as the file spells it."""
        for spelled in (name, *self.names):
            if spelled in self.names and spelled.casefold() == name.strip().casefold():
                return spelled
        listed = ", ".join((repr(n) if "," in n else n)[:60] for n in self.names[:200])
        hint = (
            "\nIf those are not its columns, see --skip, --delimiter and --header."
            * self.source.is_csv
        )
        raise ValueError(f"there is no column {show(name)}; the file has: {listed}{hint}")

    def sample(self, names: Collection[str], outcomes: Collection[str] = ()) -> pa.Table:
        """The first rows, as text. `outcomes` has the label and any weight."""
        self.queries.outcomes = outcomes
        return self.queries.sample(names, min(_SAMPLE_ROWS, _MAX_CELLS // len(names)))

    def kinds(
        self,
        sample: pa.Table,
        known: Mapping[str, CellKind],
        categorical: Collection[str] = (),
    ) -> dict[str, CellKind]:
        """Decide the kinds of a sample's columns, beyond those known, and their decimal marks."""
        types, outcomes = self.source.types, self.queries.outcomes
        kinds = {name: kind_of_type(name, types[name]) for name in sample.column_names}
        for name in (name for name in kinds if name not in outcomes):
            if kinds[name] == "text" and are_dates(sample[name].drop_null().combine_chunks()):
                kinds[name] = "date"
        # JSON is DuckDB's type for a column of mixed values.
        texts = {
            name: pc.unique(sample[name].drop_null())
            for name, kind in kinds.items()
            if ((self.source.is_csv or types[name] == "JSON") and kind != "date")
            or (known.get(name) == "number" and kind == "text")
        }
        texts |= self.queries.ends([name for name, distinct in texts.items() if not len(distinct)])
        markers = pa.array(markers_of(self._layout))
        for name, distinct in texts.items():
            if not (len(distinct) or name in outcomes or re.fullmatch(r"column\d+", name)):
                self._warn(f"column {show(name)} has no values")
            if types[name] == "JSON" and pc.any(pc.starts_with(distinct, '{"')).as_py():
                raise ValueError(
                    f"column {show(name)} holds objects and also other values; give null where "
                    "there is no object, or --ignore it"
                )
            # A typed file keeps its markers in a column of text, but they tell nothing of its kind.
            evidence = weigh(distinct.filter(pc.invert(pc.is_in(distinct, markers))))
            is_code = name in (*categorical, *outcomes) and (
                are_codes(distinct) or not evidence.is_plain
            )
            kinds[name] = known.get(
                name, "text" if is_code and evidence.kind == "number" else evidence.kind
            )
            if kinds[name] == "number" and (name not in categorical or name in known):
                self._numeric[name] = evidence
        self._settle_numbers(texts, known)
        for name in (name for name in categorical if name not in known):
            kind = kinds[name]
            if kind == "date" or (kind in SQL_TYPES and self.queries.has_misfit(name, kind)):
                kinds[name] = "text"
        return kinds | dict(known)

    def batches(
        self, columns: Columns, shuffle_seed: int | None = None, *, is_numbered: bool = False
    ) -> Iterator[list[pa.Array]]:
        """Each batch has the columns and then, if `is_numbered`, each row's place in the file."""
        marks, layout = self.queries.marks, self._layout
        readers = {
            at: CellReader(name, kind, marks.get(name) or layout.decimal, layout.user_markers)
            for at, (name, kind) in enumerate(columns)
            if kind in SQL_TYPES
        }
        query, is_faulty = self.queries.rows(columns, readers, shuffle_seed, is_numbered), False
        for batch in self._read(query, len(columns)):
            read = batch.columns[: len(columns)]
            for at, (_, kind) in enumerate(columns):
                if kind == "text" and self.source.is_csv:
                    read[at] = tidied(read[at], markers_of(self._layout))
            for at, reader in readers.items():
                read[at] = reader.complete(read[at], batch[f"rest{at}"])
            # Reading goes on after a fault, so that one message can name every bad column.
            is_faulty = any(reader.faults for reader in readers.values())
            if not is_faulty:
                yield [*read, batch["place"]] if is_numbered else read
        if is_faulty:
            faulty, outcomes = (r for r in readers.values() if r.faults), self.queries.outcomes
            raise refusal(
                [
                    r.describe(self.queries.place_of, is_feature=r.name not in outcomes)
                    for r in faulty
                ]
            )

    def _settle_numbers(self, texts: Mapping[str, pa.Array], known: Collection[str]) -> None:
        remembered, decimal = self._layout.remembered, self._layout.decimal
        marks: Mapping[str, str | None]
        if decimal:
            marks = {name: evidence.mark or decimal for name, evidence in self._numeric.items()}
        else:
            earlier, place_of = remembered.get("marks", {}), self.queries.place_of
            marks = settle_marks(self._numeric, self.source.delimiter, earlier, place_of)
        self.queries.marks = marks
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
        except (OSError, pa.ArrowException) as error:  # Arrow wraps DuckDB's errors.
            raise ValueError(explain(error)) from None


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
