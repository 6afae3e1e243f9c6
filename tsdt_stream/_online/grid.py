"""Chooses the search's grid: quantiles of a sample, the served tree's tests, and by the labels."""

import math
from collections.abc import Sequence

import numpy as np

from tsdt_stream._core.jit import Ints, Longs
from tsdt_stream._data.binning import MAX_CUTS, Bins, choose_bins, with_groups
from tsdt_stream._data.grouping import group_by_targets, group_categories
from tsdt_stream._data.hot_spots import find_hot_codes, find_hot_spots
from tsdt_stream._data.schema import UNNAMED, Schema
from tsdt_stream._data.spelling import is_free_text
from tsdt_stream._data.targets import standardise
from tsdt_stream._data.window import Rows
from tsdt_stream._search.rebinning import cuts_used
from tsdt_stream._tree.structure import Structure

_SAMPLE_ROWS = 2048  # The sample has 32 rows between two of 62 quantiles.
# Few thresholds keep a small sample from being overfitted. Both numbers are empirical.
_FEWEST_QUANTILES, _ROWS_PER_QUANTILE = 12, 256
_MOST_CELLS = 2**21  # in the sample of a search that goes for a proof
_FEWEST_ROWS_TO_SCAN = 256  # Below this, a bin has some 20 rows, and hides no rule.


def choose_grid(
    rows: Rows, surprises: Longs, schema: Schema, keeping: Sequence[Structure], *, sampled: bool
) -> tuple[Bins, bool]:
    """Bins in which some trees can be expressed, and whether they tell all the rows' values apart.

    `surprises` has the positions of the rows that the tree gets wrong.
    """
    n_rows, n_codes = len(rows.labels), schema.n_codes()
    n_sampled = min(n_rows, _SAMPLE_ROWS if sampled else _MOST_CELLS // max(len(n_codes), 1))
    sample = rows.values.take(_spread(n_rows, n_sampled))
    is_scanned = n_rows >= _FEWEST_ROWS_TO_SCAN
    errors = rows.values.take(surprises[_spread(len(surprises), _SAMPLE_ROWS * is_scanned)])
    n_quantiles = (
        min(_FEWEST_QUANTILES + n_rows // _ROWS_PER_QUANTILE, MAX_CUTS) if sampled else MAX_CUTS
    )
    pinned = cuts_used((split for tree in keeping for split in tree.splits.values()), schema)
    crowded = [column for column, n in enumerate(n_codes) if n > MAX_CUTS + 1]
    names = list(schema.columns)
    # A rule that lists whole messages could not be read, so free text gets no bins.
    for column in [c for c in crowded if is_free_text(schema.vocabularies[names[c]], sample[:, c])]:
        crowded.remove(column)
        pinned.pop(column, None)
        sample[:, column] = errors[:, column] = UNNAMED
    if len(errors):
        numeric = [column for column, n in enumerate(n_codes) if not n]
        spots = find_hot_spots(rows.values, sample, errors, numeric, n_quantiles)
        spots |= {c: find_hot_codes(sample[:, c], errors[:, c], n_codes[c]) for c in crowded}
        for column, edges in spots.items():
            used = pinned.get(column, [])
            pinned[column] = list(dict.fromkeys(used + edges))[:MAX_CUTS]
    is_whole = len(sample) == n_rows
    if not is_whole:  # A rare value that matters shows among the errors.
        errors[:, crowded] = np.nan  # Or bins would go to the categories that erred by chance.
        sample = np.concatenate([sample, errors[::4]])
    bins, exact = choose_bins(sample, n_codes, pinned, n_quantiles)
    for column in crowded:
        groups = _group(rows, column, n_codes[column])
        if groups is not None:
            bins = with_groups(bins, column, groups)
    return bins, exact and is_whole


def _group(rows: Rows, column: int, n_codes: int) -> Ints | None:
    codes = rows.values.column(column)
    if len(rows.targets):
        return group_by_targets(codes, standardise(rows.targets, rows.weights, 1.0), n_codes)
    return group_categories(codes, rows.labels, n_codes)


def _spread(n_items: int, most: int) -> Longs:
    """Some positions, in order: one from each of `most` equal stretches."""
    if n_items <= most:
        return np.arange(n_items)
    # Multiples of the golden ratio keep step with no periodic stream.
    steps = np.arange(most)
    places = (steps + steps * (math.sqrt(5) - 1) / 2 % 1) * (n_items / max(most, 1))
    return np.asarray(places, np.int64)
