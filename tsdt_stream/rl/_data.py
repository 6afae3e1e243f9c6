"""A table, encoded and binned as the streaming learner's window is."""

from collections.abc import Collection, Hashable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from tsdt_stream._core.limits import MAX_FEATURES
from tsdt_stream._data.batch import CheckedBatch
from tsdt_stream._data.binning import MAX_CUTS, choose_bins
from tsdt_stream._data.bitsets import Index
from tsdt_stream._data.frames import as_frame, read_batch
from tsdt_stream._data.scalars import clean_label, show
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.tables import add_column, value_counts
from tsdt_stream._data.values import Values
from tsdt_stream._data.window import Rows
from tsdt_stream._stream.parameters import check_names


def to_frame(X: Any) -> nw.DataFrame[Any]:
    """A frame as it is; an array with its columns named x0, x1..."""
    if isinstance(frame := nw.from_native(X, eager_only=True, pass_through=True), nw.DataFrame):
        return frame
    # NumPy would turn the numbers into text, in rows that have strings too.
    kind = object if isinstance(X, list | tuple) else None
    array = check_array(X, dtype=kind, ensure_all_finite=False)
    return as_frame(pd.DataFrame(array).add_prefix("x").infer_objects())


class Dataset:
    def __init__(self, X: Any, y: Any, nominal_attributes: Collection[Hashable] | None) -> None:
        frame, given = to_frame(X), () if nominal_attributes is None else nominal_attributes
        nominal = check_names("nominal_attributes", given)
        self.names = frame.columns
        if not (len(frame) and 0 < len(self.names) <= MAX_FEATURES):
            raise ValueError(f"X needs a row, and 1 to {MAX_FEATURES:,} columns, not {frame.shape}")
        if unknown := [name for name in nominal if name not in self.names]:
            raise ValueError(f"nominal_attributes has {show(unknown[0])}, which is no column of X")
        self.schema = schema = Schema(nominal)
        # scikit-learn would turn pandas' nullable booleans and integers into floats.
        y = column_or_1d(y.to_numpy() if isinstance(y, pd.Series) else y, warn=True)
        check_consistent_length(y, range(len(frame)))
        rows = CheckedBatch(read_batch(frame, y, 1.0, schema.is_wanted), schema)
        check_classification_targets(y)
        self.classes = np.unique(y)
        for label in self.classes:
            schema.add_class(clean_label(label))
        schema.declare(rows.declared)
        for name, column in rows.columns.items():
            distinct = value_counts(column)
            # A column with no value gets a stand-in, so that it keeps its place among the features.
            add_column(schema, name, distinct or [0.0], distinct)
        values, labels, weights = rows.block(0, len(y))
        values = np.ascontiguousarray(values)
        self.rows = Rows(Values.of(values), labels, weights, np.zeros(len(y), int))
        self.bins, _ = choose_bins(values, schema.n_codes(), {}, MAX_CUTS)
        self.table = Index(self.bins).table(self.rows, len(y), len(self.classes))
        self.n_bins = np.diff(self.bins.offsets)
