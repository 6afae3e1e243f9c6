"""Sets a round's objective from the parameters and the stream's noise."""

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, Longs, kernel
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows
from tsdt_stream._loss.losses import MAKE_OBJECTIVE
from tsdt_stream._loss.objective import ANY_SIZE, Objective, Sample
from tsdt_stream._online.parameters import OnlineParameters
from tsdt_stream._search.search import Style


def constrained(
    objective: Objective,
    parameters: OnlineParameters,
    schema: Schema,
    max_leaves: int,
    n_features: int,
) -> Objective:
    """The objective under the model's constraints, and a further limit on leaves."""
    max_leaves = min(max_leaves, int(parameters.max_leaves or ANY_SIZE))
    directions = schema.directions()
    by_column = [directions.get(name, 0) for name in schema.columns] if directions else []
    by_column += [0] * (n_features - len(by_column) if directions else 0)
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
    noise: float | None,
    n_splits: int,
    style: Style,
) -> Objective:
    """Where `noise` is None, the rows' misses give it. `n_splits` is the served tree's."""
    totals, squares, recent = np.zeros((3, len(costs)))
    missed = measure_rows(rows.labels, table.weights, rows.misses, costs, totals, squares, recent)
    n_features = max(len(table.categorical), 1)
    n_candidates = max(int(table.offsets[-1]) - 2 * n_features, 1)
    # A long search tries a split with many below it, and so finds the best flukes among pairs.
    n_together = 1 + style.is_thorough
    sample = Sample(totals, squares, costs, n_candidates, noise or missed, n_together, n_splits)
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
