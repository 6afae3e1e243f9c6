"""A feature's candidate splits, with their gains, read off a class histogram."""

import numpy as np

from tsdt_stream._core.bits import EMPTY, ONE, Word, bit
from tsdt_stream._core.instructions import lowest_bit
from tsdt_stream._core.jit import Floats, Ints, kernel
from tsdt_stream._data.binning import MISSING_BIN
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._loss.losses import gain_per_nat, impurity, split_gain
from tsdt_stream._search.graph import MULTIWAY, TOLERANCE, Scratch

MAX_BINS_FOR_ALL_SUBSETS = 10  # 511 subsets and the multiway split fill `MAX_SUBSETS`.
_FEW_CHILDREN = 16  # the children that splits in two could part within the default depth


@kernel
def build_histogram(table: BinnedRows, row_list: Ints, histogram: Floats) -> None:
    """The weight of each class in each bin of each feature; or the targets' two columns."""
    n_columns = histogram.shape[1]
    for at in range(histogram.size):
        histogram.flat[at] = 0.0
    if len(table.targets) > 0:
        _add_targets(table, row_list, histogram)
        return
    for position in range(len(row_list)):
        row = np.uint32(row_list[position])
        label, weight = table.labels[row], table.weights[row]
        column = np.uint32(label if label < n_columns else label % n_columns)
        for feature in range(table.binned.shape[1]):
            cell = np.uint32(table.offsets[feature] + table.binned[row, feature])
            histogram[cell, column] += weight


@kernel
def _add_targets(table: BinnedRows, row_list: Ints, histogram: Floats) -> None:
    cells = histogram.view(np.complex128)[:, 0]  # One complex addition fills both columns.
    for position in range(len(row_list)):
        row = np.uint32(row_list[position])
        half = table.weights[row] / 2.0
        pair = complex(half * (1.0 - table.targets[row]), half * (1.0 + table.targets[row]))
        for feature in range(table.binned.shape[1]):
            cell = np.uint32(table.offsets[feature] + table.binned[row, feature])
            cells[cell] += pair


@kernel
def subtract_histogram(histogram: Floats, part: Floats) -> None:
    for cell in range(histogram.size):
        histogram.flat[cell] -= part.flat[cell]


@kernel
def sum_bins(histogram: Floats, scratch: Scratch) -> None:
    """Put the totals of one feature's part of a histogram in `scratch.class_weights[1]`."""
    totals = scratch.class_weights[1, : histogram.shape[1]]
    for column in range(len(totals)):
        totals[column] = 0.0
        for bin_ in range(len(histogram)):
            totals[column] += histogram[bin_, column]


@kernel
def list_candidates(
    loss: int, table: BinnedRows, feature: int, histogram: Floats, thorough: bool, scratch: Scratch
) -> tuple[int, Word]:
    """Fill `scratch.masks` and `scratch.gains`. Return their number, and the occupied bins.

    `histogram` is the feature's part alone, and `sum_bins` must have taken its totals.
    Only a `thorough` list of a categorical feature has every subset, if there are few enough.
    """
    categorical, floor = table.categorical[feature], int(table.has_minus_infinity[feature])
    if not categorical and histogram.shape[1] == 2:  # a constant unrolls the loops over classes
        order, occupied = _list_bins(histogram, 2, scratch)
        return _list_thresholds(loss, histogram, 2, order, floor, scratch), occupied
    n_columns = histogram.shape[1]
    order, occupied = _list_bins(histogram, n_columns, scratch)
    n_bins = len(order)
    if n_bins < 2:
        return 0, occupied
    if not categorical:
        return _list_thresholds(loss, histogram, n_columns, order, floor, scratch), occupied
    if thorough and n_bins <= MAX_BINS_FOR_ALL_SUBSETS:
        n_listed = _list_all_subsets(loss, histogram, order, scratch)
    else:
        top = _top_class(scratch.class_weights[1], n_columns)
        if len(table.targets) > 0:  # Negated targets must give the same order.
            top = int(table.targets[0] > 0.0)
        n_listed = _list_likely_subsets(loss, histogram, order, top, scratch)
    if n_bins > 2:
        scratch.masks[n_listed] = MULTIWAY
        scratch.gains[n_listed] = _multiway_gain(loss, histogram, order, scratch)
        n_listed += 1
    return n_listed, occupied


@kernel
def _list_bins(histogram: Floats, n_columns: int, scratch: Scratch) -> tuple[Ints, Word]:
    """The occupied bins, as a list and as a mask. Their weights go to `scratch.bin_keys`."""
    n_bins, occupied = 0, EMPTY
    for bin_ in range(len(histogram)):
        weight = 0.0
        for column in range(n_columns):
            weight += histogram[bin_, column]
        scratch.bin_order[np.uint8(n_bins)], scratch.bin_keys[np.uint8(n_bins)] = bin_, weight
        n_bins += weight > TOLERANCE
        occupied |= Word(weight > TOLERANCE) << Word(bin_)
    return scratch.bin_order[:n_bins], occupied


@kernel
def _list_thresholds(
    loss: int, histogram: Floats, n_columns: int, order: Ints, floor: int, scratch: Scratch
) -> int:
    """A threshold midway in each gap, with the missing values on either side, or alone.

    `floor` is the last bin that no finite threshold can send high: 1 if that holds minus infinity.
    """
    # A histogram of sides is empty where the two subtrees agree on every row.
    has_missing = len(order) > 0 and order[0] == MISSING_BIN
    left, totals = scratch.class_weights[2, :n_columns], scratch.class_weights[1, :n_columns]
    n_all = 0.0
    for weight in totals:
        n_all += weight
    n_listed = 0
    for first in range(1 + has_missing):
        _clear(left)
        n_left = 0.0
        for position in range(first, len(order) - 1):
            bin_, next_bin = order[np.uint8(position)], order[np.uint8(position + 1)]
            last_bin = floor if bin_ == MISSING_BIN else (bin_ + next_bin - 1) >> 1
            gain = _move(loss, histogram, bin_, 1.0, left, totals)
            n_left += scratch.bin_keys[np.uint8(position)]
            # Where no value is missing yet, those to come will join the larger side.
            takes_missing = first == 0 if has_missing else 2.0 * n_left >= n_all
            scratch.masks[np.uint8(n_listed)] = (bit(last_bin + 1) - Word(2)) | Word(takes_missing)
            scratch.gains[np.uint8(n_listed)] = gain
            n_listed += last_bin < next_bin
    return n_listed


@kernel
def _top_class(totals: Floats, n_columns: int) -> int:
    top = 0
    for column in range(n_columns):
        top = column if totals[column] > totals[top] else top
    return top


@kernel
def _list_likely_subsets(
    loss: int, histogram: Floats, order: Ints, top: int, scratch: Scratch
) -> int:
    """Each category against the rest, and each cut in their order by share of column `top`."""
    left, totals = scratch.class_weights[2, : histogram.shape[1]], scratch.class_weights[1]
    keys = scratch.bin_keys
    for position in range(len(order)):  # an insertion sort
        bin_ = order[position]
        key = histogram[bin_, top] / keys[position]
        while position > 0 and keys[position - 1] > key:
            order[position], keys[position] = order[position - 1], keys[position - 1]
            position -= 1  # noqa: PLW2901
        order[position], keys[position] = bin_, key

    _clear(left)
    n_listed, mask = 0, EMPTY
    for bin_ in order[:-1]:
        mask |= bit(bin_)
        scratch.gains[n_listed] = _move(loss, histogram, bin_, 1.0, left, totals)
        scratch.masks[n_listed] = mask
        n_listed += 1
    for bin_ in order[1:-1]:
        _clear(left)
        scratch.gains[n_listed] = _move(loss, histogram, bin_, 1.0, left, totals)
        scratch.masks[n_listed] = bit(bin_)
        n_listed += 1
    return n_listed


@kernel
def _list_all_subsets(loss: int, histogram: Floats, order: Ints, scratch: Scratch) -> int:
    """Every way to part the categories in two, in Gray code order: one moves at each step."""
    left, totals = scratch.class_weights[2, : histogram.shape[1]], scratch.class_weights[1]
    _clear(left)
    n_subsets, mask = (1 << (len(order) - 1)) - 1, EMPTY
    for subset in range(n_subsets):
        bin_ = order[lowest_bit(Word(subset) + ONE)]
        mask ^= bit(bin_)
        sign = 1.0 if mask & bit(bin_) else -1.0
        scratch.gains[subset] = _move(loss, histogram, bin_, sign, left, totals)
        scratch.masks[subset] = mask
    return n_subsets


@kernel
def _multiway_gain(loss: int, histogram: Floats, order: Ints, scratch: Scratch) -> float:
    """The gain for each extra child, so that it compares with that of a split in two.

    Splits in two could not part many classes within the depth, so what is gained beyond twice
    chance counts as if it took few children.
    """
    totals, n_added, n_classes = scratch.class_weights[1][: histogram.shape[1]], len(order) - 1, 0
    gain = impurity(loss, totals)
    for bin_ in order:
        gain -= impurity(loss, histogram[bin_])
    for total in totals:
        n_classes += total > 0.0
    beyond_chance = gain - gain_per_nat(loss, totals) * n_added * (n_classes - 1)
    return max(gain / n_added, beyond_chance / _FEW_CHILDREN * (n_added > _FEW_CHILDREN), 0.0)


@kernel
def _move(
    loss: int, histogram: Floats, bin_: int, sign: float, left: Floats, totals: Floats
) -> float:
    """Move a bin to the left, or back, and return the gain of the split that this makes."""
    for column in range(len(left)):
        left[column] += sign * histogram[np.uint8(bin_), column]
    return split_gain(loss, left, totals)


@kernel
def _clear(weights: Floats) -> None:
    for column in range(len(weights)):
        weights[column] = 0.0
