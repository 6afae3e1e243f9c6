"""Which rows belong to the current concept, and the way back from a false alarm."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tsdt_stream._core.jit import Ints
from tsdt_stream._data.window import Rows, Window
from tsdt_stream._tree.structure import Structure

# Takes some rows, a tree to start from, and the latest rows. It is `Grower.reconcile`.
Reconcile = Callable[[Rows, Structure, Rows], Structure | None]

FEWEST_KEPT = 8  # rows, after an alarm
_SHORTEST_TRIAL = 128  # rows, which measure an error rate to within about 4 points
# A review searches all the rows, so they must have grown by this share to be worth it.
_LEAST_GROWTH = 1 / 64


@dataclass(frozen=True)
class Fallback:
    """What was in use when an alarm went off, for as long as that may yet prove false."""

    structure: Structure
    start: int  # of its concept
    alarm: int
    next_review: int
    is_reviewed: bool = False


@dataclass
class Concept:
    """Rows before `start` stay in the window, unused, in case nothing contradicts them."""

    start: int = 0
    n_drifts: int = 0
    fallback: Fallback | None = None

    def begin_anew(self, window: Window, n_changed: int, structure: Structure) -> None:
        """After an alarm, keep only the rows since the change."""
        n_held = window.stop - max(self.start, window.start)
        if self.fallback is None or self.fallback.is_reviewed:
            wait = max(_SHORTEST_TRIAL, n_changed, int(_LEAST_GROWTH * n_held))
            self.fallback = Fallback(structure, self.start, window.stop, window.stop + wait)
        self.start = window.stop - min(max(n_changed, FEWEST_KEPT), n_held)
        self.n_drifts += 1

    def review_alarm(self, window: Window, reconcile: Reconcile) -> Structure | None:
        """If a tree on all the rows does as well on the latest, take them back and return it."""
        fallback, n_seen = self.fallback, window.stop
        if fallback is None or n_seen < fallback.next_review:
            return None
        n_old, n_new = fallback.alarm - max(fallback.start, window.start), n_seen - fallback.alarm
        # Only the later half is judged, since a burst of bad labels may have outlasted the alarm.
        latest = window.rows(n_seen - (n_seen - self.start) // 2)
        may_judge = n_old > 0 and 2 * len(latest.labels) >= _SHORTEST_TRIAL
        if may_judge and (
            found := reconcile(window.rows(fallback.start), fallback.structure, latest)
        ):
            self.start, self.fallback = fallback.start, None
            return found
        next_review = n_seen + 2 * n_new
        is_open = n_new < 4 * n_old
        self.fallback = (
            replace(fallback, next_review=next_review, is_reviewed=True) if is_open else None
        )
        return None


def with_usual_shares(labels: Ints, n_kept: int) -> int:
    """The fewest latest rows, doubling from `n_kept`, in which sorting has not inflated a class."""
    shares = np.bincount(labels) / len(labels)
    while n_kept < len(labels):
        latest = np.bincount(labels[-n_kept:], minlength=len(shares)) / n_kept
        if np.all((latest <= 2 * shares) & ((latest >= shares / 2) | (shares * len(labels) < 16))):
            break
        n_kept *= 2
    return min(n_kept, len(labels))
