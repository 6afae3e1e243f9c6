"""Watches a learner, and keeps its scores and the changes to its tree."""

import weakref
from collections import deque
from typing import NamedTuple

from tsdt_service._model.scoreboard import LazyScoreboard, Scoreboard
from tsdt_stream._contract import StreamLearner
from tsdt_stream._jit import Floats, Ints
from tsdt_stream._tree.tree import Tree
from tsdt_stream._witness import Change

RETAINED_CHANGES = 1000
_MAX_UNSCORED = 32  # blocks


class Happening(NamedTuple):
    change: Change
    time: float
    tree: Tree


class Recorder:
    def __init__(self, learner: StreamLearner, scoreboard: Scoreboard) -> None:
        # Weakly, since a cycle would keep an unloaded model's window until a full collection.
        self._learner: StreamLearner = weakref.proxy(learner)
        learner.witness = self
        self.time = 0.0  # of the entry in hand
        self._scoreboard = scoreboard
        self._unscored: list[tuple[Ints, Floats]] = []
        self._happenings: deque[Happening] = deque(maxlen=RETAINED_CHANGES)

    def predicted(self, labels: Ints, forecasts: Floats) -> None:
        self._unscored.append((labels, forecasts))

    def changed(self, change: Change) -> None:
        self._happenings.append(Happening(change, self.time, self._learner.tree()))

    def rescore(self, forecasts: list[tuple[int, float]]) -> None:
        """Put earlier forecasts in place of the learner's own, for the latest rows."""
        for _, own in reversed(self._unscored):
            if n_rows := min(len(own), len(forecasts)):
                own[-n_rows:], forecasts = forecasts[-n_rows:], forecasts[:-n_rows]

    def scoreboard(self) -> LazyScoreboard:
        n_classes = len(self._learner.encoder.classes)
        scores = LazyScoreboard(self._scoreboard, tuple(self._unscored), n_classes)
        if len(self._unscored) > _MAX_UNSCORED:
            self._scoreboard, self._unscored = scores.board, []
        return scores

    def take_happenings(self) -> list[Happening]:
        happenings = list(self._happenings)
        self._happenings.clear()
        return happenings
