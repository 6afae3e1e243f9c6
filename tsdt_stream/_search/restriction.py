"""Holds a feature's candidate splits to the constraints, before one is chosen."""

import numpy as np

from tsdt_stream._core.bits import EMPTY, ONE, Word
from tsdt_stream._core.instructions import count_bits, lowest_bit
from tsdt_stream._core.jit import Floats, Ints, kernel
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._search.graph import MULTIWAY, Scratch
from tsdt_stream._search.rowsets import list_rows


@kernel
def count_rows_by_bin(table: BinnedRows, scratch: Scratch) -> int:
    """Fill `scratch.bin_rows` for the rows in hand, since a histogram has only their weights."""
    bin_rows, n_rows = scratch.bin_rows, list_rows(scratch.rows, table.skip, scratch.row_list)
    for cell in range(len(bin_rows)):
        bin_rows[cell] = 0
    for position in range(n_rows):
        row = np.uint32(scratch.row_list[position])
        for feature in range(table.binned.shape[1]):
            bin_rows[np.uint32(table.offsets[feature] + table.binned[row, feature])] += 1
    return n_rows


@kernel
def drop_forbidden(
    least: int, most: int, bin_rows: Ints, occupied: Word, n_listed: int, scratch: Scratch
) -> int:
    """Keep the candidates with `least` rows in each of `most` children or fewer. Count them."""
    n_rows, smallest = 0, least
    for count in bin_rows[: len(bin_rows) * (least > 1)]:
        n_rows, smallest = n_rows + count, min(smallest, count) if count else smallest
    n_kept, n_left, left = 0, 0, EMPTY
    for candidate in range(n_listed):
        mask = scratch.masks[candidate]
        if mask == MULTIWAY:
            is_allowed = smallest >= least and count_bits(occupied) <= most
        else:
            moved, left = (mask ^ left) & occupied, mask  # Neighbours differ in few bins.
            while moved and least > 1:
                bin_ = lowest_bit(moved)
                n_left += bin_rows[bin_] if mask >> Word(bin_) & ONE else -bin_rows[bin_]
                moved &= moved - ONE
            is_allowed = least == 1 or least <= n_left <= n_rows - least
        scratch.masks[n_kept], scratch.gains[n_kept] = mask, scratch.gains[candidate]
        n_kept += is_allowed
    return n_kept


@kernel
def demote_wrong_way(direction: int, histogram: Floats, n_listed: int, scratch: Scratch) -> None:
    """Take the gain from thresholds whose sides are out of order. Splits below may mend that."""
    totals, left = scratch.class_weights[1], EMPTY
    first = second = 0.0  # the weight of each class on the left
    for candidate in range(n_listed):
        mask = scratch.masks[candidate]
        moved, left = mask ^ left, mask
        while moved:
            bin_ = lowest_bit(moved)
            sign = 1.0 if mask >> Word(bin_) & ONE else -1.0
            first, second = first + sign * histogram[bin_, 0], second + sign * histogram[bin_, 1]
            moved &= moved - ONE
        if mask > ONE and direction * (second * totals[0] - first * totals[1]) > 0.0:
            scratch.gains[candidate] = 0.0
