"""A tree with its leaves counted, as the learner holds it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, Longs
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows
from tsdt_stream._online.leaves import Leaves, new_leaves, recount
from tsdt_stream._tree.order import ordered_leaves
from tsdt_stream._tree.predictor import Predictor, make_predictor, route
from tsdt_stream._tree.structure import Structure


class CountedTree(NamedTuple):
    structure: Structure
    predictor: Predictor
    leaves: Leaves

    def route(self, rows: Rows) -> Ints:
        return route(self.predictor, rows.values)

    def losses_on(self, rows: Rows) -> Floats:
        """Each row's weighted loss."""
        losses: Floats = self.leaves.losses[self.route(rows), rows.labels] * rows.weights
        return losses

    def fill(self, rows: Rows, first_scored: int) -> Ints:
        """Count rows in the empty leaves, and return each row's."""
        leaf_ids = self.route(rows)
        recount(self.leaves, leaf_ids, *rows[1:], first_scored)
        return leaf_ids

    def recount_rows(self, rows: Rows) -> None:
        """Count the leaves' rows anew, and leave their weights and outputs as they are."""
        self.leaves.row_counts.fill(0.0)
        np.add.at(self.leaves.row_counts, (self.route(rows), rows.labels), 1.0)

    def needs_pooling(self) -> bool:
        """Whether the leaves' own rates are out of the order that `monotone` sets."""
        low, high = self.leaves.counts[self.leaves.pairs.T]
        return bool(len(low) and np.any(low[:, 1] * high[:, 0] > low[:, 0] * high[:, 1]))

    def surprises(self, rows: Rows) -> Longs:
        """The positions of the rows whose class is less likely than not."""
        return np.flatnonzero((self.leaves.proba < 0.5)[self.route(rows), rows.labels])


Grow = Callable[[Rows, Structure], CountedTree]  # finds a tree for some rows, starting from one


def uncounted(structure: Structure, schema: Schema) -> CountedTree:
    pairs = np.array(ordered_leaves(structure, schema.directions()), np.int32).reshape(-1, 2)
    leaves = new_leaves(structure, len(schema.classes), pairs)
    return CountedTree(structure, make_predictor(structure, schema), leaves)
