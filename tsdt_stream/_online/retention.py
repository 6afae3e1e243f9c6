"""What a full window keeps past its time, since it cannot get it again.

A rare class keeps its latest rows, and a weighted sample of the rows of their time, until later
rows contradict them. A starved leaf, from which labels have stopped coming, keeps its latest rows.
"""

import numpy as np
from scipy.special import rel_entr

from tsdt_stream._core.jit import Flags, Floats, Ints
from tsdt_stream._data.order import are_sorted
from tsdt_stream._data.thinning import thin
from tsdt_stream._data.window import Rows, Window
from tsdt_stream._online.leaves.base import STARVED_SHARE, CountedTree

SHORTEST_WINDOW = 256  # rows. A shorter one is meant to forget.
_RARE_SHARE = 1 / 32  # of the commonest class's rows, which is also how far back it can reach
_ENOUGH_ROWS, _FEWEST_ROWS = 512, 4  # of a rare class. Under four rows may be slips.
_FEWEST_EXPECTED = 16  # rows. By chance, a leaf all but never gets an eighth of so many.
_LEAST_DEVIANCE = 20.0  # By chance, one leaf in 100,000 has so much.


def retain(window: Window, start: int, served: CountedTree, max_rows: int) -> bool:
    """Make room for a quarter of a window, unless its oldest rows can simply go. Return if it did.

    The latest half is never touched, so that backtests and scores have rows as they came.
    """
    rows = window.rows(start)
    if (n_leaving := len(rows) - max_rows * 3 // 4) <= 0:
        return False
    older, first = rows.part(0, len(rows) - max_rows // 2), window.stop - len(rows)
    is_needed, first_needed = (
        starved_rows(rows, served, with_small=True),
        _first_needed(rows, max_rows),
    )
    if first_needed < len(rows) and _have_rates_moved(rows, len(older), served):
        n_in_time = int(np.searchsorted(rows.sizes[::-1].cumsum(), max_rows * 3 // 4)) + 1
        n_leaving = min(len(rows) - n_in_time, len(older) - 1)
    else:
        is_needed[first_needed:] = True
        if not is_needed[:n_leaving].any():
            return False
    places = np.delete(np.arange(len(older)), np.flatnonzero(~is_needed[: len(older)])[:n_leaving])
    cells = served.route(older).astype(np.int64) * (older.labels.max() + 1) + older.labels
    parts = cells[places], older.sizes[places], older.weights[places]
    chosen, sizes, weights = thin(*parts, len(older) - n_leaving)
    window.thin(first + len(older), first + places[chosen], sizes, weights)
    return True


def starved_rows(rows: Rows, served: CountedTree, *, with_small: bool = False) -> Flags:
    """Marks the latest rows of the starved leaves, up to a quarter of all rows.

    Beside them, a small leaf may seem fed by a few labels from its edge, so it can be kept too.
    """
    is_starved, is_kept = _starved_shares(rows, served, None) > 0, np.zeros(len(rows), np.bool_)
    if is_starved.any():
        leaf_ids, room = served.route(rows), len(rows) // 4
        sizes = np.bincount(leaf_ids, minlength=len(is_starved))
        is_starved |= with_small & (sizes > 0) & (sizes <= room // np.count_nonzero(sizes))
        for leaf in np.flatnonzero(is_starved):
            is_kept[np.flatnonzero(leaf_ids == leaf)[-max(room // is_starved.sum(), 1) :]] = True
    return is_kept


def has_moved_on(rows: Rows, served: CountedTree, groups: Ints | None = None) -> bool:
    """Whether most of the oldest rows lie in starved leaves, or in starved groups of them."""
    return bool(_starved_shares(rows, served, groups).sum() > 0.5)


def _starved_shares(rows: Rows, served: CountedTree, groups: Ints | None) -> Floats:
    """By group of nodes, its share of the oldest quarter if it has far less of the latest; or 0."""
    groups = np.arange(len(served.counts.sizes), dtype=np.int32) if groups is None else groups
    ends = rows.part(0, len(rows) // 4), rows.part(len(rows) - len(rows) // 4, len(rows))
    oldest, latest = (np.bincount(groups, e.totals(served.route(e), len(groups))) for e in ends)
    shares = oldest / max(oldest.sum(), 1)
    expected = shares * latest.sum()
    return np.where((expected >= _FEWEST_EXPECTED) & (latest < STARVED_SHARE * expected), shares, 0)


def _have_rates_moved(rows: Rows, n_older: int, served: CountedTree) -> bool:
    """Whether the later rows clearly contradict the older ones' rate of some class, in a leaf."""
    if are_sorted(rows.part(n_older, len(rows)).y):
        return False
    counts = np.zeros((2, *served.counts.weights.shape))
    is_later = np.arange(len(rows)) >= n_older
    np.add.at(counts, (is_later * 1, served.route(rows), rows.labels), rows.sizes)
    sizes = counts.sum(axis=2, keepdims=True)
    expected = sizes * counts.sum(axis=0) / sizes.sum(axis=0).clip(1)
    return bool(2 * rel_entr(counts, expected).sum(axis=0).max() > _LEAST_DEVIANCE)


def _first_needed(rows: Rows, max_rows: int) -> int:
    """The position from which each rare class has rows enough, or all that are within reach."""
    totals, n_enough = rows.totals(rows.labels), min(_ENOUGH_ROWS, max_rows // 16)
    rare = np.flatnonzero((totals >= _FEWEST_ROWS) & (totals < _RARE_SHARE * totals.max()))
    if not len(rare):
        return len(rows)
    places = (np.flatnonzero(rows.labels == label) for label in rare)
    first = min(of_class[-n_enough] if len(of_class) >= n_enough else 0 for of_class in places)
    n_within_reach = np.searchsorted(rows.sizes[::-1].cumsum(), max_rows / _RARE_SHARE)
    return int(max(first, len(rows) - n_within_reach))
