"""Level shift: targets that rise or fall together, as with the seasons, while the tree stays right.

Each slow tracker fits a line from the tree's predictions to its recent errors. One is served
only while it beats the plain tree on rows that it has not seen. No line turns the leaves' order.
"""

import math

from tsdt_stream._core.jit import Floats, Ints, kernel
from tsdt_stream._online.label_shift import (
    DECAY,
    FIRST_SLOW,
    HORIZONS,
    Trackers,
    serve_best,
)
from tsdt_stream._online.leaves import MEAN, PREDICTION, SERVED, SQUARES, Leaves

# A line's discounted sums. Its predictions are taken about the centre of the leaves' scale.
_WEIGHT, _PREDICTED, _PREDICTED_SQUARES, _ERRORS, _PRODUCTS = range(5)
_PRIOR_SHARE = 1 / 8  # A prior of no shift weighs this much of a tracker's horizon.
_LARGEST_ERROR = 4.0  # in units of the usual error
_REPLAYED_ROWS = int(4 * HORIZONS[-1])
_MOST_CORRELATED = 0.8


@kernel
def track_level(
    leaves: Leaves, trackers: Trackers, leaf: int, target: float, weight: float
) -> None:
    """Score each tracker on a row, and then let it learn the row. The weight is about 1."""
    scale, shift = leaves.scale[0], trackers.shift[0]
    predicted, error = _centred(leaves, leaf, target)
    for tracker in range(FIRST_SLOW, len(HORIZONS) if scale.unit > 0.0 else 0):
        offset, slope = _line(leaves, tracker)
        step = (offset + slope * predicted) / scale.unit
        saved = weight * step * (error / scale.unit - step / 2.0)
        trackers.leads[0, tracker] = DECAY * trackers.leads[0, tracker] + saved
        _add(leaves.lines[tracker - FIRST_SLOW], HORIZONS[tracker], predicted, error, weight)
    sign = 1.0 * (error > 0.0) - 1.0 * (error < 0.0)
    shift.agreement = DECAY * shift.agreement + sign * scale.last_sign
    shift.agreement_squares = DECAY * shift.agreement_squares + 1.0
    scale.last_sign = sign


@kernel
def replay_level(
    leaves: Leaves, leaf_ids: Ints, targets: Floats, weights: Floats, typical_weight: float
) -> None:
    """Fit the lines to the latest errors of a tree that is newly counted."""
    leaves.scale[0].centre = leaves.moments[0, MEAN]
    for row in range(max(len(targets) - _REPLAYED_ROWS, 0), len(targets)):
        predicted, error = _centred(leaves, leaf_ids[row], targets[row])
        weight = min(weights[row] / typical_weight, HORIZONS[FIRST_SLOW])
        for tracker in range(FIRST_SLOW, len(HORIZONS)):
            _add(leaves.lines[tracker - FIRST_SLOW], HORIZONS[tracker], predicted, error, weight)


@kernel
def choose_line(trackers: Trackers) -> bool:
    """Serve the best tracker, or none. Return whether another is now served."""
    before = trackers.shift[0].served
    serve_best(trackers, FIRST_SLOW)
    return bool(trackers.shift[0].served != before)


@kernel
def error_persistence(trackers: Trackers) -> float:
    """The rows that are worth one, by how often an error has the sign of the one before."""
    shift = trackers.shift[0]
    agreement = max(shift.agreement - 2.0 * math.sqrt(shift.agreement_squares), 0.0)
    correlation = math.sin(math.pi / 2.0 * agreement / max(shift.agreement_squares, 1.0))
    correlation = min(correlation, _MOST_CORRELATED)
    return (1.0 + correlation) / (1.0 - correlation)


@kernel
def publish_level(leaves: Leaves, trackers: Trackers) -> float:
    """Set the served predictions. Return for how many rows they will do."""
    tracker, scale, moments = trackers.shift[0].served, leaves.scale[0], leaves.moments
    if tracker < FIRST_SLOW:
        for node in range(len(moments)):
            moments[node, SERVED] = moments[node, PREDICTION]
        return math.inf
    offset, slope = _line(leaves, tracker)
    for node in range(len(moments)):
        shifted = (1.0 + slope) * (moments[node, PREDICTION] - scale.centre) + offset
        # A demand that was never below zero must not be shifted there.
        moments[node, SERVED] = min(max(scale.centre + shifted, scale.floor), scale.ceiling)
    return HORIZONS[tracker] / 8.0


@kernel
def _centred(leaves: Leaves, leaf: int, target: float) -> tuple[float, float]:
    """A row's prediction, about the centre; and its error, held within bounds."""
    scale, prediction = leaves.scale[0], leaves.moments[leaf, PREDICTION]
    largest = _LARGEST_ERROR * scale.unit
    return prediction - scale.centre, min(max(target - prediction, -largest), largest)


@kernel
def _add(line: Floats, horizon: float, predicted: float, error: float, weight: float) -> None:
    kept = 1.0 - weight / horizon
    line[_WEIGHT] = kept * line[_WEIGHT] + weight
    line[_PREDICTED] = kept * line[_PREDICTED] + weight * predicted
    line[_PREDICTED_SQUARES] = kept * line[_PREDICTED_SQUARES] + weight * predicted * predicted
    line[_ERRORS] = kept * line[_ERRORS] + weight * error
    line[_PRODUCTS] = kept * line[_PRODUCTS] + weight * predicted * error


@kernel
def _line(leaves: Leaves, tracker: int) -> tuple[float, float]:
    """A tracker's offset and slope, by ridge regression."""
    line, prior = leaves.lines[tracker - FIRST_SLOW], _PRIOR_SHARE * HORIZONS[tracker]
    share = 1.0 / (line[_WEIGHT] + prior)
    spread = line[_PREDICTED_SQUARES] - share * line[_PREDICTED] ** 2
    spread += prior * leaves.moments[0, SQUARES] / leaves.counts[0, 0]
    covariance = line[_PRODUCTS] - share * line[_PREDICTED] * line[_ERRORS]
    slope = max(covariance / spread, -1.0) if spread > 0.0 else 0.0
    return share * (line[_ERRORS] - slope * line[_PREDICTED]), slope
