"""Each feature's values fall in at most 64 bins, so that any test is one 64-bit mask.

Bin 0 holds the missing values. A number's bin is 1 plus the count of thresholds below it.
A frequent category has a bin of its own, from 2 up, and all others share bin 1.
"""

import math
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Bytes, Flags, Floats, Ints, kernel
from tsdt_stream._core.limits import MAX_CATEGORIES

MAX_BINS = 64
MAX_CUTS = MAX_BINS - 2
MISSING_BIN, OTHER_BIN, FIRST_NAMED_BIN = 0, 1, 2
LARGEST = sys.float_info.max
_RARE = 5  # rows, the usual least count for a cell of a contingency table
_BLOCK_ROWS = 64  # These stay in the cache while each feature takes its turn.


class Bins(NamedTuple):
    # (n_features, 64): ascending thresholds or category codes, padded with infinity
    cuts: Floats
    categorical: Flags
    offsets: Ints  # (n_features + 1): where each feature's bins start in a list of all bins


def make_bins(cuts: Floats, categorical: Flags) -> Bins:
    offsets = np.zeros(len(cuts) + 1, np.int32)
    np.cumsum((cuts < np.inf).sum(axis=1) + 2, out=offsets[1:])
    return Bins(cuts, categorical, offsets)


def choose_bins(
    sample: Floats, categorical: Flags, pinned: Mapping[int, Sequence[float]], n_quantiles: int
) -> tuple[Bins, bool]:
    """Bins that suit a sample of rows, and whether they tell all its values apart.

    `pinned` gives, by column, thresholds or category codes that must be among the cuts.
    """
    cuts = np.full((len(categorical), MAX_BINS), np.inf)
    counts, exact = np.empty(MAX_CATEGORIES + 1, np.int32), True
    for column, column_cuts in enumerate(cuts):
        pins = sorted(set(pinned.get(column, ())))[:MAX_CUTS]
        column_cuts[: len(pins)] = pins
        if categorical[column]:
            exact &= add_codes(sample[:, column].copy(), column_cuts, len(pins), counts)
        else:
            exact &= add_thresholds(np.sort(sample[:, column]), column_cuts, len(pins), n_quantiles)
    cuts.sort(axis=1)
    return make_bins(cuts, categorical), exact


@kernel
def add_codes(codes: Floats, cuts: Floats, n_pins: int, counts: Ints) -> bool:
    """Append the commonest categories to the pinned ones. Return whether all of them fit."""
    for code in range(len(counts)):
        counts[code] = 0
    n_codes = 1
    for value in codes:
        if not math.isnan(value):
            counts[int(value)] += 1
            n_codes = max(n_codes, int(value) + 1)
    has_unnamed, counts[0] = counts[0] > 0, 0
    is_like_ids, n_kept = _drop_rare_if_like_ids(counts[:n_codes]), 0
    for position in range(n_pins):
        pin, cuts[position] = cuts[position], math.inf
        if counts[int(pin)] > 0 or not is_like_ids:
            cuts[n_kept], counts[int(pin)], n_kept = pin, 0, n_kept + 1
    for position in range(n_kept, MAX_CUTS + 1):
        commonest = 0
        for code in range(n_codes):
            commonest = code if counts[code] > counts[commonest] else commonest
        if commonest == 0:
            return not (has_unnamed or is_like_ids)
        if position < MAX_CUTS:
            cuts[position], counts[commonest] = commonest, 0
    return False


@kernel
def _drop_rare_if_like_ids(counts: Ints) -> bool:
    """Where most of many categories occur once, a subset of them would only memorise rows."""
    n_present = n_single = 0
    for count in counts:
        n_present, n_single = n_present + (count > 0), n_single + (count == 1)
    if len(counts) <= MAX_CUTS + 1 or 2 * n_single <= n_present:
        return False
    for code in range(len(counts)):
        counts[code] *= counts[code] >= _RARE
    return True


@kernel
def add_thresholds(ordered: Floats, cuts: Floats, n_pins: int, n_quantiles: int) -> bool:
    """Append quantile thresholds to the pinned ones. Return whether every gap got one."""
    n_values = len(ordered)
    while n_values > 0 and math.isnan(ordered[n_values - 1]):
        n_values -= 1
    room = min(MAX_CUTS - n_pins, n_quantiles)
    # A value that fills most rows, as zero often does, must not use up the others' thresholds.
    heaviest = n_values // n_quantiles + 1
    total, n_gaps = _walk_gaps(ordered[:n_values], cuts, n_pins, heaviest, math.inf)
    step = 0.0 if n_gaps <= room else total / (room + 1)
    _walk_gaps(ordered[:n_values], cuts, n_pins, heaviest, step)
    return n_gaps <= room and (n_values == 0 or ordered[0] > -LARGEST)


@kernel
def _walk_gaps(
    ordered: Floats, cuts: Floats, n_pins: int, heaviest: int, step: float
) -> tuple[int, int]:
    """Put a threshold in an unpinned gap every `step` rows. Return the rows and such gaps."""
    n_cuts, pin, run, rows, n_gaps = n_pins, 0, 1, 1, 0
    for i in range(1, len(ordered)):
        low, high = ordered[i - 1], ordered[i]
        run = run + 1 if low == high else 1
        if low < high and high > -LARGEST:
            while pin < n_pins and cuts[pin] < low:
                pin += 1
            if pin == n_pins or cuts[pin] >= high:
                n_gaps += 1
                if rows >= step * (n_cuts - n_pins + 1) and n_cuts < MAX_CUTS:
                    cuts[n_cuts] = threshold_between(low, high)
                    n_cuts += 1
        rows += run <= heaviest
    return rows, n_gaps


@kernel
def threshold_between(low: float, high: float) -> float:
    """A finite number with few digits, near the middle of a gap: at least `low`, under `high`."""
    if low == -math.inf:
        return max(min(high, 0.0) * 2.0 - 1.0, -LARGEST)
    middle, margin = low / 2.0 + high / 2.0, high / 4.0 - low / 4.0
    if not 1e-20 < margin < 1e20:
        return middle if middle < high else low
    coarsest = -math.ceil(math.log10(margin)) - 1
    for digits in range(coarsest, coarsest + 3):
        scale = 10.0 ** float(abs(digits))
        short = np.rint(middle * scale) / scale if digits > 0 else np.rint(middle / scale) * scale
        if abs(short - middle) < margin and low <= short < high:
            return float(short) + 0.0  # never -0.0
    return middle if middle < high else low


@kernel
def assign_bins(values: Floats, bins: Bins, binned: Bytes) -> None:
    for start in range(0, len(values), _BLOCK_ROWS):
        stop = min(start + _BLOCK_ROWS, len(values))
        for feature in range(len(bins.cuts)):
            cuts, categorical = bins.cuts[feature], bins.categorical[feature]
            for position in range(start, stop):
                row = np.uint32(position)
                binned[row, feature] = _bin_of(values[row, feature], cuts, categorical)


@kernel
def _bin_of(value: float, cuts: Floats, categorical: bool) -> int:
    # A binary search with no branch on the value, which would be unpredictable.
    below = 0
    if cuts[7] < math.inf:
        below += 32 * (cuts[31] < value)
        below += 16 * (cuts[np.uint8(below + 15)] < value)
        below += 8 * (cuts[np.uint8(below + 7)] < value)
    below += 4 * (cuts[np.uint8(below + 3)] < value)
    below += 2 * (cuts[np.uint8(below + 1)] < value)
    below += cuts[np.uint8(below)] < value
    if math.isnan(value):
        return MISSING_BIN
    if categorical:
        return FIRST_NAMED_BIN + below if cuts[np.uint8(below)] == value else OTHER_BIN
    return 1 + int(below)
