"""The one test of a memory: its tree is tried on later rows, beside the tree that it would oust."""

from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats
from tsdt_stream._data.order import are_sorted
from tsdt_stream._data.window import Rows
from tsdt_stream._online.counted import CountedTree
from tsdt_stream._online.grower import Grower
from tsdt_stream._online.monitor import RECENT_ROWS

ASSUMED_DELAY = 500  # rows, at which no harm may be done where the delay is not known
CLEAR_Z = 3.0  # standard deviations
_STEADY_Z = 1.5  # Equal savings in k stretches reach √k, so it takes three.
_PRIOR_VARIANCE = 4.0  # of a lead, since rare losses may be absent from the rows tried
_STRETCH_ROWS = 32
_MEDIAN_CHI_SQUARE = 0.455
_SPREAD_OF_ESTIMATE = 1.5  # By chance, the persistence of independent rows is seldom above this.


class Delay(NamedTuple):
    """How late labels are."""

    rows: int
    is_known: bool  # Otherwise they may as well be on time.

    @classmethod
    def of(cls, told: int | None, measured: int) -> "Delay":
        if told is None:
            return cls(max(measured, ASSUMED_DELAY), measured > ASSUMED_DELAY)
        return cls(max(measured, int(told)), is_known=True)

    @property
    def least(self) -> int:
        return self.rows * self.is_known

    def may_have_sorted(self, rows: Rows) -> bool:
        """Whether the rows look sorted, and their labels were long enough on their way for that."""
        return (not self.is_known or 2 * self.rows >= len(rows)) and are_sorted(rows)


def is_clear(lead: float, variance: float) -> bool:
    return bool(lead > CLEAR_Z * np.sqrt(variance + _PRIOR_VARIANCE))


def is_doubtful(excess: float, variance: float) -> bool:
    """Half of what makes a lead clear is enough to keep rows apart."""
    return is_clear(2 * excess, variance)


def is_steady(savings: Floats) -> bool:
    """Whether savings in stretches of rows agree, so that their sum is no single episode's."""
    return bool(savings.sum() > _STEADY_Z * np.linalg.norm(savings))


def leads(saved: Floats, grower: Grower) -> bool:
    """Whether what was saved on each of the latest rows is more than chance."""
    return is_clear(saved.sum(), _persistence(grower.monitor.recent_losses) * float(saved @ saved))


def losses_on(tree: CountedTree, rows: Rows) -> Floats:
    return tree.losses_in(tree.route(rows), rows) * rows.relative_weights


def log_losses_on(tree: CountedTree, rows: Rows) -> Floats:
    return tree.log_losses_in(tree.route(rows), rows) * rows.relative_weights


def given_losses(grower: Grower, rows: Rows, n_seen: int) -> Floats:
    """Those of the answers that were given for the latest rows, before they were learnt."""
    recent = grower.monitor.recent_losses[np.arange(n_seen - len(rows), n_seen) % RECENT_ROWS]
    losses = grower.served.losses_of(recent) if grower.served.is_regression else recent
    return losses * rows.relative_weights


def _persistence(losses: Floats) -> float:
    """The rows that are worth one. A median of steps between stretches ignores a single change."""
    stretches = losses.reshape(-1, _STRETCH_ROWS)
    between = np.median(np.square(np.diff(stretches.mean(axis=1)))) / (2 * _MEDIAN_CHI_SQUARE)
    by_chance = _SPREAD_OF_ESTIMATE * stretches.var(axis=1).mean() / _STRETCH_ROWS
    return max(float(between / by_chance), 1.0) if by_chance > 0 else 1.0
