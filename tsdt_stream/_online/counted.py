"""A tree with its leaves counted, as the learner holds it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, Longs
from tsdt_stream._data.binning import Bins
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.targets import tame_range
from tsdt_stream._data.window import Rows
from tsdt_stream._loss.squared_error import row_losses
from tsdt_stream._online.leaves import (
    MEAN,
    PREDICTION,
    Leaves,
    list_counted,
    new_leaves,
    recount,
    with_moments,
)
from tsdt_stream._online.means import recount_targets
from tsdt_stream._search.polishing import polish
from tsdt_stream._tree.order import ordered_leaves
from tsdt_stream._tree.predictor import Predictor, make_predictor, route
from tsdt_stream._tree.structure import Structure

_POLISHING_PASSES = 3  # The last tells apart values that are 1/4096 of a bin from each other.
# Below this, a probability says more of how it was shrunk than of its rows.
_LEAST_PROBABILITY = 1e-3
STARVED_SHARE = 1 / 8  # of the rows that a leaf's past leads one to expect
_SURPRISING_ERROR = 2.0  # in units of the usual error


class CountedTree(NamedTuple):
    structure: Structure
    predictor: Predictor
    leaves: Leaves

    @property
    def is_regression(self) -> bool:
        return len(self.leaves.moments) > 0

    @property
    def predictions(self) -> Floats:
        """A regression's, by node."""
        return self.leaves.moments[:, PREDICTION]

    @property
    def unit(self) -> float:
        return float(self.leaves.scale["unit"][0])

    @property
    def noise(self) -> float | None:
        """To two figures, so that the rounding of large targets does not reach the search."""
        return float(f"{self.leaves.scale['noise'][0]:.2g}") if self.is_regression else None

    def route(self, rows: Rows) -> Ints:
        return route(self.predictor, rows.values)

    def losses_in(self, leaf_ids: Ints, rows: Rows) -> Floats:
        """Each row's loss in its leaf, without its weight."""
        if self.is_regression:
            return self.losses_of(rows.targets - self.predictions[leaf_ids])
        return self.leaves.losses[leaf_ids, rows.labels]

    def log_losses_in(self, leaf_ids: Ints, rows: Rows) -> Floats:
        """The same by the probabilities, whichever loss chose the tree."""
        if self.is_regression:
            return self.losses_in(leaf_ids, rows)
        return np.asarray(
            -np.log(self.leaves.proba[leaf_ids, rows.labels].clip(_LEAST_PROBABILITY))
        )

    def losses_of(self, errors: Floats) -> Floats:
        row_losses(errors, self.unit, losses := np.empty(len(errors)))
        return losses

    def polished(self, rows: Rows, bins: Bins) -> Structure:
        """With each threshold moved to where it loses least on the rows."""
        losses = self.leaves.losses
        if self.is_regression:
            losses = self.predictions[:, None].copy()
            rows = replace(rows, targets=rows.targets.clip(*tame_range(rows.targets)))
        return polish(self.structure, self.predictor, losses, rows, bins, _POLISHING_PASSES)

    def emptied(self, schema: Schema) -> "CountedTree":
        return self._replace(leaves=_empty_leaves(self.structure, schema, self.leaves.pairs))

    def fill(self, rows: Rows, leaf_ids: Ints, length: int, least: int) -> None:
        """Count the latest `length` rows in the empty leaves, and at least `least` in each."""
        places, n_nodes = np.arange(len(rows)), len(self.structure.nodes)
        if length < len(rows):
            overall, latest = (
                np.bincount(ids, None, n_nodes) for ids in (leaf_ids, leaf_ids[-length:])
            )
            # No new row contradicts a leaf that gets hardly any, so it keeps more of its own.
            is_starved = latest * len(rows) < STARVED_SHARE * overall * length
            wanted = np.maximum(least, length * is_starved // 4).astype(np.int32)
            places = places[list_counted(leaf_ids, length, wanted, places) :]
        recount(self.leaves, places, leaf_ids, rows.labels, rows.weights, rows.merged)
        if self.is_regression:
            scale = self.leaves.scale
            scale["lowest"], scale["highest"] = tame_range(rows.targets)
            recount_targets(self.leaves, places, leaf_ids, rows.targets, rows.weights)

    def recount_rows(self, rows: Rows) -> None:
        """Count the leaves' rows anew, and leave their weights and outputs as they are."""
        self.leaves.row_counts.fill(0.0)
        np.add.at(self.leaves.row_counts, (self.route(rows), rows.labels), 1.0)

    def needs_pooling(self) -> bool:
        """Whether the leaves' own rates or means are out of the order that `monotone` sets."""
        if self.is_regression:
            return bool(np.greater(*self.leaves.moments[self.leaves.pairs.T, MEAN]).any())
        low, high = self.leaves.counts[self.leaves.pairs.T]
        return bool(len(low) and np.any(low[:, 1] * high[:, 0] > low[:, 0] * high[:, 1]))

    def surprises(self, rows: Rows) -> Longs:
        """The positions of the rows whose class is less likely than not, or that are far off."""
        if self.is_regression:
            errors = rows.targets - self.predictions[self.route(rows)]
            return np.flatnonzero(np.abs(errors) > _SURPRISING_ERROR * self.unit)
        return np.flatnonzero((self.leaves.proba < 0.5)[self.route(rows), rows.labels])


def uncounted(structure: Structure, schema: Schema) -> CountedTree:
    pairs = np.array(ordered_leaves(structure, schema.directions()), np.int32).reshape(-1, 2)
    leaves = _empty_leaves(structure, schema, pairs)
    return CountedTree(structure, make_predictor(structure, schema), leaves)


def _empty_leaves(structure: Structure, schema: Schema, pairs: Ints) -> Leaves:
    leaves = new_leaves(structure, schema.n_counts, pairs)
    return with_moments(leaves) if schema.is_regression else leaves
