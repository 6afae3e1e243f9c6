"""The stream's loop: predict, count and keep each row, and decide when to search which rows."""

from bisect import bisect_right
from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.jit import Floats, Longs
from tsdt_stream._core.pauses import pause
from tsdt_stream._core.savepoint import Restore, savepoint
from tsdt_stream._data.binning import MAX_CUTS
from tsdt_stream._data.kinds import Kind, is_number
from tsdt_stream._data.recoding import make_numeric
from tsdt_stream._data.scalars import Name, Scalar
from tsdt_stream._data.schema import Schema, TargetSchema
from tsdt_stream._data.window import Rows, Window, longest_unpacked
from tsdt_stream._diagnostics.findings import Finding
from tsdt_stream._loss.objective import SQUARED_ERROR
from tsdt_stream._online.alarms import rows_to_next_check
from tsdt_stream._online.budget import OnlineBudget
from tsdt_stream._online.drift.backtest import Delay
from tsdt_stream._online.drift.ladder import stride
from tsdt_stream._online.drift.length import Scene, WindowLength
from tsdt_stream._online.findings import Examiner
from tsdt_stream._online.grower import ALL_ROWS, Grower
from tsdt_stream._online.leaves.base import CountedTree
from tsdt_stream._online.loss_choice import LossChoice
from tsdt_stream._online.parameters import OnlineParameters
from tsdt_stream._online.prospects import draw_prospects
from tsdt_stream._online.retention import SHORTEST_WINDOW, retain
from tsdt_stream._online.schedule import Schedule
from tsdt_stream._online.written import make_room, unordered_features
from tsdt_stream._search.search import NO_LEADS, foresee_search
from tsdt_stream._stream.contract import Memo, Rival
from tsdt_stream._stream.listener import MAX_FORECAST_CLASSES, Change, Listener
from tsdt_stream._tree.structure import Structure
from tsdt_stream._tree.tree import Tree

# Sums of weights are rounded, so the buffer is flushed a little before the outputs are due.
_ROUNDING_MARGIN = 0.999
_NO_FORECASTS = np.empty((1, 0))


class OnlineLearner:
    """The default `StreamLearner`."""

    def __init__(self, parameters: OnlineParameters, schema: Schema | None = None) -> None:
        self.parameters = parameters
        is_regression = parameters._first_loss == SQUARED_ERROR
        self.budget = OnlineBudget(
            parameters.max_size, parameters.window_size, has_targets=is_regression
        )
        self.schema = schema or (TargetSchema if is_regression else Schema)(
            {*(parameters.nominal_attributes or ()), *unordered_features(parameters._fixed)},
            self.budget,
            parameters.monotone,
            parameters.exclude,
            parameters.time_attributes or (),
        )
        if not schema:
            make_room("fixed_splits", parameters._fixed, self.schema, may_add_features=True)
        self.window = Window(has_targets=is_regression)
        self.grower = Grower(parameters, self.budget, self.schema)
        self.schedule, self.length = Schedule(), WindowLength()
        self.schedule.no_later_than(1 if parameters.fixed_splits else 2)
        # How late a host has found labels to be, each figure after the row from which it holds.
        self.measured_delays: Sequence[tuple[int, int]] = [(0, 0)]
        self.choice = LossChoice(parameters._first_loss)
        self.limits_met: frozenset[str] = frozenset()
        self.listener: Listener | None = None
        self._examiner = Examiner(parameters, self.schema)
        self._outweighed: dict[Name, Kind] = {}  # features that turn numeric after the next row
        self.take_served()

    def take_served(self) -> None:
        """Keep at hand what single predictions read.

        No memo may refer to the learner, or a dropped one's rows would wait for the collector.
        """
        served, window = self.grower.served, self.window
        self.structure = served.structure
        labels, statistics = self.schema.labels, served.statistics
        self.answers = Memo(lambda leaf: served.prediction(leaf, labels) if window.stop else None)
        self.probabilities = Memo(
            lambda leaf: dict(zip(labels, statistics.proba[leaf].tolist(), strict=True))
        )
        by_leaf, overall = served.counts.patience, self.grower.monitor.tally["to_refresh"]
        self.patience = Memo(
            lambda leaf: _ROUNDING_MARGIN * min(by_leaf.item(leaf), overall.item())
        )
        self._arrays = tuple(map(tuple, (served.predictor, served.counts, statistics)))

    def savepoint(self) -> Restore:
        owners = self, self.window, self.schedule, self.length, self.choice
        parts = savepoint(owners), self.schema.savepoint(), self.grower.savepoint()

        def restore() -> None:
            for restore_part in parts:
                restore_part()
            self.take_served()

        return restore

    def tree(self) -> Tree:
        n_events = self.n_seen and self.n_seen + self.window.n_skipped  # An empty tree has none.
        return self.grower.tree(n_events, optimal=self.optimal)

    def rivals(self) -> list[Rival]:
        return self.grower.rivals

    def facts(self) -> dict[str, Any]:
        limits_met = self.limits_met | self.schema.full
        if self.grower.is_short_of_memory:
            limits_met |= {"max_size"}
        if self.structure.most_thresholds >= MAX_CUTS - 2:
            limits_met |= {"max_thresholds"}
        return {
            **({} if self.schema.is_regression else {"n_errors": self.window.n_misses}),
            "n_rows_held": self.n_counted,
            "n_drifts": self.length.n_drifts,
            "optimal": self.optimal,
            "limits_met": sorted(limits_met),
        }

    def findings(self) -> list[Finding]:
        return self._examiner.findings(
            self.grower, self.rows(), self.length, self.window, self.n_counted
        )

    @property
    def n_counted(self) -> int:
        """The rows behind the tree's figures. A short memory grows until the next recount."""
        if self.length.n_counted == ALL_ROWS:
            return self.n_seen - max(self._first_searched(), self.window.start)
        counts = self.grower.served.counts.rows[self.structure.leaves]
        return min(int(counts.sum()), self.window.stop - self.window.start)

    def left_out(self) -> list[Name]:
        return self._examiner.left_out(self.grower.served, self.rows)

    @property
    def optimal(self) -> bool:
        return self.grower.is_proven and "max_features" not in self.limits_met | self.schema.full

    @property
    def n_seen(self) -> int:
        return self.window.stop

    @property
    def n_bytes(self) -> int:
        grower, planner = self.grower, self.grower.planner
        saved = sum(a.nbytes for a in (*grower.served.arrays.values(), *grower.monitor))
        arrays = 2 * saved + planner.warm_start.nbytes  # A savepoint holds a copy.
        return arrays + self.window.n_bytes + planner.index.n_bytes + self.schema.n_bytes

    @property
    def measured_delay(self) -> int:
        return self.measured_delays[bisect_right(self.measured_delays, (self.n_seen, inf)) - 1][1]

    def rows(self) -> Rows:
        """The rows that the tree is chosen for."""
        return self.window.rows(self._first_searched())

    def _first_searched(self) -> int:
        """However new the concept, its rows fill a leaf."""
        n_seen = self.window.stop
        return min(self.length.first_searched(n_seen), n_seen - self.parameters.min_leaf_rows)

    def longest_block(self) -> int:
        """Up to the next round, review or recount, and within the window's spare room."""
        n_features, n_seen = len(self.schema.columns), self.window.stop
        max_rows = self.budget.max_rows(n_features)
        spare = min(max_rows, longest_unpacked(n_features)) // 2
        to_event = min(self.schedule.next_round, *self.length.due) - n_seen
        to_period = min(period - n_seen % period for period in self._periods(max_rows))
        return min(to_event, to_period, spare)

    def _periods(self, max_rows: int) -> tuple[int, int]:
        """The rows between two recounts of the leaves, and between two looks at the oldest rows."""
        to_recount = ALL_ROWS if self.length.is_regrown else stride(self.length.n_counted)
        return to_recount, max_rows // 4 if max_rows >= SHORTEST_WINDOW else ALL_ROWS

    def rows_to_next_event(self) -> int:
        return min(self.longest_block(), rows_to_next_check(self.window.stop - self.length.start))

    def foresee_search(self) -> None:
        foresee_search(keeps_sizes=bool(self.parameters.max_leaves or self.schema.monotone))

    def extend_schema(self, x: dict[Name, Scalar], y: Scalar) -> None:
        self.foresee_search()
        schema, n_before = self.schema, len(self.schema.columns) + len(self.schema.classes)
        kinds = {
            name: schema.kind_with_number(name)
            for name in x.keys() & schema.vocabularies.keys()
            if is_number(x[name]) and schema.is_new(name, x[name]) and not schema.is_nominal(name)
        }
        self._outweighed = {name: kind for name, kind in kinds.items() if kind.is_numeric}
        zones = len(schema.zones)
        schema.extend(x, y)
        if self.grower.planner.top and len(schema.zones) > zones:  # It may test this time's parts.
            self.schedule.no_later_than(self.n_seen + 1)
        if len(schema.classes) > len(self.grower.monitor.classes):
            self.grower.add_class()
            self.take_served()
        if len(schema.columns) + len(schema.classes) > n_before:
            self.schedule.hurry(self.window.stop, len(self.rows().labels))

    def learn_block(self, values: Floats, labels: NDArray[Any], weights: Floats) -> int:
        """Learn a block of rows, and return how many: a drift alarm cuts the block short."""
        pause()
        window, parameters, grower = self.window, self.parameters, self.grower
        max_rows, forecasts = self.budget.max_rows(values.shape[1]), _NO_FORECASTS
        window.stage(values, labels, weights, max_rows)
        if self.listener:
            n_classes = len(self.schema.classes)
            forecasts = np.empty((len(labels), 2 + n_classes * (n_classes <= MAX_FORECAST_CLASSES)))
        at, age = window.stop - window.origin, window.stop - self.length.start
        is_watching = bool(parameters.detect_drift)
        leaf_ids = window.room_for_leaves(grower.served.structure, len(labels))
        block = len(labels), at, window.stop, age, is_watching, leaf_ids, forecasts
        n_taken, n_changed, is_surge, is_refreshed = grower.served.count_block(
            block, *self._arrays, tuple(grower.monitor), tuple(window.latest)
        )
        window.advance(n_taken, max_rows)
        self.patience.clear()
        if is_refreshed:
            self.answers.clear()
            self.probabilities.clear()
        if self.listener:
            self.listener.predicted(
                labels[:n_taken].astype(self.schema.label_type), forecasts[:n_taken]
            )
        grower.note_new_rows()
        if max_rows < parameters.window_size and max_rows < window.stop:
            self.limits_met |= {"max_size"}
        if self._outweighed:
            self._change_kinds()
        if n_changed:
            self.length.on_alarm(n_changed, window.stop)
        has_run = window.stop >= min(self.length.due) and self._review_length()
        if is_surge and not has_run:
            self._run_round(renew=True)
        elif window.stop >= self.schedule.next_round:
            self._consider_round()
        self._let_rows_go(max_rows)
        return n_taken

    def refine(self, seconds: float) -> None:
        if self.window.stop and not self.optimal:
            self.grower.refine(
                self.rows(), self.n_seen, self._bins_expiry(), seconds, self.on_served
            )

    def go_on_from(self, window: Window) -> None:
        """Hold a table's rows, for which the served tree was found, as a stream's first."""
        self.window, n_rows = window, window.stop
        self.grower.monitor.note_rows(self.rows())
        self.grower.planner.free_index()
        self.grower.planner.expire_bins(n_rows)
        self.schedule.note_round(n_rows, n_rows, n_rows)
        self.length.start_watching(n_rows)
        self.take_served()

    def forget_size_limit(self) -> None:
        self.limits_met -= {"max_size"}

    def use_loss(self, loss: int) -> None:
        self.choice = LossChoice(loss)
        self.grower.monitor.use_loss(loss)

    def search_from_a_leaf(self) -> None:
        """Search without a warm start, since earlier trees may break a new constraint."""
        self.grower.serve_a_leaf(self.rows())
        self.grower.monitor.forget_losses()
        self.take_served()
        self._run_round(start_from=self.structure)

    def _change_kinds(self) -> None:
        """Turn outweighed features numeric, and drop each tree that tests their categories."""
        kinds, self._outweighed, grower = self._outweighed, {}, self.grower
        for name, kind in kinds.items():
            make_numeric(self.schema, self.window, name, kind)
        names = kinds.keys()
        self.length.forget_trees(names)
        if names & self.structure.features.keys():
            grower.serve_a_leaf(self.rows())
            grower.number_tree(grower.version + 1)
            self.on_served()
        self._run_round(start_from=self.structure)

    def _review_length(self) -> bool:
        """Review the window's length. Return whether a round has run."""
        grower, may_forget = self.grower, bool(self.parameters.detect_drift)
        delay = Delay.of(self.parameters.label_delay, self.measured_delay)
        if not (verdict := self.length.review(Scene(self.window, grower, delay, may_forget))):
            return False
        grower.count_latest(self.length.n_counted)
        if verdict.change:
            grower.monitor.forget_losses()
            self._report(verdict.change)
        if verdict.start_from:
            grower.monitor.reset_charts()
            self.schedule.hurry(self.n_seen, 0)
        self._run_round(renew=True, start_from=verdict.start_from)
        return True

    def _let_rows_go(self, max_rows: int) -> None:
        """Let the oldest rows leave a full window, and the leaves' figures under a short memory."""
        grower, n_seen = self.grower, self.n_seen
        to_recount, to_retain = self._periods(max_rows)
        is_due = n_seen % to_retain == 0
        if is_thinned := is_due and retain(self.window, self.length.start, grower.served, max_rows):
            grower.planner.free_index()
        if is_thinned or n_seen % to_recount == 0:
            self.window.note_leaves(grower.served.structure, grower.recount(self.rows()))
            self.take_served()

    def _consider_round(self) -> None:
        schedule, rows, n_seen = self.schedule, self.rows(), self.n_seen
        n_new, random = n_seen - schedule.last_round, self.grower.planner.random
        may_pay, leads = draw_prospects(self.grower.served, rows, n_new, random)
        if may_pay or n_seen >= schedule.deadline:
            self._run_round(leads)
        else:
            schedule.put_off(n_seen, len(rows), self._age())

    def _age(self) -> int:
        return self.n_seen - self.length.first_searched(self.n_seen)

    def _run_round(
        self, leads: Longs = NO_LEADS, *, renew: bool = False, start_from: Structure | None = None
    ) -> None:
        grower, n_seen = self.grower, self.n_seen
        self.length.note_round(n_seen)
        self._review_loss()
        exact = False
        if start_from:
            grower.planner.drop_bins()
        if renew or start_from or grower.planner.bins_are_stale(n_seen):
            exact = self._renew_bins(start_from or grower.polished(self.rows()))
        rows = self.rows()
        n_cells = len(rows.labels) * len(self.schema.columns)
        work = int(self.parameters.effort * self.schedule.work(n_seen, n_cells))
        leaf_ids = grower.run_round(
            rows,
            n_seen,
            work,
            leads,
            exact=exact,
            with_rivals=bool(self.listener),
            keeps_rules=not (start_from or self.length.is_regrown),
        )
        self.window.note_leaves(grower.served.structure, leaf_ids)
        self.schedule.note_round(n_seen, len(rows), self._age())
        if self.choice.switch_at is not None:
            due = max(self.choice.switch_at, self.choice.next_review, n_seen + 1)
            self.schedule.no_later_than(due)
        self.on_served()

    def _review_loss(self) -> None:
        monitor, rows = self.grower.monitor, self.window.rows(0)
        if self.parameters._chooses_loss:
            self.choice.review(rows, self.n_seen, self._tree_of_all, monitor.costs)
        monitor.use_loss(self.choice.loss)

    def _tree_of_all(self) -> CountedTree:
        tree = self.length.tree_of_all(self.window, self.grower)
        if self.length.n_counted == ALL_ROWS:
            return tree
        return self.grower.counted(tree.structure, self.window.rows(self.length.start))

    def _renew_bins(self, start_from: Structure) -> bool:
        self.limits_met |= self.schema.full
        if not self.limits_met.isdisjoint(("max_features", "max_categories")):
            earlier = (aside.structure for aside in self.length.asides)
            self.grower.forget_rarest(self.window, self.structure, start_from, *earlier)
        return self.grower.renew_bins(self.rows(), start_from, self._bins_expiry())

    def _bins_expiry(self) -> int:
        """Bins last until their concept is half as old again, or the window has turned twice."""
        return self.n_seen + min(self._age() // 2, 2 * len(self.rows()))

    def on_served(self) -> None:
        is_new = self.grower.served.structure is not self.structure
        self.take_served()
        if is_new:
            self._report("structure")

    def _report(self, change: Change) -> None:
        if self.listener:
            self.listener.changed(change, self.tree())
