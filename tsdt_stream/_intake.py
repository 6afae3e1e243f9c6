"""Checks and encodes rows as users give them, and hands them to the learner in blocks."""

from collections.abc import Callable, Sequence
from typing import Any, Generic

import numpy as np

from tsdt_stream._contract import AnyLearner
from tsdt_stream._encoding.encoder import Checker
from tsdt_stream._encoding.frames import Features, Labels, as_frame, at_row, read_weights
from tsdt_stream._encoding.packing import Packer
from tsdt_stream._encoding.scalars import Name, Row, Scalar, clean_label, clean_row, clean_weight

# Takes a clean row, its label, and the number of classes with that label.
Vet = Callable[[dict[Name, Scalar], Scalar, int], None]


class Intake(Generic[AnyLearner]):
    """Single rows wait in a buffer, since a call into a kernel costs more than learning one.

    The buffer is flushed whenever the tree's structure could change, so the only thing that
    is ever out of date is the counts in its leaves, by at most `pending_weight`.
    """

    def __init__(self, learner: AnyLearner) -> None:
        self.learner = learner
        self.pending_weight = 0.0
        self._packer = Packer(learner.encoder)
        self._pending: list[bytes] = []
        self._room = 1

    def learn_row(self, x: Row, y: Any, w: Any) -> None:
        weight = w if type(w) is float and w == 1.0 else clean_weight(w)
        packed = self._packer.pack_familiar(x, y, weight)
        if packed is None:
            self._learn_checked(*_check(Checker(self.learner.encoder), x, y), weight)
        elif weight:  # as `_append`, since one more call would show in the time per row
            self._pending.append(packed)
            self.pending_weight += weight
            if len(self._pending) == self._room:
                self.flush()

    @property
    def n_seen(self) -> int:
        return self.learner.n_seen + len(self._pending)

    def learn_rows(
        self, xs: Sequence[Row], ys: Sequence[Any], ws: Sequence[float], vet: Vet
    ) -> None:
        """Learn all the rows or, on an error, none. `vet` may refuse those that bring news."""
        packer, start = self._packer, 0
        packed: list[Any] = list(map(packer.pack_familiar, xs, ys, ws))
        if all(packed) and ws.count(1.0) == len(ws):
            while start < len(packed) and self._packer is packer:
                part = packed[start : start + self._room - len(self._pending)]
                self._append(part, len(part))
                start += len(part)
        else:
            checker = Checker(self.learner.encoder)
            for position, (x, y, w) in enumerate(zip(xs, ys, ws, strict=True)):
                if packed[position] is None or w != 1.0:
                    with at_row(position):
                        own = checker if clean_weight(w) else Checker(self.learner.encoder)
                        vet(*_check(own, x, y), own.n_classes)
        for x, y, w in zip(xs[start:], ys[start:], ws[start:], strict=True):
            row = self._packer.pack_familiar(x, y, w)
            if row is None:
                self._learn_checked(clean_row(x), clean_label(y), w)
            elif w:
                self._append([row], w)

    def learn_frame(self, X: Any, y: Any, w: Any) -> None:
        learner, frame = self.learner, as_frame(X)
        features = Features(frame, learner.encoder, frame.columns)
        labels = Labels(y, len(frame), learner.encoder)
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
            news = [*features.rows_with_news(start, stop), *labels.rows_with_news(start, stop)]
            stop = min(news, default=stop)
            if stop == start:  # a row that changes the schema takes the path of single rows
                self._learn_checked(features.row(start), labels.row(start), weights[start])
                n_taken = 1
            else:
                block = features.encode(start, stop), labels.encode(start, stop)
                n_taken = learner.absorb(*block, weights[start:stop])
            start += n_taken
            # Where blocks are cut short, looking far ahead again and again would be quadratic.
            lookahead = 2 * n_taken
        self.flush()

    def flush(self) -> None:
        learner = self.learner
        if self._pending:
            block = self._packer.unpack(self._pending)
            self._pending, self.pending_weight = [], 0.0
            learner.absorb(*block)
        self._renew_packer()  # a round may have forgotten features
        self._room = learner.rows_to_next_event()

    def _learn_checked(self, x: dict[Name, Scalar], y: Scalar, weight: float) -> None:
        encoder = self.learner.encoder
        if not weight:
            return
        if y not in encoder.classes or any(map(encoder.is_new, x, x.values())):
            self.flush()
            self.learner.admit(x, y)
            self._renew_packer()
            self._room = 1
        self._append([self._packer.pack_clean(x, y, weight)], weight)

    def _renew_packer(self) -> None:
        if self._packer.is_outdated:
            self._packer = Packer(self.learner.encoder)

    def _append(self, rows: list[bytes], weight: float) -> None:
        self._pending += rows
        self.pending_weight += weight
        if len(self._pending) == self._room:
            self.flush()


def _check(checker: Checker, x: Row, y: Any) -> tuple[dict[Name, Scalar], Scalar]:
    row, label = clean_row(x), clean_label(y)
    for name, value in row.items():
        checker.check_value(name, value)
    checker.check_label(label)
    return row, label
