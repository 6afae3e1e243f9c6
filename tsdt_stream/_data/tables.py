"""A whole table, encoded and shuffled in a way that does not depend on the order of its rows."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.jit import Floats, Ints, Longs
from tsdt_stream._data.batch import CheckedBatch
from tsdt_stream._data.columns import Coded, Column
from tsdt_stream._data.copies import (
    MOST_SPELT_OUT,
    are_counts,
    copies_of_one,
    may_be_counts,
    originals_but_for_ids,
    row_keys,
    spelt_out,
)
from tsdt_stream._data.kinds import kind_of
from tsdt_stream._data.scalars import Name, Scalar
from tsdt_stream._data.schema import Schema, name_order
from tsdt_stream._data.window import Rows

_LEAST_COPIED = 0.1  # Copies are worth merging once they are this share of the rows.
NO_DAY = np.iinfo(np.int64).min  # NaT, as an integer


class Cases(NamedTuple):
    """Encoded rows."""

    values: Floats
    labels: NDArray[Any]  # the classes' codes, or a regression's targets
    weights: Floats  # These include the sizes.
    sizes: Ints  # the rows that each stands for
    days: Longs

    def take(self, places: Longs) -> "Cases":
        return Cases._make(part[places] for part in self)


class Table(NamedTuple):
    cases: Cases
    groups: Longs  # Rows that share a number are not independent. The numbers are in random order.
    # Where copies were merged, the rows as given: each one's place in this table, and its weight.
    unmerged: tuple[Longs, Floats] | None = None


def most_rows_for(weights: Floats) -> int:
    """The most rows that a table may have once it is arranged."""
    return len(weights) + int(min(weights.sum(), MOST_SPELT_OUT)) * may_be_counts(weights)


def encode_table(
    rows: CheckedBatch, schema: Schema, sizes: Ints | None = None, days: Longs | None = None
) -> Cases:
    """Add the rows' features and categories to a schema that has their classes."""
    schema.declare(rows.declared)
    for name in sorted(rows.columns, key=name_order):
        counts = value_counts(rows.columns[name])
        # Not all categories may fit, so the commonest come first.
        add_column(schema, name, counts, sorted(counts, key=lambda v: (-counts[v], repr(v))))
    values, labels, weights = rows.block(0, len(rows))
    sizes = np.ones(len(rows), np.int32) if sizes is None else sizes
    days = np.full(len(rows), NO_DAY) if days is None else days
    return Cases(np.ascontiguousarray(values), labels, weights * sizes, sizes, days)


def after(earlier: Rows, cases: Cases) -> Cases:
    """A model's rows, and then these, which may have more columns."""
    values = np.full((len(earlier), cases.values.shape[1]), np.nan)
    for place, block in earlier.values.blocks():
        values[place, : block.shape[1]] = block[:, : values.shape[1]]
    held = values, earlier.y, earlier.weights, earlier.sizes, np.full(len(earlier), NO_DAY)
    pairs: Any = zip(held, cases, strict=True)
    return Cases._make(map(np.concatenate, pairs))


def arrange(cases: Cases, seed: int, *, is_regression: bool, may_merge: bool) -> Table:
    """Shuffle the rows, with copies merged, or an aggregated table's cases spelt out."""
    values, labels, weights, sizes, days = cases
    # Targets only break ties, so that their unit has no part in the order.
    keys = row_keys(values, np.zeros(len(labels)) if is_regression else labels)
    has_ties = is_regression or np.ptp(weights) or days.max() > NO_DAY
    order = np.lexsort((days, weights, labels, keys)) if has_ties else np.argsort(keys)
    is_new = (np.diff(keys[order]) != 0) | (np.diff(labels[order]) != 0)
    starts, deal = np.flatnonzero(np.append(True, is_new)), np.random.RandomState(seed).permutation
    if sizes.max() == 1 and may_be_counts(weights) and are_counts(values, labels, weights):
        places, counts = spelt_out(weights[order])
        cases = cases.take(order[places])
        cases = cases._replace(weights=counts.astype(float), sizes=counts.astype(np.int32))
        return _grouped(cases.take(deal(len(places))))
    if is_new.all():
        return _grouped(cases.take(order[deal(len(order))]))
    distinct, n_repeats = values[order[starts]], np.diff(starts, append=len(order))
    n_copies = copies_of_one(distinct, n_repeats)
    are_all_copies = np.all((n_copies > 1) | (n_repeats == 1))
    n_copies = n_copies.repeat(n_repeats // n_copies)
    starts = n_copies.cumsum() - n_copies
    is_worth = len(starts) <= (1 - _LEAST_COPIED) * len(order) and sizes.max() == 1
    if not (may_merge and is_worth and are_all_copies):
        dealt = deal(len(order))
        return _grouped(cases.take(order[dealt]), starts.repeat(n_copies)[dealt])
    dealt = deal(len(starts))
    places = np.repeat(np.argsort(dealt), n_copies)
    in_turn, totals = np.argsort(places, kind="stable"), np.add.reduceat(weights[order], starts)
    merged = cases.take(order[starts[dealt]])._replace(weights=totals[dealt])
    return _grouped(merged)._replace(unmerged=(places[in_turn], weights[order[in_turn]]))


def _grouped(cases: Cases, originals: Longs | None = None) -> Table:
    """A group is a day's rows or, where that leaves only one, a row's copies."""
    days, own = cases.days, np.arange(len(cases.days))
    if (hidden := originals_but_for_ids(cases.values, cases.labels)) is not None:
        originals = hidden
    if len(known := days[days > NO_DAY]) and np.ptp(known):
        originals = np.where(
            days > NO_DAY, known.min() - 1 - days, own if originals is None else originals
        )
    if originals is None:
        return Table(cases, own)
    _, firsts, groups = np.unique(originals, return_index=True, return_inverse=True)
    return Table(cases, np.argsort(np.argsort(firsts))[groups])


def value_counts(column: Column) -> dict[Scalar, int]:
    """A checked column's values, with their rows. One number stands for an array's."""
    if not isinstance(column, Coded):
        return {} if np.isnan(column).all() else {0.0: len(column)}
    sizes, counts = np.bincount(column.codes).tolist(), Counter[Scalar]()
    for position in column.firsts(lambda value: value is not None, 0, len(column)):
        counts[column.item(position)] += sizes[column.codes[position]]
    return counts


def add_column(
    schema: Schema, name: Name, distinct: Collection[Scalar], categories: Iterable[Scalar]
) -> None:
    """Give a feature its kind. Text counts first, so that the rows' order does not matter."""
    distinct = sorted(distinct, key=lambda v: (not isinstance(v, str), isinstance(v, bool)))
    if distinct and name not in schema.columns:
        is_declared = schema.is_nominal(name) or name in schema.monotone or name in schema.orders
        schema.add_feature(name, schema.kind_with(name, 0.0) if is_declared else kind_of(distinct))
    for category in categories if name in schema.vocabularies else ():
        schema.add_category(name, category)
