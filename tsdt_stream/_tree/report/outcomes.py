"""The mean outcome of some rows: a class's rate, or a target's mean."""

import math
from typing import Any, NamedTuple

from scipy.special import rel_entr

from tsdt_stream._core.posterior import mean_interval, rate_interval

Interval = tuple[float, float]  # at 95%


class Outcome(NamedTuple):
    n_rows: float
    n_effective: float  # Kish's, which is fewer where weights are uneven
    mean: float
    std: float | None  # None for a rate

    def interval(self, *, is_chosen: bool = False) -> Interval | None:
        n = self.n_effective
        if self.std is None:
            return rate_interval(self.mean * n, n, is_chosen=is_chosen) if n else None
        return mean_interval(self.mean, self.std, n, is_chosen=is_chosen) if n >= 2 else None

    def to_dict(self, *, is_chosen: bool = False) -> dict[str, Any]:
        mean, interval = self.mean if self.n_rows else None, self.interval(is_chosen=is_chosen)
        return {"n_rows": round(self.n_rows), "outcome": mean, "interval": interval and [*interval]}


def rate_of(n_rows: float, weight: float, squares: float, part: float) -> Outcome:
    """`squares` is the sum of the squared weights, and `part` the weight of the class."""
    n_effective = weight**2 / squares if weight else 0.0
    return Outcome(n_rows, n_effective, min(part / weight, 1.0) if weight else 0.0, None)


def deviance(first: Outcome, second: Outcome) -> float:
    """Of the two from one shared mean. By chance it is χ², with one degree of freedom."""
    n, m = first.n_effective, second.n_effective
    if first.std is None or second.std is None:
        pooled = (n * first.mean + m * second.mean) / (n + m)
        return 2 * sum(
            own.n_effective * float(rel_entr(own.mean, pooled) + rel_entr(1 - own.mean, 1 - pooled))
            for own in (first, second)
        )
    # The likelihood ratio of Student's test, which stays sound with a few rows.
    within, step = n * first.std**2 + m * second.std**2, first.mean - second.mean
    if abs(step) <= 1e-12 * abs(first.mean):
        return 0.0
    between = n * m / (n + m) * step**2
    return max(n + m - 2.5, 0.0) * math.log1p(between / max(within, 1e-300))


def gap(own: float, own_interval: Interval, other: float, interval: Interval) -> dict[str, Any]:
    """A difference, with the interval that its two sides' give (Newcombe, 1998)."""
    below = math.hypot(own - own_interval[0], interval[1] - other)
    above = math.hypot(own_interval[1] - own, other - interval[0])
    return {"gap": own - other, "interval": [own - other - below, own - other + above]}
