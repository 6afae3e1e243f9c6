"""How a regression's predictions have fared, beside those of the running mean of its targets."""

import math
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats


class ErrorSums(NamedTuple):
    """Unweighted sums of errors. Rows are added one by one, so batching changes no digit."""

    n: float = 0.0
    absolute: float = 0.0
    squared: float = 0.0
    baseline_absolute: float = 0.0
    baseline_squared: float = 0.0
    # The targets are summed about the first, so that large ones lose nothing to rounding.
    steps: float = 0.0
    squared_steps: float = 0.0
    origin: float = 0.0

    def plus(self, rows: Floats) -> "ErrorSums":
        """`rows` is as `RunningMean.beside` gives it."""
        if not len(rows):
            return self
        origin = self.origin if self.n else rows.item(0, 0)
        errors, baseline, steps = (rows[:, :1] - np.insert(rows[:, 1:], 2, origin, axis=1)).T
        terms = (
            np.ones(len(rows)),
            abs(errors),
            errors**2,
            abs(baseline),
            baseline**2,
            steps,
            steps**2,
        )
        sums = np.column_stack([self[:-1], terms]).cumsum(axis=1)[:, -1]
        return ErrorSums._make([*sums.tolist(), origin])

    def scores(self) -> dict[str, float | None]:
        """Each score is None until a row has been scored, and R² until two targets differ."""
        spread = self.squared_steps - self.steps**2 / self.n if self.n else 0.0
        scores: dict[str, float | None] = {"n": int(self.n)}
        for suffix, (absolute, squared) in (("", self[1:3]), ("_baseline", self[3:5])):
            scores[f"mae{suffix}"] = absolute / self.n if self.n else None
            scores[f"rmse{suffix}"] = math.sqrt(squared / self.n) if self.n else None
            scores[f"r2{suffix}"] = max(1 - squared / spread, -1e300) if spread > 0 else None
        return scores


class RunningMean(NamedTuple):
    n: int = 0
    origin: float = 0.0
    steps: float = 0.0

    def beside(self, targets: Floats, predictions: Floats) -> tuple["RunningMean", Floats]:
        """The mean after some rows; and each predicted one's target, prediction and prior mean."""
        origin = self.origin if self.n or not len(targets) else targets.item(0)
        steps = np.append(self.steps, targets - origin).cumsum()
        means = origin + steps[:-1] / np.arange(self.n, self.n + len(targets)).clip(1)
        rows = np.column_stack([targets, predictions, means])[~np.isnan(predictions)]
        return RunningMean(self.n + len(targets), origin, steps.item(-1)), rows
