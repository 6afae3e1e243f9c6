"""Gathers all that looks wrong in the default learner's rows, constraints and tree."""

from collections.abc import Iterator

from tsdt_stream._core.jit import Floats
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows, Window
from tsdt_stream._online.constraints import doubtful_constraints
from tsdt_stream._online.diagnosis import (
    doubtful_classes,
    doubtful_features,
    doubtful_labels,
    doubtful_weights,
)
from tsdt_stream._online.drift.ladder import ALL
from tsdt_stream._online.drift.length import WindowLength
from tsdt_stream._online.grower import Grower
from tsdt_stream._online.parameters import OnlineParameters
from tsdt_stream._online.target_diagnosis import doubtful_order, doubtful_targets
from tsdt_stream._stream.contract import Finding
from tsdt_stream._stream.warnings import NOT_YET

_MANY_ROWS = 500


class Examiner:
    """It looks at the rows once for each round, since that takes far longer than learning one."""

    def __init__(self, parameters: OnlineParameters, schema: Schema) -> None:
        self._parameters, self._schema = parameters, schema
        self._counts: Floats | None = None  # Each round makes this array anew.
        self._of_rows: list[Finding] = []

    def findings(
        self, grower: Grower, rows: Rows, length: WindowLength, window: Window
    ) -> list[Finding]:
        served, schema, parameters = grower.served, self._schema, self._parameters
        if self._counts is not served.leaves.counts or served.leaves.scale["n_wild"].any():
            self._of_rows = [
                *doubtful_targets(rows, served, schema, length.start > 0),
                *doubtful_order(rows, parameters.label_delay),
                *doubtful_weights(rows),
                *doubtful_labels(schema.labels),
                *doubtful_features(rows, served, schema),
            ]
            self._counts = served.leaves.counts
        return [
            *doubtful_constraints(schema, parameters.min_leaf_rows, len(rows.labels)),
            *self._of_rows,
            *_rows_set_aside(length, window),
            *doubtful_classes(served, schema, parameters._costs, grower.loss),
        ]


def _rows_set_aside(length: WindowLength, window: Window) -> Iterator[Finding]:
    n_rows = window.stop - window.start
    n_counted = min(window.stop - length.start, length.n_counted, n_rows)
    if (n_aside := n_rows - n_counted) < max(n_counted, _MANY_ROWS):
        return
    cause = (
        "as the later ones contradict them"
        if length.rung == ALL
        else "as the stream keeps changing"
    )
    yield (
        (NOT_YET, "set aside"),
        f"since row {length.since + 1:,}, older rows are set aside, {cause}: the tree rests on "
        f"{n_counted:,} rows, and leaves out {n_aside:,}. They come back if the stream agrees with "
        "them again; if nothing should have changed, check the data from that row on",
    )
