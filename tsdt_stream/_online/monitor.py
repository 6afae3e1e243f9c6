"""What watches the stream, apart from any one tree, and what sets the pace of its outputs."""

from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Records, record
from tsdt_stream._data.window import Rows
from tsdt_stream._loss.objective import ACCURACY
from tsdt_stream._online.alarms import new_charts
from tsdt_stream._online.classes import CLASS

RECENT_ROWS = 1024
TALLY = record(
    [
        ("loss", np.int64),  # the one that chose the tree
        ("typical_weight", np.float64),  # Σw² / Σw, the weight of one effective row
        (
            "to_refresh",
            np.float64,
        ),  # the weight to be learnt before all outputs are worked out anew
    ]
)


class Monitor(NamedTuple):
    tally: Records  # one record
    classes: Records
    charts: Records
    # Without weights, by the row's number modulo `RECENT_ROWS`. A regression keeps its errors here,
    # since the unit that turns them into losses changes.
    recent_losses: Floats

    def note_rows(self, rows: Rows) -> None:
        """Take in the rows that a round has searched."""
        sizes, weights = (
            np.bincount(rows.labels, minlength=len(self.classes)),
            rows.weights / rows.sizes,
        )
        self.classes["n_searched"], self.classes["n_unsearched"] = sizes, 0.0
        self.tally["typical_weight"] = np.square(weights).sum() / weights.sum()

    def forget_losses(self) -> None:
        """Start the drift test afresh, for another concept or another loss."""
        self.charts.fill(0)
        for field in ("n_losses", "loss_sum", "loss_squares"):
            self.classes[field] = 0.0


def new_monitor(n_classes: int = 0) -> Monitor:
    tally, classes = np.array([(ACCURACY, 1.0, 0.0)], TALLY), np.zeros(n_classes, CLASS)
    classes["cost"] = 1.0
    return Monitor(tally, classes, new_charts(), np.zeros(RECENT_ROWS))
