"""A branch's splits in two, with enough rows on each side. Each is the mask of side 0's bins."""

from tsdt_stream._core.bits import EMPTY
from tsdt_stream._core.jit import Floats, Words, kernel
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._loss.objective import ACCURACY
from tsdt_stream._search.candidates import list_candidates, sum_bins
from tsdt_stream._search.graph import Scratch
from tsdt_stream._search.restriction import drop_forbidden


@kernel
def list_allowed(table: BinnedRows, scratch: Scratch, feature: int, min_rows: int) -> int:
    """Leave a feature's splits in `scratch.masks` and `scratch.gains`, and return their number.

    The branch's histogram must be the first in `scratch`, and each row must weigh 1.
    """
    part = scratch.histograms[0][table.offsets[feature] : table.offsets[feature + 1]]
    sum_bins(part, scratch)
    n_listed, occupied = list_candidates(ACCURACY, table, feature, part, False, scratch)
    bin_rows = scratch.bin_rows[: len(part)]
    for bin_ in range(len(part)):
        bin_rows[bin_] = 0
        for weight in part[bin_]:
            bin_rows[bin_] += int(weight)
    return drop_forbidden(min_rows, 2, bin_rows, occupied, n_listed, scratch)


@kernel
def find_best(
    table: BinnedRows, scratch: Scratch, min_rows: int, masks: Words, gains: Floats
) -> None:
    """Each feature's best split and its Gini gain in rows; an empty mask where it has none."""
    for feature in range(len(masks)):
        masks[feature], gains[feature] = EMPTY, 0.0
        for at in range(list_allowed(table, scratch, feature, min_rows)):
            if masks[feature] == EMPTY or scratch.gains[at] > gains[feature]:
                masks[feature], gains[feature] = scratch.masks[at], scratch.gains[at]
