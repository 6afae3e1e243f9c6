"""The stream's loop: predict each row, count it, keep it, and search when a round is due."""

import math
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._concept import Concept
from tsdt_stream._drift import FARTHEST_CHECKS, has_drifted, rows_to_next_check
from tsdt_stream._encoding.encoder import Encoder
from tsdt_stream._encoding.forgetting import forget_rarest
from tsdt_stream._encoding.scalars import Name, Scalar
from tsdt_stream._jit import Floats, Ints, Longs, Records, kernel
from tsdt_stream._planner import Planner
from tsdt_stream._posterior import beta_moments
from tsdt_stream._schedule import Schedule
from tsdt_stream._search.search import Search
from tsdt_stream._settings import Settings
from tsdt_stream._tree.leaves import (
    Leaves,
    measure_slack,
    new_leaves,
    predict_and_count,
    rank_classes,
    recount,
)
from tsdt_stream._tree.polish import polish
from tsdt_stream._tree.rival import Rival
from tsdt_stream._tree.routing import Router, find_leaves, make_router, route
from tsdt_stream._tree.shape import Shape
from tsdt_stream._tree.translation import cuts_used
from tsdt_stream._tree.tree import Tree
from tsdt_stream._window.window import Rows, Window
from tsdt_stream._witness import Change, Witness


class Learner:
    """The default `StreamLearner`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.encoder = Encoder(settings)
        self.window = Window()
        self.planner = Planner(settings, self.encoder, settings.new_random_state())
        self.schedule = Schedule()
        self.concept = Concept()
        self.shape = Shape()
        self.router = make_router(self.shape, self.encoder)
        self.set_leaves(new_leaves(1, 0))
        self.slack = 0.0  # in rows: how far the scores may be off, as earlier trees made them
        self.version = 0
        self.optimal = False
        self.limits_met: set[str] = set()
        self.witness: Witness | None = None
        # The search that `refine` left unfinished, and whether its bins lose nothing.
        self._refinement: tuple[Search, bool] | None = None
        self._places = np.empty(FARTHEST_CHECKS, np.int32)  # scratch

    def set_leaves(self, leaves: Leaves) -> None:
        self.leaves = leaves
        # For single predictions: Python reads an item twice as fast from a memoryview.
        self.margins, self.majority = leaves.margins.data, leaves.majority.data

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"margins": None, "majority": None}  # views cannot be copied

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.set_leaves(self.leaves)

    def tree(self) -> Tree:
        hits, misses = self.leaves.scores.sum(axis=0).tolist()
        mean, variance = beta_moments(hits, misses)
        return Tree(
            self.shape,
            tuple(self.encoder.labels),
            self.leaves.counts.copy(),
            self.leaves.scores.copy(),
            self.version,
            self.window.stop,
            float(self.settings.split_penalty),
            self.optimal,
            (mean, math.hypot(math.sqrt(variance), self.slack / (hits + misses + 2))),
        )

    def rivals(self) -> list[Rival]:
        return self.planner.rivals(self.rows(), self.n_seen, self.shape) if self.n_seen else []

    def facts(self) -> dict[str, Any]:
        rows = self.rows()
        return {
            "n_errors": int(rows.misses[-1]) if len(rows.misses) else 0,
            "n_rows_held": len(rows.labels),
            "n_drifts": self.concept.n_drifts,
            "optimal": self.optimal,
            "limits_met": sorted(self.limits_met | self.encoder.full),
        }

    @property
    def n_seen(self) -> int:
        return self.window.stop

    @property
    def n_bytes(self) -> int:
        arrays = (*self.window.buffer, *self.leaves, self.planner.memory)
        return sum(a.nbytes for a in arrays) + self.planner.index.n_bytes + self.encoder.n_bytes

    def rows(self) -> Rows:
        """The rows that the tree is chosen for."""
        return self.window.rows(self.concept.start)

    def longest_block(self) -> int:
        """Up to the next round, and within the window's spare room."""
        spare = self.settings.max_rows(len(self.encoder.columns)) // 2
        return min(self.schedule.next_round - self.window.stop, spare)

    def rows_to_next_event(self) -> int:
        return min(self.longest_block(), rows_to_next_check(self.window.stop - self.concept.start))

    def admit(self, x: dict[Name, Scalar], y: Scalar) -> None:
        encoder, leaves = self.encoder, self.leaves
        n_before = len(encoder.columns) + len(encoder.classes)
        encoder.admit(x, y)
        if len(encoder.classes) > leaves.counts.shape[1]:
            self.set_leaves(leaves._replace(counts=np.pad(leaves.counts, ((0, 0), (0, 1)))))
        if len(encoder.columns) + len(encoder.classes) > n_before:
            self.schedule.hurry(self.window.stop, len(self.rows().labels))

    def absorb(self, values: Floats, labels: NDArray[Any], weights: Floats) -> int:
        """Learn a block of rows, and return how many: a drift alarm cuts the block short."""
        window, settings, concept = self.window, self.settings, self.concept
        max_rows = settings.max_rows(values.shape[1])
        window.stage(values, labels, weights, max_rows)
        state: Any = self.router + self.leaves + window.buffer
        forecasts = np.empty((len(labels) if self.witness else 0, 2))
        n_taken, alarm = _absorb(
            len(labels), window.stop - window.origin,
            window.stop - concept.start, window.stop - concept.cleared,
            max_rows if settings.detect_drift else 0, window.stop - window.start,
            self._places, forecasts, *state,
        )  # fmt: skip
        window.advance(n_taken, max_rows)
        if self.witness:
            self.witness.predicted(labels[:n_taken].astype(np.int32), forecasts[:n_taken])
        self.optimal, self._refinement = False, None
        if max_rows < settings.window_size and max_rows < window.stop:
            self.limits_met.add("max_size")
        drifted = alarm and concept.begin_anew(window, self.shape, self.leaves.majority)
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
                self.limits_met.add("max_size")
            del search  # before the next one takes its memory
            if is_finished or time.monotonic() >= deadline:
                return

    def _start_refinement(self) -> tuple[Search, bool]:
        rows = self.rows()
        exact = self.planner.renew_bins(rows, self.shape, self._bins_expiry(), sampled=False)
        return self.planner.start_search(rows, self.window.stop, work=None), exact

    def _run_round(self, *, after_alarm: bool) -> None:
        planner, n_seen = self.planner, self.window.stop
        restored = self.concept.review_alarm(self.window, self.encoder)
        if restored:
            planner.drop_bins()
            self._report("false_alarm")
        exact = False
        if after_alarm or restored or planner.bins_are_stale(n_seen):
            exact = self._renew_bins(restored or self._polished_shape())
        rows = self.rows()
        n_rows = len(rows.labels)
        n_cells = n_rows * len(self.encoder.columns)
        work = int(self.settings.effort * self.schedule.work(n_seen, n_cells))
        search = planner.start_search(rows, n_seen, work)
        served_value = search.value
        search.run(work)
        if search.is_full and search.is_short_of_memory:
            self.limits_met.add("max_size")
        self._serve(search, exact=exact)
        gain = (search.value - served_value) / search.weight
        self.schedule.plan(n_seen, n_rows, n_seen - self.concept.start, gain)

    def _polished_shape(self) -> Shape:
        bins = self.planner.index.bins
        return polish(self.shape, self.router, self.leaves.majority, self.rows(), bins)

    def _renew_bins(self, start_from: Shape) -> bool:
        self.limits_met |= self.encoder.full
        if not self.limits_met.isdisjoint(("max_features", "max_categories")):
            self._forget_rarest(start_from)
        return self.planner.renew_bins(self.rows(), start_from, self._bins_expiry(), sampled=True)

    def _bins_expiry(self) -> int:
        """Bins last until their concept is half as old again, or the window has turned twice."""
        n_seen = self.window.stop
        return n_seen + min((n_seen - self.concept.start) // 2, 2 * len(self.rows().labels))

    def _forget_rarest(self, start_from: Shape) -> None:
        window, fallback = self.window, self.concept.fallback
        shapes = [self.shape, start_from, *([fallback.shape] if fallback else [])]
        in_use = cuts_used((s for shape in shapes for s in shape.splits.values()), self.encoder)
        held = window.rows(window.start).values
        window.replace_values(forget_rarest(self.encoder, held, in_use, self.settings.max_features))
        self.planner.drop_bins()
        self.router = make_router(self.shape, self.encoder)

    def _serve(self, search: Search, *, exact: bool) -> None:
        """Put the search's best tree in service, with the window's rows counted in its leaves."""
        self.planner.memory = search.memory()
        nodes = self.planner.translator.to_nodes(search.best_tree())
        if is_new := nodes != self.shape.nodes:
            self.shape = Shape(nodes)
            self.router = make_router(self.shape, self.encoder)
            self.version += 1
        rows = self.rows()
        self.set_leaves(new_leaves(len(nodes), len(self.encoder.classes)))
        # Older predictions came from trees that had learnt much less than this one.
        places, first_scored = route(self.router, rows.values), len(rows.labels) // 2
        recount(self.leaves, rows, places, first_scored)
        self.slack = measure_slack(self.leaves.majority, rows, places, first_scored)
        lacks_features = "max_features" in self.limits_met | self.encoder.full
        self.optimal = exact and search.is_proof and not lacks_features
        if is_new:
            self._report("structure")

    def _report(self, change: Change) -> None:
        if self.witness:
            self.witness.changed(change)


@kernel
def _absorb(
    n_rows: int, at: int, age: int, n_suspect: int, n_watched: int, n_held: int,
    places: Ints, forecasts: Floats,
    # Numba takes plain arrays far faster than named tuples, and this call is made most often.
    steps: Records, lookup: Ints,
    counts: Floats, scores: Floats, majority: Ints, margins: Floats,
    values: Floats, labels: Ints, weights: Floats, misses: Longs,
) -> tuple[int, bool]:  # fmt: skip
    """Count the rows staged at `at`, until the last `n_watched` rows show a drift."""
    router, leaves = Router(steps, lookup), Leaves(counts, scores, majority, margins)
    rows = Rows(values, labels, weights, misses)
    done, drifted = 0, False
    while done < n_rows and not drifted:
        check = done + rows_to_next_check(age + done)
        start, done = at + done, min(check, n_rows)
        stop = at + done
        find_leaves(router, values[start:stop], places)
        predict_and_count(leaves, rows, start, places[: stop - start], forecasts[start - at :])
        if done == check:
            watched = misses[stop - min(n_watched, min(age, n_held) + done) : stop]
            drifted = has_drifted(watched, age + done, n_suspect + done)
    rank_classes(leaves)
    return done, drifted
