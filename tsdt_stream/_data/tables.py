"""A whole table, encoded and shuffled in a way that does not depend on the order of its rows."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.bits import GOLDEN, scramble
from tsdt_stream._core.jit import Floats, Longs, Words, uncompiled
from tsdt_stream._data.batch import CheckedBatch
from tsdt_stream._data.columns import Coded, Column
from tsdt_stream._data.kinds import kind_of
from tsdt_stream._data.scalars import Name, Scalar
from tsdt_stream._data.schema import Schema

# Copies are worth merging once they are this share of the rows. A row with more of them than this
# is a usual case, such as one of all zeros, and its copies are real evidence.
_LEAST_COPIED, _MOST_COPIES = 0.1, 10
_MOST_BY_CHANCE = 0.01  # the equal pairs expected, were the features independent


class Table(NamedTuple):
    values: Floats
    labels: NDArray[Any]  # the classes' codes, or a regression's targets
    weights: Floats
    # Where copies were merged, the rows as given: each one's place in this table, and its weight.
    unmerged: tuple[Longs, Floats] | None


def encode_table(rows: CheckedBatch, schema: Schema, seed: int, *, may_merge: bool) -> Table:
    """Fill a schema that has only its classes, and encode the rows."""
    schema.declare(rows.declared)
    for name in sorted(rows.columns, key=repr):
        counts = value_counts(rows.columns[name])
        # Not all categories may fit, so the commonest come first.
        add_column(schema, name, counts, sorted(counts, key=lambda v: (-counts[v], repr(v))))
    values, labels, weights = rows.block(0, len(rows))
    values = np.ascontiguousarray(values)
    # Targets only break ties, so that their unit has no part in the order.
    keys = _hash(values, np.zeros(len(labels)) if schema.is_regression else labels)
    has_ties = schema.is_regression or np.ptp(weights)
    order = np.lexsort((weights, labels, keys)) if has_ties else np.argsort(keys)
    is_new = (np.diff(keys[order]) != 0) | (np.diff(labels[order]) != 0)
    starts = np.flatnonzero(np.append(True, is_new))
    n_copies, deal = np.diff(starts, append=len(order)), np.random.RandomState(seed).permutation
    if not (may_merge and _are_resampled(values, order[starts], n_copies)):
        order = order[deal(len(order))]
        return Table(values[order], labels[order], weights[order], None)
    dealt = deal(len(starts))
    places = np.repeat(np.argsort(dealt), n_copies)
    in_turn, firsts = np.argsort(places, kind="stable"), order[starts[dealt]]
    totals = np.add.reduceat(weights[order], starts)[dealt]
    return Table(values[firsts], labels[firsts], totals, (places[in_turn], weights[order[in_turn]]))


def _are_resampled(values: Floats, distinct: Longs, n_copies: Longs) -> bool:
    """Whether equal rows are copies, as in a bootstrap, and so no more evidence than a weight."""
    if len(distinct) > (1 - _LEAST_COPIED) * len(values) or n_copies.max() > _MOST_COPIES:
        return False
    by_chance = len(distinct) ** 2 / 2
    for column in values[distinct].T:
        by_chance *= np.square(np.unique(column, return_counts=True)[1] / len(distinct)).sum()
    return by_chance < _MOST_BY_CHANCE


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
    if distinct := sorted(distinct, key=lambda v: (not isinstance(v, str), isinstance(v, bool))):
        is_declared = schema.is_nominal(name) or name in {*schema.monotone, *schema.orders}
        schema.add_feature(name, schema.kind_with(name, 0.0) if is_declared else kind_of(distinct))
    for category in categories if name in schema.vocabularies else ():
        schema.add_category(name, category)


def _hash(values: Floats, labels: NDArray[Any]) -> Words:
    keys: Any = labels.astype(np.uint64)
    for column in values.T:
        keys = uncompiled(scramble)(keys + GOLDEN) ^ (column + 0.0).view(np.uint64)
    return np.asarray(keys)
