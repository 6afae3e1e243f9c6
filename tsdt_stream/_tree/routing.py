"""Finds the leaves of rows as users give them. Only the features that a tree tests are read."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from itertools import islice
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from tsdt_stream._core.errors import InvalidRowError
from tsdt_stream._core.jit import Floats, Ints
from tsdt_stream._data.batch import Batch, SingleRows
from tsdt_stream._data.checker import Checker
from tsdt_stream._data.columns import Coded, Column, as_list
from tsdt_stream._data.encoding import encode_column, encode_value
from tsdt_stream._data.frames import read_frame
from tsdt_stream._data.nesting import flatten_columns, is_nested
from tsdt_stream._data.opening import flat_columns
from tsdt_stream._data.scalars import Name, Row, show
from tsdt_stream._data.schema import MISSING, Schema
from tsdt_stream._data.times import PARTS, find_part
from tsdt_stream._tree.columnwise import ColumnRouter
from tsdt_stream._tree.predictor import make_predictor
from tsdt_stream._tree.structure import Structure

REFUSED = -1  # in place of a leaf
# A block of 4 MiB stays in the processor's last cache, and 8,192 rows hide the cost of a call.
_BLOCK_CELLS, _FEWEST_ROWS = 2**19, 8192
_TELLING_ROWS = 30
_MOST_WARNINGS, _MOST_LOOKED_AT = 5, 4096  # of absent columns; and of a column's distinct values

# Gives a model's own warnings about a frame, and the tested features that are empty in it.
Doubt = Callable[[nw.DataFrame[Any], list[Name]], Iterable[str]]


class _Router:
    def __init__(self, structure: Structure) -> None:
        self.schema = Schema(times=())
        self.schema.set_features(structure.features.items())
        self.schema.takes_text, self.schema.zones = structure.takes_text, structure.zones
        children = list(map(structure.children, range(len(structure.nodes))))
        self._walker = ColumnRouter(make_predictor(structure.written, self.schema), children)
        dotted = [name for name in structure.features if isinstance(name, str) and "." in name]
        self._outer = {n[:at] for n in dotted for at, letter in enumerate(n) if letter == "."}

    def is_wanted(self, name: Name) -> bool:
        return name in self.schema.columns or str(name) in self._outer

    def given(self, columns: Mapping[Name, Any]) -> dict[Name, Any]:
        """The columns that the tree reads, with none of them nested."""
        flat, schema = flatten_columns(columns, self.is_wanted), self.schema
        return {n: column for n, column in flat.items() if n in schema.columns or n in schema.zones}

    def checked(self, given: Mapping[Name, Any]) -> dict[Name, Column]:
        flat, _ = flat_columns(self.schema, given)
        tested = {name: column for name, column in flat.items() if name in self.schema.columns}
        return Checker(self.schema).check_columns(tested)

    def is_empty(self, name: Name, column: Column) -> bool:
        if isinstance(column, Coded):
            code_of = partial(encode_value, self.schema, name)
            if not np.isnan(column.encode(code_of, 0, 1)[0]):
                return False
            column = column.encode(code_of, 0, len(column))
        return bool(column[0] != column[0] and np.isnan(column).all())

    def route(self, columns: Mapping[Name, Column], n_rows: int) -> Ints:
        leaves, schema = np.empty(n_rows, np.int32), self.schema
        step = max(_BLOCK_CELLS // (1 + len(schema.columns)), _FEWEST_ROWS)
        for start in range(0, n_rows, step):
            stop = min(start + step, n_rows)
            values = [self._floats(name, columns.get(name), start, stop) for name in schema.columns]
            self._walker.find_leaves(values, leaves[start:stop])
        return leaves

    def _floats(self, name: Name, column: Column | None, start: int, stop: int) -> Floats:
        """Each test reads the whole column, so it is made contiguous once."""
        if column is None:
            return np.full(stop - start, MISSING)
        return np.ascontiguousarray(encode_column(self.schema, name, column, start, stop), float)


_router_for = lru_cache(32)(_Router)


def route_frame(
    frame: nw.DataFrame[Any],
    structure: Structure,
    doubt: Doubt = lambda *_: (),
    *,
    is_sample: bool = False,
) -> Ints:
    """The leaf of each row, with a warning where the frame seems spelt unlike the tree.

    A sample, unlike rows to be predicted, should have some values that each test knows.
    """
    router = _router_for(structure)
    read = read_frame(frame, router.is_wanted)
    for name in (name for name in structure.features if is_nested(read.get(name))):
        raise InvalidRowError(f"feature {show(name)} is tested whole, but has nested values")
    flat = flatten_columns(read, router.is_wanted)
    columns = router.checked(router.given(flat))
    if len(frame):
        empty = [name for name, column in columns.items() if router.is_empty(name, column)]
        misspelt = [*_misspellings(structure, [*flat, *columns], columns)]
        if is_sample and not misspelt and len(frame) >= _TELLING_ROWS:
            misspelt += _unknown(structure, columns, empty)
        for sentence in (*doubt(frame, empty), *misspelt):
            warnings.warn(sentence, UserWarning, stacklevel=4)
    return router.route(columns, len(frame))


def route_columns(columns: Mapping[Name, Column], n_rows: int, structure: Structure) -> Ints:
    """The columns are checked ones, with each time in its parts."""
    return _router_for(structure).route(columns, n_rows)


def require_columns(frame: nw.DataFrame[Any], structure: Structure) -> None:
    """Figures from a frame that lacks a tested feature would describe its missing values."""
    given, router = frame.columns, _router_for(structure)
    outer = [f"{name}." for name in given if router.is_wanted(name)]
    for name, split in {split.feature: split for split in structure.splits.values()}.items():
        if not (
            name in given
            or str(name).startswith(tuple(outer))
            or (split.time and split.time.name in given)
        ):
            raise ValueError(f"the tree tests {show(name)}, and X has no such column")


def route_many(rows: Batch | SingleRows, structure: Structure) -> Ints:
    """The leaf of each row, or `REFUSED`, without warnings."""
    if isinstance(rows, SingleRows):
        return np.array([leaf_or_refused(structure, x) for x in rows.xs], np.int32)
    router = _router_for(structure)
    tested = router.given(rows.features)
    try:
        return router.route(router.checked(tested), len(rows.y))
    except InvalidRowError:  # A row is refused only if its way passes the test that it cannot take.
        cells = zip(*map(as_list, tested.values()), strict=True)
        xs = [dict(zip(tested, row, strict=True)) for row in cells]
        return route_many(SingleRows(xs, [], []), structure)


def leaf_or_refused(structure: Structure, x: Row) -> int:
    try:
        return structure.leaf_of(x, False)
    except InvalidRowError:
        return REFUSED


def _unknown(
    structure: Structure, columns: Mapping[Name, Column], empty: list[Name]
) -> Iterator[str]:
    for name, listed in structure.features.items():
        column = columns.get(name)
        if column is None or name in empty:
            is_part = str(name).rpartition(".")[2] in PARTS and not find_part(name, structure.zones)
            hint = "; to test a part of a time, list the time in the tree's `times`" * is_part
            yield f"the tree tests {show(name)}, which has no value in these rows{hint}"
        elif listed and isinstance(column, Coded) and set(listed).isdisjoint(column.values):
            given = show([value for value in column.values[:8] if value is not None])
            yield f"the tree tests {show(name)} for {show(listed)}, and these rows have {given}"


def _misspellings(
    structure: Structure, given: list[Name], columns: Mapping[Name, Column]
) -> Iterator[str]:
    yield from islice(structure.misspellings.of_columns(given), _MOST_WARNINGS)
    for name, column in columns.items():
        values = column.values[:_MOST_LOOKED_AT] if isinstance(column, Coded) else ()
        found = (
            structure.misspellings.of_value(name, value) for value in values if value is not None
        )
        yield from islice(filter(None, found), 1)
