"""A whole table, encoded and shuffled in a way that does not depend on the order of its rows."""

from collections import Counter
from functools import partial
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.bits import GOLDEN, scramble
from tsdt_stream._core.jit import Floats, Longs, Words, uncompiled
from tsdt_stream._data.columns import Coded, Column
from tsdt_stream._data.evidence import are_numbers_with_strays
from tsdt_stream._data.frames import Features
from tsdt_stream._data.scalars import Name, Scalar, not_a_number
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


def encode_table(
    frame: nw.DataFrame[Any],
    labels: NDArray[Any],
    weights: Floats,
    schema: Schema,
    seed: int,
    *,
    may_merge: bool,
) -> Table:
    """Fill a schema that has only its classes, and encode the rows that have any weight."""
    kept = np.flatnonzero(weights)
    values, labels, weights = _encode(frame, kept, schema), labels[kept], weights[kept]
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


def _encode(frame: nw.DataFrame[Any], kept: Longs, schema: Schema) -> Floats:
    # Every column that may hold categories is read as such, to be judged by all its values.
    unsure = [name for name, dtype in frame.schema.items() if not dtype.is_numeric()]
    reader = Schema([*schema.nominal, *unsure], excluded=schema.excluded)
    features = Features(frame, reader, frame.columns)
    if len(kept) < len(frame):
        features.keep(kept)
    for name in sorted(features.columns, key=repr):
        distinct = _distinct_values(schema, name, features.columns[name])
        with schema.expecting({name: False} if any(isinstance(v, str) for v in distinct) else {}):
            for value in distinct:
                if schema.is_new(name, value):
                    schema.add_values({name: value})
    values = np.empty((len(kept), len(schema.columns)))
    for name, position in schema.columns.items():
        column = features.columns[name]
        if isinstance(column, Coded):
            column = column.encode(partial(schema.encode_value, name), 0, len(kept))
        values[:, position] = column
    return values


def _distinct_values(schema: Schema, name: Name, column: Column) -> list[Scalar]:
    """A feature's categories, the commonest first as not all may fit; or any one number."""
    if not isinstance(column, Coded):
        return [] if np.isnan(column).all() else [0.0]
    counts = Counter[Scalar]()
    sizes = np.bincount(column.ids, minlength=len(column.values)).tolist()
    for value, size in zip(column.values, sizes, strict=True):
        if value is not None and size:
            counts[value] += size
    texts = [value for value in counts if isinstance(value, str)]
    if texts and name in schema.monotone:
        raise not_a_number(name, min(texts), is_ordered=True)
    is_mixed = bool(texts) and not are_numbers_with_strays(counts)
    if is_mixed or all(schema.is_categorical(name, value) for value in counts):
        return sorted(counts, key=lambda value: (-counts[value], repr(value)))
    schema.takes_text |= {name} if texts else set()
    return [0.0]


def _hash(values: Floats, labels: NDArray[Any]) -> Words:
    keys: Any = labels.astype(np.uint64)
    for column in values.T:
        keys = uncompiled(scramble)(keys + GOLDEN) ^ (column + 0.0).view(np.uint64)
    return np.asarray(keys)
