"""The stream's loop: predict, count and keep each row, and decide when to search which rows."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.jit import Floats
from tsdt_stream._core.pauses import pause
from tsdt_stream._core.savepoint import Restore, savepoint
from tsdt_stream._data.binning import MAX_CUTS
from tsdt_stream._data.evidence import are_numbers_with_strays
from tsdt_stream._data.recoding import forget_rarest, make_numeric
from tsdt_stream._data.scalars import Name, Scalar
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.targets import are_sorted
from tsdt_stream._data.window import Rows, Window, longest_unpacked
from tsdt_stream._loss.objective import SQUARED_ERROR
from tsdt_stream._online.backtest import run_backtest
from tsdt_stream._online.budget import OnlineBudget
from tsdt_stream._online.concept import FEWEST_KEPT, Concept, with_usual_shares
from tsdt_stream._online.counting import count_block
from tsdt_stream._online.drift import FARTHEST_CHECKS, rows_to_next_check
from tsdt_stream._online.findings import Examiner
from tsdt_stream._online.grower import Grower
from tsdt_stream._online.label_shift import NO_TRACKER
from tsdt_stream._online.leaves import SERVED
from tsdt_stream._online.memory import LENGTHS, ROUTINE_PERIOD, UNLIMITED, Memory
from tsdt_stream._online.monitor import RECENT_ROWS
from tsdt_stream._online.objective import LossChoice
from tsdt_stream._online.parameters import OnlineParameters
from tsdt_stream._online.runs import is_sorted_within
from tsdt_stream._online.schedule import Schedule
from tsdt_stream._search.rebinning import cuts_used
from tsdt_stream._stream.contract import Finding, Memo, Rival
from tsdt_stream._stream.listener import MAX_FORECAST_CLASSES, Change, Listener
from tsdt_stream._tree.predictor import make_predictor
from tsdt_stream._tree.structure import Structure
from tsdt_stream._tree.tree import Tree

# Sums of weights are rounded, so the buffer is flushed a little before the outputs are due.
_ROUNDING_MARGIN = 0.999
_NO_FORECASTS = np.empty((1, 0))


class OnlineLearner:
    """The default `StreamLearner`."""

    def __init__(self, parameters: OnlineParameters) -> None:
        self.parameters = parameters
        is_regression = parameters._first_loss == SQUARED_ERROR
        self.budget = OnlineBudget(
            parameters.max_size, parameters.window_size, has_targets=is_regression
        )
        self.schema = Schema(
            parameters.nominal_attributes, self.budget, parameters.monotone, parameters.exclude,
            is_regression=is_regression,
        )  # fmt: skip
        self.window = Window(has_targets=is_regression)
        self.grower = Grower(parameters, self.budget, self.schema)
        self.schedule, self.concept, self.memory = Schedule(), Concept(), Memory()
        self.choice = LossChoice()
        self.grower.monitor.tally["loss"] = self.choice.loss = parameters._first_loss
        self.limits_met: frozenset[str] = frozenset()
        self.listener: Listener | None = None
        self._examiner = Examiner(parameters, self.schema)
        self._outweighed: list[Name] = []  # features that are to turn numeric after the next row
        self._leaf_ids = np.empty(FARTHEST_CHECKS, np.int32)  # scratch
        self.take_served()

    def take_served(self) -> None:
        """Keep at hand what single predictions read."""
        served, tally = self.grower.served, self.grower.monitor.tally
        self.structure = served.structure
        labels, leaves = self.schema.labels, served.leaves
        self.answers = Memo(lambda leaf: labels[leaves.served_answers[leaf]] if labels else None)
        if served.is_regression:
            self.answers = Memo(
                lambda leaf: leaves.moments.item(leaf, SERVED) if self.n_seen else None
            )
        self.probabilities = Memo(
            lambda leaf: dict(zip(labels, leaves.served_proba[leaf].tolist(), strict=True))
        )
        self.patience = _ROUNDING_MARGIN * min(
            tally["to_refresh"].item(), tally["to_publish"].item()
        )

    def savepoint(self) -> Restore:
        grower, planner = self.grower, self.grower.planner
        owners = (
            self,
            self.window,
            grower,
            planner,
            self.schedule,
            self.concept,
            self.memory,
            self.choice,
        )
        arrays, bins = (planner.random, *grower.served.leaves, *grower.monitor), planner.index.bins
        parts = savepoint(owners, arrays, caches=("refinement", "index")), self.schema.savepoint()

        def restore() -> None:
            for restore_part in parts:
                restore_part()
            planner.use_bins(bins)
            grower.refinement = None
            self.take_served()

        return restore

    def tree(self) -> Tree:
        return self.grower.tree(self.n_seen, optimal=self.optimal)

    def rivals(self) -> list[Rival]:
        return self.grower.rivals

    def facts(self) -> dict[str, Any]:
        rows, limits_met = self.rows(), self.limits_met | self.schema.full
        if self.grower.is_short_of_memory:
            limits_met |= {"max_size"}
        if self.structure.most_thresholds >= MAX_CUTS - 2:
            limits_met |= {"max_thresholds"}
        n_errors = int(rows.misses[-1]) if len(rows.misses) else 0
        return {
            **({} if self.schema.is_regression else {"n_errors": n_errors}),
            "n_rows_held": len(rows.labels),
            "n_drifts": self.concept.n_drifts,
            "optimal": self.optimal,
            "limits_met": sorted(limits_met),
        }

    def findings(self) -> list[Finding]:
        return self._examiner.findings(
            self.grower, self.rows(), self.n_seen, self.concept.start > 0
        )

    @property
    def optimal(self) -> bool:
        return self.grower.is_proven and "max_features" not in self.limits_met | self.schema.full

    @property
    def n_seen(self) -> int:
        return self.window.stop

    @property
    def n_bytes(self) -> int:
        grower, planner = self.grower, self.grower.planner
        saved = sum(a.nbytes for a in (*grower.served.leaves, *grower.monitor))
        arrays = 2 * saved + planner.warm_start.nbytes  # A savepoint holds a copy.
        return arrays + self.window.n_bytes + planner.index.n_bytes + self.schema.n_bytes

    def rows(self) -> Rows:
        """The rows that the tree is chosen for. However new the concept, they fill a leaf."""
        return self.window.rows(
            min(self.concept.start, self.n_seen - self.parameters.min_leaf_rows)
        )

    def longest_block(self) -> int:
        """Up to the next round or backtest, and within the window's spare room."""
        n_features = len(self.schema.columns)
        spare = min(self.budget.max_rows(n_features), longest_unpacked(n_features)) // 2
        return min(min(self.schedule.next_round, self.memory.next_test) - self.window.stop, spare)

    def rows_to_next_event(self) -> int:
        return min(self.longest_block(), rows_to_next_check(self.window.stop - self.concept.start))

    def extend_schema(self, x: dict[Name, Scalar], y: Scalar) -> None:
        schema, n_before = self.schema, len(self.schema.columns) + len(self.schema.classes)
        numbers = [n for n, v in x.items() if not isinstance(v, str) and schema.is_new(n, v)]
        schema.extend(x, y)
        self._outweighed = [
            name
            for name in numbers
            if not schema.is_nominal(name)
            and are_numbers_with_strays(schema.vocabularies.get(name, ()))
        ]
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
        state: Any = grower.served.predictor + grower.served.leaves + grower.monitor + window.latest
        n_taken, n_changed, is_surge, is_published, patience = count_block(
            len(labels), window.stop - window.origin, window.stop,
            window.stop - self.concept.start, window.stop - window.start, max_rows,
            bool(parameters.detect_drift), self._leaf_ids, forecasts, *state,
        )  # fmt: skip
        window.advance(n_taken, max_rows)
        self.patience = _ROUNDING_MARGIN * patience
        if is_published:
            self.answers.clear()
            self.probabilities.clear()
        if self.listener:
            kind = np.float64 if self.schema.is_regression else np.int32
            self.listener.predicted(labels[:n_taken].astype(kind), forecasts[:n_taken])
        grower.is_proven, grower.refinement = False, None
        if max_rows < parameters.window_size and max_rows < window.stop:
            self.limits_met |= {"max_size"}
        if self._outweighed:
            self._change_kinds()
        elif n_changed:
            self._answer_alarm(self._unsorted(n_changed))
        elif is_surge or window.stop >= self.schedule.next_round:
            self._run_round(renew=is_surge)
        if window.stop >= self.memory.next_test:
            self._backtest()
        return n_taken

    def refine(self, seconds: float) -> None:
        if self.window.stop and not self.optimal:
            self.grower.refine(
                self.rows(), self.n_seen, self._bins_expiry(), seconds, self.on_served
            )

    def go_on_from(self, window: Window) -> None:
        """Hold a table's rows, for which the served tree was found, as a stream's first."""
        self.window, n_rows, monitor = window, window.stop, self.grower.monitor
        monitor.start_from(self.rows())
        planner = self.grower.planner
        planner.use_bins(planner.index.bins)  # This frees the index, whose rows may be merged.
        planner.bins_expire = n_rows
        self.schedule.plan(n_rows, n_rows, n_rows, 0.0)
        self.memory.next_test += n_rows
        self.take_served()

    def search_from_a_leaf(self) -> None:
        """A round that owes nothing to earlier trees, which may break a new constraint."""
        grower, self.concept.fallback = self.grower, None
        grower.served = grower.counted(Structure(), self.rows())
        grower.monitor.forget_losses()
        self.take_served()
        self._run_round(start_from=self.structure)

    def _change_kinds(self) -> None:
        """No tree that tests such a feature's categories is of any further use."""
        names, self._outweighed, grower = set(self._outweighed), [], self.grower
        for name in names:
            make_numeric(self.schema, self.window, name)
        if (fallback := self.concept.fallback) and names & fallback.structure.features.keys():
            self.concept.fallback = replace(fallback, structure=Structure())
        if names & self.structure.features.keys():
            grower.served, grower.version = (
                grower.counted(Structure(), self.rows()),
                grower.version + 1,
            )
            self.on_served()
        self._run_round(start_from=self.structure)

    def _answer_alarm(self, n_changed: int) -> None:
        """Forget the older rows, unless the new ones only add to what they say."""
        latest = self.window.rows(self.n_seen - max(n_changed, FEWEST_KEPT))
        if found := self.grower.reconcile(self.rows(), self.structure, latest, is_served=False):
            self.grower.monitor.charts.fill(0)
            self.schedule.hurry(self.n_seen, 0)
            self._run_round(start_from=found)
        else:
            self._begin_anew(n_changed)

    def _begin_anew(self, n_changed: int) -> None:
        n_seen, concept = self.n_seen, self.concept
        if concept.n_drifts and (lasted := n_seen - concept.start) < ROUTINE_PERIOD:
            self.memory.suspect(n_seen, lasted // 2)
        concept.begin_anew(self.window, n_changed, self.structure)
        self.grower.monitor.forget_losses()
        self.schedule.hurry(n_seen, 0)
        self._report("drift")
        self._run_round(renew=True)

    def _backtest(self) -> None:
        """Try one length of memory. This also finds a new pattern that has raised no alarm."""
        memory, grower, n_seen = self.memory, self.grower, self.n_seen
        may_skip, rung = memory.may_skip_turn(n_seen - self.concept.start), memory.take_turn(n_seen)
        if may_skip and not grower.may_have_changed(self.rows(), LENGTHS[rung]):
            return
        backtest = run_backtest(
            self.window, LENGTHS[rung], grower.served, grower.grow, self.parameters.split_penalty
        )
        if backtest is None:
            return
        runs, n_held = grower.monitor.runs, len(self.rows().labels)
        is_sorted = is_sorted_within(runs, RECENT_ROWS, n_seen)
        may_forget = self.parameters.detect_drift and not is_sorted
        if may_forget and memory.weigh(
            rung, backtest.evidence(grower.served, grower.monitor, n_seen), n_seen
        ):
            self.concept.start, self.concept.fallback = n_seen - LENGTHS[rung], None
            grower.monitor.tally["raises_alarms"] = not memory.is_short
            grower.monitor.charts.fill(0)
            self.schedule.hurry(n_seen, 0)
            self._run_round(renew=True)
        elif backtest.n_rows < n_held and backtest.leads_somewhere(grower.served, grower.monitor):
            self._run_round(renew=True)
            # If a tree on all the rows still lags there, the older ones contradict the new.
            if may_forget and backtest.leads_somewhere(grower.served, grower.monitor):
                self._begin_anew(self._unsorted(backtest.n_rows))

    def _has_sorted_targets(self) -> bool:
        return self.schema.is_regression and are_sorted(self.window.rows(0).targets)

    def _unsorted(self, n_rows: int) -> int:
        """At least this many of the latest rows, and more if they are a sorted batch's."""
        if not is_sorted_within(self.grower.monitor.runs, n_rows, self.n_seen):
            return n_rows
        return with_usual_shares(self.window.rows(self.window.start).labels, n_rows)

    def _run_round(self, *, renew: bool = False, start_from: Structure | None = None) -> None:
        grower, concept, n_seen = self.grower, self.concept, self.n_seen
        if concept.start > self.window.start and self._has_sorted_targets():
            concept.start, concept.fallback, self.memory.rung = self.window.start, None, UNLIMITED
        elif self.memory.rung != UNLIMITED:
            concept.start = max(concept.start, n_seen - self._unsorted(LENGTHS[self.memory.rung]))
        elif found := concept.review_alarm(self.window, partial(grower.reconcile, is_served=True)):
            start_from = found
            grower.monitor.forget_losses()
            self._report("false_alarm")
        self._review_loss()
        exact = False
        if start_from:
            grower.planner.drop_bins()
        if renew or start_from or grower.planner.bins_are_stale(n_seen):
            exact = self._renew_bins(start_from or grower.polished(self.rows()))
        rows = self.rows()
        n_cells = len(rows.labels) * len(self.schema.columns)
        work = int(self.parameters.effort * self.schedule.work(n_seen, n_cells))
        gain = grower.run_round(rows, n_seen, work, exact=exact, with_rivals=bool(self.listener))
        self.schedule.plan(n_seen, len(rows.labels), n_seen - concept.start, gain)
        if self.schema.is_regression and grower.monitor.shift["served"][0] != NO_TRACKER:
            self.schedule.hurry(n_seen, len(rows.labels))  # A level that moves may soon leave it.
        if self.choice.switch_at is not None:
            due = max(self.choice.switch_at, self.choice.next_review, n_seen + 1)
            self.schedule.next_round = min(self.schedule.next_round, due)
        self.on_served()

    def _review_loss(self) -> None:
        monitor = self.grower.monitor
        self.choice.review(self.parameters, self.window)
        if self.grower.loss != self.choice.loss:
            monitor.tally["loss"] = self.choice.loss
            monitor.forget_losses()
            self.memory.forget_evidence(self.n_seen + RECENT_ROWS)

    def _renew_bins(self, start_from: Structure) -> bool:
        self.limits_met |= self.schema.full
        if not self.limits_met.isdisjoint(("max_features", "max_categories")):
            self._forget_rarest(start_from)
        planner, served = self.grower.planner, self.grower.served
        # A polished threshold may break a constraint, and then the search needs the old one.
        has_twin = self.parameters.min_leaf_rows > 1 or bool(self.schema.monotone)
        trees = [start_from, *[self.structure] * has_twin]
        return planner.renew_bins(self.rows(), served, trees, self._bins_expiry(), sampled=True)

    def _bins_expiry(self) -> int:
        """Bins last until their concept is half as old again, or the window has turned twice."""
        n_seen = self.window.stop
        return n_seen + min((n_seen - self.concept.start) // 2, 2 * len(self.rows().labels))

    def _forget_rarest(self, start_from: Structure) -> None:
        grower, schema, fallback = self.grower, self.schema, self.concept.fallback
        structures = [self.structure, start_from, *([fallback.structure] if fallback else [])]
        in_use = cuts_used((s for each in structures for s in each.splits.values()), schema)
        forget_rarest(schema, self.window, in_use, self.budget.max_features)
        grower.planner.drop_bins()
        grower.served = grower.served._replace(predictor=make_predictor(self.structure, schema))

    def on_served(self) -> None:
        is_new = self.grower.served.structure is not self.structure
        self.take_served()
        if is_new:
            self._report("structure")

    def _report(self, change: Change) -> None:
        if self.listener:
            self.listener.changed(change, self.tree())
