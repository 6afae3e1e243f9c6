"""Checks and encodes rows as users give them, and hands them to a learner in blocks."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any, TypeVar

import numpy as np

from tsdt_stream._core.errors import InvalidRowError
from tsdt_stream._core.pauses import pause
from tsdt_stream._data.evidence import outweighs_first_number
from tsdt_stream._data.frames import (
    Features,
    Labels,
    Targets,
    as_frame,
    at_row,
    expected_categories,
    read_weights,
)
from tsdt_stream._data.known import Columns, encode_known
from tsdt_stream._data.nesting import flatten, flatten_frame
from tsdt_stream._data.packing import new_packer
from tsdt_stream._data.scalars import Name, Row, Scalar, as_row, clean_weight
from tsdt_stream._data.schema import Checker, Schema
from tsdt_stream._stream.contract import StreamLearner

# Takes a clean row, its label, and the number of classes once that label is among them.
Vet = Callable[[dict[Name, Scalar], Scalar, int], None]

_MOST_PACKED_CELLS = 2**21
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
        self._start_anew()

    @property
    def n_seen(self) -> int:
        return self._first + len(self._rows)

    def learn_one(self, x: Row, y: Any, w: Any) -> bool:
        """Return False if the row has only been buffered, so that nothing can have changed."""
        weight = w if type(w) is float and w == 1.0 else clean_weight(w)
        packed = self._packer.pack_fast(x, y, weight)
        if packed is None:
            checker = Checker(self.learner.schema)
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

    def learn_rows(
        self, xs: Sequence[Row], ys: Sequence[Any], ws: Sequence[float], vet: Vet
    ) -> None:
        """Learn all the rows or, if one is bad, none. `vet` may refuse those off the fast path."""
        schema, pack = self.learner.schema, self._packer.pack_fast
        # A packed row is dense, so many sparse ones are packed now only to see that they can be.
        is_kept = len(xs) * len(schema.columns) <= _MOST_PACKED_CELLS
        packed: list[Any] = list(map(pack if is_kept else self._can_pack, xs, ys, ws))
        if is_kept and all(packed) and ws.count(1.0) == len(ws):
            start = self._append_all(packed)
            if start < len(xs):
                self.learn_checked(xs[start:], ys[start:], ws[start:])
            return
        unusual = (x for x, row in zip(xs, packed, strict=True) if not row)
        with schema.expecting(_mixed_features(unusual, schema)):
            checker = Checker(schema)
            for position, (x, y, w) in enumerate(zip(xs, ys, ws, strict=True)):
                if not packed[position] or w != 1.0:
                    pause()
                    with at_row(position):
                        own = checker if clean_weight(w) else Checker(schema)
                        vet(own.check_row(x), own.check_label(y), own.n_classes)
            self.learn_checked(xs, ys, ws)

    def _can_pack(self, x: Row, y: Any, w: float) -> bool:
        pause()
        return self._packer.pack_fast(x, y, w) is not None

    def _append_all(self, packed: list[Any]) -> int:
        """Return how many were taken: a change of the schema outdates the rest."""
        packer, start = self._packer, 0
        while start < len(packed) and self._packer is packer:
            part = packed[start : start + self._room - len(self._rows)]
            self._append(part, len(part))
            start += len(part)
        return start

    def learn_checked(self, xs: Sequence[Row], ys: Sequence[Any], ws: Sequence[float]) -> None:
        for x, y, w in zip(xs, ys, ws, strict=True):
            row = self._packer.pack_fast(x, y, w)
            if row is None:
                schema = self.learner.schema
                self._learn_clean(schema.clean_row(x), schema.clean_label(y), w)
            elif w:
                self._append([row], w)

    def is_routine(self, xs: Sequence[Row], ys: Sequence[Any]) -> bool:
        is_before_event = len(self._rows) + len(xs) < self._room
        return is_before_event and all(map(self._packer.pack_fast, xs, ys, repeat(1.0)))

    def learn_known(self, columns: Columns) -> int:
        """Learn rows for as long as the schema knows all their values, and return how many."""
        self.flush()
        learner, packer, start = self.learner, self._packer, 0
        encoded, width = encode_known(learner.schema, columns), len(learner.schema.columns)
        while encoded and start < len(encoded.labels) and self._packer is packer:
            block = encoded.block(slice(start, start + learner.longest_block()), width)
            start += self.atomically(learner.learn_block, *block)
        return start

    def learn_frame(self, X: Any, y: Any, w: Any) -> None:
        schema = self.learner.schema
        frame = flatten_frame(as_frame(X), schema.is_wanted)
        with schema.expecting(expected_categories(frame, schema)):
            self._learn_flat_frame(frame, y, w)

    def _learn_flat_frame(self, frame: Any, y: Any, w: Any) -> None:
        learner, schema = self.learner, self.learner.schema
        features = Features(frame, schema, frame.columns)
        labels = Targets(y, len(frame)) if schema.is_regression else Labels(y, len(frame), schema)
        weights = read_weights(w, len(frame))
        if not weights.all():
            kept = np.flatnonzero(weights).tolist()
            features.keep(kept)
            labels.keep(kept)
            weights = weights[kept]
        start, lookahead = 0, len(weights)
        while start < len(weights):
            self.flush()
            stop = min(start + min(lookahead, learner.longest_block()), len(weights))
            unseen = [
                *features.rows_with_unseen_values(start, stop),
                *labels.rows_with_unseen_values(start, stop),
            ]
            stop = min(unseen, default=stop)
            if stop == start:  # A row that extends the schema takes the path of single rows.
                self._learn_clean(features.row(start), labels.row(start), weights[start])
                n_taken = 1
            else:
                block = features.encode(start, stop), labels.encode(start, stop)
                n_taken = self.atomically(learner.learn_block, *block, weights[start:stop])
            start += n_taken
            # Where blocks are cut short, looking far ahead again and again would be quadratic.
            lookahead = 2 * n_taken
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

    def _learn_clean(self, x: dict[Name, Scalar], y: Scalar, weight: float) -> None:
        schema = self.learner.schema
        if not weight:
            return
        if schema.is_new_label(y) or any(map(schema.is_new, x, x.values())):
            self.atomically(self._learn_unseen, x, y, weight)
        else:
            self._append([self._packer.pack_clean(x, y, weight)], weight)

    def _learn_unseen(self, x: dict[Name, Scalar], y: Scalar, weight: float) -> None:
        learner, schema = self.learner, self.learner.schema
        learner.extend_schema(x, y)
        label = np.array([schema.encode_label(y)])
        learner.learn_block(np.array([schema.encode(x)]), label, np.array([weight]))

    def _append(self, rows: list[bytes], weight: float) -> None:
        try:
            self.pending_weight += weight
            self._rows += rows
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


def _mixed_features(xs: Iterable[Row], schema: Schema) -> dict[Name, bool]:
    """For `Schema.expecting`: the new features in which text is to be taken."""
    by_name = defaultdict[Name, list[Any]](list)
    for x in xs:
        pause()
        with suppress(InvalidRowError):  # The check that follows gives the row's position.
            for name, value in flatten(as_row(x), schema.is_wanted).items():
                if name not in schema.columns:
                    by_name[name].append(value)
    return {name: False for name, values in by_name.items() if outweighs_first_number(values)}
