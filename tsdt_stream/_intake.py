"""Checks and encodes rows as users give them, and hands them to the learner in blocks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tsdt_stream._drift import CHECK_EVERY
from tsdt_stream._encoding.encoder import Checker
from tsdt_stream._encoding.frames import Features, Labels, as_frame, at_row, read_weights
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
        self._values: list[float] = []
        self._labels: list[int] = []
        self._weights: list[float] = []
        self._room = 1

    def learn_row(self, x: Row, y: Any, w: Any) -> None:
        encoder = self.learner.encoder
        weight = w if type(w) is float and w == 1.0 else clean_weight(w)
        values = encoder.encode_familiar(x)
        try:
            label = encoder.classes[y]
        except (KeyError, TypeError):
            values = None
        if values is None:
            self._learn_checked(*_check(Checker(encoder), x, y), weight)
        elif weight:
            self._append(values, label, weight)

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
        encoder = self.learner.encoder
        for x, y, w in zip(xs, ys, ws, strict=True):
            values = encoder.encode_familiar(x)
            if values is None or y not in encoder.classes:
                self._learn_checked(clean_row(x), clean_label(y), float(w))
            elif w:
                self._append(values, encoder.classes[y], float(w))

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
        if self._labels:
            values = np.array(self._values, np.float64)
            block = (
                values.reshape(len(self._labels), len(learner.encoder.columns)),
                np.array(self._labels, np.int32),
                np.array(self._weights, np.float64),
            )
            self._values, self._labels, self._weights = [], [], []
            self.pending_weight = 0.0
            learner.absorb(*block)
        self._room = min(learner.longest_block(), CHECK_EVERY - learner.window.stop % CHECK_EVERY)

    def _learn_checked(self, x: dict[Name, Scalar], y: Scalar, weight: float) -> None:
        encoder = self.learner.encoder
        if not weight:
            return
        changes_schema = y not in encoder.classes or any(map(encoder.is_new, x, x.values()))
        if changes_schema:
            self.flush()
            encoder.admit(x, y)
            self._room = 1
        self._append(encoder.encode(x), encoder.classes[y], weight)

    def _append(self, values: list[float], label: int, weight: float) -> None:
        self._values += values
        self._labels.append(label)
        self._weights.append(weight)
        self.pending_weight += weight
        self._room -= 1
        if self._room == 0:
            self.flush()


def _check(checker: Checker, x: Row, y: Any) -> tuple[dict[Name, Scalar], Scalar]:
    row, label = clean_row(x), clean_label(y)
    for name, value in row.items():
        checker.check_value(name, value)
    checker.check_label(label)
    return row, label
