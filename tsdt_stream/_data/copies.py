"""What a table's equal rows mean: copies of one case, or cases that happen to be alike."""

import numpy as np

from tsdt_stream._core.jit import Flags, Floats, Longs

_FEWEST_DISTINCT = 100  # Fewer rows, each there many times, may be all the kinds that there are.
_MOST_BY_CHANCE = 0.01  # equal pairs for each distinct row
_USUAL_CASE = 10  # times the median's copies. Such a row, as one of all zeros, is real evidence.
_SURE_PAIRS = 7  # With so many equal pairs expected, one table in a thousand has none.


def are_copied(distinct: Floats, n_copies: Longs, n_contradicted: int) -> Flags:
    """Whether each distinct row's repeats are copies, as in a bootstrap or after a join.

    `n_contradicted` counts the rows whose features also come with another label.
    """
    n_repeats = n_copies.sum() - len(distinct)
    if not n_repeats or n_contradicted > n_repeats / 10:
        return np.zeros(len(distinct), np.bool_)
    most = _MOST_BY_CHANCE * (len(distinct) if len(distinct) >= _FEWEST_DISTINCT else 1)
    is_rare = n_copies <= _USUAL_CASE * np.median(n_copies)
    return np.asarray(is_rare & (_pairs_by_chance(distinct) < most))


def are_counts(values: Floats, labels: Floats, weights: Floats) -> bool:
    """Whether whole weights count the cases of an aggregated table, whose rows are all distinct.

    Rows that had not been aggregated would have repeats, as a survey's do.
    """
    # Weights that follow from the classes only balance them.
    if len(np.unique(np.column_stack([labels, weights]), axis=0)) == len(np.unique(labels)):
        return False
    return _pairs_by_chance(np.column_stack([values, labels])) >= min(_SURE_PAIRS, len(values) / 4)


def _pairs_by_chance(rows: Floats) -> float:
    """The pairs of equal rows to be expected, were the columns independent."""
    n_pairs = len(rows) ** 2 / 2
    for column in rows.T:
        n_pairs *= np.square(np.unique(column, return_counts=True)[1] / len(rows)).sum()
        if n_pairs < _MOST_BY_CHANCE:
            break
    return n_pairs
