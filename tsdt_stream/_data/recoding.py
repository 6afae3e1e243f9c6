"""Changes to a schema that the window's rows must follow: to forget what is rare, or a kind."""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from tsdt_stream._core.jit import Floats, Longs
from tsdt_stream._core.limits import MAX_CATEGORIES
from tsdt_stream._data.kinds import Kind
from tsdt_stream._data.scalars import Name, Scalar
from tsdt_stream._data.schema import MISSING, UNNAMED, Schema
from tsdt_stream._data.spelling import is_free_text
from tsdt_stream._data.window import Window


def forget_rarest(
    schema: Schema, window: Window, in_use: Mapping[int, Collection[float]], max_features: int
) -> None:
    """Shrink the schema, and put the window's values in its new columns and codes.

    `in_use` has, by column, the features and category codes that a tree needs.
    """
    features, values = schema.features(), window.rows(window.start).values
    presence = sum(np.count_nonzero(block == block, axis=0) for _, block in values.blocks())
    columns = _commonest(np.asarray(presence)[: len(features)], in_use, max_features * 7 // 8)
    survivors = {}
    for column in columns:
        if (categories := features[column][1]) is not None:
            codes, needed = values.column(column), list(in_use.get(column, ()))
            counts = np.bincount(
                codes[codes > UNNAMED].astype(np.intp), minlength=len(categories) + 1
            )
            if is_free_text(categories, codes):  # Its few repeats would pass for categories.
                needed += range(max(len(counts) - MAX_CATEGORIES // 4, 1), len(counts))
            survivors[column] = _commonest(counts, needed, MAX_CATEGORIES // 2)
    window.transform(narrow(schema, columns, survivors), len(columns))


def narrow(
    schema: Schema, columns: Sequence[int], codes: Mapping[int, Sequence[int]]
) -> Callable[[Floats], Floats]:
    """Keep only these columns and, by column, these categories. Return what recodes a block."""
    features = schema.features()
    kept: list[tuple[Name, list[Scalar] | None]] = []
    new_codes: dict[int, Floats] = {}  # by new column, and then by old code
    for position, column in enumerate(columns):
        name, categories = features[column]
        if categories is not None:
            new_codes[position] = np.full(len(categories) + 1, UNNAMED)
            new_codes[position][codes[column]] = np.arange(1, len(codes[column]) + 1)
            categories = [categories[code - 1] for code in codes[column]]
        kept.append((name, categories))
    schema.set_features(kept)

    def recode(block: Floats) -> Floats:
        block = block.take(np.array(columns, np.intp), axis=1)
        for position, new in new_codes.items():
            missing = np.isnan(block[:, position])
            old = np.where(missing, UNNAMED, block[:, position]).astype(np.intp)
            block[:, position] = np.where(missing, MISSING, new[old])
        return block

    return recode


def make_numeric(schema: Schema, window: Window, name: Name, kind: Kind) -> None:
    """Turn a feature's categories into the numbers that they are, and its text into gaps."""
    column, categories = schema.columns[name], schema.vocabularies[name]
    numbers = np.array(
        [MISSING, *(MISSING if isinstance(c, str) else c for c in categories)], float
    )

    def recode(block: Floats) -> Floats:
        block[:, column] = numbers[np.nan_to_num(block[:, column]).astype(np.intp)]
        return block[:, : len(schema.columns)].copy()

    window.transform(recode, len(schema.columns))
    schema.make_numeric(name, kind)


def drop_excluded(schema: Schema, window: Window) -> None:
    """Take out the columns of features that were excluded, or named as times, after their rows."""
    columns = [column for name, column in schema.columns.items() if schema.may_have_column(name)]
    window.transform(lambda block: block.take(columns, axis=1), len(columns))
    schema.drop_excluded()


def _commonest(counts: Longs, needed: Collection[float], limit: int) -> list[int]:
    """In order: the needed positions, and up to `limit` of those counted more than once."""
    commonest = np.argsort(-counts, kind="stable")[:limit]
    return sorted({*commonest[counts[commonest] > 1].tolist(), *map(int, needed)})
