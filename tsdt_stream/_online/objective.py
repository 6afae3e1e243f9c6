"""Sets the charges of a round's objective, from the parameters and the stream's noise."""

import math

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, Longs, kernel
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._data.window import Rows
from tsdt_stream._online.parameters import OnlineParameters
from tsdt_stream._search.objective import Objective


def make_objective(
    parameters: OnlineParameters, rows: Rows, table: BinnedRows, n_classes: int
) -> Objective:
    n_rows, caution = float(table.weights.sum()), float(parameters.caution)
    noise = measure_noise(rows.labels, table.weights, rows.misses, np.zeros(n_classes))
    n_candidates = max(int(table.offsets[-1]) - 2 * len(table.categorical), 1)
    # The constants here are empirical, from `make bench` and from streams of pure noise. This
    # factor is near 1 only once many rows have shown no tree beating the majority class.
    no_signal = noise**8 * n_rows / (n_rows + 500)
    return Objective(
        split_cost=float(parameters.split_penalty * n_rows),
        caution=caution,
        selection_penalty=caution * (1.2 + 2 * no_signal),
        # The more candidates and the more noise, the likelier that the best is a fluke.
        prior_log_odds=math.log(n_candidates) * noise if caution else -math.inf,
        max_depth=int(parameters.max_depth),
    )


@kernel
def measure_noise(labels: Ints, weights: Floats, misses: Longs, by_class: Floats) -> float:
    """The recent errors, as a share of those that the majority class alone would make."""
    errors = total = largest = 0.0
    for row in range(len(labels) // 2 + 1, len(labels)):
        errors += weights[row] * (misses[row] - misses[row - 1])
        total += weights[row]
        by_class[np.uint32(labels[row])] += weights[row]
    for weight in by_class:
        largest = max(largest, weight)
    return min((errors + 1) / (total - largest + 1), 1.0)
