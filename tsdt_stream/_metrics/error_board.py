"""A regression's scoreboard: its errors, overall and lately."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from tsdt_stream._core.jit import Floats
from tsdt_stream._metrics.curve import Curve
from tsdt_stream._metrics.standing import Losses, Metric
from tsdt_stream._scores.errors import ErrorSums, RunningMean

RECENT = 1000


@dataclass(frozen=True, eq=False)
class ErrorBoard:
    mean: RunningMean = field(default_factory=RunningMean)
    sums: ErrorSums = field(default_factory=ErrorSums)
    # (n_rows, 3): each row's target, its prediction, and the mean of the targets before it
    recent: Floats = field(default_factory=lambda: np.zeros((0, 3)))
    curve: Curve = field(default_factory=Curve)

    def plus(self, targets: Floats, forecasts: Floats, _n_classes: int) -> "ErrorBoard":
        mean, rows = self.mean.beside(targets, forecasts[:, 0])
        recent = np.concatenate([self.recent, rows[-RECENT:]])[-RECENT:]
        errors = np.full((len(targets), 3), np.nan)
        errors[~np.isnan(forecasts[:, 0]), :2] = _errors(rows)
        return ErrorBoard(mean, self.sums.plus(rows), recent, self.curve.plus(errors, 0))

    def overall_scores(self) -> dict[str, Any]:
        return self.sums.scores()

    def recent_scores(self) -> dict[str, Any]:
        return ErrorSums().plus(self.recent).scores()

    def headline(self) -> dict[str, float | None]:
        """The scores that a model's description shows."""
        overall, recent = self.sums.scores(), ErrorSums().plus(self.recent).scores()
        figures = {name: overall[name] for name in ("mae", "rmse", "r2")}
        figures |= {f"recent_{name}": recent[name] for name in figures}
        return {"accuracy": None, "recent_accuracy": None, **figures}

    def losses(self, _metric: Metric, n_latest: int) -> Losses | None:
        if not (n_latest and len(self.recent)):
            return None
        errors, baseline = _errors(self.recent[-n_latest:]).T
        return Losses(errors, float(baseline.mean()), self.sums.absolute / self.sums.n, len(errors))

    def to_json(self) -> Sequence[Any]:
        return list(self.mean), list(self.sums), self.recent.tolist(), self.curve.to_json()

    @classmethod
    def from_json(cls, stored: Sequence[Any]) -> Self:
        mean, sums, recent, curve = stored
        rows = np.array(recent, float).reshape(-1, 3)
        return cls(RunningMean(*mean), ErrorSums(*sums), rows, Curve.from_json(curve))


def _errors(rows: Floats) -> Floats:
    """(n_rows, 2): the absolute errors of the model and of the running mean."""
    return np.asarray(np.abs(rows[:, :1] - rows[:, 1:]))
