"""What the learner keeps for each class, apart from any one tree."""

import numpy as np

from tsdt_stream._core.jit import Records, record

CLASS = record(
    [
        ("cost", np.float64),  # of a miss, scaled so that the mean over the rows is 1
        ("n_seen", np.float64),  # its rows, halved now and then
        ("residual", np.float64),  # lately, its share less the share that was predicted
        # The losses of its rows in this concept, each measured before the row was learnt.
        ("n_losses", np.float64),
        ("loss_sum", np.float64),
        ("loss_squares", np.float64),
        # The mean and variance of the loss on its next row, if nothing has changed.
        ("expected", np.float64),
        ("variance", np.float64),
    ]
)


def with_one_more(classes: Records) -> Records:
    more = np.zeros(len(classes) + 1, CLASS)
    more[:-1], more["cost"][-1] = classes, 1.0
    return more
