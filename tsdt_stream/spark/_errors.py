"""A regression's test-then-train errors, which are kept in its key's tally."""

from typing import Any

from tsdt_stream import Tree
from tsdt_stream._metrics.errors import ErrorSums, RunningMean
from tsdt_stream._stream.listener import Change
from tsdt_stream.spark._state import Tally

SCORES = tuple(name for name in ErrorSums().scores() if name != "n")


class ErrorCounter:
    """Listens to an engine."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally

    def predicted(self, labels: Any, forecasts: Any) -> None:
        mean, sums = self._read()
        mean, rows = mean.beside(labels, forecasts[:, 0])
        self._tally.errors = [list(mean), list(sums.plus(rows))]

    def changed(self, change: Change, tree: Tree) -> None:
        """Only the tree at the end of a micro-batch is reported."""

    def scores(self) -> dict[str, float | None]:
        scores = self._read()[1].scores()
        return {name: scores[name] for name in SCORES}

    def _read(self) -> tuple[RunningMean, ErrorSums]:
        mean, sums = self._tally.errors or ((), ())
        return RunningMean(*mean), ErrorSums(*sums)
