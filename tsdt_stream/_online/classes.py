"""What the learner keeps for each class, apart from any one tree."""

import numpy as np

from tsdt_stream._core.jit import Records, kernel, record

CLASS = record(
    [
        ("cost", np.float64),  # of a miss, scaled so that the mean over the rows is 1
        ("n_searched", np.float64),  # its rows in the last round, and those since
        ("n_unsearched", np.float64),
        # The losses of its rows in this concept, each measured before the row was learnt.
        ("n_losses", np.float64),
        ("loss_sum", np.float64),
        ("loss_squares", np.float64),
        # The mean and variance of the loss on its next row, if nothing has changed.
        ("expected", np.float64),
        ("variance", np.float64),
    ]
)


_LEAST_SURGE = 8.0  # rows, which by chance seldom come at twice their rate


@kernel
def has_surged(classes: Records) -> bool:
    """Whether a class has grown by half since the last round, and twice as fast as the stream."""
    n_searched = n_unsearched = 0.0
    for label in range(len(classes)):
        n_searched += classes[label].n_searched
        n_unsearched += classes[label].n_unsearched
    growth = max(0.5, 2.0 * n_unsearched / max(n_searched, 1.0))
    for label in range(len(classes)):
        if classes[label].n_unsearched >= max(growth * classes[label].n_searched, _LEAST_SURGE):
            return True
    return False


def with_one_more(classes: Records) -> Records:
    more = np.zeros(len(classes) + 1, CLASS)
    more[:-1], more["cost"][-1] = classes, 1.0
    return more
