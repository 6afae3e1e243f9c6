"""Grows the served tree: each round searches some rows, and puts the best tree found in service."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from tsdt_stream._core.jit import Floats
from tsdt_stream._core.posterior import beta_moments
from tsdt_stream._data.binning import Bins
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows
from tsdt_stream._loss.losses import CHANCE_LEAD, NAMES
from tsdt_stream._online.budget import OnlineBudget
from tsdt_stream._online.costs import costs_by_class
from tsdt_stream._online.counted import CountedTree, uncounted
from tsdt_stream._online.counting import update_outputs
from tsdt_stream._online.leaves import (
    MEAN,
    PREDICTION,
    SERVED,
    SQUARES,
    measure_slack,
    with_another_class,
)
from tsdt_stream._online.level_shift import replay_level
from tsdt_stream._online.monitor import new_monitor
from tsdt_stream._online.parameters import OnlineParameters
from tsdt_stream._online.planner import Planner
from tsdt_stream._online.screen import may_differ
from tsdt_stream._online.shrinkage import refresh_outputs
from tsdt_stream._search.search import Search
from tsdt_stream._stream.contract import Rival
from tsdt_stream._stream.parameters import new_random_state
from tsdt_stream._tree.estimates import Estimates
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.structure import Structure
from tsdt_stream._tree.tree import Tree


class Grower:
    """It is told which rows to use, and when. The last of them is number `n_seen` in the stream."""

    def __init__(self, parameters: OnlineParameters, budget: OnlineBudget, schema: Schema) -> None:
        self._parameters, self._schema = parameters, schema
        self.planner = Planner(parameters, budget, schema, new_random_state(parameters.seed))
        self.served, self.monitor = uncounted(Structure(), schema), new_monitor(schema.n_counts)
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
        outputs = (leaves.answers, leaves.proba) if other else leaves.served_outputs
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
            outputs,
            leaves.row_counts * structure.leaf_mask,
            NAMES[self.loss],
            _estimates(counted, PREDICTION if other else SERVED) if counted.is_regression else None,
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

    def grow(self, rows: Rows, start_from: Structure) -> CountedTree:
        """A rival to the served tree, for other rows. It leaves no trace."""
        return self._with_served_shares(self._grow(rows, start_from)[0])

    def reconcile(
        self, rows: Rows, start_from: Structure, latest: Rows, *, is_served: bool
    ) -> Structure | None:
        """A tree for all the rows, if it does as well on the latest as one for those alone.

        `is_served` says that the served tree is one for those alone.
        """
        specialist = self.served if is_served else self._grow(latest, start_from)[0]
        # It was fitted to few rows besides these, and gains on them by chance.
        optimism = len(specialist.structure.splits) / 2 + CHANCE_LEAD[self.loss] * (not is_served)
        allowed = specialist.losses_on(latest).sum() + optimism * latest.weights.mean()
        rough, bins = self._grow(rows, start_from)
        structure = rough.polished(rows, bins)
        rival = self.counted(structure, rows)
        # A change in the classes' shares alone contradicts no row.
        is_as_good = (
            rival.losses_on(latest).sum() <= allowed
            or self._with_served_shares(rival).losses_on(latest).sum() <= allowed
        )
        return structure if is_as_good else None

    def _grow(self, rows: Rows, start_from: Structure) -> tuple[CountedTree, Bins]:
        costs = self.monitor.classes["cost"].copy()
        structure, bins = self.planner.grow(rows, self.loss, costs, self.served, start_from)
        return self.counted(structure, rows), bins

    def counted(self, structure: Structure, rows: Rows) -> CountedTree:
        tree = uncounted(structure, self._schema)
        tree.fill(rows, first_scored=len(rows.labels))
        refresh_outputs(tree.leaves, self.monitor.classes, self.loss)
        tree.leaves.scale["unit"] = self.served.leaves.scale["unit"]  # so that losses compare
        return tree

    def _with_served_shares(self, rival: CountedTree) -> CountedTree:
        """Rescale a rival's counts, so that label shift and sorted rows do not sway it."""
        if rival.is_regression:
            return rival
        counts, wanted = rival.leaves.counts, self.served.leaves.proba[0]
        counts *= np.divide(wanted, counts[0], out=np.zeros(len(wanted)), where=counts[0] > 0)
        refresh_outputs(rival.leaves, self.monitor.classes, self.loss)
        return rival

    def may_have_changed(self, rows: Rows, n_latest: int) -> bool:
        """Whether the latest rows may differ from the oldest. A feature with no bins yet may."""
        bins, n_rows = self.planner.index.bins, len(rows.labels)
        if not 0 < len(bins.cuts) == len(self._schema.columns) or n_rows < 4 * n_latest:
            return True
        ends = rows.part(0, n_latest), rows.part(n_rows - n_latest, n_rows)
        return may_differ(*ends, bins, self.served)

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
        nodes, served = self.planner.extractor.to_nodes(search.best_tree()), self.served
        if nodes == served.structure.nodes:
            served = served.emptied(self._schema)
        else:
            served = uncounted(Structure(nodes), self._schema)
            self.version += 1
        # Older predictions came from trees that had learnt much less than this one.
        first_scored = len(rows.labels) // 2
        leaf_ids = served.fill(rows, first_scored)
        self.monitor.note_rows(rows.weights, served.leaves.row_counts.sum(axis=0))
        self.monitor.tally["to_refresh"] = 0.0
        update_outputs(served.leaves, self.monitor)
        if served.is_regression:
            typical_weight = self.monitor.tally["typical_weight"].item()
            replay_level(served.leaves, leaf_ids, rows.targets, rows.weights, typical_weight)
            update_outputs(served.leaves, self.monitor)
        answers = served.leaves.answers
        self.slack = measure_slack(answers, leaf_ids, rows.labels, rows.misses, first_scored)
        self.served = served
        self.is_proven = exact and search.is_proof and not served.needs_pooling()


def _estimates(tree: CountedTree, predicted: int) -> Estimates:
    moments, weights = tree.leaves.moments, tree.leaves.counts[:, 0]
    variances = np.divide(moments[:, SQUARES], weights, np.zeros(len(weights)), where=weights > 0)
    return Estimates(moments[:, predicted].copy(), moments[:, MEAN].copy(), np.sqrt(variances))
