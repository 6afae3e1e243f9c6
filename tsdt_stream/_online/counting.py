"""The kernel that every row goes through: predict it, watch for change, and count it."""

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, Longs, Records, kernel
from tsdt_stream._data.window import Latest
from tsdt_stream._loss.squared_error import row_loss
from tsdt_stream._online.alarms import (
    chart_loss,
    rows_since_change,
    rows_to_next_check,
    set_expectations,
)
from tsdt_stream._online.leaves import PREDICTION, Leaves, note_prediction
from tsdt_stream._online.means import add_target
from tsdt_stream._online.monitor import RECENT_ROWS, Monitor, has_surged
from tsdt_stream._online.shrinkage import refresh_leaf, refresh_outputs
from tsdt_stream._tree.predictor import Predictor, find_leaves


@kernel
def count_block(
    n_rows: int, at: int, number: int, age: int, is_watching: bool,
    leaf_ids: Ints, forecasts: Floats,
    # Numba takes plain arrays far faster than named tuples, and this call is made most often.
    steps: Records, lookup: Ints,
    parents: Ints, counts: Floats, row_counts: Floats, scores: Floats, sizes: Floats, proba: Floats,
    answers: Ints, losses: Floats, patience: Floats, pairs: Ints, pools: Ints,
    moments: Floats, scale: Records,
    tally: Records, classes: Records, charts: Records, recent_losses: Floats,
    values: Floats, labels: Ints, weights: Floats, misses: Longs, targets: Floats,
) -> tuple[int, int, bool, bool]:  # fmt: skip
    """Count `n_rows` staged from position `at` of the window, or stop at an alarm or a surge.

    The first has this `number` in the stream. Before it, the concept had `age` rows. Return the
    rows counted; those since the change if there was an alarm, or else 0; whether a class has
    surged or a target was wild; and whether any outputs have changed.
    """
    predictor, rows = Predictor(steps, lookup), Latest(values, labels, weights, misses, targets)
    leaves = Leaves(
        parents, counts, row_counts, scores, sizes, proba, answers, losses, patience, pairs, pools,
        moments, scale,
    )  # fmt: skip
    monitor = Monitor(tally, classes, charts, recent_losses)
    state, is_surge, is_refreshed = tally[0], False, False
    done = n_changed = 0
    while done < n_rows and not (n_changed or is_surge):
        first, check = done, done + rows_to_next_check(age + done)
        done = min(check, n_rows)
        find_leaves(predictor, values[at + first : at + done], leaf_ids)
        for offset in range(first, done):
            row, leaf = int(np.uint32(at + offset)), int(np.uint32(leaf_ids[offset - first]))
            label, weight = np.uint32(labels[row]), weights[row]
            forecast = forecasts[offset if forecasts.size else 0]
            if is_watching and row > 0:
                _watch(monitor, leaves, rows, row, leaf, number + offset)
            counts[leaf, label] += weight
            if len(targets) > 0:
                misses[row] = 0
                if len(forecast) > 0:
                    forecast[0] = moments[leaf, PREDICTION] if row > 0 else np.nan
                add_target(leaves, leaf, targets[row], weight)
            else:
                note_prediction(leaves, rows, row, leaf, forecast)
            row_counts[leaf, label] += 1.0
            classes[label].n_unsearched += 1.0
            state.to_refresh -= weight
            patience[leaf] -= weight
            if state.to_refresh <= 0.0:
                update_outputs(leaves, monitor)
                is_refreshed = True
            elif patience[leaf] <= 0.0:
                refresh_leaf(leaves, classes, state.loss, leaf)
                is_refreshed = True
        if done == check:
            is_surge = scale[0].n_wild > 0 if len(scale) else has_surged(classes)
            if is_watching:
                n_changed = rows_since_change(charts, age + done, state.typical_weight)
    return done, n_changed, is_surge, is_refreshed


@kernel
def _watch(
    monitor: Monitor, leaves: Leaves, rows: Latest, row: int, leaf: int, number: int
) -> None:
    """Keep the loss of a row's answer, and add it to the charts."""
    label, slot = int(np.uint32(rows.labels[row])), np.uint32(number % RECENT_ROWS)
    if len(rows.targets) > 0:
        monitor.recent_losses[slot] = error = rows.targets[row] - leaves.moments[leaf, PREDICTION]
        loss = row_loss(error, leaves.scale[0].unit)
    else:
        monitor.recent_losses[slot] = loss = leaves.losses[leaf, label]
    chart_loss(monitor.charts, monitor.classes, label, loss, rows.weights[row])


@kernel
def update_outputs(leaves: Leaves, monitor: Monitor) -> None:
    tally = monitor.tally[0]
    tally.to_refresh = refresh_outputs(leaves, monitor.classes, tally.loss)
    set_expectations(monitor.classes, leaves)
