"""Checks and encodes rows as users give them, and hands them to the learner in blocks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tsdt_stream._encoding.encoder import Checker
from tsdt_stream._encoding.frames import Features, Labels, as_frame, at_row, read_weights
from tsdt_stream._encoding.packing import Packer
from tsdt_stream._encoding.scalars import Name, Row, Scalar, clean_label, clean_row, clean_weight
from tsdt_stream._learner import Learner


class Intake:
    """Single rows wait in a buffer, since a call into a kernel costs more than learning one.

    The buffer is flushed whenever the tree's structure could change, so the only thing that
    is ever out of date is the counts in its leaves, by at most `pending_weight`.
    """

    def __init__(self, learner: Learner) -> None:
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

    def check_rows(self, xs: Sequence[Row], ys: Sequence[Any], ws: Sequence[Any]) -> None:
        """Raise for the first row that could not be learnt after those before it."""
        encoder = self.learner.encoder
        checker = Checker(encoder)
        for position, (x, y, w) in enumerate(zip(xs, ys, ws, strict=True)):
            is_known = type(y) in (str, int, bool) and y in encoder.classes
            if not is_known or w != 1.0 or encoder.encode_familiar(x) is None:
                with at_row(position):
                    _check(checker if clean_weight(w) else Checker(encoder), x, y)

    def learn_rows(self, xs: Sequence[Row], ys: Sequence[Any], ws: Sequence[Any]) -> None:
        """Learn rows that `check_rows` has passed."""
        for x, y, w in zip(xs, ys, ws, strict=True):
            packed = self._packer.pack_familiar(x, y, float(w))
            if packed is None:
                self._learn_checked(clean_row(x), clean_label(y), float(w))
            elif w:
                self._append(packed, float(w))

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
        self._append(self._packer.pack_clean(x, y, weight), weight)

    def _renew_packer(self) -> None:
        if self._packer.is_outdated:
            self._packer = Packer(self.learner.encoder)

    def _append(self, packed: bytes, weight: float) -> None:
        self._pending.append(packed)
        self.pending_weight += weight
        if len(self._pending) == self._room:
            self.flush()


def _check(checker: Checker, x: Row, y: Any) -> tuple[dict[Name, Scalar], Scalar]:
    row, label = clean_row(x), clean_label(y)
    for name, value in row.items():
        checker.check_value(name, value)
    checker.check_label(label)
    return row, label
