"""What a table's equal rows mean: copies of one case, or cases that happen to be alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.bits import GOLDEN, scramble
from tsdt_stream._core.jit import Floats, Longs, Words, uncompiled

MOST_SPELT_OUT, _MOST_CASES = 2**18, 2**31 - 1  # of an aggregated table's cases
_FEWEST_DISTINCT = 100  # Fewer rows, each there many times, may be all the kinds that there are.
_MOST_BY_CHANCE = 0.01  # equal pairs for each distinct row
_USUAL_CASE = 10  # times the median's copies. Such a row, as one of all zeros, is real evidence.
_SURE_PAIRS = 7  # With so many equal pairs expected, one table in a thousand has none.


def copies_of_one(distinct: Floats, n_repeats: Longs) -> Longs:
    """How many of each distinct row's repeats are one case, as in a bootstrap or after a join.

    `distinct` has the features alone, so a row that comes with two labels is there twice.
    """
    n_distinct, is_many = len(distinct), len(distinct) >= _FEWEST_DISTINCT
    n_contradicted = n_distinct - len(np.unique(row_keys(distinct, np.zeros(n_distinct))))
    is_consistent = n_contradicted <= min(n_repeats.sum() - n_distinct, n_distinct) / 10
    most = _MOST_BY_CHANCE * (n_distinct if is_many else 1)
    if is_consistent and _pairs_by_chance(distinct) < most:
        return np.where(n_repeats <= _USUAL_CASE * np.median(n_repeats), n_repeats, 1)
    # Chance gives many counts no common divisor, though a balanced design has equal ones.
    is_drawn = is_many and (n_contradicted or np.ptp(n_repeats))
    return np.full(n_distinct, np.gcd.reduce(n_repeats) if is_drawn else 1)


def originals_but_for_ids(values: Floats, labels: Floats) -> Longs | None:
    """Each row's first copy, where ids, such as a join's row numbers, hide that there are any."""
    is_id = np.array([_are_ids(column) for column in values.T], np.bool_)
    if is_id.all() or not is_id.any():
        return None
    keys = row_keys(rest := values[:, ~is_id], np.unique(labels, return_inverse=True)[1])
    _, firsts, owners, n_repeats = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    is_copied = copies_of_one(rest[firsts], n_repeats)[owners] > 1
    return np.where(is_copied, firsts[owners], np.arange(len(keys))) if is_copied.any() else None


def _are_ids(column: Floats) -> bool:
    """Whole numbers that come once each, except the code of the categories that had no room."""
    if np.any((head := column[:_FEWEST_DISTINCT]) > np.floor(head)):
        return False
    sizes = np.unique(column, return_counts=True)[1]
    return len(sizes) >= _FEWEST_DISTINCT and bool(np.count_nonzero(sizes > 1) <= 1)


def may_be_counts(weights: Floats) -> bool:
    return bool(np.ptp(weights) and weights.sum() <= _MOST_CASES and not np.any(weights % 1))


def are_counts(values: Floats, labels: Floats, weights: Floats) -> bool:
    """Whether weights that `may_be_counts` count the cases of an aggregated table.

    Its rows are distinct or, with a column left out, equally frequent. A survey's repeat by chance.
    """
    # Weights that follow from the classes only balance them.
    if len(np.unique(np.column_stack([labels, weights]), axis=0)) == len(np.unique(labels)):
        return False
    rows = np.column_stack([values, labels])
    if _pairs_by_chance(rows) < min(_SURE_PAIRS, len(rows) / 4):
        return False
    keys = row_keys(values, np.unique(labels, return_inverse=True)[1])
    _, firsts, n_repeats = np.unique(keys, return_index=True, return_counts=True)
    if len(firsts) == len(rows):
        return True
    is_even = np.quantile(n_repeats, 0.25) == n_repeats.max()
    return bool(is_even and _pairs_by_chance(rows[firsts]) >= _SURE_PAIRS)


def spelt_out(weights: Floats) -> tuple[Longs, Longs]:
    """A row's place and size for each case that is counted or, if they are too many, each few."""
    counts = weights.astype(np.int64)
    n_rows = np.ceil(counts * min(MOST_SPELT_OUT / counts.sum(), 1.0)).astype(np.int64)
    places = np.repeat(np.arange(len(counts)), n_rows)
    turns = np.arange(len(places)) - (n_rows.cumsum() - n_rows)[places]
    return places, (counts[places] + turns) // n_rows[places]


def row_keys(values: Floats, labels: NDArray[Any]) -> Words:
    keys: Any = labels.astype(np.uint64)
    for column in values.T:
        keys = uncompiled(scramble)(keys + GOLDEN) ^ (column + 0.0).view(np.uint64)
    return np.asarray(keys)


def _pairs_by_chance(rows: Floats) -> float:
    """The pairs of equal rows to be expected, were the columns independent."""
    n_pairs = len(rows) ** 2 / 2
    for column in rows.T:
        n_pairs *= np.square(np.unique(column, return_counts=True)[1] / len(rows)).sum()
        if n_pairs < _MOST_BY_CHANCE:
            break
    return n_pairs
