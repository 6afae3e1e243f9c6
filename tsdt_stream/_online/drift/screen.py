"""A cheap test of whether the latest rows differ from earlier ones, in any part of a served leaf.

It costs far less than a backtest, and so lets a long, steady stream do without most of them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Bytes, Floats, Ints, kernel
from tsdt_stream._core.posterior import entropy_term
from tsdt_stream._data.binning import Bins
from tsdt_stream._data.window import Rows
from tsdt_stream._online.grower import Grower
from tsdt_stream._tree.figures.counts import total_of

# Deviances. By chance, one of a tree's thousands of parts is suspect in one look of ten. Against
# more of the earlier rows a real difference grows, and chance's is clear in one look of a hundred.
_SMALL, _SUSPECT, _CLEAR = 8.0, 18.0, 24.0
_N_STRETCHES, _BURSTY_CHI_SQUARE = 16, 27.0  # By chance, 1 to 7 looks in 1,000 pass this.
_MOST_EARLIER = 4  # stretches, which have four fifths of the power of any number
_MOST_CELLS = 2**18  # Past this, a histogram is no longer cheap.


class Look(NamedTuple):
    n_seen: int
    n_latest: int
    gap: int  # the rows until the next look


def have_changed(rows: Rows, look: Look, grower: Grower) -> bool:
    """Whether the latest rows differ from as many of the oldest, and then from the older half."""
    last = len(rows) - look.n_latest
    # The earlier rows lie whole gaps back, so that on a long stream a look has binned them already.
    earlier = range(last % look.gap, max(last // 2, look.gap), look.gap)[:_MOST_EARLIER]
    difference = _difference(rows, (earlier[0], last), look, grower)
    if difference > _SUSPECT and len(earlier) > 1:
        difference = _difference(rows, (*earlier, last), look, grower)
    return difference > _CLEAR


def _difference(rows: Rows, firsts: Sequence[int], look: Look, grower: Grower) -> float:
    """The largest deviance between the last stretch and the others. They start at `firsts`."""
    served, index, (n_seen, n_latest, _) = grower.served, grower.planner.index, look
    n_bins, n_classes = int(index.bins.offsets[-1]), max(served.counts.weights.shape[1], 2)
    if n_bins * n_classes > _MOST_CELLS:
        return np.inf
    stretches = [rows.part(first, first + n_latest) for first in firsts]
    binned = np.concatenate(
        [index.stretch(rows.values, n_seen - len(rows), first, n_latest) for first in firsts]
    )
    by_stretch = [served.route(stretch) for stretch in stretches]
    leaf_ids = np.concatenate(by_stretch)
    columns = np.concatenate([*map(served.outcome_codes, stretches, by_stretch)])
    columns[-n_latest:] += n_classes  # The latest rows fill a histogram's second half.
    order = np.argsort(leaf_ids.astype(np.uint16), kind="stable").astype(np.int32)
    scratch = np.zeros((n_bins, 2 * n_classes)), np.empty((2, 2 * n_classes))
    return largest_difference(binned, columns, leaf_ids, order, index.bins, *scratch)


@kernel
def are_bursty(losses: Floats, first: int) -> bool:
    """Whether stretches of consecutive losses rise above the earlier ones by more than chance.

    Falls do not count, since learning makes those. The losses lie in a ring, oldest at `first`.
    """
    length, total, squares, rises = len(losses) // _N_STRETCHES, 0.0, 0.0, 0.0
    for stretch in range(_N_STRETCHES):
        part = 0.0
        for offset in range(first + stretch * length, first + (stretch + 1) * length):
            loss = losses[offset - len(losses) * (offset >= len(losses))] - losses[0]
            part, squares = part + loss, squares + loss * loss
        if stretch:  # Helmert's contrasts are independent.
            rises += max(stretch * part - total, 0.0) ** 2 / (stretch * (stretch + 1) * length)
        total += part
    variance = squares / len(losses) - (total / len(losses)) ** 2
    return bool(rises > _BURSTY_CHI_SQUARE * variance)


@kernel
def largest_difference(
    binned: Bytes, columns: Ints, leaf_ids: Ints, order: Ints, bins: Bins,
    histogram: Floats, sides: Floats,
) -> float:  # fmt: skip
    """In any leaf, on any category or side of a threshold. `order` groups the rows by leaf."""
    largest, n_classes = 0.0, histogram.shape[1] // 2
    for position in range(len(order)):
        row = np.uint32(order[position])
        column = np.uint32(columns[row])
        for feature in range(binned.shape[1]):
            histogram[np.uint32(bins.offsets[feature] + binned[row, feature]), column] += 1.0
        if position + 1 == len(order) or leaf_ids[order[position + 1]] != leaf_ids[row]:
            for feature in range(binned.shape[1]):
                part = histogram[bins.offsets[feature] : bins.offsets[feature + 1]]
                if n_classes == 2:  # A constant unrolls the loops over classes.
                    found = _empty_out(part, 2, bins.categorical[feature], sides)
                else:
                    found = _empty_out(part, n_classes, bins.categorical[feature], sides)
                largest = max(largest, found)
    return largest


@kernel
def _empty_out(part: Floats, n_classes: int, is_categorical: bool, sides: Floats) -> float:
    """Move one feature's bins from the high side to the low, and clear them on the way."""
    low, high, largest = sides[0], sides[1], 0.0
    for column in range(2 * n_classes):
        low[column] = high[column] = 0.0
    for bin_ in range(len(part)):
        for column in range(2 * n_classes):
            high[column] += part[bin_, column]
    for bin_ in range(len(part)):
        total = 0.0
        for column in range(2 * n_classes):
            total += part[bin_, column]
        if total > 0.0:
            largest = max(largest, deviance(high, n_classes))
            for column in range(2 * n_classes):
                low[column] = part[bin_, column] + low[column] * (not is_categorical)
                high[column] -= part[bin_, column]
                part[bin_, column] = 0.0
            largest = max(largest, deviance(low, n_classes))
    return largest


@kernel
def deviance(counts: Floats, n_classes: int) -> float:
    """G between the two halves of `counts`, less 2 for each class past the second; or 0 if small.

    Unlike χ², it shows in full a class that has vanished from a small part.
    """
    if chi_square(counts, n_classes) <= _SMALL:
        return 0.0
    n_earlier, n_latest = total_of(counts[:n_classes]), total_of(counts[n_classes:])
    half, n_present = 0.0, 0
    for label in range(n_classes):
        earlier, latest = counts[label], counts[n_classes + label]
        rate = (earlier + latest) / (n_earlier + n_latest)
        half -= entropy_term(earlier, rate * n_earlier) + entropy_term(latest, rate * n_latest)
        n_present += rate > 0.0
    return 2.0 * half - 2.0 * (n_present - 2)


@kernel
def chi_square(counts: Floats, n_classes: int) -> float:
    """Pearson's, with the same allowance for classes. It takes no logarithm, and so is quick."""
    if n_classes == 2:  # Divisions take most of the screen's time, and this form has only one.
        a, b, c, d = counts[0], counts[1], counts[2], counts[3]
        margins = (a + b) * (c + d) * (a + c) * (b + d)
        return float((a + b + c + d) * (a * d - b * c) ** 2 / max(margins, 1.0))
    n_earlier, n_latest = total_of(counts[:n_classes]), total_of(counts[n_classes:])
    total, n_present = 0.0, 0
    for label in range(n_classes):
        earlier, latest = counts[label], counts[n_classes + label]
        if earlier + latest > 0.0:
            total += (earlier * n_latest - latest * n_earlier) ** 2 / (earlier + latest)
            n_present += 1
    return total / max(n_earlier * n_latest, 1.0) - 2.0 * max(n_present - 2, 0)
