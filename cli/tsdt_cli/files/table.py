"""A source's columns, cleaned and typed, in batches of Arrow rows."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from reprlib import repr as show
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdt_cli.files.casts import (
    are_durations,
    as_booleans,
    as_digits,
    as_numbers,
    as_seconds,
    stay_distinct,
)
from tsdt_cli.files.cells import CellReader, markers_of, refusal
from tsdt_cli.files.faults import RowsError, explaining
from tsdt_cli.files.kinds import (
    CellKind,
    Evidence,
    are_booleans,
    are_codes,
    are_flags,
    kind_of_type,
    settle_marks,
    weigh,
)
from tsdt_cli.files.layout import Layout
from tsdt_cli.files.queries import Columns, Queries
from tsdt_cli.files.shuffling import shuffled
from tsdt_cli.files.source import Source, open_source
from tsdt_cli.files.time_columns import TimeColumns

_CAST_KINDS = ("number", "boolean", "time")

_WRONG_HEADER = (
    "\nIf those are values, pass --no-header. If they are a title, pass the number of lines "
    "above the header as --skip."
)
_NO_HEADER = (
    "\nNo header was found, so the columns are numbered. If there is one, pass --header, with "
    "the number of lines above it as --skip."
)


class Table:
    def __init__(self, source: Source, warn: Callable[[str], None], ahead: Executor) -> None:
        self.source, self._layout, self._warn = source, source.layout, warn
        self._ahead = ahead  # a thread that reads the next batch while this one is used
        self.names = list(source.types)
        self.queries = Queries(source)
        self.times = TimeColumns(self.queries, warn)
        self._alike = defaultdict[str, list[str]](list)  # the names, by their case-folded form
        for name in self.names:
            self._alike[name.casefold()].append(name)
        self._own_casts: dict[str, Callable[[pa.Array], pa.Array]] = {}  # to numbers, by column
        self._numeric: dict[str, Evidence] = {}  # of the columns of text that hold numbers
        self._marks: Mapping[str, str | None] = {}  # the decimal marks, by column

    @property
    def rules(self) -> dict[str, Any]:
        """What a later file needs in order to be read alike, as JSON."""
        shown = [name for name, found in self._numeric.items() if found.mark or found.ambiguous]
        marks = self._marks
        rules = {
            "missing": self._layout.user_markers,
            "marks": {name: marks[name] for name in (marks if self._layout.decimal else shown)},
            "units": {name: found.unit for name, found in self._numeric.items() if found.unit},
            "exact_names": [n for names in self._alike.values() if len(names) > 1 for n in names],
            **self.times.rules,
        }
        return {name: rule for name, rule in rules.items() if rule}

    def find_all(self, name: str) -> list[str]:
        """A column, or all the parts of a nested one."""
        parts = [part for part in self.names if part.casefold().startswith(f"{name.casefold()}.")]
        is_column = name.strip().casefold() in self._alike
        return parts if parts and not (is_column or self.source.is_csv) else [self.find(name)]

    def match(self, name: str) -> str | None:
        """A column's name as the file spells it. Case counts only where it tells columns apart."""
        if exact := [n for n in (name, name.strip()) if n in self.source.types]:
            return exact[0]
        alike = self._alike.get(name.strip().casefold(), [])
        if len(alike) > 1:
            raise ValueError(f"{show(name)} could be {' or '.join(map(show, alike))}; say which")
        is_exact = name in self._layout.remembered.get("exact_names", ())
        return alike[0] if alike and not is_exact else None

    def find(self, name: str) -> str:
        if found := self.match(name):
            return found
        listed = ", ".join((repr(n) if "," in n else n)[:60] for n in self.names[:200])
        hint = ""
        if (dialect := self.source.dialect) and self.source.line_word:
            hint = _WRONG_HEADER if dialect.has_header else _NO_HEADER
            hint += " If the cells are not parted, pass --delimiter." * (len(self.names) == 1)
        raise ValueError(f"there is no column {show(name)}; the file has: {listed}{hint}")

    def in_order(self, name: str, texts: pa.Array) -> pa.Array:
        """Ordered categories as a dictionary with all their levels; other columns as they are."""
        if name not in self.source.declared.levels or not pa.types.is_string(texts.type):
            return texts
        levels = pc.unique(self.queries.tidy(name, self.source.declared.levels[name]).drop_null())
        codes = pc.index_in(texts, levels)
        if codes.null_count > texts.null_count:
            raise ValueError(f"column {show(name)} has ordered categories in only some files")
        return pa.DictionaryArray.from_arrays(codes, levels, ordered=True)

    def sample(self, names: Collection[str], outcomes: Collection[str] = ()) -> pa.Table:
        """The first rows, as text. `outcomes` has the label and any weight."""
        self.queries.outcomes = list(outcomes)
        return self.queries.sample(names)

    def kinds(
        self,
        sample: pa.Table,
        known: Mapping[str, CellKind],
        categorical: Collection[str] = (),
    ) -> dict[str, CellKind]:
        """Decide the kinds of a sample's columns, beyond those known, and their decimal marks."""
        types, outcomes = self.source.types, self.queries.outcomes
        kinds = {name: kind_of_type(name, types[name]) for name in sample.column_names}
        texts = {n: pc.unique(sample[n].drop_null()) for n in kinds if kinds[n] == "text"}
        # A column may begin late, or have only "f" at first and then "m".
        unsure = [n for n, distinct in texts.items() if not len(distinct) or are_flags(distinct)]
        texts |= self.queries.distinct(unsure, is_sample=True)
        as_text = {*categorical, *outcomes, *self.source.declared.levels}
        for name, distinct in list(texts.items()):
            is_free = name not in known and name not in as_text
            is_number = known.get(name) == "number"
            # JSON is DuckDB's type for a column of mixed values.
            is_untyped = self.source.is_csv or types[name] == "JSON"
            if (is_free or is_number) and are_durations(distinct, may_be_clocks=is_free):
                kinds[name] = "number"
                self._own_casts[name] = as_seconds
            elif is_number and name not in outcomes and are_booleans(distinct):
                self._own_casts[name] = as_digits  # A boolean in `monotone` is learnt as a number.
            elif is_free and self.times.are_times(distinct):
                kinds[name] = "time"
            elif is_untyped and are_flags(distinct) and name not in categorical:
                kinds[name] = "boolean"
            elif (is_untyped or is_number) and known.get(name) != "time":
                continue
            del texts[name]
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
        named = [name for name in categorical if name not in known]
        kinds |= {name: "text" for name in (*named, *outcomes) if kinds[name] == "time"}
        cast = [name for name in named if kinds[name] in _CAST_KINDS]
        for name, distinct in self.queries.distinct(cast).items():
            if not stay_distinct(distinct, self._cast(name, kinds[name])(distinct)):
                kinds[name] = "text"
        return kinds | dict(known)

    def batches(
        self, columns: Columns, shuffle_seed: int | None = None, *, is_numbered: bool = False
    ) -> Iterator[list[pa.Array]]:
        """Each batch has the columns and then, if `is_numbered`, each row's place in the file."""
        batches = self._cleaned(columns, is_numbered)
        if shuffle_seed is not None:
            batches = shuffled(batches, shuffle_seed)
        coming = self._ahead.submit(next, batches, None)
        try:
            while (batch := coming.result()) is not None:
                coming = self._ahead.submit(next, batches, None)
                yield batch
        finally:
            wait([coming])

    def _cleaned(self, columns: Columns, is_numbered: bool) -> Iterator[list[pa.Array]]:
        queries, layout, n_rows = self.queries, self._layout, 0
        readers = {
            at: CellReader(
                name, kind, self._cast(name, kind), self._marks.get(name) or layout.decimal, layout
            )
            for at, (name, kind) in enumerate(columns)
            if kind in _CAST_KINDS
        }
        label = [at for at, (name, _) in enumerate(columns) if name in queries.outcomes[:1]][:1]
        causes: dict[int, str] = {}
        for read in queries.rows(columns):
            cells, is_sound = list(read), not causes
            for at, (name, kind) in enumerate(columns):
                if kind and at not in readers:
                    read[at] = queries.tidy(name, read[at])
                elif at in label:
                    read[at] = readers[at].values(read[at])
            for at, reader in readers.items():
                # A row with no label, such as a total, is left out, so nothing in it is a fault.
                if label and read[label[0]].null_count:
                    read[at] = pc.if_else(read[label[0]].is_valid(), read[at], None)
                    cells[at] = cells[at] if at in label else read[at]
                read[at] = reader.values(read[at])
                if is_sound:
                    causes |= {n_rows + 1 + row: why for row, why in reader.bad_cells(cells[at])}
            first, n_rows = n_rows + 1, n_rows + len(read[0])
            # Reading goes on after a fault, so that one message can name every bad column.
            if not any(reader.faults for reader in readers.values()):
                yield [*read, pa.array(np.arange(first, n_rows + 1))] if is_numbered else read
        if faulty := [reader for reader in readers.values() if reader.faults]:
            message = refusal(faulty, queries.place_of, queries.first_place, queries.outcomes)
            raise RowsError(message, causes)

    def _cast(self, name: str, kind: CellKind) -> Callable[[pa.Array], pa.Array]:
        if kind == "boolean":
            return as_booleans
        if kind == "time":
            return partial(self.times.cast, name)
        if name in self._own_casts:
            return self._own_casts[name]
        usual = None if self.source.delimiter == ";" else "."
        return partial(as_numbers, mark=self._marks.get(name) or usual)

    def _settle_numbers(self, texts: Mapping[str, pa.Array], known: Collection[str]) -> None:
        remembered, decimal = self._layout.remembered, self._layout.decimal
        marks: Mapping[str, str | None]
        if decimal:
            marks = {name: evidence.mark or decimal for name, evidence in self._numeric.items()}
        else:
            earlier, place_of = remembered.get("marks", {}), self.queries.place_of
            marks = settle_marks(self._numeric, self.source.delimiter, earlier, place_of)
        self._marks = marks
        for name, (*_, unit) in self._numeric.items():
            before = remembered.get("units", {}).get(name, "" if name in known else unit)
            if (unit == "%" != before) or ("%" in (unit, before) and _has_fractions(texts[name])):
                self._warn(
                    f"column {show(name)} may mix fractions and percentages, in this file or with "
                    "the model's; 12% is read as 12, and 0.12 as 0.12"
                )
            elif unit and before and unit != before:
                self._warn(f"column {show(name)} is in {unit}, but was learnt in {before}")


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
