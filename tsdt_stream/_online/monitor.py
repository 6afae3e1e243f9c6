"""What watches the stream, apart from any one tree, and what sets the pace of its outputs."""

from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Records, record
from tsdt_stream._data.window import Rows
from tsdt_stream._loss.objective import ACCURACY, SQUARED_ERROR
from tsdt_stream._online.classes import CLASS, with_one_more
from tsdt_stream._online.drift import new_charts
from tsdt_stream._online.label_shift import Trackers, new_trackers
from tsdt_stream._online.level_shift import error_persistence
from tsdt_stream._online.runs import RUN

RECENT_ROWS = 1024
TALLY = record(
    [
        ("loss", np.int64),  # the one that chose the tree
        ("mean_weight", np.float64),
        ("typical_weight", np.float64),  # Σw² / Σw, the weight of one effective row
        ("raises_alarms", np.int64),
        # The weight still to be learnt before the outputs are worked out, and are served, anew.
        ("to_refresh", np.float64),
        ("to_publish", np.float64),
    ]
)


class Monitor(NamedTuple):
    tally: Records  # one record
    classes: Records
    charts: Records
    # Without weights, by the row's number modulo `RECENT_ROWS`. A regression keeps its errors here,
    # since the unit that turns them into losses changes.
    recent_losses: Floats
    runs: Records  # one record
    shift: Records  # These three are the `Trackers`.
    tracked: Floats
    leads: Floats

    @property
    def trackers(self) -> Trackers:
        return Trackers(*self[-3:])

    @property
    def persistence(self) -> float:
        """The rows that are worth one in a backtest."""
        return error_persistence(self.trackers) if self.tally["loss"][0] == SQUARED_ERROR else 1.0

    def with_another_class(self) -> "Monitor":
        tracked = np.pad(self.tracked, ((0, 0), (0, 0), (0, 0), (0, 1)))
        return self._replace(classes=with_one_more(self.classes), tracked=tracked)

    def note_rows(self, weights: Floats, class_sizes: Floats) -> None:
        """Take in the rows that a round has searched."""
        self.classes["n_searched"], self.classes["n_unsearched"] = class_sizes, 0.0
        tally, total = self.tally, weights.sum()
        tally["mean_weight"] = total / len(weights)
        tally["typical_weight"] = np.square(weights).sum() / total

    def start_from(self, rows: Rows) -> None:
        """Take in rows that it has not watched."""
        self.classes["n_seen"] = np.bincount(rows.labels, minlength=len(self.classes))
        self.runs["total"] = len(rows.labels)
        if len(rows.labels):
            self.note_rows(rows.weights, self.classes["n_seen"])

    def forget_losses(self) -> None:
        """Start the drift test afresh, for another concept or another loss."""
        self.charts.fill(0)
        for field in ("n_losses", "loss_sum", "loss_squares"):
            self.classes[field] = 0.0


def new_monitor(n_classes: int = 0) -> Monitor:
    tally, classes, runs = np.zeros(1, TALLY), np.zeros(n_classes, CLASS), np.zeros(1, RUN)
    tally[0], classes["cost"], runs["label"] = (ACCURACY, 1.0, 1.0, True, 0.0, 0.0), 1.0, -1
    return Monitor(
        tally, classes, new_charts(), np.zeros(RECENT_ROWS), runs, *new_trackers(n_classes)
    )
