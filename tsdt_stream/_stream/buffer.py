"""Checks and encodes rows as users give them, and hands them to a learner in blocks."""

import math
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.errors import InvalidRowError
from tsdt_stream._core.jit import Floats
from tsdt_stream._core.pauses import pause
from tsdt_stream._data.batch import Batch, CheckedBatch, SingleRows
from tsdt_stream._data.checker import Checker, Limits, WeightlessChecker
from tsdt_stream._data.encoding import encode_row
from tsdt_stream._data.opening import read_row
from tsdt_stream._data.packing import new_packer
from tsdt_stream._data.scalars import Name, Row, Scalar, clean_weight
from tsdt_stream._data.window import longest_unpacked
from tsdt_stream._stream.contract import StreamLearner

_Result = TypeVar("_Result")


class RowBuffer:
    """Single rows wait here, since a call into a kernel costs more than learning one.

    The buffer is flushed whenever the tree's structure could change, so only the counts in its
    leaves are ever out of date, by at most `pending_weight`.

    It also keeps the learner whole. Each event ends with a savepoint, and the rows since then stay
    here. After an interrupt the learner goes back to the savepoint, and is given those rows again.
    """

    pending_weight: float
    _rows: list[bytes]  # packed, since the savepoint
    _first: int  # the stream's number for the first of them
    _room: int  # the rows from the savepoint to the next event
    _restore: Callable[[], None]

    def __init__(self, learner: StreamLearner) -> None:
        self.learner = learner
        self._packer = new_packer(learner.schema)
        self._is_torn = False  # true while the learner is being changed
        self._n_savepoints = 0
        self._start_anew()

    @property
    def n_seen(self) -> int:
        return self._first + len(self._rows)

    @property
    def stamp(self) -> tuple[int, int]:
        """It differs after any change to the learner."""
        return self._n_savepoints, self.learner.n_seen

    def learn_one(self, x: Row, y: Any, w: Any) -> bool:
        """Return False if the row has only been buffered, so that nothing can have changed."""
        weight = w if type(w) is float and w == 1.0 else clean_weight(w)
        packed = self._packer.pack_fast(x, y, weight)
        if packed is None:
            checker = (Checker if weight else WeightlessChecker)(self.learner.schema)
            self._learn_clean(checker.check_row(x), checker.check_label(y), weight)
            return True
        if weight:
            try:  # This repeats `_append`, since one more call would show in the time per row.
                self.pending_weight += weight
                self._rows.append(packed)
                if len(self._rows) == self._room:
                    self.flush()
                    return True
            except BaseException:
                self._roll_back()
                raise
        return False

    def learn_rows(self, rows: SingleRows, limits: Limits) -> None:
        """Learn all the rows or, if one is bad, none."""
        schema, pack = self.learner.schema, self._packer.pack_fast
        checker = Checker(schema, limits)
        for position, (x, y, w) in enumerate(zip(*rows, strict=True)):
            if w != 1.0 or not pack(x, y, w):
                pause()
                try:
                    row_checker = checker if clean_weight(w) else WeightlessChecker(schema, limits)
                    row_checker.check_row(x)
                    row_checker.check_label(y)
                except InvalidRowError as error:
                    raise InvalidRowError(error.cause, position) from None
        for x, y, w in zip(*rows, strict=True):
            if (packed := self._packer.pack_fast(x, y, w)) is None:
                self._learn_clean(read_row(schema, x), schema.clean_label(y), w)
            elif w:
                self._append(packed, w)

    def is_routine(self, xs: Sequence[Row], ys: Sequence[Any]) -> bool:
        is_before_event = len(self._rows) + len(xs) < self._room
        return is_before_event and all(map(self._packer.pack_fast, xs, ys, repeat(1.0)))

    def learn_batch(self, batch: Batch, limits: Limits) -> None:
        """Learn all the rows or, if one is bad, none."""
        schema = self.learner.schema
        rows = CheckedBatch(batch, schema, limits)
        if len(rows) and any(rows.declared):
            self.atomically(schema.declare, rows.declared)
        start, lookahead = 0, len(rows)
        while start < len(rows):
            self.flush()
            n_wanted = min(lookahead, longest_unpacked(len(schema.columns)), len(rows) - start)
            if (stop := rows.first_new(start, start + n_wanted)) > start:
                n_taken = self._learn_encoded(*rows.block(start, stop))
            else:
                self._learn_clean(*rows.row(start))
                n_taken = 1
            # Where blocks are cut short, looking far ahead again and again would be quadratic.
            start, lookahead = start + n_taken, 2 * n_taken
        self.flush()

    def flush(self) -> None:
        """Bring the learner up to date."""
        if self._is_torn:  # A second interrupt has stopped the way back from the first.
            self._roll_back()
        if not self.pending_weight:
            return
        try:
            self._is_torn = True
            if unlearnt := self._rows[self.learner.n_seen - self._first :]:
                self.learner.learn_block(*self._packer.unpack(unlearnt))
            if len(self._rows) == self._room:
                self._start_anew()
            self.pending_weight, self._is_torn = 0.0, False
        except BaseException:
            self._roll_back()
            raise

    def atomically(self, change: Callable[..., _Result], *arguments: Any) -> _Result:
        """Make any other change to the learner, which is left whole if that is interrupted."""
        self.flush()
        try:
            self._is_torn = True
            if self._rows:
                self._start_anew()
            result = change(*arguments)
            self._start_anew()
            self._is_torn = False
        except BaseException:
            self._roll_back()
            raise
        return result

    def _learn_encoded(self, values: Floats, labels: NDArray[Any], weights: Floats) -> int:
        """Learn rows for as long as their columns and codes hold, and return how many."""
        learner, columns, start = self.learner, self.learner.schema.columns, 0
        while start < len(labels) and learner.schema.columns is columns:
            part = slice(start, start + learner.longest_block())
            start += self.atomically(learner.learn_block, values[part], labels[part], weights[part])
        return start

    def _learn_clean(self, x: dict[Name, Scalar], y: Scalar, weight: float) -> None:
        schema = self.learner.schema
        if not weight:
            return
        if schema.is_new_label(y) or schema.has_new(x):
            self.atomically(self._learn_unseen, x, y, weight)
        else:
            self._append(self._packer.pack_clean(x, y, weight), weight)

    def _learn_unseen(self, x: dict[Name, Scalar], y: Scalar, weight: float) -> None:
        learner, schema = self.learner, self.learner.schema
        learner.extend_schema(x, y)
        label = np.array([schema.encode_label(y)])
        learner.learn_block(np.array([encode_row(schema, x)]), label, np.array([weight]))

    def _append(self, packed: bytes, weight: float) -> None:
        try:
            self.pending_weight += weight
            self._rows.append(packed)
            if len(self._rows) == self._room:
                self.flush()
        except BaseException:
            self._roll_back()
            raise

    def _start_anew(self, unlearnt: Sequence[bytes] = ()) -> None:
        """Take a savepoint, from which the buffer holds only these rows."""
        learner = self.learner
        room = learner.rows_to_next_event()
        state = {
            "_packer": new_packer(learner.schema) if self._packer.is_outdated else self._packer,
            "_restore": learner.savepoint(),
            "_n_savepoints": self._n_savepoints + 1,
            "_first": learner.n_seen,
            "_room": room,
            # The row that brings on an event belongs to the call that was interrupted.
            "_rows": list(unlearnt[: room - 1]),
            "pending_weight": math.inf if unlearnt else 0.0,
        }
        vars(self).update(state)  # An interrupt cannot fall within this one step.

    def _roll_back(self) -> None:
        self._is_torn = True
        self._restore()
        self._start_anew(self._rows[self.learner.n_seen - self._first :])
        self._is_torn = False
