"""Kernels that pick among the core's candidate splits: two-way, with enough rows on each side."""

from tsdt_stream._bits import EMPTY, ONE, Word
from tsdt_stream._jit import Floats, Words, kernel
from tsdt_stream._search.candidates import list_candidates
from tsdt_stream._search.graph import Scratch
from tsdt_stream._window.index import Table


@kernel
def list_allowed(table: Table, scratch: Scratch, feature: int, min_rows: int) -> int:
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
    n_listed, _ = list_candidates(part, table.categorical[feature], False, scratch)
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
def find_best(table: Table, scratch: Scratch, min_rows: int, masks: Words, gains: Floats) -> None:
    """Each feature's best split and its Gini gain in rows; an empty mask where it has none."""
    for feature in range(len(masks)):
        masks[feature], gains[feature] = EMPTY, 0.0
        for at in range(list_allowed(table, scratch, feature, min_rows)):
            if masks[feature] == EMPTY or scratch.gains[at] > gains[feature]:
                masks[feature], gains[feature] = scratch.masks[at], scratch.gains[at]
