"""How the values of each tested feature fall into a few cells. A profile holds no row's value."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Longs
from tsdt_stream._data.scalars import Name, Scalar, as_category
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows
from tsdt_stream._tree.structure import CategoricalSplit, NumericSplit, Structure

MISSING, UNLISTED, FIRST_KNOWN = range(3)  # cells
_MOST_ROWS = 8192  # Their shares are then far surer than those of the rows that are watched.
_QUANTILES = 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99


class Spread(NamedTuple):
    """One feature's cells: the missing, the unlisted, and then ranges or groups of categories."""

    cuts: list[float]
    # Each cell's rows, and its weight scaled to the same sum. Either may stand for the traffic.
    rows: list[float]
    weights: list[float]
    n_lone: float  # rows whose category no other has, which tell how often a new one comes


Profile = list[Spread]  # in the order of the structure's features


def token_of(category: Scalar | None) -> float:
    """A number that stands for a category while this process runs, however long its text is."""
    if type(category) is float:
        category = as_category(category) if category == category else None
    return math.nan if category is None else float(hash((category, category == -1)))


def groups_of(structure: Structure, feature: Name) -> list[list[Scalar]]:
    """The listed categories, in groups that every test sends one way."""
    splits = [s for s in structure.splits.values() if isinstance(s, CategoricalSplit)]
    routes = [
        ({c: child for child, group in enumerate(split.categories) for c in group}, split.other)
        for split in splits
        if split.feature == feature
    ]
    groups: dict[tuple[int, ...], list[Scalar]] = {}
    for category in structure.features[feature] or ():
        way = tuple(children.get(category, other) for children, other in routes)
        groups.setdefault(way, []).append(category)
    return list(groups.values())


def cells_of_numbers(values: Floats, cuts: list[float]) -> Longs:
    return np.where(np.isnan(values), MISSING, FIRST_KNOWN + np.searchsorted(cuts, values))


def cells_of_tokens(tokens: Floats, cells: Mapping[float, int]) -> Longs:
    distinct, places = np.unique(tokens, return_inverse=True)
    found = [
        cells.get(token, UNLISTED) if token == token else MISSING for token in distinct.tolist()
    ]
    return np.array(found, np.int64)[places]


def cells_by_token(groups: list[list[Scalar]]) -> dict[float, int]:
    return {token_of(c): cell for cell, group in enumerate(groups, FIRST_KNOWN) for c in group}


def profile_of(structure: Structure, schema: Schema, rows: Rows) -> Profile:
    """`structure` is as it is written. A feature that the rows lack gets cells with no rows."""
    # Steps of the golden ratio cover the rows evenly, and fall in with no period of theirs.
    steps = np.arange(_MOST_ROWS) * 0.6180339887498949 % 1
    places = np.unique((steps * len(rows)).astype(np.int64)) if len(rows) else np.empty(0, int)
    sizes, weights = rows.sizes[places], rows.weights[places]
    shares = [each * (len(places) / max(each.sum(), 1e-300)) for each in (sizes, weights)]
    profile = []
    for name, categories in structure.features.items():
        is_held = name in schema.columns and (categories is None) != (name in schema.lookups)
        values = rows.values.column(schema.columns[name])[places] if is_held else np.empty(0)
        if categories is None:
            cuts, n_lone = _cuts(values, structure, name), 0.0
            cells, n_known = cells_of_numbers(values, cuts), len(cuts) + 1
        else:
            groups, known = groups_of(structure, name), schema.lookups.get(name, {})
            listed = cells_by_token(groups)
            by_code = {code: listed.get(token_of(c), UNLISTED) for c, code in known.items()}
            cells, n_known, cuts = cells_of_tokens(values, by_code), len(groups), []
            n_lone = float(np.count_nonzero(np.unique(values, return_counts=True)[1] == 1))
        sums = (np.bincount(cells, each[: len(cells)], FIRST_KNOWN + n_known) for each in shares)
        by_rows, by_weights = (each.round(3).tolist() for each in sums)
        profile.append(Spread(cuts, by_rows, by_weights, n_lone))
    return profile


def _cuts(values: Floats, structure: Structure, feature: Name) -> list[float]:
    """The thresholds, and round numbers near some quantiles, which show a change of unit."""
    splits = (split for split in structure.splits.values() if isinstance(split, NumericSplit))
    cuts = {split.threshold for split in splits if split.feature == feature}
    if len(present := np.sort(values[np.isfinite(values)])):
        marks = present[(np.array(_QUANTILES) * len(present)).astype(int)].tolist()
        if 0 < (width := marks[-1] - marks[0]) < 1e300:
            digits = 2 - math.floor(math.log10(width))
            cuts |= {round(mark, digits) for mark in marks}
    return sorted(cuts)
