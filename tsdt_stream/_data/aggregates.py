"""An aggregated table as a stream of the cases that it counts."""

import numpy as np

from tsdt_stream._core.jit import Floats
from tsdt_stream._data.batch import Batch, CheckedBatch
from tsdt_stream._data.checker import check_weights
from tsdt_stream._data.columns import Coded, Column, as_coded, as_list
from tsdt_stream._data.copies import are_counts, may_be_counts, spelt_out
from tsdt_stream._data.schema import Schema


def as_cases(batch: Batch, schema: Schema) -> Batch:
    """The batch itself, unless its weights are counts. The cases come shuffled."""
    weights = check_weights(batch.weights)
    places = np.flatnonzero(weights)
    if not (len(places) and may_be_counts(weights[places])):
        return batch
    rows = CheckedBatch(batch, schema)
    columns = (*rows.columns.values(), rows.labels)
    codes = np.column_stack([_codes(column) for column in columns])
    if not are_counts(codes[:, :-1], codes[:, -1], rows.weights):
        return batch
    owners, sizes = spelt_out(rows.weights)
    order = np.random.RandomState(len(owners)).permutation(len(owners))
    return batch.take(places[owners[order]])._replace(weights=sizes[order].astype(float))


def _codes(column: Column) -> Floats:
    """Equal values get one code, although a dictionary may list a value twice."""
    return as_coded(as_list(column) if isinstance(column, Coded) else column).codes.astype(float)
