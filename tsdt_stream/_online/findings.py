"""Puts the default learner's rows, constraints and tree before the diagnostics."""

from tsdt_stream._core.jit import Floats
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows, Window
from tsdt_stream._diagnostics.classes import on_answers
from tsdt_stream._diagnostics.findings import Finding
from tsdt_stream._diagnostics.rows import on_features, on_set_aside, on_weights
from tsdt_stream._diagnostics.schema import on_constraints
from tsdt_stream._diagnostics.targets import on_order
from tsdt_stream._loss.objective import ACCURACY
from tsdt_stream._online.drift.ladder import ALL
from tsdt_stream._online.drift.length import WindowLength
from tsdt_stream._online.grower import Grower
from tsdt_stream._online.leaves.classes import ClassTree
from tsdt_stream._online.parameters import OnlineParameters


class Examiner:
    """Examines the rows once a round, since that takes far longer than learning a row."""

    def __init__(self, parameters: OnlineParameters, schema: Schema) -> None:
        self._parameters, self._schema = parameters, schema
        self._counts: Floats | None = None  # Each round makes this array anew.
        self._of_rows: list[Finding] = []

    def findings(
        self, grower: Grower, rows: Rows, length: WindowLength, window: Window
    ) -> list[Finding]:
        served, schema, parameters = grower.served, self._schema, self._parameters
        if self._counts is not served.counts.weights or served.has_wild_rows:
            self._counts, self._of_rows = served.counts.weights, []
            self._of_rows += served.findings(rows, schema, follows_change=length.start > 0)
            self._of_rows += on_order(rows.targets) if parameters.label_delay is None else ()
            self._of_rows += [*on_weights(rows), *on_features(rows, schema)]
        n_held = window.stop - window.start
        n_counted = min(window.stop - length.start, length.n_counted, n_held)
        found = [*on_constraints(schema, parameters.min_leaf_rows, len(rows)), *self._of_rows]
        found += on_set_aside(n_held, n_counted, length.since, is_brief=length.rung != ALL)
        if isinstance(served, ClassTree):
            leaves, ranks = served.structure.leaves, grower.monitor.loss != ACCURACY
            sizes = served.counts.rows[leaves].sum(axis=0).tolist()
            answers = served.statistics.answers[leaves].tolist()
            found += on_answers(schema.labels, sizes, answers, parameters._costs, ranks=ranks)
        return found
