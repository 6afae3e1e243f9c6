"""Grows the served tree: each round searches some rows, and puts the best tree found in service."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from tsdt_stream._core.jit import Floats, Ints
from tsdt_stream._core.posterior import beta_moments
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows
from tsdt_stream._loss.losses import NAMES
from tsdt_stream._online.budget import OnlineBudget
from tsdt_stream._online.costs import costs_by_class
from tsdt_stream._online.counted import CountedTree, uncounted
from tsdt_stream._online.counting import update_outputs
from tsdt_stream._online.leaves import (
    MEAN,
    PREDICTION,
    SQUARES,
    measure_slack,
    rescore,
    with_another_class,
)
from tsdt_stream._online.monitor import new_monitor
from tsdt_stream._online.parameters import OnlineParameters
from tsdt_stream._online.planner import Planner
from tsdt_stream._online.shrinkage import refresh_outputs
from tsdt_stream._search.search import Search
from tsdt_stream._stream.contract import Rival
from tsdt_stream._stream.parameters import new_random_state
from tsdt_stream._tree.estimates import Estimates
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.structure import Structure
from tsdt_stream._tree.tree import Tree

ALL_ROWS = 2**62
_FEWEST_COUNTED = 32  # A leaf reaches back for so many rows, however short the memory.


class Grower:
    """It is told which rows to use, and when. The last of them is number `n_seen` in the stream."""

    def __init__(self, parameters: OnlineParameters, budget: OnlineBudget, schema: Schema) -> None:
        self._parameters, self._schema = parameters, schema
        self.planner = Planner(parameters, budget, schema, new_random_state(parameters.seed))
        self.served, self.monitor = uncounted(Structure(), schema), new_monitor(schema.n_counts)
        self.n_counted = ALL_ROWS  # the latest rows, from which the leaves take their figures
        self.slack = 0.0  # in rows: how far the scores may be off, as earlier trees made them
        self.version = 0
        self.rivals: list[Rival] = []  # of the last round
        self.is_proven = False  # for the features in the schema
        self.is_short_of_memory = False
        # The search that `refine` left unfinished, and whether its bins lose nothing.
        self.refinement: tuple[Search, bool] | None = None

    @property
    def loss(self) -> int:
        return int(self.monitor.tally["loss"][0])

    def tree(self, n_seen: int, other: CountedTree | None = None, *, optimal: bool = False) -> Tree:
        """The served tree, or another that `counted` gave, which has made no predictions."""
        structure, _, leaves = counted = other or self.served
        slack = 0.0 if other else self.slack
        hits, misses = leaves.scores.sum(axis=0).tolist()
        mean, variance = beta_moments(hits, misses)
        flat = FlatTree(
            structure,
            tuple(self._schema.labels),
            leaves.counts * structure.leaf_mask,
            leaves.scores.copy(),
            self.version,
            n_seen,
            float(self._parameters.split_penalty),
            optimal,
            (mean, math.hypot(math.sqrt(variance), slack / (hits + misses + 2))),
            (leaves.answers.copy(), leaves.proba.copy()),
            leaves.row_counts * structure.leaf_mask,
            NAMES[self.loss],
            _estimates(counted) if counted.is_regression else None,
        )
        return Tree(flat)

    def add_class(self) -> None:
        self.monitor = self.monitor.with_another_class()
        self.monitor.tally["to_refresh"] = 0.0
        self.served = self.served._replace(leaves=with_another_class(self.served.leaves))

    def polished(self, rows: Rows) -> Structure:
        return self.served.polished(rows, self.planner.index.bins)

    def run_round(
        self, rows: Rows, n_seen: int, work: int, *, exact: bool, with_rivals: bool = False
    ) -> float:
        """Search and serve. Return what was gained over the tree served before, per row."""
        search = self.start_search(rows, n_seen, work)
        served_value = search.value
        search.run(work)
        self.is_short_of_memory |= search.is_full and search.is_short_of_memory
        self.serve(search, rows, exact=exact)
        gain = (search.value - served_value) / search.weight
        self.rivals = self.planner.rivals(search) if with_rivals else []
        return gain

    def refine(
        self, rows: Rows, n_seen: int, expiry: int, seconds: float, on_served: Callable[[], None]
    ) -> None:
        """Search until the time is up, or nothing is left to try."""
        deadline = time.monotonic() + seconds
        while True:
            if self.refinement:
                search, exact = self.refinement
            else:
                served = self.served
                exact = self.planner.renew_bins(
                    rows, served, [served.structure], expiry, sampled=False
                )
                search = self.start_search(rows, n_seen, None, is_exact=exact)
            search.run_until(deadline)
            self.serve(search, rows, exact=exact)
            on_served()
            is_finished = search.is_solved
            # After a full graph, the next search goes on from the best tree alone.
            self.refinement = None if is_finished or search.is_full else (search, exact)
            self.is_short_of_memory |= search.is_full
            del search  # before the next one takes its memory
            if is_finished or time.monotonic() >= deadline:
                return

    def grow(
        self, rows: Rows, *start_from: Structure, work: int = 0, polished: bool = False
    ) -> CountedTree:
        """A rival to the served tree, for other rows. It leaves no trace."""
        costs = self.monitor.classes["cost"].copy()
        structure, bins = self.planner.grow(rows, self.loss, costs, self.served, start_from, work)
        tree = self.counted(structure, rows)
        return self.counted(tree.polished(rows, bins), rows) if polished else tree

    def counted(self, structure: Structure, rows: Rows, length: int = ALL_ROWS) -> CountedTree:
        tree = uncounted(structure, self._schema)
        return self.recounted(tree, rows, tree.route(rows), length)

    def recounted(self, tree: CountedTree, rows: Rows, leaf_ids: Ints, length: int) -> CountedTree:
        """A copy with the figures of the latest `length` of these rows."""
        tree = self._filled(tree, rows, leaf_ids, length)
        refresh_outputs(tree.leaves, self.monitor.classes, self.loss)
        tree.leaves.scale["unit"] = self.served.leaves.scale["unit"]  # so that losses compare
        return tree

    def _filled(self, tree: CountedTree, rows: Rows, leaf_ids: Ints, length: int) -> CountedTree:
        tree = tree.emptied(self._schema)
        tree.fill(rows, leaf_ids, length, max(self._parameters.min_leaf_rows, _FEWEST_COUNTED))
        return tree

    def _costs(self, rows: Rows) -> Floats:
        costs, labels = self._parameters._costs, self._schema.labels
        if costs is None:
            return np.ones(self._schema.n_counts)
        totals = np.bincount(rows.labels, rows.weights, len(labels)).astype(float)
        return costs_by_class(costs, labels, totals)

    def start_search(self, rows: Rows, n_seen: int, work: int | None, **options: Any) -> Search:
        self.monitor.classes["cost"] = costs = self._costs(rows)
        return self.planner.start_search(
            rows, n_seen, self.loss, costs, self.served, work, **options
        )

    def serve(self, search: Search, rows: Rows, *, exact: bool) -> None:
        """Put the search's best tree in service, with the rows counted in its leaves."""
        self.planner.warm_start = search.warm_start()
        nodes = self.planner.extractor.to_nodes(search.best_tree())
        if nodes != self.served.structure.nodes:
            self.served = uncounted(Structure(nodes), self._schema)
            self.version += 1
        self.monitor.note_rows(rows)
        self.recount(rows)
        is_whole = len(rows) <= self.n_counted and not rows.merged.any()
        self.is_proven = exact and is_whole and search.is_proof and not self.served.needs_pooling()

    def recount(self, rows: Rows) -> None:
        """Give the served tree its figures anew."""
        leaf_ids = self.served.route(rows)
        self.served = served = self._filled(self.served, rows, leaf_ids, self.n_counted)
        update_outputs(served.leaves, self.monitor)
        # Older predictions came from trees that had learnt much less than this one.
        n_latest = min(len(rows), self.n_counted)
        ids, labels, misses = leaf_ids[-n_latest:], rows.labels[-n_latest:], rows.misses[-n_latest:]
        rescore(served.leaves.scores, ids, misses, n_latest // 2)
        self.slack = measure_slack(served.leaves.answers, ids, labels, misses, n_latest // 2)


def _estimates(tree: CountedTree) -> Estimates:
    moments, weights = tree.leaves.moments, tree.leaves.counts[:, 0]
    variances = np.divide(moments[:, SQUARES], weights, np.zeros(len(weights)), where=weights > 0)
    return Estimates(moments[:, PREDICTION].copy(), moments[:, MEAN].copy(), np.sqrt(variances))
