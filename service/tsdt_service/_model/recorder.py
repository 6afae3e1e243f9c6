"""Listens to a learner, and keeps its scores and the changes to its tree."""

from collections import deque
from typing import NamedTuple

from tsdt_service._model.arrays import Floats, Ints
from tsdt_service._model.scoreboard import Board, LazyScoreboard
from tsdt_stream import Tree
from tsdt_stream._engine import Change

RETAINED_CHANGES = 1000
_MAX_UNSCORED = 32  # blocks


class ChangeEvent(NamedTuple):
    change: Change
    time: float
    tree: Tree


class Recorder:
    def __init__(self, scoreboard: Board) -> None:
        self.time = 0.0  # of the entry in hand
        self._scoreboard = scoreboard
        self._unscored: list[tuple[Ints, Floats]] = []
        self._changes: deque[ChangeEvent] = deque(maxlen=RETAINED_CHANGES)

    def predicted(self, labels: Ints, forecasts: Floats) -> None:
        self._unscored.append((labels, forecasts))

    def changed(self, change: Change, tree: Tree) -> None:
        self._changes.append(ChangeEvent(change, self.time, tree))

    def rescore(self, earlier: list[tuple[float, dict[int, float]]]) -> None:
        """For the latest rows, score these answers and probabilities in place of the learner's."""
        for labels, forecasts in reversed(self._unscored):
            for row in range(-1, -1 - min(len(labels), len(earlier)), -1):
                answer, proba = earlier.pop()
                codes = labels.item(row), *range(forecasts.shape[1] - 2)
                forecasts[row] = answer, *(proba.get(code, 0.0) for code in codes)

    def scoreboard(self, n_classes: int) -> LazyScoreboard:
        scores = LazyScoreboard(self._scoreboard, tuple(self._unscored), n_classes)
        if len(self._unscored) > _MAX_UNSCORED:
            self._scoreboard, self._unscored = scores.board, []
        return scores

    def take_changes(self) -> list[ChangeEvent]:
        changes = list(self._changes)
        self._changes.clear()
        return changes
