"""Puts the default learner's rows, constraints and tree before the diagnostics."""

from collections.abc import Callable

from tsdt_stream._core.jit import Floats
from tsdt_stream._data.scalars import Name
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows, Window
from tsdt_stream._diagnostics.classes import on_answers
from tsdt_stream._diagnostics.findings import FEWEST_ROWS, NOT_YET, Finding
from tsdt_stream._diagnostics.rows import often_left_out, on_features, on_set_aside, on_weights
from tsdt_stream._diagnostics.schema import on_constraints
from tsdt_stream._diagnostics.targets import on_order
from tsdt_stream._loss.objective import ACCURACY
from tsdt_stream._online.drift.ladder import ALL
from tsdt_stream._online.drift.length import WindowLength
from tsdt_stream._online.grower import Grower
from tsdt_stream._online.leaves.base import CountedTree
from tsdt_stream._online.leaves.classes import ClassTree
from tsdt_stream._online.parameters import OnlineParameters
from tsdt_stream._tree.structure import NumericSplit


class Examiner:
    """Examines the rows once a round, since that takes far longer than learning a row."""

    def __init__(self, parameters: OnlineParameters, schema: Schema) -> None:
        self._parameters, self._schema = parameters, schema
        self._counts: Floats | None = None  # Each round makes this array anew.
        self._of_rows: list[Finding] = []
        self._left_out: tuple[Floats | None, list[Name]] = None, []

    def left_out(self, served: CountedTree, rows: Callable[[], Rows]) -> list[Name]:
        """The features in which the tree tells 0 from a gap, and rows have a gap for 0."""
        if self._left_out[0] is not served.counts.weights:
            splits = (s for s in served.structure.splits.values() if isinstance(s, NumericSplit))
            names = dict.fromkeys(s.feature for s in splits if s.child_for(0) != s.missing)
            self._left_out = served.counts.weights, often_left_out(names, rows(), self._schema)
        return self._left_out[1]

    def findings(
        self, grower: Grower, rows: Rows, length: WindowLength, window: Window, n_counted: int
    ) -> list[Finding]:
        served, schema, parameters = grower.served, self._schema, self._parameters
        if self._counts is not served.counts.weights or served.has_wild_rows:
            self._counts, self._of_rows = served.counts.weights, []
            self._of_rows += served.findings(rows, schema, follows_change=length.start > 0)
            self._of_rows += on_order(rows.targets) if parameters.label_delay is None else ()
            self._of_rows += [*on_weights(rows), *on_features(rows, schema)]
            top = grower.planner.top if len(rows) >= FEWEST_ROWS else None
            if shortfall := top and top.shortfall(rows, parameters.min_leaf_rows):
                self._of_rows.append(((NOT_YET, "fixed_splits"), shortfall))
        n_held = window.stop - window.start
        found = [*on_constraints(schema, parameters.min_leaf_rows, len(rows)), *self._of_rows]
        found += on_set_aside(n_held, n_counted, length.since, is_brief=length.rung != ALL)
        if isinstance(served, ClassTree):
            leaves, ranks = served.structure.leaves, grower.monitor.loss != ACCURACY
            sizes = served.counts.rows[leaves].sum(axis=0).tolist()
            answers = served.statistics.answers[leaves].tolist()
            found += on_answers(schema.labels, sizes, answers, parameters._costs, ranks=ranks)
        return found
