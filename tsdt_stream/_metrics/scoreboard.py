"""How predictions made before the label was known have fared: overall, lately, and over time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import numpy as np
from scipy.special import entr

from tsdt_stream._core.jit import Floats, Ints, Longs
from tsdt_stream._data.order import are_sorted
from tsdt_stream._metrics.curve import Curve
from tsdt_stream._metrics.error_board import RECENT, ErrorBoard
from tsdt_stream._metrics.standing import Losses, Metric
from tsdt_stream._scores.classes import Scores, confusion_scores, log_losses
from tsdt_stream._scores.ranking import Ranking
from tsdt_stream._tree.document import REGRESSION

# Losses are whole multiples of this unit, so that their sum is the same in any grouping.
_NATS = 1e-9
_FEWEST_EXPECTED = 10  # rows of the other classes, without which one class's run is no sign


@dataclass(frozen=True, eq=False)
class Scoreboard:
    confusion: Longs = field(default_factory=lambda: np.zeros((0, 0), np.int64))
    loss: int = 0
    # (n_rows, 3): each row's class, predicted class and loss
    recent: Longs = field(default_factory=lambda: np.zeros((0, 3), np.int64))
    curve: Curve = field(default_factory=Curve)
    ranking: Ranking = field(default_factory=Ranking)

    def plus(self, labels: Ints, forecasts: Floats, n_classes: int) -> "Scoreboard":
        """`forecasts` is as a learner's `Listener` gets it."""
        guesses, losses = forecasts[:, 0], log_losses(forecasts[:, 1])
        is_scored = guesses >= 0
        scored = slice(None) if is_scored.all() else is_scored  # A slice makes no copy.
        rows = np.array([labels, guesses, losses / _NATS]).T[scored].astype(np.int64)
        confusion = _confusion(rows, n_classes)
        confusion[: len(self.confusion), : len(self.confusion)] += self.confusion
        recent = np.concatenate([self.recent, rows[-RECENT:]])[-RECENT:]
        misses = np.where(is_scored, labels != guesses, np.nan)
        curve = self.curve.plus(np.column_stack([misses, losses, labels]), n_classes)
        ranking = self.ranking.plus(rows[:, 0], forecasts[scored, 2:], RECENT)
        return Scoreboard(confusion, self.loss + int(rows[:, 2].sum()), recent, curve, ranking)

    def overall_scores(self) -> Scores:
        return confusion_scores(self.confusion, self.loss * _NATS, self.ranking.overall_tallies())

    def recent_scores(self) -> Scores:
        confusion, loss = _confusion(self.recent, len(self.confusion)), self.recent[:, 2].sum()
        return confusion_scores(confusion, loss * _NATS, self.ranking.recent_tallies())

    def headline(self) -> dict[str, float | None]:
        """The scores that a model's description shows, which are cheap to work out."""
        if not len(self.recent):
            return {"accuracy": None, "recent_accuracy": None}
        n_recent_hits = np.count_nonzero(self.recent[:, 0] == self.recent[:, 1])
        overall = self.confusion.trace() / self.confusion.sum()
        return {
            "accuracy": float(overall),
            "recent_accuracy": float(n_recent_hits / len(self.recent)),
        }

    def losses(self, metric: Metric, n_latest: int) -> Losses | None:
        if not (n_latest and len(self.recent)):
            return None
        (labels, guesses, losses), totals = self.recent[-n_latest:].T, self.confusion.sum(axis=1)
        counts, n_rows = np.bincount(labels), int(totals.sum())
        shares, n_telling = counts / len(labels), len(labels) - int(counts.max())
        is_sorted = len(labels) * (1 - totals.max() / n_rows) > _FEWEST_EXPECTED and are_sorted(
            labels
        )
        if metric == "log_loss":
            figures = losses * _NATS, float(entr(shares).sum()), self.loss * _NATS / n_rows
        else:
            overall = 1 - int(self.confusion.trace()) / n_rows
            figures = 1.0 * (labels != guesses), n_telling / len(labels), overall
        return Losses(*figures, n_telling, is_sorted)

    def to_json(self) -> Sequence[Any]:
        return (
            self.confusion.tolist(),
            self.loss,
            self.recent.tolist(),
            self.curve.to_json(),
            self.ranking.to_json(),
        )

    @classmethod
    def from_json(cls, stored: Sequence[Any]) -> Self:
        confusion, loss, recent, curve, ranking = stored
        square = np.array(confusion, np.int64).reshape(len(confusion), len(confusion))
        rows = np.array(recent, np.int64).reshape(-1, 3)
        return cls(square, loss, rows, Curve.from_json(curve), Ranking.from_json(ranking))


Board = Scoreboard | ErrorBoard


def board_for(task: str) -> type[Board]:
    return ErrorBoard if task == REGRESSION else Scoreboard


@dataclass(frozen=True, eq=False)
class LazyScoreboard:
    """Rows are scored when someone looks, since scoring a few costs as much as scoring many."""

    earlier: Board
    blocks: tuple[tuple[Ints, Floats], ...]  # of labels and forecasts
    n_classes: int

    @cached_property
    def board(self) -> Board:
        board = self.earlier
        for _, alike in groupby(self.blocks, key=lambda block: block[1].shape[1]):
            labels, forecasts = map(np.concatenate, zip(*alike, strict=True))
            board = board.plus(labels, forecasts, self.n_classes)
        return board

    def figures(self) -> dict[str, Any]:
        return {"overall": self.board.overall_scores(), "recent": self.board.recent_scores()}


def _confusion(rows: Longs, n_classes: int) -> Longs:
    cells = np.bincount(rows[:, 0] * n_classes + rows[:, 1], minlength=n_classes**2)
    return cells.reshape(n_classes, n_classes)
