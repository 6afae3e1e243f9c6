"""A regression's scoreboard: its errors, overall and lately."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self, cast

import numpy as np

from tsdt_service._api.messages import Errors
from tsdt_service._model.arrays import Floats
from tsdt_service._model.curve import Curve
from tsdt_service._model.standing import Losses, Metric
from tsdt_stream._engine import ErrorSums, RunningMean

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

    def overall_scores(self) -> Errors:
        return cast(Errors, self.sums.scores())

    def recent_scores(self) -> Errors:
        return cast(Errors, ErrorSums().plus(self.recent).scores())

    def headline(self) -> dict[str, float | None]:
        """Its part of the model's description."""
        overall, recent = self.sums.scores(), ErrorSums().plus(self.recent).scores()
        figures = {name: overall[name] for name in ("mae", "rmse", "r2")}
        figures |= {f"recent_{name}": recent[name] for name in figures}
        return {"accuracy": None, "recent_accuracy": None, **figures}

    def losses(self, _metric: Metric, n_latest: int) -> Losses | None:
        if not (n_latest and len(self.recent)):
            return None
        own, baseline = _errors(self.recent[-n_latest:]).T
        return Losses(own, float(baseline.mean()), self.sums.absolute / self.sums.n, len(own))

    def to_json(self) -> Sequence[Any]:
        return list(self.mean), list(self.sums), self.recent.tolist(), self.curve.to_json()

    @classmethod
    def from_json(cls, stored: Sequence[Any], n_seen: int) -> Self:
        mean, sums, recent, *later = stored
        rows = np.array(recent, float).reshape(-1, 3)
        curve = Curve.from_json(later[0] if later else [], n_seen)
        return cls(RunningMean(*mean), ErrorSums(*sums), rows, curve)


def _errors(rows: Floats) -> Floats:
    """(n_rows, 2): the model's and the running mean's."""
    return np.asarray(np.abs(rows[:, :1] - rows[:, 1:]))
