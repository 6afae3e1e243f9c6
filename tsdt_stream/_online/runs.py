"""Runs of one label, or of targets in order, which tell sorted rows from rows that changed."""

import math

import numpy as np

from tsdt_stream._core.jit import Floats, Records, kernel, record
from tsdt_stream._data.window import KEPT_UNPACKED, Latest

RUN = record(
    [
        ("label", np.int64),
        ("length", np.int64),
        ("share", np.float64),  # of its class, when it began; 0 if the class was new
        ("chance", np.float64),  # of so long a run, at that share
        ("n_sorted", np.int64),  # its rows since it became too long for chance
        ("longest_sorted", np.int64),  # of the finished runs that were too long for chance
        ("last_sorted", np.int64),  # the stream's number for the latest row of such a run
        ("total", np.float64),  # the sum of the classes' `n_seen`
        ("votes", np.float64),  # discounted: rows nearer the last row, less those nearer an older
    ]
)
# A shuffled stream has such a run once in some 100,000. Where the features too move slowly, runs
# are natural, and it takes far more. The second figure is empirical.
_LEAST_CHANCE, _LEAST_CHANCE_IF_SERIAL = math.exp(-12), math.exp(-80)
_HALVING_ROWS = 65_536
_MAX_FEATURES_COMPARED = 32
_VOTE_DECAY, _SERIAL_VOTES = 0.998, 64.0  # The votes on shuffled rows have a deviation of 16.
_SHORTEST_BATCH, _SHORTEST_TAKEOVER = 32, 256  # rows
# Targets that rise or fall so many times with no turn are suspect, and then sorted. With many ties,
# as in ratings, the first number will do in a run of twice the shortest batch.
_SUSPECT_STEPS, _SORTED_STEPS = 3, 12
_LONGEST_LULL = 1024  # rows


@kernel
def follow_run(runs: Records, classes: Records, label: int, number: int) -> None:
    """Take in the label of the stream's row of this number."""
    run, own = runs[0], classes[label]
    if label != run.label:
        run.longest_sorted = max(run.longest_sorted, run.length if run.n_sorted else 0)
        run.share = own.n_seen / max(run.total, 1.0) + max(own.residual, 0.0) * (own.n_seen > 0.0)
        run.label, run.length, run.chance, run.n_sorted = label, 0, 1.0, 0
    run.length += 1
    if run.n_sorted or run.chance < (_LEAST_CHANCE_IF_SERIAL if is_serial(runs) else _LEAST_CHANCE):
        run.n_sorted, run.last_sorted = run.n_sorted + 1, number
    else:
        run.chance *= min(run.share, 1.0)
    own.n_seen, run.total = own.n_seen + 1.0, run.total + 1.0
    if run.total > _HALVING_ROWS:
        run.total /= 2.0
        for each in range(len(classes)):
            classes[each].n_seen /= 2.0


@kernel
def follow_targets(runs: Records, step: float, number: int) -> None:
    """Take in the step to a row's target. A run's `label` is its direction; `votes`, its steps."""
    run, direction = runs[0], int(step > 0.0)
    if step != 0.0 and direction != run.label:
        run.longest_sorted = max(run.longest_sorted, run.length if run.n_sorted else 0)
        run.label, run.length, run.votes, run.n_sorted = direction, 0, 0.0, 0
    run.length, run.votes = run.length + 1, run.votes + (step != 0.0)
    needed = _SUSPECT_STEPS if run.length >= 2 * _SHORTEST_BATCH else _SORTED_STEPS
    if run.length >= _SHORTEST_BATCH and run.votes >= needed and (step != 0.0 or run.n_sorted):
        run.n_sorted += 1
        run.last_sorted = number if step != 0.0 else run.last_sorted


@kernel
def may_be_sorting(runs: Records) -> bool:
    """Whether the latest targets may be the start of a sorted batch."""
    return bool(runs[0].votes >= _SUSPECT_STEPS and runs[0].length < _SHORTEST_BATCH)


@kernel
def were_sorted_lately(runs: Records, number: int) -> bool:
    """Whether targets were in a sorted batch so lately that another may follow."""
    run = runs[0]
    lull = min(2 * max(run.longest_sorted, run.length * (run.n_sorted > 0)), _LONGEST_LULL)
    return bool(run.last_sorted > 0 and number - run.last_sorted <= lull)


@kernel
def is_serial(runs: Records) -> bool:
    """Whether rows of one class resemble their neighbours, as those of a time series do."""
    return bool(runs[0].votes > _SERIAL_VOTES)


@kernel
def seems_sorted(runs: Records) -> bool:
    """Whether the latest rows are a batch of one class, and not a class that has taken over."""
    run = runs[0]
    is_usual = run.length < max(_SHORTEST_TAKEOVER, 2 * run.longest_sorted)
    return bool(run.n_sorted > 0 and (run.share == 0.0 or is_usual))


def is_sorted_within(runs: Records, n_rows: int, n_seen: int) -> bool:
    """Whether long runs have come so lately that the latest rows may be part of a sorted batch."""
    run = runs[0]
    is_recent = run.last_sorted >= n_seen - n_rows - 2 * run.longest_sorted
    return bool(is_recent and max(run.longest_sorted, run.n_sorted) > _SHORTEST_BATCH)


@kernel
def vote(runs: Records, values: Floats, row: int, n_before: int) -> None:
    """Compare a row with the last and with an older one of its run. By chance, they are as near."""
    run = runs[0]
    lag = min(run.length - 1, n_before, KEPT_UNPACKED)
    if lag < 2:
        return
    lead = 0
    for column in range(min(values.shape[1], _MAX_FEATURES_COMPARED)):
        to_last = abs(values[row, column] - values[row - 1, column])
        to_older = abs(values[row, column] - values[row - lag, column])
        lead += int(to_last < to_older) - int(to_last > to_older)
    run.votes = _VOTE_DECAY * run.votes + int(lead > 0) - int(lead < 0)


@kernel
def is_repeat(rows: Latest, row: int) -> bool:
    """Whether a row is a copy of the one before, which tells nothing new of the stream."""
    for column in range(rows.values.shape[1]):
        value, last = rows.values[row, column], rows.values[row - 1, column]
        if value != last and not (math.isnan(value) and math.isnan(last)):
            return False
    if len(rows.targets) > 0:
        return bool(rows.targets[row] == rows.targets[row - 1])
    return bool(rows.labels[row] == rows.labels[row - 1])
