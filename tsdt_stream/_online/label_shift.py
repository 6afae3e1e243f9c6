"""Label shift: class shares that move, as in a burst of events, while the tree stays right.

Each of a few trackers multiplies a class's odds by its recent count over its predicted count, with
its own length of memory. One is served only while it beats the plain tree's log loss on rows that
it has not seen. They cost time, so they sleep until a cheap test finds residuals correlated.
"""

import math
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Records, kernel, record
from tsdt_stream._online.leaves import Leaves
from tsdt_stream._online.runs import is_serial
from tsdt_stream._online.shrinkage import cheapest_answer

NO_TRACKER = -1
HORIZONS = (1.0, 2.0, 8.0, 64.0, 512.0)  # in rows
FIRST_SLOW = 3  # Faster ones would follow the last label of a small sorted batch.
_PRIOR_SHARE = 1 / 8  # A tracker's prior weighs this much of its horizon. It is empirical.
_RESIDUAL_RATE, DECAY = 1 / 64, 1 - 1 / 2048
_WAKING_Z, _SLEEPING_Z = 3.0, 1.0
_LEAST_LEAD = 10.0  # in nats: odds of 20,000 to 1
_COUNT, _PREDICTED = range(2)
_NOW, _BEFORE_RUN = range(2)

SHIFT = record(
    [
        ("agreement", np.float64),  # discounted: the residuals times the recent ones
        ("agreement_squares", np.float64),
        ("is_awake", np.int64),
        ("served", np.int64),  # a tracker, or NO_TRACKER
    ]
)


class Trackers(NamedTuple):
    """The arrays have a copy from before the current run, in case that turns out to be sorted."""

    shift: Records  # one record
    counts: Floats  # (2, n_trackers, 2, n_classes): discounted, as seen and as predicted
    leads: Floats  # (2, n_trackers): discounted, the nats saved


def new_trackers(n_classes: int) -> Trackers:
    shift = np.array([(0.0, 0.0, False, NO_TRACKER)], SHIFT)
    return Trackers(shift, np.zeros((2, len(HORIZONS), 2, n_classes)), np.zeros((2, len(HORIZONS))))


@kernel
def add_residual(
    trackers: Trackers, classes: Records, proba: Floats, label: int, weight: float, is_new: bool
) -> None:
    """Add a row to the score test that wakes the trackers. Its weight is about 1 on average."""
    agreement, rate = classes[label].residual, min(weight * _RESIDUAL_RATE, 1.0)
    for each in range(len(proba)):
        own = classes[each]
        agreement -= proba[each] * own.residual
        own.residual -= rate * (own.residual + proba[each])
    classes[label].residual += rate
    shift, term = trackers.shift[0], weight * agreement * is_new
    shift.agreement = DECAY * shift.agreement + term
    shift.agreement_squares = DECAY**2 * shift.agreement_squares + term * term


@kernel
def track(
    trackers: Trackers, runs: Records, proba: Floats, label: int, weight: float, is_new: bool
) -> None:
    """Score each tracker on a row, unless that is a repeat, and then let it learn the row."""
    run = runs[0]
    if run.length == 1:
        _copy(trackers, _NOW, _BEFORE_RUN, 0)
    if run.n_sorted == 1:
        _copy(trackers, _BEFORE_RUN, _NOW, FIRST_SLOW)
    if run.n_sorted > 0:
        return
    for tracker in range(len(HORIZONS)):
        counts, total = trackers.counts[_NOW, tracker], 0.0
        own, kept = _ratio(counts, tracker, label), max(1.0 - weight / HORIZONS[tracker], 0.0)
        for each in range(len(proba)):
            total += proba[each] * _ratio(counts, tracker, each)
            counts[_COUNT, each] *= kept
            counts[_PREDICTED, each] = kept * counts[_PREDICTED, each] + weight * proba[each]
        counts[_COUNT, label] += weight
        saved = weight * math.log(own / total) if is_new else 0.0
        trackers.leads[_NOW, tracker] = DECAY * trackers.leads[_NOW, tracker] + saved


@kernel
def choose_tracker(trackers: Trackers, runs: Records) -> bool:
    """Wake the trackers, serve the best, or put them to sleep. Return if another is now served."""
    shift = trackers.shift[0]
    spread, before = math.sqrt(shift.agreement_squares), shift.served
    if not shift.is_awake:
        if shift.agreement > _WAKING_Z * spread:
            shift.is_awake = True
            for at in range(trackers.counts.size):
                trackers.counts.flat[at] = 0.0
            for at in range(trackers.leads.size):
                trackers.leads.flat[at] = 0.0
        return False
    lead = serve_best(trackers, 0 if is_serial(runs) else FIRST_SLOW)
    shift.is_awake = lead > 1.0 or shift.agreement > _SLEEPING_Z * spread
    return bool(shift.served != before)


@kernel
def serve_best(trackers: Trackers, fastest: int) -> float:
    """Serve the tracker that leads, from this one on, if it leads by enough. Return its lead."""
    shift, leads, best, lead = trackers.shift[0], trackers.leads[_NOW], NO_TRACKER, 0.0
    for tracker in range(fastest, len(leads)):
        if leads[tracker] > lead:
            best, lead = tracker, leads[tracker]
    needed = _LEAST_LEAD if shift.served == NO_TRACKER else _LEAST_LEAD / 4
    shift.served = best if lead > needed else NO_TRACKER
    return lead


@kernel
def labels_persist(trackers: Trackers) -> bool:
    """Whether a fast tracker is served, so that neighbouring rows are far from independent."""
    return bool(NO_TRACKER < trackers.shift[0].served < FIRST_SLOW)


@kernel
def publish(leaves: Leaves, classes: Records, trackers: Trackers) -> float:
    """Set the served outputs. Return for how many rows they will do."""
    tracker = trackers.shift[0].served
    if tracker == NO_TRACKER:
        for node in range(len(leaves.proba)):
            leaves.served_answers[node] = leaves.answers[node]
            for label in range(len(classes)):
                leaves.served_proba[node, label] = leaves.proba[node, label]
        return math.inf
    counts = trackers.counts[_NOW, tracker]
    for node in range(len(leaves.proba)):
        proba, total = leaves.served_proba[node], 0.0
        for label in range(len(proba)):
            proba[label] = leaves.proba[node, label] * _ratio(counts, tracker, label)
            total += proba[label]
        for label in range(len(proba)):
            proba[label] /= total
        leaves.served_answers[node] = cheapest_answer(proba, classes)
    return HORIZONS[tracker] / 8.0 if tracker >= FIRST_SLOW else 0.0


@kernel
def _ratio(counts: Floats, tracker: int, label: int) -> float:
    prior = _PRIOR_SHARE * HORIZONS[tracker] / counts.shape[1]
    return float((counts[_COUNT, label] + prior) / (counts[_PREDICTED, label] + prior))


@kernel
def _copy(trackers: Trackers, source: int, target: int, first_kept: int) -> None:
    """The trackers before `first_kept` are cleared: their memory is shorter than a run."""
    for tracker in range(len(HORIZONS)):
        trackers.leads[target, tracker] = trackers.leads[source, tracker]
        old, new = trackers.counts[source, tracker], trackers.counts[target, tracker]
        for at in range(old.size):
            new.flat[at] = old.flat[at] if tracker >= first_kept else 0.0
