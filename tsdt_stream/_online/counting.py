"""The kernel that every row goes through: predict it, count it, and watch for drift."""

from tsdt_stream._core.jit import Floats, Ints, Longs, Records, kernel
from tsdt_stream._data.window import Rows
from tsdt_stream._online.drift import has_drifted, rows_to_next_check
from tsdt_stream._online.leaves import Leaves, predict_and_count, rank_classes
from tsdt_stream._tree.predictor import Predictor, find_leaves


@kernel
def count_block(
    n_rows: int, at: int, age: int, n_suspect: int, n_watched: int, n_held: int,
    leaf_ids: Ints, forecasts: Floats,
    # Numba takes plain arrays far faster than named tuples, and this call is made most often.
    steps: Records, lookup: Ints,
    counts: Floats, scores: Floats, majority: Ints, margins: Floats,
    values: Floats, labels: Ints, weights: Floats, misses: Longs,
) -> tuple[int, bool]:  # fmt: skip
    """Count `n_rows` staged from position `at` of the window's buffer, or stop at a drift alarm.

    Return the rows counted, and whether there was an alarm. Before this block the concept had
    `age` rows, the window held `n_held`, and the last `n_suspect` could start an alarm. The test
    reads at most `n_watched` rows.
    """
    predictor, leaves = Predictor(steps, lookup), Leaves(counts, scores, majority, margins)
    rows = Rows(values, labels, weights, misses)
    done, drifted = 0, False
    while done < n_rows and not drifted:
        check = done + rows_to_next_check(age + done)
        start, done = at + done, min(check, n_rows)
        stop = at + done
        find_leaves(predictor, values[start:stop], leaf_ids)
        predict_and_count(leaves, rows, start, leaf_ids[: stop - start], forecasts[start - at :])
        if done == check:
            watched = misses[stop - min(n_watched, min(age, n_held) + done) : stop]
            drifted = has_drifted(watched, age + done, n_suspect + done)
    rank_classes(leaves)
    return done, drifted
