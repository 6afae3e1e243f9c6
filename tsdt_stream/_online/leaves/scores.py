"""How the answers of class leaves have fared, each given before its label was seen."""

import math

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, Longs, kernel
from tsdt_stream._core.posterior import beta_moments
from tsdt_stream._data.window import Latest
from tsdt_stream._stream.listener import NO_GUESS
from tsdt_stream._tree.figures.rates import Rates


@kernel
def note_prediction(rates: Rates, rows: Latest, row: int, leaf: int, forecast: Floats) -> None:
    """Score a leaf's answer on a row. Unless it is empty, fill `forecast` as `Listener` says."""
    label, answer = np.uint32(rows.labels[row]), rates.answers[leaf]
    is_miss = np.uint32(label != answer)
    if row == 0:  # Only the stream's first row has none before it, and no prediction.
        rows.misses[row] = 0
    else:
        rows.misses[row] = rows.misses[row - 1] + is_miss
        rates.scores[leaf, is_miss] += 1.0
    if len(forecast) > 0:
        forecast[0] = float(answer) if row > 0 else float(NO_GUESS)
        forecast[1] = rates.proba[leaf, label]
        for column in range(len(forecast) - 2):
            forecast[2 + column] = rates.proba[leaf, column]


@kernel
def rescore(scores: Floats, leaf_ids: Ints, misses: Longs, first_scored: int) -> None:
    """Fill empty scores with the hits and misses of the rows from `first_scored` on."""
    for row in range(max(first_scored, 1), len(leaf_ids)):
        scores[np.uint32(leaf_ids[row]), np.uint32(misses[row] - misses[row - 1])] += 1.0


@kernel
def measure_slack(
    answers: Ints, leaf_ids: Ints, labels: Ints, misses: Longs, first_scored: int
) -> float:
    """By how many rows the scores, which earlier trees made, may misjudge this tree.

    At most by the rows that it would have called differently, on balance. But the search has
    seen those, so they count only as far as chance and the scores' own trend can explain them.
    """
    first, last = max(first_scored, 1), len(leaf_ids) - 1
    if first < 2:
        return 0.0
    n_scored, n_misses = last + 1 - first, misses[last] - misses[first - 1]
    n_wrong_now = 0
    for row in range(first, last + 1):
        n_wrong_now += answers[np.uint32(leaf_ids[row])] != labels[row]
    n_before = first // 2
    misses_before = misses[first - 1] - misses[first - 1 - n_before]
    trend = max(misses_before * n_scored / n_before - n_misses, 0.0)
    chance = n_scored * math.sqrt(beta_moments(float(n_scored - n_misses), float(n_misses))[1])
    return min(float(abs(n_misses - n_wrong_now)), chance + trend / 2)
