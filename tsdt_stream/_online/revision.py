"""Erases and corrects rows, by learning all that stay again, in the order that they came.

The new learner starts with no tree and no drift, and with only the names that those rows use.
"""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Longs
from tsdt_stream._data.chunks import pack
from tsdt_stream._data.encoding import encode_row
from tsdt_stream._data.opening import read_row
from tsdt_stream._data.recoding import narrow
from tsdt_stream._data.scalars import Name, Row, Scalar
from tsdt_stream._data.schema import MISSING, UNNAMED, Declared
from tsdt_stream._data.window import NO_TARGETS, Window, stretches
from tsdt_stream._online.learner import OnlineLearner
from tsdt_stream._online.table import conclude, start_from_table
from tsdt_stream._search.rebinning import cuts_used


class Correction(NamedTuple):
    x: Row | None  # None leaves the row's values as they are.
    y: Any
    weight: float
    declared: Declared  # by the columns of its batch, which all the corrections share


def relearn(
    old: OnlineLearner, erased: Longs, corrections: Mapping[int, Correction]
) -> OnlineLearner:
    """Events are given by number. The corrections must have been checked."""
    rows = _KeptRows(old, erased, corrections)
    learner, n_rows = OnlineLearner(old.parameters, rows.schema), len(rows.events)
    learner.measured_delays = [(0, old.measured_delay)]
    # Rows that stand for others are no stream, so they are taken as a table.
    if n_thinned := int(np.flatnonzero(rows.merged).max(initial=-1)) + 1:
        start_from_table(learner, rows.first(n_thinned))
    for start, stop in stretches(n_thinned, n_rows):
        block = rows.values(start, stop), rows.y[start:stop], rows.weights[start:stop]
        while (at := learner.n_seen - start) < stop - start:
            part = slice(at, at + learner.longest_block())
            learner.learn_block(*(array[part] for array in block))
    conclude(learner, with_frontier=False)
    window = learner.window
    window.moved = window.stop, rows.events[window.events() - 1]
    window.n_skipped = old.n_seen + old.window.n_skipped - n_rows
    is_same = learner.structure.nodes == old.structure.nodes
    learner.grower.number_tree(old.grower.version + (not is_same))
    return learner


class _KeptRows:
    """The rows that stay, in their own schema. Values are read a block at a time."""

    def __init__(
        self, old: OnlineLearner, erased: Longs, corrections: Mapping[int, Correction]
    ) -> None:
        window, schema, top = old.window, old.schema, old.grower.planner.top
        self._fixed = cuts_used(top.structure.splits.values(), schema) if top else {}
        rows, events = window.rows(window.start), window.events()
        y, weights, sizes = rows.y.copy(), rows.weights.copy(), rows.sizes
        self._held, self._wider = rows.values, copy.deepcopy(schema)
        if corrections:
            self._wider.declare(next(iter(corrections.values())).declared)
        self._corrected: dict[int, dict[Name, Scalar]] = {}  # by place in the window
        for place in np.flatnonzero(np.isin(events, list(corrections))).tolist():
            x, label, weight, _ = corrections[events.item(place)]
            weights[place] = weight * sizes[place]
            if weight:
                y[place] = self._correct(place, x, label)
        order = np.argsort(events)
        self._places = places = order[(weights[order] > 0) & ~np.isin(events[order], erased)]
        self.events, self.y, self.weights = events[places], y[places], weights[places]
        self.merged, self.schema = sizes[places] - 1, copy.deepcopy(self._wider)
        self._recode = narrow(self.schema, *self._names_in_use())
        if not schema.is_regression:
            # A class whose rows had all left the window owes nothing to the old rows.
            gone, codes = np.setdiff1d(rows.labels, self.y), np.arange(len(self.schema.labels))
            kept = np.setdiff1d(codes, gone if len(places) else codes)
            self.schema.set_classes([self.schema.labels[code] for code in kept])
            self.y = np.searchsorted(kept, self.y).astype(np.int32)

    def values(self, start: int, stop: int) -> Floats:
        return self._recode(self._wider_values(start, stop))

    def first(self, n_rows: int) -> Window:
        chunks = [pack(self.values(*stretch)) for stretch in stretches(0, n_rows)]
        y, is_regression = self.y[:n_rows], self.schema.is_regression
        labels, targets = (np.zeros(n_rows, np.int32), y) if is_regression else (y, NO_TARGETS)
        misses = np.zeros(n_rows, np.int64)
        outcomes = labels, self.weights[:n_rows], misses, targets, self.merged[:n_rows]
        return Window.of(chunks, outcomes, n_rows, len(self.schema.columns))

    def _correct(self, place: int, x: Row | None, y: Any) -> float:
        """Make room in the schema for a corrected row, and return its encoded label."""
        schema, label = self._wider, self._wider.clean_label(y)
        if x is not None:
            self._corrected[place] = read_row(schema, x)
        schema.extend(self._corrected.get(place, {}), label)
        return schema.encode_label(label)

    def _wider_values(self, start: int, stop: int) -> Floats:
        places, width = self._places[start:stop], len(self._wider.columns)
        order, block = np.argsort(places), np.full((len(places), width), MISSING)
        block[order, : self._held.width] = self._held.take(places[order])[:, :width]
        for row, place in enumerate(places.tolist()) if self._corrected else ():
            if place in self._corrected:
                block[row] = encode_row(self._wider, self._corrected[place])
        return block

    def _names_in_use(self) -> tuple[list[int], dict[int, list[int]]]:
        """The columns in which a row has a value and, by column, the codes of its categories."""
        n_codes = self._wider.n_codes()
        is_present = np.zeros(len(n_codes), np.bool_)
        is_used = {column: np.zeros(n, np.bool_) for column, n in enumerate(n_codes) if n}
        for stretch in stretches(0, len(self._places)):
            block = self._wider_values(*stretch)
            is_present |= (block == block).any(axis=0)
            for column, by_code in is_used.items():
                by_code[block[block[:, column] > UNNAMED, column].astype(np.intp)] = True
        for column, needed in self._fixed.items():
            is_present[column] = True
            if column in is_used:
                is_used[column][np.array(needed, np.intp)] = True
        codes = {column: np.flatnonzero(by_code).tolist() for column, by_code in is_used.items()}
        return np.flatnonzero(is_present).tolist(), codes
