"""A set of rows' two-way splits with enough rows on each side, for callers that grow by hand."""

import numpy as np

from tsdt_stream._core.bits import EMPTY, ONE, Word
from tsdt_stream._core.jit import Floats, Ints, Words, kernel
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._loss.objective import ACCURACY
from tsdt_stream._search.candidates import build_histogram, list_candidates
from tsdt_stream._search.graph import Scratch, new_scratch

_HISTOGRAM_BYTES = 64 * 2**20  # With more classes than this has room for, some share a column.


class TwoWaySplits:
    """A split is the mask of the bins that go to its first side."""

    def __init__(self, table: BinnedRows, n_classes: int, min_rows: int) -> None:
        self._table, self._min_rows = table, min_rows
        self._scratch = new_scratch(table, n_classes, 1, _HISTOGRAM_BYTES)

    def best_by_feature(self, rows: Ints) -> tuple[Words, Floats]:
        """Each feature's best split, or an empty mask if it has none, and its Gini gain in rows."""
        n_features = len(self._table.categorical)
        masks, gains = np.empty(n_features, np.uint64), np.empty(n_features)
        build_histogram(self._table, rows, self._scratch.histograms[0])
        find_best(self._table, self._scratch, self._min_rows, masks, gains)
        return masks, gains

    def all_of(self, rows: Ints, feature: int) -> Words:
        build_histogram(self._table, rows, self._scratch.histograms[0])
        n_masks = list_allowed(self._table, self._scratch, feature, self._min_rows)
        return self._scratch.masks[:n_masks].copy()


@kernel
def list_allowed(table: BinnedRows, scratch: Scratch, feature: int, min_rows: int) -> int:
    """Leave a feature's splits in `scratch.masks` and `scratch.gains`, and return their number.

    They are those of the leaf whose histogram is the first in `scratch`.
    """
    part = scratch.histograms[0][table.offsets[feature] : table.offsets[feature + 1]]
    totals, n_rows = scratch.class_weights[1], 0.0
    for column in range(part.shape[1]):
        totals[column] = 0.0
        for bin_ in range(len(part)):
            totals[column] += part[bin_, column]
        n_rows += totals[column]
    n_listed, _ = list_candidates(ACCURACY, table, feature, part, False, scratch)
    sizes = scratch.bin_keys
    for bin_ in range(len(part)):
        sizes[bin_] = 0.0
        for weight in part[bin_]:
            sizes[bin_] += weight
    n_kept = 0
    for candidate in range(n_listed):
        mask, n_left = scratch.masks[candidate], 0.0
        for bin_ in range(len(part)):
            n_left += sizes[bin_] * (mask >> Word(bin_) & ONE)
        if min_rows <= n_left <= n_rows - min_rows:  # a multiway split has no mask, so it fails
            scratch.masks[n_kept], scratch.gains[n_kept] = mask, scratch.gains[candidate]
            n_kept += 1
    return n_kept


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
