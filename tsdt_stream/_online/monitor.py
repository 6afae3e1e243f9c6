"""What watches the stream, apart from any one tree, and what sets the pace of its outputs."""

from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Records, kernel, record
from tsdt_stream._core.tallying import tally
from tsdt_stream._data.window import Rows
from tsdt_stream._loss.objective import ACCURACY
from tsdt_stream._online.alarms import new_charts

RECENT_ROWS = 1024
TALLY = record(
    [
        ("loss", np.int64),  # the one that chose the tree
        ("typical_weight", np.float64),  # Σw² / Σw, the weight of one effective row
        ("to_refresh", np.float64),  # the weight to be learnt before the next refresh
    ]
)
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


class Monitor(NamedTuple):
    tally: Records  # one record
    classes: Records
    charts: Records
    # Each answer's error, without its weight, by the row's number modulo `RECENT_ROWS`.
    recent_errors: Floats

    @property
    def loss(self) -> int:
        return int(self.tally["loss"][0])

    @property
    def costs(self) -> Floats:
        return self.classes["cost"].copy()

    def use_loss(self, loss: int) -> None:
        if loss != self.loss:
            self.tally["loss"] = loss
            self.forget_losses()

    def use_costs(self, costs: Floats) -> None:
        self.classes["cost"] = costs

    def reset_charts(self) -> None:
        self.charts.fill(0)

    def with_another_class(self) -> "Monitor":
        more = np.append(self.classes, new_monitor(1).classes).astype(CLASS)
        self.tally["to_refresh"] = 0.0
        return self._replace(classes=more)

    def note_rows(self, rows: Rows) -> None:
        """Take in the rows that a round has searched."""
        sizes = tally(rows.labels, len(self.classes))
        weights = rows.weights / rows.sizes if rows.is_thinned else rows.weights
        self.classes["n_searched"], self.classes["n_unsearched"] = sizes, 0.0
        self.tally["typical_weight"] = np.square(weights).sum() / weights.sum()

    def forget_losses(self) -> None:
        """Start the drift test afresh, for another concept or another loss."""
        self.reset_charts()
        for field in ("n_losses", "loss_sum", "loss_squares"):
            self.classes[field] = 0.0


def new_monitor(n_classes: int = 0) -> Monitor:
    classes = np.zeros(n_classes, CLASS)
    classes["cost"] = 1.0
    return Monitor(
        np.array([(ACCURACY, 1.0, 0.0)], TALLY), classes, new_charts(), np.zeros(RECENT_ROWS)
    )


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
