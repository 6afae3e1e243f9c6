"""The stream's loop: predict each row, count it, keep it, and search when a round is due."""

import math
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.jit import Floats
from tsdt_stream._core.posterior import beta_moments
from tsdt_stream._core.savepoint import Restore, savepoint
from tsdt_stream._data.forgetting import forget_rarest
from tsdt_stream._data.scalars import Name, Row, Scalar
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows, Window
from tsdt_stream._online.budget import OnlineBudget
from tsdt_stream._online.concept import Concept
from tsdt_stream._online.counting import count_block
from tsdt_stream._online.drift import FARTHEST_CHECKS, rows_to_next_check
from tsdt_stream._online.leaves import (
    Leaves,
    measure_slack,
    new_leaves,
    recount,
)
from tsdt_stream._online.parameters import OnlineParameters
from tsdt_stream._online.planner import Planner
from tsdt_stream._online.schedule import Schedule
from tsdt_stream._search.polishing import polish
from tsdt_stream._search.rebinning import cuts_used
from tsdt_stream._search.search import Search
from tsdt_stream._stream.contract import Rival
from tsdt_stream._stream.listener import Change, Listener
from tsdt_stream._stream.parameters import new_random_state
from tsdt_stream._tree.flat import FlatTree, shares
from tsdt_stream._tree.predictor import make_predictor, route
from tsdt_stream._tree.structure import Structure
from tsdt_stream._tree.tree import Tree

# Sums of weights are rounded, so a lead must pass the unlearnt weight by more than they could err.
_ROUNDING_MARGIN = 1.001


class OnlineLearner:
    """The default `StreamLearner`."""

    def __init__(self, parameters: OnlineParameters) -> None:
        self.parameters = parameters
        self.budget = OnlineBudget(parameters.max_size, parameters.window_size)
        self.schema = Schema(parameters.nominal_attributes, self.budget)
        self.window = Window()
        random = new_random_state(parameters.seed)
        self.planner = Planner(parameters, self.budget, self.schema, random)
        self.schedule = Schedule()
        self.concept = Concept()
        self.structure = Structure()
        self.predictor = make_predictor(self.structure, self.schema)
        self.set_leaves(new_leaves(1, 0))
        self.slack = 0.0  # in rows: how far the scores may be off, as earlier trees made them
        self.version = 0
        self.optimal = False
        self.limits_met: frozenset[str] = frozenset()
        self.listener: Listener | None = None
        # The search that `refine` left unfinished, and whether its bins lose nothing.
        self._refinement: tuple[Search, bool] | None = None
        self._leaf_ids = np.empty(FARTHEST_CHECKS, np.int32)  # scratch

    def set_leaves(self, leaves: Leaves) -> None:
        self.leaves = leaves
        # For single predictions: Python reads an item twice as fast from a memoryview.
        self._margins, self._majority = leaves.margins.data, leaves.majority.data

    def savepoint(self) -> Restore:
        planner, bins = self.planner, self.planner.index.bins
        owners, arrays = (
            (self, planner, self.schedule, self.concept),
            (planner.random, *self.leaves),
        )
        parts = (
            savepoint(owners, arrays, caches=("_refinement", "index")),
            self.schema.savepoint(),
            self.window.savepoint(),
        )

        def restore() -> None:
            for restore_part in parts:
                restore_part()
            planner.use_bins(bins)
            self._refinement = None

        return restore

    def predict_if_sure(self, x: Row, unlearnt_weight: float) -> Scalar | None:
        leaf = self.structure.leaf_of(x)
        if unlearnt_weight and self._margins[leaf] <= _ROUNDING_MARGIN * unlearnt_weight:
            return None
        return self.schema.labels[self._majority[leaf]] if self.window.stop else None

    def predict_proba(self, x: Row) -> list[float]:
        return shares(self.leaves.counts[self.structure.leaf_of(x)].tolist())

    def tree(self) -> Tree:
        hits, misses = self.leaves.scores.sum(axis=0).tolist()
        mean, variance = beta_moments(hits, misses)
        flat = FlatTree(
            self.structure,
            tuple(self.schema.labels),
            self.leaves.counts.copy(),
            self.leaves.scores.copy(),
            self.version,
            self.window.stop,
            float(self.parameters.split_penalty),
            self.optimal,
            (mean, math.hypot(math.sqrt(variance), self.slack / (hits + misses + 2))),
        )
        return Tree(flat)

    def rivals(self) -> list[Rival]:
        return self.planner.rivals(self.rows(), self.n_seen, self.structure) if self.n_seen else []

    def facts(self) -> dict[str, Any]:
        rows = self.rows()
        return {
            "n_errors": int(rows.misses[-1]) if len(rows.misses) else 0,
            "n_rows_held": len(rows.labels),
            "n_drifts": self.concept.n_drifts,
            "optimal": self.optimal,
            "limits_met": sorted(self.limits_met | self.schema.full),
        }

    @property
    def n_seen(self) -> int:
        return self.window.stop

    @property
    def n_bytes(self) -> int:
        arrays = (*self.window.buffer, *self.leaves, self.planner.warm_start)
        return sum(a.nbytes for a in arrays) + self.planner.index.n_bytes + self.schema.n_bytes

    def rows(self) -> Rows:
        """The rows that the tree is chosen for."""
        return self.window.rows(self.concept.start)

    def longest_block(self) -> int:
        """Up to the next round, and within the window's spare room."""
        spare = self.budget.max_rows(len(self.schema.columns)) // 2
        return min(self.schedule.next_round - self.window.stop, spare)

    def rows_to_next_event(self) -> int:
        return min(self.longest_block(), rows_to_next_check(self.window.stop - self.concept.start))

    def extend_schema(self, x: dict[Name, Scalar], y: Scalar) -> None:
        schema, leaves = self.schema, self.leaves
        n_before = len(schema.columns) + len(schema.classes)
        schema.extend(x, y)
        if len(schema.classes) > leaves.counts.shape[1]:
            self.set_leaves(leaves._replace(counts=np.pad(leaves.counts, ((0, 0), (0, 1)))))
        if len(schema.columns) + len(schema.classes) > n_before:
            self.schedule.hurry(self.window.stop, len(self.rows().labels))

    def learn_block(self, values: Floats, labels: NDArray[Any], weights: Floats) -> int:
        """Learn a block of rows, and return how many: a drift alarm cuts the block short."""
        window, parameters, concept = self.window, self.parameters, self.concept
        max_rows = self.budget.max_rows(values.shape[1])
        window.stage(values, labels, weights, max_rows)
        state: Any = self.predictor + self.leaves + window.buffer
        forecasts = np.empty((len(labels) if self.listener else 0, 2))
        n_taken, alarm = count_block(
            len(labels), window.stop - window.origin,
            window.stop - concept.start, window.stop - concept.cleared,
            max_rows if parameters.detect_drift else 0, window.stop - window.start,
            self._leaf_ids, forecasts, *state,
        )  # fmt: skip
        window.advance(n_taken, max_rows)
        if self.listener:
            self.listener.predicted(labels[:n_taken].astype(np.int32), forecasts[:n_taken])
        self.optimal, self._refinement = False, None
        if max_rows < parameters.window_size and max_rows < window.stop:
            self.limits_met |= {"max_size"}
        drifted = alarm and concept.begin_anew(window, self.structure, self.leaves.majority)
        if drifted:
            self.schedule.hurry(window.stop, 0)
            self._report("drift")
        if drifted or window.stop >= self.schedule.next_round:
            self._run_round(after_alarm=drifted)
        return n_taken

    def refine(self, seconds: float) -> None:
        """Search the rows held until the time is up, or nothing is left to try."""
        deadline = time.monotonic() + seconds
        if self.window.stop == 0 or self.optimal:
            return
        while True:
            search, exact = self._refinement or self._start_refinement()
            search.run_until(deadline)
            self._serve(search, exact=exact)
            is_finished = search.is_solved
            self._refinement = None if is_finished or search.is_full else (search, exact)
            if search.is_full:  # the next one goes on from the best tree alone
                self.limits_met |= {"max_size"}
            del search  # before the next one takes its memory
            if is_finished or time.monotonic() >= deadline:
                return

    def _start_refinement(self) -> tuple[Search, bool]:
        rows = self.rows()
        exact = self.planner.renew_bins(rows, self.structure, self._bins_expiry(), sampled=False)
        return self.planner.start_search(rows, self.window.stop, work=None), exact

    def _run_round(self, *, after_alarm: bool) -> None:
        planner, n_seen = self.planner, self.window.stop
        restored = self.concept.review_alarm(self.window, self.schema)
        if restored:
            planner.drop_bins()
            self._report("false_alarm")
        exact = False
        if after_alarm or restored or planner.bins_are_stale(n_seen):
            exact = self._renew_bins(restored or self._polished_structure())
        rows = self.rows()
        n_rows = len(rows.labels)
        n_cells = n_rows * len(self.schema.columns)
        work = int(self.parameters.effort * self.schedule.work(n_seen, n_cells))
        search = planner.start_search(rows, n_seen, work)
        served_value = search.value
        search.run(work)
        if search.is_full and search.is_short_of_memory:
            self.limits_met |= {"max_size"}
        self._serve(search, exact=exact)
        gain = (search.value - served_value) / search.weight
        self.schedule.plan(n_seen, n_rows, n_seen - self.concept.start, gain)

    def _polished_structure(self) -> Structure:
        bins = self.planner.index.bins
        return polish(self.structure, self.predictor, self.leaves.majority, self.rows(), bins)

    def _renew_bins(self, start_from: Structure) -> bool:
        self.limits_met |= self.schema.full
        if not self.limits_met.isdisjoint(("max_features", "max_categories")):
            self._forget_rarest(start_from)
        return self.planner.renew_bins(self.rows(), start_from, self._bins_expiry(), sampled=True)

    def _bins_expiry(self) -> int:
        """Bins last until their concept is half as old again, or the window has turned twice."""
        n_seen = self.window.stop
        return n_seen + min((n_seen - self.concept.start) // 2, 2 * len(self.rows().labels))

    def _forget_rarest(self, start_from: Structure) -> None:
        window, fallback = self.window, self.concept.fallback
        structures = [self.structure, start_from, *([fallback.structure] if fallback else [])]
        in_use = cuts_used((s for each in structures for s in each.splits.values()), self.schema)
        held = window.rows(window.start).values
        window.replace_values(forget_rarest(self.schema, held, in_use, self.budget.max_features))
        self.planner.drop_bins()
        self.predictor = make_predictor(self.structure, self.schema)

    def _serve(self, search: Search, *, exact: bool) -> None:
        """Put the search's best tree in service, with the window's rows counted in its leaves."""
        self.planner.warm_start = search.warm_start()
        nodes = self.planner.extractor.to_nodes(search.best_tree())
        if is_new := nodes != self.structure.nodes:
            self.structure = Structure(nodes)
            self.predictor = make_predictor(self.structure, self.schema)
            self.version += 1
        rows = self.rows()
        self.set_leaves(new_leaves(len(nodes), len(self.schema.classes)))
        # Older predictions came from trees that had learnt much less than this one.
        leaf_ids, first_scored = route(self.predictor, rows.values), len(rows.labels) // 2
        recount(self.leaves, rows, leaf_ids, first_scored)
        self.slack = measure_slack(self.leaves.majority, rows, leaf_ids, first_scored)
        lacks_features = "max_features" in self.limits_met | self.schema.full
        self.optimal = exact and search.is_proof and not lacks_features
        if is_new:
            self._report("structure")

    def _report(self, change: Change) -> None:
        if self.listener:
            self.listener.changed(change, self.tree())
