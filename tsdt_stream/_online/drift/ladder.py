"""Lengths of memory for a stream that keeps changing: their backtests, and the choice by those."""

import numpy as np

from tsdt_stream._core.jit import Floats
from tsdt_stream._data.window import Rows
from tsdt_stream._online.drift.backtest import Delay, is_clear, is_steady
from tsdt_stream._online.grower import Grower
from tsdt_stream._online.leaves.base import CountedTree

LENGTHS = (32, 128, 512, 1024, 4096)
ALL = len(LENGTHS)  # the rung past the last, which has all of a concept's rows
# Up to this length the whole tree comes from the latest rows. Past it only the figures do, and the
# tests come from all the rows, which makes them better and steadier.
_LONGEST_REGROWN = 512
_SHORTEST_STRIDE = 16  # rows, which is the shortest gap between rounds
_RECOUNT_STRIDE = 128  # rows. Leaves count each row as it comes, so their figures are never old.

# A record is (n_audits, ALL + 1, 3). For each rung, it has the loss saved beside `ALL`, or NaN
# if the rung was not tried; the variance of that; and the loss saved if labels are late.
NO_RECORD = np.empty((0, ALL + 1, 3))
_SAVED, _SAVED_LATE = 0, 2
MOST_AUDITS = 32
TURNING_AUDITS = 8  # A rival that wins so many in a row has overtaken, whatever came before.
_RESTING_AUDITS = 3  # in a row
_FEWEST_EPISODES = 3  # One change shows in up to two audits.
_TOLERATED_HARM = 1 / 16  # with late labels, as a share of the saving with prompt ones


def is_regrown(rung: int) -> bool:
    return rung < ALL and LENGTHS[rung] <= _LONGEST_REGROWN


def stride(length: int) -> int:
    """The rows for which a tree or its figures are served, under a memory of this length."""
    return max(length // 4, _SHORTEST_STRIDE)


def savings(
    rows: Rows, n_tried: int, delay: int, rungs: list[int], rival: CountedTree, grower: Grower
) -> Floats:
    """(ALL + 1, n_tried): what each rung saves beside `ALL`, for which `rival` has the tests."""
    all_ids, saved = rival.route(rows), np.full((ALL + 1, n_tried), np.nan)

    def replay(rung: int) -> Floats:
        """(2, n_tried): the log loss, and the loss that chose the tree."""
        length, losses = LENGTHS[rung] if rung < ALL else len(rows), []
        step = max(stride(length) if is_regrown(rung) else _RECOUNT_STRIDE, delay // 4)
        for start in range(len(rows) - n_tried, len(rows), step):
            stop = min(start + step, len(rows))
            # One tree answers for a whole stretch, whose middle lies `delay` rows ahead of it.
            n_known, tried = min((start + stop) // 2 - delay, start), rows.part(start, stop)
            if is_regrown(rung):
                known = rows.part(max(n_known - length, 0), n_known)
                tree = grower.grow(known, grower.served.structure)
                leaf_ids = tree.route(tried)
            else:
                tree = grower.recounted(rival, rows.part(0, n_known), all_ids[:n_known], length)
                leaf_ids = all_ids[start:stop]
            both = np.array([tree.log_losses_in(leaf_ids, tried), tree.losses_in(leaf_ids, tried)])
            losses.append(both * tried.relative_weights)
        return np.hstack(losses)

    saved[ALL], rival_losses = 0.0, replay(ALL)
    for rung in rungs:
        # Under the same tests, answers turn too seldom to show much, so probabilities must.
        saved[rung] = (rival_losses - replay(rung))[int(is_regrown(rung))]
    return saved


def extended(record: Floats, saved: Floats, late: Floats) -> Floats:
    """The record with one more audit, from each rung's savings with prompt and late labels."""
    entry = np.column_stack([saved.sum(axis=1), np.square(saved).sum(axis=1), late.sum(axis=1)])
    return np.concatenate([record[1 - MOST_AUDITS :], entry[None]])


def worth_trying(record: Floats, served: int, n_rows: int, delay: Delay) -> list[int]:
    """The shortest rung takes the most trees to try, so the next must first show promise."""
    first = 0 if served <= 1 or shows_promise(record, 1) else 1
    return [
        rung
        for rung in range(first, ALL)
        if rung == served or (LENGTHS[rung] < n_rows and not _is_resting(record, rung, delay))
    ]


def _is_resting(record: Floats, rung: int, delay: Delay) -> bool:
    """A rung that its record bars for many audits to come is tried in only a few of them."""
    if delay.is_known or not is_regrown(rung):
        return False
    saved, _, late = _entries(record, rung)
    was_tried = not np.isnan(record[-_RESTING_AUDITS:, rung, _SAVED]).all()
    return was_tried and _is_steady(-late - _TOLERATED_HARM * np.abs(saved))


def shows_promise(record: Floats, rung: int) -> bool:
    """Whether a rung has saved a standard deviation, in all or of late, and has done no harm."""
    saved, variance, late = _entries(record, rung)
    spans = slice(None), slice(-2, None)
    has_saved = any(saved[span].sum() > np.sqrt(variance[span].sum() + 1) for span in spans)
    return has_saved and _is_harmless(saved, late)


def has_brief_episodes(record: Floats) -> bool:
    """Whether a short memory would have gained with prompt labels, and lost with late ones."""
    saved, variance, late = _entries(record, 1)
    n_episodes = np.count_nonzero(saved > np.sqrt(variance + 1))
    return bool(saved.sum() > 0 > late.sum() and n_episodes >= _FEWEST_EPISODES)


def has_had_episodes(record: Floats) -> bool:
    """Whether some rung has saved a standard deviation in more audits than one change shows in."""
    has_saved = record[:, :, _SAVED] > np.sqrt(record[:, :, 1] + 1)
    return bool(np.count_nonzero(has_saved.any(axis=1)) >= _FEWEST_EPISODES)


def has_kept_paying(record: Floats, rung: int) -> bool:
    """Whether it has saved in twice the audits that it takes to be served, as after one change."""
    return bool(np.count_nonzero(_entries(record, rung)[_SAVED, -6:] > 0) == 6)


def has_stopped_paying(record: Floats, rung: int) -> bool:
    return bool(_entries(record, rung)[_SAVED, -2:].sum() <= 0)


def choose(record: Floats, served: int, delay: Delay) -> int:
    """The rung to serve. A shorter one must have paid clearly, and a longer one led steadily."""
    saved, _, late = _entries(record, served)
    if not (saved.sum() > 0 and _is_harmless(saved, late)):
        served = ALL
    worths, best, most = record[:, :, _SAVED] + record[:, :, _SAVED_LATE], served, 0.0
    for rung in range(ALL + 1):
        leads = worths[:, rung] - worths[:, served]
        leads = leads[~np.isnan(leads)]
        latest = leads[-TURNING_AUDITS:]
        has_turned = np.count_nonzero(latest > 0) == TURNING_AUDITS
        is_ahead = served == ALL or leads.sum() > 0 if rung < served else _is_steady(leads)
        if (
            len(leads)
            and (is_ahead or has_turned)
            and (rung == ALL or _has_paid(record, rung, delay))
        ):
            lead = max(leads.mean(), latest.mean())
            best, most = (rung, lead) if lead > most else (best, most)
    return best


def _has_paid(record: Floats, rung: int, delay: Delay) -> bool:
    """Whether it has beaten `ALL` from some audit on, and has done no harm with late labels."""
    saved, variance, late = _entries(record, rung)
    margins = late + _TOLERATED_HARM * np.abs(saved) * (not delay.is_known)
    # A regrown tree can do far more harm, so its whole record must show that it does none.
    if is_regrown(rung) and not (delay.is_known or _is_steady(margins)):
        return False
    return (saved.sum() > 0 and _is_harmless(saved, late)) and any(
        _is_steady(saved[first:])
        and _is_steady(margins[first:])
        and is_clear(saved[first:].sum(), variance[first:].sum())
        for first in range(len(saved))
    )


def _is_harmless(saved: Floats, late: Floats) -> bool:
    return bool(late.sum() >= -_TOLERATED_HARM * abs(saved.sum()))


def _is_steady(savings: Floats) -> bool:
    """By their square roots, so that one great saving hides no lesser ones."""
    return is_steady(np.sign(savings) * np.sqrt(np.abs(savings)))


def _entries(record: Floats, rung: int) -> Floats:
    return np.transpose(record[~np.isnan(record[:, rung, _SAVED]), rung])
