"""Backtests of where the current concept starts, and of whether an earlier one has come back."""

from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats
from tsdt_stream._data.window import Rows, Window
from tsdt_stream._online.counted import CountedTree
from tsdt_stream._online.drift.backtest import (
    given_losses,
    is_doubtful,
    is_steady,
    leads,
    log_losses_on,
    losses_on,
)
from tsdt_stream._online.grower import ALL_ROWS, Grower
from tsdt_stream._online.monitor import RECENT_ROWS
from tsdt_stream._online.schedule import ROUND_WORK
from tsdt_stream._tree.structure import Structure

FEWEST_TRIED = 12  # A tree that wins on fewer rows has no clear lead.
MOST_COUNTED = 16_384  # rows, which are plenty to give a rival tree its answers
_GROSS_SAVING = 0.5  # of the served tree's loss
_OVERFIT = 1 / 8  # A tree loses up to about this much more on new rows than on its own.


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
    given = given_losses(grower, tried, n_seen)[n_tried - n_given :]
    if is_served and n_given == n_tried:
        rival_losses = given
    else:
        rival = grower.counted(rival.structure, rows.part(0, n_known))
        rival_losses = losses_on(rival, tried)
    tree = grower.grow(known, rival.structure, work=ROUND_WORK)
    losses = losses_on(tree, tried) + grower.handicap(tree, rival)

    def beats(others: Floats) -> bool:
        quarters = np.add.reduceat(others - losses, np.arange(4) * n_tried // 4)
        return leads(others - losses, grower) and is_steady(quarters)

    if not beats(rival_losses):
        return False
    if not is_served:  # A short memory gives way to more rows, if they do as well.
        return bool(losses[n_tried - n_given :].sum() <= given.sum())
    # Where the old tests with new figures do as well, only a gross change is worth the old rows.
    recounted = losses_on(grower.counted(rival.structure, known), tried)
    if recounted.sum() <= losses.sum() > (1 - _GROSS_SAVING) * rival_losses.sum():
        return False
    # A change in the classes' shares alone contradicts no row.
    return rival.is_regression or beats(losses_on(grower.with_shares_of(rival, known), tried))


def tree_for_both(
    rows: Rows, n_earlier: int, trees: tuple[Structure, Structure], grower: Grower
) -> Structure | None:
    """One tree that does as well on the earlier and on the later rows as their own `trees` do."""
    both = grower.grow(rows, *trees, polished=True)
    judge = losses_on if grower.n_counted == ALL_ROWS else log_losses_on
    earlier, later = rows.part(0, n_earlier), rows.part(n_earlier, len(rows))
    for part, structure in ((later, trees[1]), (earlier, trees[0])):
        tree = grower.counted(structure, part)
        excess = judge(both, part) - judge(tree, part) - grower.handicap(tree, both)
        # On its own rows a tree gains half a unit for each leaf.
        if is_doubtful(excess.sum() - len(structure.leaves) / 2, float(excess @ excess)):
            return None
    return both.structure


def rows_that_agree(aside: Aside, window: Window, n_latest: int, grower: Grower) -> int:
    """On how many of the latest rows an earlier tree beats the served, and is as good as ever."""
    own = window.rows(max(aside.start, aside.stop - MOST_COUNTED), aside.stop)
    tree = grower.counted(aside.structure, own)
    latest = window.rows(window.stop - min(n_latest, RECENT_ROWS))
    losses = losses_on(tree, latest)[::-1]
    saved = given_losses(grower, latest, window.stop)[::-1] - losses
    if grower.n_counted != ALL_ROWS:  # A short memory's figures may be off while its answers hold.
        saved = (log_losses_on(grower.served, latest) - log_losses_on(tree, latest))[::-1]
    n_rows = int(saved.cumsum().argmax()) + 1
    if not leads(saved[:n_rows], grower):
        return 0
    usual = losses_on(tree, own)
    excess = losses[:n_rows].sum() - (1 + _OVERFIT) * n_rows * usual.mean()
    return 0 if is_doubtful(excess, n_rows * usual.var()) else n_rows
