"""Backtests of every length of memory, on the same latest rows."""

import numpy as np

from tsdt_stream._core.jit import Floats
from tsdt_stream._data.window import Rows
from tsdt_stream._online.counted import CountedTree
from tsdt_stream._online.drift.ladder import ALL, LENGTHS, is_regrown, stride
from tsdt_stream._online.grower import Grower

_RECOUNT_STRIDE = 128  # rows. Leaves count each row as it comes, so their figures are never old.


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
            losses.append((both + grower.handicap(tree, rival)) * tried.relative_weights)
        return np.hstack(losses)

    saved[ALL], rival_losses = 0.0, replay(ALL)
    for rung in rungs:
        # Under the same tests, answers turn too seldom to show much, so probabilities must.
        saved[rung] = (rival_losses - replay(rung))[int(is_regrown(rung))]
    return saved
