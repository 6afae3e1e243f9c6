"""Which rows belong to the current concept, and the way back from a false alarm."""

from dataclasses import dataclass

import numpy as np

from tsdt_stream._core.jit import Ints
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows, Window
from tsdt_stream._online.drift import ALARM_Z, g_test_z, rows_since_change
from tsdt_stream._tree.predictor import make_predictor, route
from tsdt_stream._tree.structure import Structure

# The rows after an alarm on which the old tree is tried. They measure an error rate to within about
# 4 points and 1 point.
_SHORTEST_TRIAL, _LONGEST_TRIAL = 128, 2048
_CLEARED_Z = 1.0  # Errors within one standard deviation of their old rate have not risen.


@dataclass(frozen=True)
class Fallback:
    """The tree that was served when an alarm went off, on trial until the alarm is judged."""

    structure: Structure
    majority: Ints
    start: int  # of its concept
    alarm: int
    old_misses: int  # its record in the `n_old` rows before the change
    n_old: int


@dataclass
class Concept:
    """Rows before `start` stay in the window, unused, in case the alarm was false."""

    start: int = 0
    n_drifts: int = 0
    cleared: int = 0  # the errors before this row have been judged, and raise no alarm again
    fallback: Fallback | None = None

    def begin_anew(self, window: Window, structure: Structure, majority: Ints) -> bool:
        """After an alarm, keep only the rows since the change, unless their weights refute it."""
        rows = window.rows(self.start)
        misses = rows.misses
        n_new = rows_since_change(misses, window.stop - self.cleared)
        if _weighted_z(rows, n_new) < ALARM_Z:
            self.cleared = window.stop
            return False
        if self.fallback is None:
            change = len(misses) - 1 - n_new
            n_old = change - change // 2  # the earlier half may still show the tree learning
            old_misses = int(misses[change] - misses[change - n_old])
            self.fallback = Fallback(
                structure, majority.copy(), self.start, window.stop, old_misses, n_old
            )
        self.start = window.stop - n_new
        self.n_drifts += 1
        return True

    def review_alarm(self, window: Window, schema: Schema) -> Structure | None:
        """If the old tree does as well as ever, take its rows back and return it."""
        fallback = self.fallback
        if fallback is None or window.stop - fallback.alarm < _SHORTEST_TRIAL:
            return None
        rows = window.rows(fallback.alarm)
        n_rows = len(rows.labels)
        leaves = route(make_predictor(fallback.structure, schema), rows.values)
        wrong = fallback.majority[leaves] != rows.labels
        record = (fallback.old_misses, fallback.n_old, int(wrong.sum()), n_rows)
        half = n_rows // 2
        beats_new_tree = np.count_nonzero(wrong[half + 1 :]) <= rows.misses[-1] - rows.misses[half]
        if g_test_z(*map(float, record)) < _CLEARED_Z and beats_new_tree:
            self.start, self.cleared, self.fallback = fallback.start, window.stop, None
            return fallback.structure
        if window.stop - fallback.alarm > min(_LONGEST_TRIAL, 2 * fallback.n_old):
            self.fallback = None
        return None


def _weighted_z(rows: Rows, n_new: int) -> float:
    weights = rows.effective_weights()[1:]
    missed = weights * np.diff(rows.misses)
    parts = (missed[:-n_new], weights[:-n_new], missed[-n_new:], weights[-n_new:])
    return g_test_z(*(float(part.sum()) for part in parts))
