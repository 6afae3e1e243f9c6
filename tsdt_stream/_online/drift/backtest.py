"""Backtests of a concept's start: a tree is tried on later rows, beside the one in its way."""

from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats
from tsdt_stream._data.order import are_sorted
from tsdt_stream._data.window import Rows, Window
from tsdt_stream._online.grower import ALL_ROWS, Grower
from tsdt_stream._online.leaves.base import CountedTree
from tsdt_stream._online.monitor import RECENT_ROWS
from tsdt_stream._online.schedule import ROUND_WORK
from tsdt_stream._tree.structure import Structure

ASSUMED_DELAY = 500  # rows, at which no harm may be done where the delay is not known
_CLEAR_Z = 3.0  # standard deviations
_STEADY_Z = 1.5  # Equal savings in k stretches reach √k, so it takes three.
_PRIOR_VARIANCE = 4.0  # of a lead, since rare losses may be absent from the rows tried
_STRETCH_ROWS = 32
_MEDIAN_CHI_SQUARE = 0.455
_SPREAD_OF_ESTIMATE = 1.5  # By chance, the persistence of independent rows is seldom above this.
FEWEST_TRIED = 12  # A tree that wins on fewer rows has no clear lead.
MOST_COUNTED = 16_384  # rows, which are plenty to give a rival tree its answers
_OVERFIT = 1 / 8  # A tree loses up to about this much more on new rows than on its own.


class Delay(NamedTuple):
    """How late labels are."""

    rows: int
    is_known: bool  # Where the delay is not known, labels may also be on time.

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
        return (not self.is_known or 2 * self.rows >= len(rows)) and are_sorted(rows.y)


class Aside(NamedTuple):
    """An earlier concept: its rows' numbers in the window, and the tree that was served."""

    start: int
    stop: int
    structure: Structure

    def size_in(self, window: Window) -> int:
        return max(self.stop - max(self.start, window.start), 0)

    def moved(self, n_rows: int) -> "Aside":
        return Aside(max(self.start + n_rows, 0), self.stop + n_rows, self.structure)


def new_rows_win(
    rows: Rows, n_new: int, delay: int, rival: CountedTree, grower: Grower, n_seen: int
) -> bool:
    """Whether a tree of the latest `n_new` rows beats that of them all, `delay` rows ahead."""
    n_tried, is_served = max((n_new - delay) // 3, FEWEST_TRIED), grower.n_counted == ALL_ROWS
    tried, n_known = rows.part(len(rows) - n_tried, len(rows)), len(rows) - n_tried - delay
    known, n_given = rows.part(len(rows) - n_new, n_known), min(n_tried, RECENT_ROWS) * (not delay)
    given = _given_losses(grower, tried, n_seen)[n_tried - n_given :]
    tree, earlier = grower.grow(known, rival.structure, work=ROUND_WORK), rows.part(0, n_known)
    losses = _losses_on(tree, tried)

    def beats(others: Floats, new_losses: Floats = losses) -> bool:
        quarters = np.add.reduceat(others - new_losses, np.arange(4) * n_tried // 4)
        return _leads(others - new_losses, grower) and is_steady(quarters)

    # A short memory has caught up in its answers, and so has a rival whose rows are mostly new.
    if not is_served or 2 * len(known) > len(earlier):
        excess = losses[n_tried - n_given :] - given
        rival = grower.counted(rival.structure, earlier)
        is_as_good = not _is_worse(excess.sum(), float(excess @ excess))
        return is_as_good and beats(_log_losses_on(rival, tried), _log_losses_on(tree, tried))
    if n_given < n_tried:
        given = _losses_on(grower.counted(rival.structure, earlier), tried)
    # Where new figures under the old tests would do, only a gross change is worth the old rows.
    recounted = _losses_on(grower.counted(rival.structure, known), tried)
    return beats(given) and (2 * losses.sum() < given.sum() or beats(recounted))


def rows_before_change(new: Rows, earlier: CountedTree, later: CountedTree) -> int:
    """The number of rows after a proposed start that the earlier tree still fits better."""
    saved = (_losses_on(earlier, new) - _losses_on(later, new))[: len(new) * 2 // 3]
    return int(np.append(0, saved.cumsum()).argmin())


def tree_for_both(
    rows: Rows, n_earlier: int, trees: tuple[Structure, Structure], grower: Grower
) -> Structure | None:
    """One tree that does as well on the earlier and on the later rows as their own `trees` do."""
    both = grower.grow(rows, *trees, polished=True)
    if not _losses_on(both, rows).any():  # Its rates can differ only in how they are shrunk.
        return both.structure
    earlier, later = rows.part(0, n_earlier), rows.part(n_earlier, len(rows))
    for part, structure in ((later, trees[1]), (earlier, trees[0])):
        tree = grower.counted(structure, part)
        for judge in (_losses_on, _log_losses_on):  # Rates may differ where answers agree.
            excess = judge(both, part) - judge(tree, part)
            # On its own rows a tree gains half a unit for each leaf.
            if _is_worse(excess.sum() - len(structure.leaves) / 2, float(excess @ excess)):
                return None
    return both.structure


def rows_that_agree(
    aside: Aside, window: Window, n_latest: int, grower: Grower, *, may_tie: bool
) -> int:
    """On how many of the latest rows an earlier tree beats the served, and is as good as ever."""
    earlier = window.rows(max(aside.start, aside.stop - MOST_COUNTED), aside.stop)
    tree = grower.counted(aside.structure, earlier)
    latest = window.rows(window.stop - min(n_latest, RECENT_ROWS))
    losses = _losses_on(tree, latest)[::-1]
    saved = _given_losses(grower, latest, window.stop)[::-1] - losses
    if grower.n_counted != ALL_ROWS:  # A short memory's figures may be off while its answers hold.
        saved = (_log_losses_on(grower.served, latest) - _log_losses_on(tree, latest))[::-1]
    n_rows = int(saved.cumsum().argmax()) + 1
    if not _leads(saved[:n_rows], grower):
        if not (may_tie and saved.sum() >= 0):
            return 0
        n_rows = len(latest)
    usual = _losses_on(tree, earlier)
    excess = losses[:n_rows].sum() - (1 + _OVERFIT) * n_rows * usual.mean()
    return 0 if _is_worse(excess, n_rows * usual.var()) else n_rows


def is_clear(lead: float, variance: float) -> bool:
    return bool(lead > _CLEAR_Z * np.sqrt(variance + _PRIOR_VARIANCE))


def _is_worse(excess: float, variance: float) -> bool:
    """Half of what makes a lead clear is enough to keep rows apart."""
    return is_clear(2 * excess, variance)


def is_steady(savings: Floats) -> bool:
    """Whether savings in stretches of rows agree, so that their sum is no single episode's."""
    return bool(savings.sum() > _STEADY_Z * np.linalg.norm(savings))


def _leads(saved: Floats, grower: Grower) -> bool:
    """Whether what was saved on each of the latest rows is more than chance."""
    return is_clear(saved.sum(), _persistence(grower.monitor.recent_errors) * float(saved @ saved))


def _losses_on(tree: CountedTree, rows: Rows) -> Floats:
    return tree.losses_in(tree.route(rows), rows) * rows.relative_weights


def _log_losses_on(tree: CountedTree, rows: Rows) -> Floats:
    return tree.log_losses_in(tree.route(rows), rows) * rows.relative_weights


def _given_losses(grower: Grower, rows: Rows, n_seen: int) -> Floats:
    """The losses of the answers given for the latest rows, before those were learnt."""
    recent = grower.monitor.recent_errors[np.arange(n_seen - len(rows), n_seen) % RECENT_ROWS]
    return grower.served.losses_of(recent) * rows.relative_weights


def _persistence(losses: Floats) -> float:
    """The rows that are worth one. A median of steps between stretches ignores a single change."""
    stretches = losses.reshape(-1, _STRETCH_ROWS)
    between = np.median(np.square(np.diff(stretches.mean(axis=1)))) / (2 * _MEDIAN_CHI_SQUARE)
    by_chance = _SPREAD_OF_ESTIMATE * stretches.var(axis=1).mean() / _STRETCH_ROWS
    return max(float(between / by_chance), 1.0) if by_chance > 0 else 1.0
