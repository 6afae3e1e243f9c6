"""A whole table, encoded and shuffled in a way that does not depend on the order of its rows."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.bits import GOLDEN, scramble
from tsdt_stream._core.jit import Floats, Ints, Longs, uncompiled
from tsdt_stream._data.columns import Coded, Column
from tsdt_stream._data.frames import Features
from tsdt_stream._data.scalars import Name, Scalar, not_a_number
from tsdt_stream._data.schema import Schema

# scikit-learn holds that a row of weight 3 is three rows. Larger whole numbers are more likely to
# favour a class or to scale a survey, and as repeats they would make chance look like evidence.
_MOST_REPEATS = 10


class Table(NamedTuple):
    values: Floats
    labels: Ints
    weights: Floats
    # Where rows are repeated, each one's number of copies on its first, and 0 on the others.
    repeats: Floats | None


def encode_table(
    frame: nw.DataFrame[Any],
    labels: Ints,
    weights: Floats,
    schema: Schema,
    seed: int,
    *,
    may_repeat: bool,
) -> Table:
    """Fill a schema that has only its classes, and encode the rows that have any weight."""
    is_repeated = may_repeat and 1 < weights.max() <= _MOST_REPEATS and not np.any(weights % 1)
    places = np.repeat(np.arange(len(weights)), weights.astype(int) if is_repeated else weights > 0)
    # Every column that may hold categories is read as such, to be judged by all its values.
    unsure = [name for name, dtype in frame.schema.items() if not dtype.is_numeric()]
    reader = Schema([*schema.nominal, *unsure], excluded=schema.excluded)
    features = Features(frame, reader, frame.columns)
    if is_repeated or len(places) < len(weights):
        features.keep(places)
    schema.withheld = schema.excluded
    columns = {n: column for n, column in features.columns.items() if n not in schema.excluded}
    for name in sorted(columns, key=repr):
        _add_feature(schema, name, columns[name])
    values = np.empty((len(places), len(schema.columns)))
    for name, position in schema.columns.items():
        column = columns[name]
        if isinstance(column, Coded):
            column = column.encode(partial(schema.encode_value, name), 0, len(places))
        values[:, position] = column

    labels, weights = labels[places], weights[places]
    if is_repeated:
        weights = weights * (np.diff(places, prepend=-1) > 0)
    order = _shuffled(values, labels, weights, seed)
    values, labels, weights = values[order], labels[order], weights[order]
    if is_repeated:
        return Table(values, labels, np.ones(len(order)), weights)
    return Table(values, labels, weights, None)


def _add_feature(schema: Schema, name: Name, column: Column) -> None:
    """The commonest categories come first, as there may not be room for all."""
    counts = Counter[Scalar]()
    if isinstance(column, Coded):
        sizes = np.bincount(column.ids, minlength=len(column.values)).tolist()
        for value, size in zip(column.values, sizes, strict=True):
            if value is not None and size:
                counts[value] += size
    kinds = {schema.is_categorical(name, value) for value in counts}
    if name in schema.monotone or len(kinds) > 1:
        _refuse_text(schema, name, list(counts))
    is_categorical = kinds == {True}
    for value in sorted(counts, key=lambda v: (-counts[v], repr(v))) if is_categorical else [0.0]:
        if schema.is_new(name, value):
            schema.extend({name: value}, schema.labels[0])


def _refuse_text(schema: Schema, name: Name, values: Sequence[Scalar]) -> None:
    if texts := [value for value in values if isinstance(value, str)]:
        raise not_a_number(name, min(texts), is_ordered=name in schema.monotone)


def _shuffled(values: Floats, labels: Ints, weights: Floats, seed: int) -> Longs:
    """Rows are sorted by a hash of what they hold, and then dealt out, so that copies scatter."""
    keys: NDArray[Any] = labels.astype(np.uint64)
    for column in values.T:
        keys = uncompiled(scramble)(keys + GOLDEN) ^ (column + 0.0).view(np.uint64)
    order = np.lexsort((weights, keys)) if np.ptp(weights) else np.argsort(keys)
    return order[np.random.RandomState(seed % 2**32).permutation(len(order))]
