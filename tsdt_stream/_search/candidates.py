"""A feature's candidate splits, with their Gini gains, read off a class histogram."""

import numpy as np

from tsdt_stream._bits import EMPTY, ONE, Word, bit, lowest_bit
from tsdt_stream._jit import Floats, Ints, kernel
from tsdt_stream._search.graph import MULTIWAY, TOLERANCE, Scratch
from tsdt_stream._window.bins import MISSING_BIN
from tsdt_stream._window.index import Table

MAX_BINS_FOR_ALL_SUBSETS = 10


@kernel
def build_histogram(table: Table, row_list: Ints, histogram: Floats) -> None:
    """The weight of each class in each bin of each feature."""
    n_columns = histogram.shape[1]
    for bin_ in range(len(histogram)):
        _clear(histogram[bin_])
    for position in range(len(row_list)):
        row = np.uint32(row_list[position])
        label, weight = table.labels[row], table.weights[row]
        column = np.uint32(label if label < n_columns else label % n_columns)
        for feature in range(table.binned.shape[1]):
            cell = np.uint32(table.offsets[feature] + table.binned[row, feature])
            histogram[cell, column] += weight


@kernel
def subtract_histogram(histogram: Floats, part: Floats) -> None:
    for bin_ in range(len(histogram)):
        for column in range(histogram.shape[1]):
            histogram[bin_, column] -= part[bin_, column]


@kernel
def list_candidates(
    histogram: Floats, categorical: bool, thorough: bool, scratch: Scratch
) -> tuple[int, Word]:
    """Fill `scratch.masks` and `scratch.gains`. Return their number, and the occupied bins.

    `scratch.class_weights[1]` must hold the branch's totals. Only a `thorough` list of a
    categorical feature has every subset, and only if there are few enough.
    """
    n_bins, occupied = 0, EMPTY
    for bin_ in range(len(histogram)):
        weight = 0.0
        for column in range(histogram.shape[1]):
            weight += histogram[bin_, column]
        scratch.bin_order[n_bins], scratch.bin_keys[n_bins] = bin_, weight
        n_bins += weight > TOLERANCE
        occupied |= Word(weight > TOLERANCE) << Word(bin_)
    order = scratch.bin_order[:n_bins]
    if n_bins < 2:
        return 0, occupied
    if not categorical:
        return _list_thresholds(histogram, order, scratch), occupied
    if thorough and n_bins <= MAX_BINS_FOR_ALL_SUBSETS:
        n_listed = _list_all_subsets(histogram, order, scratch)
    else:
        n_listed = _list_likely_subsets(histogram, order, scratch)
    if n_bins > 2:
        scratch.masks[n_listed] = MULTIWAY
        scratch.gains[n_listed] = _multiway_gain(histogram, order, scratch)
        n_listed += 1
    return n_listed, occupied


@kernel
def _list_thresholds(histogram: Floats, order: Ints, scratch: Scratch) -> int:
    """A threshold midway in each gap, with the missing values on either side, or alone."""
    has_missing = order[0] == MISSING_BIN
    left, totals = scratch.class_weights[2], scratch.class_weights[1]
    n_listed = 0
    for first in range(1 + has_missing):
        _clear(left)
        for position in range(first, len(order) - 1):
            bin_ = order[position]
            last_bin = bin_ if bin_ == MISSING_BIN else (bin_ + order[position + 1] - 1) // 2
            gain, share = move_and_gain(histogram, bin_, 1.0, left, totals)
            # Where no value is missing yet, those to come will join the larger side.
            takes_missing = first == 0 if has_missing else share >= 0.5
            scratch.masks[n_listed] = (bit(last_bin + 1) - Word(2)) | Word(takes_missing)
            scratch.gains[n_listed] = gain
            n_listed += 1
    return n_listed


@kernel
def _list_likely_subsets(histogram: Floats, order: Ints, scratch: Scratch) -> int:
    """Each category against the rest, and each cut in their order by share of the top class."""
    left, totals = scratch.class_weights[2], scratch.class_weights[1]
    top, keys = 0, scratch.bin_keys
    for column in range(histogram.shape[1]):
        top = column if totals[column] > totals[top] else top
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
        scratch.gains[n_listed], _ = move_and_gain(histogram, bin_, 1.0, left, totals)
        scratch.masks[n_listed] = mask
        n_listed += 1
    for bin_ in order[1:-1]:
        _clear(left)
        scratch.gains[n_listed], _ = move_and_gain(histogram, bin_, 1.0, left, totals)
        scratch.masks[n_listed] = bit(bin_)
        n_listed += 1
    return n_listed


@kernel
def _list_all_subsets(histogram: Floats, order: Ints, scratch: Scratch) -> int:
    """Every way to part the categories in two, in Gray code order: one moves at each step."""
    left, totals = scratch.class_weights[2], scratch.class_weights[1]
    _clear(left)
    n_subsets, mask = (1 << (len(order) - 1)) - 1, EMPTY
    for subset in range(n_subsets):
        bin_ = order[lowest_bit(Word(subset) + ONE)]
        mask ^= bit(bin_)
        sign = 1.0 if mask & bit(bin_) else -1.0
        scratch.gains[subset], _ = move_and_gain(histogram, bin_, sign, left, totals)
        scratch.masks[subset] = mask
    return n_subsets


@kernel
def _multiway_gain(histogram: Floats, order: Ints, scratch: Scratch) -> float:
    """The gain for each extra child, so that it compares with that of a split in two."""
    purity = -_purity(scratch.class_weights[1][: histogram.shape[1]])
    for bin_ in order:
        purity += _purity(histogram[bin_])
    return max(purity, 0.0) / (len(order) - 1)


@kernel
def move_and_gain(
    histogram: Floats, bin_: int, sign: float, left: Floats, totals: Floats
) -> tuple[float, float]:
    """Move a bin to the left side, or back. Return the Gini gain in rows, and the left's share."""
    n_left = n_all = left_squares = cross = all_squares = 0.0
    for column in range(histogram.shape[1]):
        weight = left[column] + sign * histogram[np.uint8(bin_), column]
        left[column] = weight
        n_left += weight
        n_all += totals[column]
        left_squares += weight * weight
        cross += weight * totals[column]
        all_squares += totals[column] * totals[column]
    share = n_left / n_all
    # The squared distance of the left's counts from those expected if the split told nothing.
    distance = left_squares - 2.0 * share * cross + share * share * all_squares
    return max(distance, 0.0) / max(n_left * (1.0 - share), TOLERANCE), share


@kernel
def _purity(weights: Floats) -> float:
    total = squares = 0.0
    for weight in weights:
        total += weight
        squares += weight * weight
    return squares / total


@kernel
def _clear(weights: Floats) -> None:
    for column in range(len(weights)):
        weights[column] = 0.0
