"""Each feature's values fall in at most 64 bins, so that any test is one 64-bit mask.

Bin 0 holds the missing values. A number's bin is 1 plus the count of thresholds below it.
A frequent category, or a group of like ones, has a bin from 2 up, and all others share bin 1.
A column with more groups than that has room for is searched as several features.
"""

import math
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Bytes, Flags, Floats, Ints, Longs, kernel
from tsdt_stream._core.limits import MAX_CATEGORIES

MAX_BINS = 64
MAX_CUTS = MAX_BINS - 2
MISSING_BIN, OTHER_BIN, FIRST_NAMED_BIN = 0, 1, 2
LARGEST = sys.float_info.max
_RARE = 5  # rows, the usual least count for a cell of a contingency table
_BLOCK_ROWS = 256  # A block stays in the cache while each feature takes its turn.


class Bins(NamedTuple):
    categorical: Flags
    cuts: Floats  # (n_features, 64): ascending thresholds, padded with infinity
    has_minus_infinity: Flags  # Where set, the first threshold parts -inf from finite values.
    bin_of: Bytes  # (n_features, n_codes): each category's bin; later codes are in `OTHER_BIN`
    sizes: Ints  # (n_features, 64): the categories in each bin
    offsets: Ints  # (n_features + 1): where each feature's bins start in a list of all bins
    columns: Ints  # each feature's in the schema. Features past the schema's own repeat one.

    def equals(self, other: "Bins") -> bool:
        return all(map(np.array_equal, (*self[1:4], self.columns), (*other[1:4], other.columns)))


def make_bins(
    categorical: Flags,
    cuts: Floats,
    has_minus_infinity: Flags,
    bin_of: Bytes,
    columns: Ints | None = None,
) -> Bins:
    sizes, offsets = np.zeros(cuts.shape, np.int32), np.zeros(len(cuts) + 1, np.int32)
    columns = np.arange(len(cuts), dtype=np.int32) if columns is None else columns
    bins = Bins(categorical, cuts, has_minus_infinity, bin_of, sizes, offsets, columns)
    _count_bins(bins)
    return bins


def with_groups(bins: Bins, column: int, groups: Ints) -> Bins:
    """The bins, with one for each group of a column's codes. A negative group gets none."""
    pages, places = np.divmod(groups, MAX_CUTS)
    features = np.append(np.arange(len(bins.cuts)), [column] * pages.max()).astype(np.intp)
    bin_of = bins.bin_of[features]
    for page, feature in enumerate([column, *range(len(bins.cuts), len(features))]):
        bin_of[feature, : len(groups)] = np.where(
            pages == page, FIRST_NAMED_BIN + places, OTHER_BIN
        )
    flags = bins.categorical[features], bins.has_minus_infinity[features]
    return make_bins(flags[0], bins.cuts[features], flags[1], bin_of, bins.columns[features])


def no_bins() -> Bins:
    flags = np.empty(0, np.bool_)
    return make_bins(flags, np.empty((0, MAX_BINS)), flags, np.empty((0, 1), np.uint8))


@kernel
def _count_bins(bins: Bins) -> None:
    for feature in range(len(bins.cuts)):
        sizes, n_bins = bins.sizes[feature], FIRST_NAMED_BIN
        if bins.categorical[feature]:
            for bin_ in bins.bin_of[feature]:
                sizes[bin_] += 1
                n_bins = max(n_bins, bin_ + 1)
            # Where bins are short, those that have one were chosen from among all the others.
            sizes[OTHER_BIN] = max(sizes[OTHER_BIN], 1) if n_bins == MAX_BINS else 1
            sizes[MISSING_BIN] = 1
        else:
            for cut in bins.cuts[feature]:
                n_bins += cut < math.inf
        bins.offsets[feature + 1] = bins.offsets[feature] + n_bins


def choose_bins(
    sample: Floats, n_codes: Sequence[int], pinned: Mapping[int, Sequence[float]], n_quantiles: int
) -> tuple[Bins, bool]:
    """Bins that suit a sample of rows, and whether they tell all its values apart.

    `n_codes` is 0 for a numeric column. `pinned` gives, by column, the thresholds that must be
    among the cuts, or the codes that must have a bin.
    """
    cuts = np.full((len(n_codes), MAX_BINS), np.inf)
    bin_of = np.full((len(n_codes), max(n_codes, default=1) or 1), OTHER_BIN, np.uint8)
    columns, categorical = sample.T[: len(n_codes)].copy(), np.array(n_codes, np.bool_)
    for column in np.flatnonzero(~categorical).tolist():
        columns[column].sort()
    has_minus_infinity = (columns[:, :1] == -math.inf).any(axis=1)
    pins = {column: set(given) for column, given in pinned.items()}
    for column in np.flatnonzero(has_minus_infinity).tolist():
        own = pins.setdefault(column, set())
        own.add(_above_minus_infinity(columns[column], min(own, default=math.inf)))
    for column, own in pins.items():
        cuts[column, : min(len(own), MAX_CUTS)] = sorted(own)[:MAX_CUTS]
    counts = np.empty(MAX_CATEGORIES + 1, np.int32)
    exact = _add_cuts(columns, categorical, cuts, bin_of, n_quantiles, counts)
    cuts.sort(axis=1)
    return make_bins(categorical, cuts, has_minus_infinity, bin_of), exact


@kernel
def _add_cuts(
    columns: Floats, categorical: Flags, cuts: Floats, bin_of: Bytes, n_quantiles: int, counts: Ints
) -> bool:
    """Each column's `cuts` begin with those that are pinned. Numeric columns are sorted."""
    exact = True
    for column in range(len(columns)):
        n_pins = 0
        while cuts[column, n_pins] < math.inf:
            n_pins += 1
        if categorical[column]:
            exact &= add_codes(columns[column], cuts[column], n_pins, counts)
            name_bins(cuts[column], bin_of[column])
        else:
            exact &= add_thresholds(columns[column], cuts[column], n_pins, n_quantiles)
    return exact


def _above_minus_infinity(ordered: Floats, lowest_pin: float) -> float:
    lowest = ordered[ordered > -math.inf].min(initial=0.0)
    return lowest_pin if lowest_pin < lowest else threshold_between(-math.inf, lowest)


@kernel
def name_bins(codes: Floats, bin_of: Bytes) -> None:
    """Give a bin to each finite code, in the order of the codes, and clear the list."""
    for position in range(len(codes)):
        if codes[position] < math.inf:
            bin_of[int(codes[position])], codes[position] = FIRST_NAMED_BIN, math.inf
    next_bin = FIRST_NAMED_BIN
    for code in range(len(bin_of)):
        if bin_of[code] != OTHER_BIN:
            bin_of[code], next_bin = next_bin, next_bin + 1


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
    is_like_ids, n_kept = drop_rare_if_like_ids(counts[:n_codes]), 0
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
def drop_rare_if_like_ids(counts: Ints) -> bool:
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
    return n_gaps <= room and (n_values == 0 or ordered[0] != -LARGEST)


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
        return max(float(np.floor(min(high, 0.0) * 2.0 - 1.0)), -LARGEST)
    if high == math.inf:
        return min(float(np.ceil(max(low, 0.0) * 2.0 + 1.0)), LARGEST)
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


def bin_rows(values: Floats, bins: Bins, binned: Bytes) -> None:
    assign_bins(values, bins, binned, np.empty(_BLOCK_ROWS), np.empty(_BLOCK_ROWS, np.int64))


@kernel
def assign_bins(values: Floats, bins: Bins, binned: Bytes, numbers: Floats, places: Longs) -> None:
    """`numbers` and `places` are scratch, for one column of a block."""
    for start in range(0, len(values), len(numbers)):
        n_rows = min(len(numbers), len(values) - start)
        for feature in range(len(bins.cuts)):
            column = np.uint32(bins.columns[feature])
            for row in range(n_rows):
                numbers[row] = values[np.uint32(start + row), column]
            own = binned[start : start + n_rows, feature]
            if bins.categorical[feature]:
                for row in range(n_rows):
                    own[row] = _bin_of_code(numbers[row], bins.bin_of[feature])
            else:
                place_numbers(numbers[:n_rows], bins.cuts[feature], places, own)


@kernel
def _bin_of_code(code: float, bin_of: Bytes) -> int:
    if math.isnan(code):
        return MISSING_BIN
    return int(bin_of[np.uint32(code)]) if code < len(bin_of) else OTHER_BIN


@kernel
def place_numbers(numbers: Floats, cuts: Floats, places: Longs, bins: Bytes) -> None:
    """Vector instructions find each number's eighth of the cuts, and a binary search the rest."""
    a, b, c, d, e, f, g = cuts[7], cuts[15], cuts[23], cuts[31], cuts[39], cuts[47], cuts[55]
    for row in range(len(numbers)):
        x = numbers[row]
        places[row] = 8 * (int(a < x) + (b < x) + (c < x) + (d < x) + (e < x) + (f < x) + (g < x))
    for row in range(len(numbers)):
        x, place = numbers[row], places[row]
        place += 4 * (cuts[np.uint64(place + 3)] < x)
        place += 2 * (cuts[np.uint64(place + 1)] < x)
        # NaN passes no cut, and stays in bin 0.
        bins[row] = place + (cuts[np.uint64(place)] < x) + (x == x)
