"""The kernel that every row goes through: predict it, watch for change, and count it."""

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, Longs, Records, kernel
from tsdt_stream._data.window import Latest
from tsdt_stream._loss.objective import SQUARED_ERROR
from tsdt_stream._loss.squared_error import row_loss
from tsdt_stream._online.classes import has_surged
from tsdt_stream._online.drift import (
    chart_loss,
    rows_since_change,
    rows_to_next_check,
    set_expectations,
    skip_row,
)
from tsdt_stream._online.label_shift import (
    NO_TRACKER,
    Trackers,
    add_residual,
    choose_tracker,
    labels_persist,
    publish,
    track,
)
from tsdt_stream._online.leaves import SERVED, Leaves, note_prediction
from tsdt_stream._online.level_shift import (
    choose_line,
    error_persistence,
    publish_level,
    track_level,
)
from tsdt_stream._online.means import add_target
from tsdt_stream._online.monitor import RECENT_ROWS, Monitor
from tsdt_stream._online.runs import (
    follow_run,
    follow_targets,
    is_repeat,
    may_be_sorting,
    seems_sorted,
    vote,
    were_sorted_lately,
)
from tsdt_stream._online.shrinkage import refresh_outputs
from tsdt_stream._tree.predictor import Predictor, find_leaves

# Outputs are worked out anew once the counts have grown by this share. Until then a prediction need
# not wait for the rows that are buffered.
_REFRESH_GROWTH = 1 / 64
_PERSISTENCE = 5.0  # Where labels persist, about this many rows are worth one. It is empirical.


@kernel
def count_block(
    n_rows: int, at: int, number: int, age: int, n_held: int, max_held: int, is_watching: bool,
    leaf_ids: Ints, forecasts: Floats,
    # Numba takes plain arrays far faster than named tuples, and this call is made most often.
    steps: Records, lookup: Ints,
    parents: Ints, counts: Floats, row_counts: Floats, scores: Floats, sizes: Floats, proba: Floats,
    answers: Ints, losses: Floats, served_proba: Floats, served_answers: Ints,
    pairs: Ints, pools: Ints, moments: Floats, scale: Records, lines: Floats,
    tally: Records, classes: Records, charts: Records, recent_losses: Floats, runs: Records,
    shift: Records, tracked: Floats, leads: Floats,
    values: Floats, labels: Ints, weights: Floats, misses: Longs, targets: Floats,
) -> tuple[int, int, bool, bool, float]:  # fmt: skip
    """Count `n_rows` staged from position `at` of the window, or stop at an alarm or a surge.

    The first has this `number` in the stream. Before it, the concept had `age` rows and the window
    `n_held`. Return the rows counted; those since the change if there was an alarm, or else 0;
    whether a class has surged or a target was wild; whether the served outputs have changed; and
    the weight that may be learnt before they next do.
    """
    predictor, rows = Predictor(steps, lookup), Latest(values, labels, weights, misses, targets)
    leaves = Leaves(
        parents, counts, row_counts, scores, sizes, proba, answers, losses, served_proba,
        served_answers, pairs, pools, moments, scale, lines,
    )  # fmt: skip
    monitor = Monitor(tally, classes, charts, recent_losses, runs, shift, tracked, leads)
    own, is_surge, is_published = tally[0], False, False
    done = n_changed = 0
    while done < n_rows and not (n_changed or is_surge):
        first, check = done, done + rows_to_next_check(age + done)
        done = min(check, n_rows)
        find_leaves(predictor, values[at + first : at + done], leaf_ids)
        for offset in range(first, done):
            row, leaf = int(np.uint32(at + offset)), int(np.uint32(leaf_ids[offset - first]))
            label, weight = np.uint32(labels[row]), weights[row]
            forecast = forecasts[offset if forecasts.size else 0]
            counts[leaf, label] += weight
            if len(targets) > 0:
                misses[row] = 0
                if len(forecast) > 0:
                    forecast[0] = moments[leaf, SERVED] if row > 0 else np.nan
                if is_watching and row > 0:
                    _watch_error(monitor, leaves, rows, row, leaf, number + offset)
                add_target(leaves, leaf, targets[row], weight)
            else:
                note_prediction(leaves, rows, row, leaf, forecast)
                if is_watching:
                    n_before = min(n_held + offset, max_held)
                    _watch(monitor, leaves, rows, row, leaf, number + offset, n_before)
            row_counts[leaf, label] += 1.0
            classes[label].n_unsearched += 1.0
            own.to_refresh -= weight
            own.to_publish -= weight
            if offset + 1 == check:
                is_surge = scale[0].n_wild > 0 if len(scale) else has_surged(classes)
                n_changed = _check(monitor, age + done) if is_watching else 0
            if min(own.to_refresh, own.to_publish) <= 0.0:
                update_outputs(leaves, monitor)
                is_published = True
    return done, n_changed, is_surge, is_published, min(own.to_refresh, own.to_publish)


@kernel
def _watch(
    monitor: Monitor, leaves: Leaves, rows: Latest, row: int, leaf: int, number: int, n_before: int
) -> None:
    tally, trackers = monitor.tally[0], Trackers(monitor.shift, monitor.tracked, monitor.leads)
    label, weight = int(np.uint32(rows.labels[row])), rows.weights[row]
    proba, loss = leaves.proba[leaf], leaves.losses[leaf, label]
    is_new = n_before == 0 or not is_repeat(rows, row)
    follow_run(monitor.runs, monitor.classes, label, number)
    monitor.recent_losses[np.uint32(number % RECENT_ROWS)] = loss
    if is_new and proba[label] > 0.0:  # The first row of a class had no chance.
        chart_loss(monitor.charts, monitor.classes, label, loss, weight)
    else:
        skip_row(monitor.charts)
    if proba[label] > 0.0:
        relative = min(weight / tally.typical_weight, 64.0)
        add_residual(trackers, monitor.classes, proba, label, relative, is_new)
        if monitor.shift[0].is_awake:
            if is_new:
                vote(monitor.runs, rows.values, row, n_before)
            track(trackers, monitor.runs, proba, label, relative, is_new)


@kernel
def _watch_error(
    monitor: Monitor, leaves: Leaves, rows: Latest, row: int, leaf: int, number: int
) -> None:
    error = rows.targets[row] - leaves.moments[leaf, SERVED]
    monitor.recent_losses[np.uint32(number % RECENT_ROWS)] = error
    follow_targets(monitor.runs, rows.targets[row] - rows.targets[row - 1], number)
    if were_sorted_lately(monitor.runs, number):
        _stop_following(monitor)
    elif is_repeat(rows, row):
        skip_row(monitor.charts)
    else:
        loss = row_loss(error, leaves.scale[0].unit)
        chart_loss(monitor.charts, monitor.classes, 0, loss, rows.weights[row])
        trackers = Trackers(monitor.shift, monitor.tracked, monitor.leads)
        relative = min(rows.weights[row] / monitor.tally[0].typical_weight, 64.0)
        track_level(leaves, trackers, leaf, rows.targets[row], relative)


@kernel
def _stop_following(monitor: Monitor) -> None:
    """What looked like a change in the targets was only their order."""
    for position in range(len(monitor.charts)):
        chart = monitor.charts[position]
        chart.excess = chart.loss = chart.expected = chart.squares = chart.n_rows = 0.0
    for tracker in range(monitor.leads.shape[1]):
        monitor.leads[0, tracker] = 0.0
    if monitor.shift[0].served != NO_TRACKER:
        monitor.shift[0].served, monitor.tally[0].to_publish = NO_TRACKER, 0.0


@kernel
def _check(monitor: Monitor, age: int) -> int:
    """Choose a tracker and test for drift. Return the rows since a change, or 0."""
    tally, trackers = monitor.tally[0], Trackers(monitor.shift, monitor.tracked, monitor.leads)
    is_regression = tally.loss == SQUARED_ERROR
    if choose_line(trackers) if is_regression else choose_tracker(trackers, monitor.runs):
        tally.to_publish = 0.0
    is_sorted = may_be_sorting(monitor.runs) if is_regression else seems_sorted(monitor.runs)
    if is_sorted or not tally.raises_alarms:
        return 0
    persistence = _PERSISTENCE if labels_persist(trackers) else 1.0
    persistence = error_persistence(trackers) if is_regression else persistence
    return rows_since_change(monitor.charts, age, tally.typical_weight, persistence)


@kernel
def update_outputs(leaves: Leaves, monitor: Monitor) -> None:
    """Publish the outputs, and first refresh them if that is due."""
    tally, trackers = monitor.tally[0], Trackers(monitor.shift, monitor.tracked, monitor.leads)
    if tally.to_refresh <= 0.0:
        tally.to_refresh = _REFRESH_GROWTH * refresh_outputs(leaves, monitor.classes, tally.loss)
        set_expectations(monitor.classes, leaves)
    if tally.loss == SQUARED_ERROR:
        tally.to_publish = tally.mean_weight * publish_level(leaves, trackers)
    else:
        tally.to_publish = tally.mean_weight * publish(leaves, monitor.classes, trackers)
