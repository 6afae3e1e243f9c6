"""Finds the leaves of rows as users give them. Only the features that a tree tests are read."""

import warnings
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from tsdt_stream._core.errors import InvalidRowError
from tsdt_stream._core.jit import Ints
from tsdt_stream._data.batch import Batch, SingleRows, encode
from tsdt_stream._data.checker import Checker
from tsdt_stream._data.columns import Coded, Column, as_list
from tsdt_stream._data.frames import read_frame
from tsdt_stream._data.kinds import is_marker
from tsdt_stream._data.nesting import flatten_columns, is_nested
from tsdt_stream._data.opening import flat_columns
from tsdt_stream._data.scalars import Name, Row, is_missing, show
from tsdt_stream._data.schema import Schema
from tsdt_stream._tree.predictor import find_leaves_by_column, make_predictor
from tsdt_stream._tree.structure import Structure

REFUSED = -1  # in place of a leaf
_BLOCK_CELLS = 2**16  # A block of 512 KiB stays in the processor's cache.
_MOST_WARNINGS, _MOST_LOOKED_AT = 5, 4096  # of absent columns; and of a column's distinct values


class _Router:
    def __init__(self, structure: Structure) -> None:
        self._structure, self.schema = structure.written, Schema(times=())
        self.schema.set_features(structure.features.items())
        self.schema.takes_text, self.schema.zones = structure.takes_text, structure.zones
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
            column = column.encode(partial(self.schema.encode_value, name), 0, len(column))
        return bool(np.isnan(column).all())

    def route(self, columns: Mapping[Name, Column], n_rows: int) -> Ints:
        predictor, leaves = make_predictor(self._structure, self.schema), np.empty(n_rows, np.int32)
        step = _BLOCK_CELLS // (1 + len(self.schema.columns))
        for start in range(0, n_rows, step):
            values = encode(columns, self.schema, start, min(start + step, n_rows))
            find_leaves_by_column(predictor, values.T, leaves[start : start + step])
        return leaves


def route_frame(frame: nw.DataFrame[Any], structure: Structure) -> Ints:
    """The leaf of each row, with a warning where the frame seems spelt unlike the tree."""
    router = _Router(structure)
    read = read_frame(frame, router.is_wanted)
    for name in (name for name in structure.features if is_nested(read.get(name))):
        raise InvalidRowError(f"feature {show(name)} is tested whole, but has nested values")
    flat = flatten_columns(read, router.is_wanted)
    columns = router.checked(router.given(flat))
    for sentence in _misspellings(structure, [*flat, *columns], columns) if len(frame) else ():
        warnings.warn(sentence, UserWarning, stacklevel=3)
    return router.route(columns, len(frame))


def empty_features(frame: nw.DataFrame[Any], structure: Structure) -> list[Name]:
    """The tested features that a frame has a column for, and no value in it."""
    if not len(frame) or _has_every_value(frame, structure):
        return []
    router = _Router(structure)
    columns = router.checked(router.given(read_frame(frame, router.is_wanted)))
    return [name for name, column in columns.items() if router.is_empty(name, column)]


def _has_every_value(frame: nw.DataFrame[Any], structure: Structure) -> bool:
    """Whether the first row plainly has them, which saves reading the frame twice."""
    places: dict[Name, int] = {name: place for place, name in enumerate(frame.columns)}
    firsts = (frame.item(0, places[n]) if n in places else None for n in structure.as_given)
    try:
        return not any(is_missing(value) or is_marker(value) for value in firsts)
    except (ValueError, OverflowError):  # Python cannot hold some of Arrow's values.
        return False


def route_many(rows: Batch | SingleRows, structure: Structure) -> Ints:
    """The leaf of each row, or `REFUSED`, without warnings."""
    if isinstance(rows, SingleRows):
        return np.array([leaf_or_refused(structure, x) for x in rows.xs], np.int32)
    router = _Router(structure)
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
