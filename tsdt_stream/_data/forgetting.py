"""Makes room in a full schema, by forgetting the features and categories that are rarest."""

from collections.abc import Collection, Mapping

import numpy as np

from tsdt_stream._core.jit import Floats, Longs
from tsdt_stream._core.limits import MAX_CATEGORIES
from tsdt_stream._data.scalars import Name, Scalar
from tsdt_stream._data.schema import MISSING, UNNAMED, Schema


def forget_rarest(
    schema: Schema, values: Floats, in_use: Mapping[int, Collection[float]], max_features: int
) -> Floats:
    """Shrink the schema, and return the window's values in its new columns and codes.

    `in_use` has, by column, the features and category codes that a tree needs.
    """
    features = schema.features()
    presence = np.count_nonzero(~np.isnan(values[:, : len(features)]), axis=0)
    columns = _commonest(presence, in_use, max_features * 7 // 8)
    values = values[:, columns]
    kept: list[tuple[Name, list[Scalar] | None]] = []
    for codes, column in zip(values.T, columns, strict=True):
        name, categories = features[column]
        if categories is not None:
            survivors = _recode(codes, len(categories), in_use.get(column, ()))
            categories = [categories[code - 1] for code in survivors]
        kept.append((name, categories))
    schema.set_features(kept)
    return values


def _recode(codes: Floats, n_categories: int, in_use: Collection[float]) -> list[int]:
    """Renumber a column's commonest categories from 1, in place. Return their old codes."""
    missing = np.isnan(codes)
    old = np.where(missing, UNNAMED, codes).astype(np.intp)
    counts = np.bincount(old, minlength=n_categories + 1)
    counts[int(UNNAMED)] = 0
    survivors = _commonest(counts, in_use, MAX_CATEGORIES // 2)
    new = np.full(len(counts), UNNAMED)
    new[survivors] = np.arange(1, len(survivors) + 1)
    codes[:] = np.where(missing, MISSING, new[old])
    return survivors


def _commonest(counts: Longs, needed: Collection[float], limit: int) -> list[int]:
    """In order: the needed positions, and up to `limit` of those counted more than once."""
    commonest = np.argsort(-counts, kind="stable")[:limit]
    return sorted({*commonest[counts[commonest] > 1].tolist(), *map(int, needed)})
