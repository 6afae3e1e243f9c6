"""What a search maximises: right predictions, less the charges on splits and on small samples."""

import math
from typing import NamedTuple

import numpy as np

from tsdt_stream._jit import Floats, Ints, Longs, kernel
from tsdt_stream._settings import Settings
from tsdt_stream._window.index import Table
from tsdt_stream._window.window import Rows


class Objective(NamedTuple):
    split_cost: float  # lambda, in rows
    caution: float
    luck: float  # the charge on a split that is surely chance, in its branch's standard deviations
    doubt: float  # the log odds against a split being more than chance, before its evidence
    max_depth: int


def make_objective(settings: Settings, rows: Rows, table: Table, n_classes: int) -> Objective:
    n_rows, caution = float(table.weights.sum()), float(settings.caution)
    noise = measure_noise(rows.labels, table.weights, rows.misses, np.zeros(n_classes))
    n_candidates = max(int(table.offsets[-1]) - 2 * len(table.categorical), 1)
    # Near 1 only once many rows have shown no tree beating the majority class.
    hopelessness = noise**8 * n_rows / (n_rows + 500)
    return Objective(
        split_cost=float(settings.split_penalty * n_rows),
        caution=caution,
        luck=caution * (1.2 + 2 * hopelessness),
        # The more candidates and the more noise, the likelier that the best is a fluke.
        doubt=math.log(n_candidates) * noise if caution else -math.inf,
        max_depth=int(settings.max_depth),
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
