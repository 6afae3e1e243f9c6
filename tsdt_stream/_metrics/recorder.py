"""Listens to a learner, and keeps its scores and the changes to its tree."""

from collections import deque
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from tsdt_stream._core.jit import Floats, Ints
from tsdt_stream._metrics.scoreboard import Board, LazyScoreboard
from tsdt_stream._stream.listener import Change
from tsdt_stream._tree.tree import Tree

RETAINED_CHANGES = 1000  # of structure, and as many drifts and false alarms
_MAX_UNSCORED = 32  # blocks

Block = tuple[Ints, Floats]  # labels and forecasts, as a `Listener` gets them
Forecast = tuple[float, dict[int, float]]  # a number or a class's code, and probabilities by code


class ChangeEvent(NamedTuple):
    change: Change
    time: float
    tree: Tree


_Numbered = deque[tuple[int, ChangeEvent]]


class Recorder:
    def __init__(self, scoreboard: Board) -> None:
        self.time = 0.0  # of the entry in hand
        self._scoreboard = scoreboard
        self._unscored: list[Block] = []
        self._trees: _Numbered = deque(maxlen=RETAINED_CHANGES)
        self._alarms: _Numbered = deque(maxlen=RETAINED_CHANGES)
        self._numbers = count()

    def predicted(self, labels: Ints, forecasts: Floats) -> None:
        self._unscored.append((labels, forecasts))

    def changed(self, change: Change, tree: Tree) -> None:
        kept = self._trees if change == "structure" else self._alarms
        kept.append((next(self._numbers), ChangeEvent(change, self.time, tree)))

    def start_from(self, scoreboard: Board) -> None:
        self._scoreboard, self._unscored = scoreboard, []

    def rescore(self, answers: Sequence[Forecast | None]) -> None:
        """Replace the forecasts of the latest rows. None leaves a row's forecast as it is."""
        left = list(answers)
        for labels, forecasts in reversed(self.latest(len(left))):
            for row in reversed(range(len(labels))):
                if forecast := left.pop():
                    answer, proba = forecast
                    codes = labels.item(row), *range(forecasts.shape[1] - 2)
                    forecasts[row] = answer, *(proba.get(code, 0.0) for code in codes)

    def latest(self, n_rows: int) -> list[Block]:
        """Views of the latest rows, which can be changed until the next `scoreboard`."""
        blocks: list[Block] = []
        for labels, forecasts in reversed(self._unscored):
            if n_rows > 0 and len(labels):
                blocks.append((labels[-n_rows:], forecasts[-n_rows:]))
            n_rows -= len(labels)
        return blocks[::-1]

    def scoreboard(self, n_classes: int) -> LazyScoreboard:
        scores = LazyScoreboard(self._scoreboard, tuple(self._unscored), n_classes)
        if len(self._unscored) > _MAX_UNSCORED:
            self._scoreboard, self._unscored = scores.board, []
        return scores

    def take_changes(self) -> list[ChangeEvent]:
        changes = [change for _, change in sorted((*self._trees, *self._alarms))]
        self._trees.clear()
        self._alarms.clear()
        return changes
