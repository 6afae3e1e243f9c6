"""How predictions made before the label was known have fared: overall, lately, and over time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from tsdt_service._messages import Scores
from tsdt_service._model.arrays import Floats, Ints, Longs
from tsdt_service._model.curve import Curve

RECENT = 1000
_LEAST_PROBABILITY = 1e-15
# Losses are whole numbers of these, so that their sum is the same in any grouping.
_NATS = 1e-9


@dataclass(frozen=True, eq=False)
class Scoreboard:
    confusion: Longs = field(default_factory=lambda: np.zeros((0, 0), np.int64))
    loss: int = 0
    # (n_rows, 3): each row's class, predicted class and loss
    recent: Longs = field(default_factory=lambda: np.zeros((0, 3), np.int64))
    curve: Curve = field(default_factory=Curve)

    def plus(self, labels: Ints, forecasts: Floats, n_classes: int) -> "Scoreboard":
        guesses, chances = forecasts.T
        losses = -np.log(np.maximum(chances, _LEAST_PROBABILITY)) / _NATS
        rows = np.array([labels, guesses, losses]).T[guesses >= 0].astype(np.int64)
        confusion = _confusion(rows, n_classes)
        confusion[: len(self.confusion), : len(self.confusion)] += self.confusion
        recent = np.concatenate([self.recent, rows[-RECENT:]])[-RECENT:]
        curve = self.curve.plus(labels, guesses.astype(np.int64), n_classes)
        return Scoreboard(confusion, self.loss + int(rows[:, 2].sum()), recent, curve)

    def overall_scores(self) -> Scores:
        return _scores(self.confusion, self.loss)

    def recent_scores(self) -> Scores:
        return _scores(_confusion(self.recent, len(self.confusion)), int(self.recent[:, 2].sum()))

    def accuracies(self) -> tuple[float | None, float | None]:
        """Overall and recent, for less work than all the scores take."""
        if not len(self.recent):
            return None, None
        n_recent_hits = np.count_nonzero(self.recent[:, 0] == self.recent[:, 1])
        overall = self.confusion.trace() / self.confusion.sum()
        return float(overall), float(n_recent_hits / len(self.recent))

    def to_json(self) -> Sequence[Any]:
        curve = self.curve.tallies.tolist()
        return self.confusion.tolist(), self.loss, self.recent.tolist(), curve

    @classmethod
    def from_json(cls, stored: Sequence[Any], n_seen: int) -> Self:
        """If no curve was stored, it starts here."""
        confusion, loss, recent, *curves = stored
        square = np.array(confusion, np.int64).reshape(len(confusion), len(confusion))
        rows = curves[0] if curves else []
        tallies = np.array(rows, np.int64).reshape(len(rows), len(confusion), 2)
        return cls(square, loss, np.array(recent, np.int64).reshape(-1, 3), Curve(n_seen, tallies))


@dataclass(frozen=True, eq=False)
class LazyScoreboard:
    """Rows are scored when someone looks, since scoring a few costs as much as scoring many."""

    earlier: Scoreboard
    blocks: tuple[tuple[Ints, Floats], ...]  # of labels and forecasts
    n_classes: int

    @cached_property
    def board(self) -> Scoreboard:
        if not self.blocks:
            return self.earlier
        labels, forecasts = map(np.concatenate, zip(*self.blocks, strict=True))
        return self.earlier.plus(labels, forecasts, self.n_classes)


def _confusion(rows: Longs, n_classes: int) -> Longs:
    cells = np.bincount(rows[:, 0] * n_classes + rows[:, 1], minlength=n_classes**2)
    return cells.reshape(n_classes, n_classes)


def _scores(confusion: Longs, loss: int) -> Scores:
    hits, actual, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    n_rows, occurs, either = int(actual.sum()), actual > 0, actual + predicted > 0

    def mean(total: Any, count: Any) -> float | None:
        return float(total / count) if n_rows else None

    return {
        "n": n_rows,
        "accuracy": mean(hits.sum(), n_rows),
        "balanced_accuracy": mean(np.sum(hits[occurs] / actual[occurs]), occurs.sum()),
        "macro_f1": mean(np.sum(2 * hits[either] / (actual + predicted)[either]), either.sum()),
        "log_loss": mean(loss * _NATS, n_rows),
        "majority_baseline": mean(actual.max(initial=0), n_rows),
        "confusion": confusion.tolist(),
    }
