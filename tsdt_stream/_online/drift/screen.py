"""A cheap test of whether the latest rows differ from earlier ones, in any part of a served leaf.

It costs far less than a backtest, and so lets a long, steady stream do without most of them.
"""

from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Bytes, Floats, Ints, kernel
from tsdt_stream._data.binning import Bins
from tsdt_stream._data.window import Rows
from tsdt_stream._online.grower import Grower

# By chance one part in 100,000 has such a χ², and a tree has some thousands that are not alike.
_LEAST_CHI_SQUARE = 18.0
_N_STRETCHES, _BURSTY_CHI_SQUARE = 16, 38.0  # By chance, one look in a thousand passes this.
_MOST_CELLS = 2**18  # Past this, a histogram is no longer cheap.


class Look(NamedTuple):
    n_seen: int
    n_latest: int
    gap: int  # the rows until the next look


def excess(rows: Rows, look: Look, grower: Grower) -> float:
    """The χ² between the latest rows and as many of the oldest, less what chance may give."""
    served, index, (n_seen, n_latest, gap) = grower.served, grower.planner.index, look
    n_bins, n_classes = int(index.bins.offsets[-1]), max(served.counts.weights.shape[1], 2)
    if n_bins * n_classes > _MOST_CELLS:
        return np.inf
    # The earlier rows lie whole gaps back, so that on a long stream a look has binned them already.
    firsts, first_held = ((len(rows) - n_latest) % gap, len(rows) - n_latest), n_seen - len(rows)
    ends = [rows.part(first, first + n_latest) for first in firsts]
    binned = np.concatenate(
        [index.stretch(rows.values, first_held, first, n_latest) for first in firsts]
    )
    by_end = [served.route(end) for end in ends]
    leaf_ids = np.concatenate(by_end)
    columns = np.concatenate([*map(served.outcome_codes, ends, by_end)])
    columns[n_latest:] += n_classes  # The latest rows fill a histogram's second half.
    order = np.argsort(leaf_ids.astype(np.uint16), kind="stable").astype(np.int32)
    scratch = np.zeros((n_bins, 2 * n_classes)), np.empty((2, 2 * n_classes))
    largest = largest_difference(binned, columns, leaf_ids, order, index.bins, *scratch)
    return largest - _LEAST_CHI_SQUARE


@kernel
def are_bursty(losses: Floats, first: int) -> bool:
    """Whether the means of stretches of consecutive losses differ by more than chance.

    The losses lie in a ring, whose oldest is at `first`.
    """
    length, total, squares, of_means = len(losses) // _N_STRETCHES, 0.0, 0.0, 0.0
    for stretch in range(_N_STRETCHES):
        part = 0.0
        for offset in range(first + stretch * length, first + (stretch + 1) * length):
            loss = losses[offset - len(losses) * (offset >= len(losses))] - losses[0]
            part, squares = part + loss, squares + loss * loss
        total, of_means = total + part, of_means + (part / length) ** 2
    mean = total / len(losses)
    between, within = of_means / _N_STRETCHES - mean**2, squares / len(losses) - mean**2
    return bool(len(losses) * between > _BURSTY_CHI_SQUARE * within)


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
            largest = max(largest, chi_square(high, n_classes))
            for column in range(2 * n_classes):
                low[column] = part[bin_, column] + low[column] * (not is_categorical)
                high[column] -= part[bin_, column]
                part[bin_, column] = 0.0
            largest = max(largest, chi_square(low, n_classes))
    return largest


@kernel
def chi_square(counts: Floats, n_classes: int) -> float:
    """Pearson's, between the two halves of `counts`, less 2 for each class past the second."""
    n_earlier = n_latest = 0.0
    for label in range(n_classes):
        n_earlier, n_latest = n_earlier + counts[label], n_latest + counts[n_classes + label]
    total, n_present = 0.0, 0
    for label in range(n_classes):
        earlier, latest = counts[label], counts[n_classes + label]
        total += (earlier * n_latest - latest * n_earlier) ** 2 / max(earlier + latest, 1.0)
        n_present += earlier + latest > 0.0
    return total / max(n_earlier * n_latest, 1.0) - 2.0 * max(n_present - 2, 0)
