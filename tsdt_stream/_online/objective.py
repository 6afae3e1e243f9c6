"""Chooses the loss, and sets a round's objective from the parameters and the stream's noise."""

import math
from dataclasses import dataclass

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, Longs, kernel
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows, Window
from tsdt_stream._loss.losses import MAKE_OBJECTIVE
from tsdt_stream._loss.objective import ACCURACY, ANY_SIZE, LOG_LOSS, Objective, Sample
from tsdt_stream._online.counted import CountedTree
from tsdt_stream._online.parameters import OnlineParameters
from tsdt_stream._tree.flat import DOMINANT

_LEAST_MARGIN = 0.01  # A dominant share must fall by this, and by three standard deviations.
_SHORTEST_WAIT, _LONGEST_WAIT = 16, 16_384  # rows


@dataclass
class LossChoice:
    """Under "auto", the other loss must stay the right one while the stream doubles in length."""

    loss: int = ACCURACY
    switch_at: int | None = None  # as a count of rows seen
    next_review: int = 0

    def review(self, parameters: OnlineParameters, window: Window) -> None:
        n_seen = window.stop
        if not parameters._chooses_loss or n_seen < self.next_review:
            return
        rows, n_rows = window.rows(window.start), n_seen - window.start
        self.next_review = n_seen + n_rows // 32
        margin = max(3 * math.sqrt(DOMINANT * (1 - DOMINANT) / n_rows), _LEAST_MARGIN)
        is_dominated = _largest_share(rows) >= DOMINANT - margin * (self.loss == LOG_LOSS)
        wanted = LOG_LOSS if is_dominated else ACCURACY
        if wanted == self.loss:
            self.switch_at = None
        elif self.switch_at is None:
            self.switch_at = n_seen + min(max(n_seen, _SHORTEST_WAIT), _LONGEST_WAIT)
        elif n_seen >= self.switch_at:
            self.loss, self.switch_at = wanted, None


def loss_for_table(parameters: OnlineParameters, rows: Rows) -> int:
    is_dominated = parameters._chooses_loss and _largest_share(rows) >= DOMINANT
    return LOG_LOSS if is_dominated else parameters._first_loss


def _largest_share(rows: Rows) -> float:
    by_rows, by_weight = np.bincount(rows.labels), np.bincount(rows.labels, rows.weights)
    return float(max(by_rows.max() / len(rows.labels), by_weight.max() / by_weight.sum()))


def constrained(
    objective: Objective, parameters: OnlineParameters, schema: Schema, max_leaves: int
) -> Objective:
    """With the model's constraints, and this further limit on leaves."""
    max_leaves = min(max_leaves, int(parameters.max_leaves or ANY_SIZE))
    directions = schema.directions()
    by_column = [directions.get(name, 0) for name in schema.columns] if directions else []
    return objective._replace(
        max_depth=min(objective.max_depth, max_leaves - 1),
        max_leaves=max_leaves,
        min_leaf_rows=int(parameters.min_leaf_rows),
        directions=np.array(by_column, np.int32),
    )


def make_objective(
    parameters: OnlineParameters,
    loss: int,
    costs: Floats,
    rows: Rows,
    table: BinnedRows,
    *,
    is_thorough: bool,
    served: CountedTree,
) -> Objective:
    totals, squares, recent = np.zeros((3, len(costs)))
    missed = measure_rows(rows.labels, table.weights, rows.misses, costs, totals, squares, recent)
    noise, n_splits = served.noise or missed, len(served.structure.splits)
    n_features = max(len(table.categorical), 1)
    n_candidates = max(int(table.offsets[-1]) - 2 * n_features, 1)
    # A long search tries a split with many below it, and so finds the best flukes among pairs.
    sample = Sample(
        totals, squares, costs, n_features, n_candidates, noise, 1 + is_thorough, n_splits
    )
    charges = float(parameters.split_penalty), float(parameters.caution)
    return MAKE_OBJECTIVE[loss](sample, *charges, int(parameters.max_depth))


@kernel
def measure_rows(
    labels: Ints,
    weights: Floats,
    misses: Longs,
    costs: Floats,
    totals: Floats,
    squares: Floats,
    recent: Floats,
) -> float:
    """Sum the weights and their squares by class, and return the `noise` of a `Sample`."""
    errors = 0.0
    for row in range(len(labels)):
        label, weight = np.uint32(labels[row]), weights[row]
        totals[label] += weight
        squares[label] += weight * weight
        if row > len(labels) // 2:
            errors += costs[label] * weight * (misses[row] - misses[row - 1])
            recent[label] += costs[label] * weight
    total = largest = 0.0
    for cost in recent:
        total, largest = total + cost, max(largest, cost)
    return min((errors + 1) / (total - largest + 1), 1.0)
