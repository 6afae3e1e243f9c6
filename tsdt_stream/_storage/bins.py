"""The search's bins, as a part of a saved model."""

from typing import Any

import numpy as np

from tsdt_stream._core.errors import require
from tsdt_stream._core.limits import MAX_FEATURES
from tsdt_stream._data.binning import MAX_BINS, MAX_CUTS, OTHER_BIN, Bins, make_bins
from tsdt_stream._data.schema import Schema
from tsdt_stream._storage.container import Archive, Contents, within

_MOST_FEATURES = 18 * MAX_FEATURES  # A column of 1,024 categories is searched as up to 18.


def describe_bins(bins: Bins) -> Contents:
    arrays: dict[str, Any] = {
        "cuts": bins.cuts,
        "has_minus_infinity": bins.has_minus_infinity,
        "bin_of": bins.bin_of,
        "bin_columns": bins.columns,
    }
    return {"n_codes": bins.bin_of.shape[1]}, arrays


def read_bins(archive: Archive, schema: Schema) -> Bins:
    cuts = archive.array("cuts", np.float64, -1, MAX_BINS)
    bin_of = archive.array("bin_of", np.uint8, len(cuts), archive.header["n_codes"])
    has_minus_infinity = archive.array("has_minus_infinity", np.uint8, len(cuts)) > 0
    columns = archive.array("bin_columns", np.int32, len(cuts))
    is_known = within(columns, len(schema.columns)) and len(cuts) <= _MOST_FEATURES
    require(is_known, "there are bins for unknown features")
    require(np.all(cuts[:, MAX_CUTS:] == np.inf), "a feature has too many bins")
    require(np.all(cuts[:, :-1] <= cuts[:, 1:]), "the bins are out of order")
    require(within(bin_of, MAX_BINS, OTHER_BIN), "a category's bin is out of range")
    return make_bins(schema.categorical_flags()[columns], cuts, has_minus_infinity, bin_of, columns)
