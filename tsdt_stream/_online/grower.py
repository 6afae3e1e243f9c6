"""Grows the served tree: each round searches some rows, and puts the best tree found in service."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from tsdt_stream._core.jit import Flags, Floats, Ints, Longs
from tsdt_stream._core.posterior import beta_moments
from tsdt_stream._core.savepoint import Restore, savepoint
from tsdt_stream._data.recoding import forget_rarest
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows, Window
from tsdt_stream._loss.losses import NAMES
from tsdt_stream._online.budget import OnlineBudget
from tsdt_stream._online.finishing import Counted, Finisher
from tsdt_stream._online.leaves.base import CountedTree
from tsdt_stream._online.leaves.classes import ClassTree
from tsdt_stream._online.leaves.means import MeanTree
from tsdt_stream._online.monitor import new_monitor
from tsdt_stream._online.parameters import OnlineParameters
from tsdt_stream._online.planner import Planner
from tsdt_stream._search.extraction import BinnedNode
from tsdt_stream._search.rebinning import cuts_used
from tsdt_stream._search.search import NO_LEADS, Search
from tsdt_stream._stream.contract import Rival
from tsdt_stream._stream.parameters import new_random_state
from tsdt_stream._tree.figures.costs import costs_by_class
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.predictor import make_predictor
from tsdt_stream._tree.structure import Nodes, Structure
from tsdt_stream._tree.tree import Tree

ALL_ROWS = 2**62
_FEWEST_COUNTED = 32  # A leaf reaches back for so many rows, however short the memory.


class Grower:
    """The learner says which rows to use. The last is number `n_seen` in the stream."""

    def __init__(self, parameters: OnlineParameters, budget: OnlineBudget, schema: Schema) -> None:
        self._parameters, self._budget, self.schema = parameters, budget, schema
        self.planner = Planner(parameters, budget, schema, new_random_state(parameters.seed))
        self._kind = MeanTree if schema.is_regression else ClassTree
        self.served, self.monitor = self.uncounted(Structure()), new_monitor(schema.n_counts)
        self.monitor.use_loss(parameters._first_loss)
        self.n_counted = ALL_ROWS  # the latest rows, from which the leaves take their figures
        self.slack = 0.0  # in rows: how far the scores may be off, as earlier trees made them
        self.version = 0
        self.rivals: list[Rival] = []  # of the last round
        self.is_proven = False  # for the features in the schema
        self.is_short_of_memory = False
        # The search that `refine` left unfinished, and whether its bins lose nothing.
        self.refinement: tuple[Search, bool] | None = None

    def tree(self, n_seen: int, other: CountedTree | None = None, *, optimal: bool = False) -> Tree:
        """The served tree, or another that `counted` gave, which has made no predictions."""
        counted = other or self.served
        flat = FlatTree(
            structure=counted.structure.written,
            classes=tuple(self.schema.labels),
            leaf_counts=counted.counts.weights * counted.structure.leaf_mask,
            leaf_rows=counted.counts.rows * counted.structure.leaf_mask,
            version=self.version,
            n_seen=n_seen,
            split_penalty=float(self._parameters.split_penalty),
            optimal=optimal,
            objective=NAMES[self.monitor.loss],
            class_costs=self._parameters._costs,
            monotone=self.schema.monotone,
            **counted.flat_fields(0.0 if other else self.slack),
        )
        return Tree(flat)

    def add_class(self) -> None:
        self.monitor = self.monitor.with_another_class()
        self.served = cast(ClassTree, self.served).with_another_class()

    def serve_a_leaf(self, rows: Rows | None) -> None:
        """Drop all but the fixed splits. The leaves that are left count these rows, if any."""
        bare = self.planner.top.structure if self.planner.top else Structure()
        self.served = self.counted(bare, rows) if rows else self.uncounted(bare)

    def take_tree(self, structure: Structure, rows: Rows) -> None:
        """Serve a tree that another grower has found."""
        self.served = self.counted(structure, rows)
        self.planner.renew_bins(rows, self.served, [structure], 0, sampled=True)

    def state_accuracy(self, leaf_ids: Ints, hits: Flags, sizes: Ints, std: float) -> None:
        """Replace the served tree's scores with those of answers to rows that were held out."""
        scores = cast(ClassTree, self.served).statistics.scores
        scores.fill(0.0)
        np.add.at(scores, (leaf_ids, 1 - hits), sizes / sizes.mean())
        variance = beta_moments(*scores.sum(axis=0).tolist())[1]
        self.slack = math.sqrt(max(std**2 - variance, variance)) * (len(hits) + 2)

    def count_latest(self, n_rows: int) -> None:
        self.n_counted = n_rows

    def number_tree(self, version: int) -> None:
        self.version = version

    def follow_schema(self) -> None:
        """The schema's columns and codes have changed."""
        self.planner.drop_bins()
        predictor = make_predictor(self.served.structure, self.schema)
        self.served = replace(self.served, predictor=predictor)

    def forget_rarest(self, window: Window, *in_use: Structure) -> None:
        """Make room in a full schema, but keep what these trees test."""
        splits = (split for structure in in_use for split in structure.splits.values())
        forget_rarest(
            self.schema, window, cuts_used(splits, self.schema), self._budget.max_features
        )
        self.follow_schema()

    def renew_bins(self, rows: Rows, start_from: Structure, expiry: int) -> bool:
        """Choose the next rounds' bins. Return whether they lose nothing."""
        # A polished threshold may break a constraint, and then the search needs the old one.
        has_twin = self._parameters.min_leaf_rows > 1 or bool(self.schema.monotone)
        trees = [start_from, *[self.served.structure] * has_twin]
        return self.planner.renew_bins(rows, self.served, trees, expiry, sampled=True)

    def note_new_rows(self) -> None:
        """No proof holds for new rows, and no unfinished search has them."""
        self.is_proven, self.refinement = False, None

    def savepoint(self) -> Restore:
        planner, served, bins = self.planner, self.served, self.planner.index.bins
        arrays = [planner.random, served.counts.sizes, *served.arrays.values(), *self.monitor]
        restore_parts = savepoint((self, planner), arrays, caches=("refinement", "index"))

        def restore() -> None:
            restore_parts()
            planner.use_bins(bins)
            self.refinement = None

        return restore

    def uncounted(self, structure: Structure) -> CountedTree:
        return self._kind.uncounted(structure, self.schema)

    def polished(self, rows: Rows) -> Structure:
        return self.served.polished(rows, self.planner.index.bins)

    def run_round(
        self,
        rows: Rows,
        n_seen: int,
        work: int,
        leads: Longs = NO_LEADS,
        *,
        exact: bool,
        with_rivals: bool = False,
        keeps_rules: bool = False,
    ) -> Ints:
        """Search, first near the rows that `leads` has, and serve. Return all the rows' leaves."""
        search = self.start_search(rows, n_seen, work)
        search.run(search.look_into(leads, work))
        self.is_short_of_memory |= search.is_full and search.is_short_of_memory
        leaf_ids = self.serve(search, rows, exact=exact, keeps_rules=keeps_rules)
        self.rivals = self.planner.rivals(search) if with_rivals else []
        return leaf_ids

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
        """A rival to the served tree, for other rows. Growing one changes no state."""
        loss, costs = self.monitor.loss, self.monitor.costs
        structure, bins = self.planner.grow(rows, loss, costs, self.served, start_from, work)
        tree = self.counted(structure, rows)
        return self.counted(tree.polished(rows, bins), rows) if polished else tree

    def counted(self, structure: Structure, rows: Rows, length: int = ALL_ROWS) -> CountedTree:
        tree = self.uncounted(structure)
        return self.recounted(tree, rows, tree.route(rows), length)

    def recounted(self, tree: CountedTree, rows: Rows, leaf_ids: Ints, length: int) -> CountedTree:
        """A copy with the figures of the latest `length` of these rows."""
        tree = self._filled(tree, rows, leaf_ids, length)
        tree.refresh_as_rival(self.served, self.monitor)
        return tree

    def _filled(self, tree: CountedTree, rows: Rows, leaf_ids: Ints, length: int) -> CountedTree:
        least = max(self._parameters.min_leaf_rows, _FEWEST_COUNTED)
        return tree.filled(self.schema, rows, leaf_ids, length, least)

    def _costs(self, rows: Rows) -> Floats:
        costs, labels = self._parameters._costs, self.schema.labels
        if costs is None:
            return np.ones(self.schema.n_counts)
        totals = np.bincount(rows.labels, rows.weights, len(labels)).astype(float)
        return costs_by_class(costs, labels, totals)

    def start_search(self, rows: Rows, n_seen: int, work: int | None, **options: Any) -> Search:
        self.monitor.use_costs(costs := self._costs(rows))
        return self.planner.start_search(
            rows, n_seen, self.monitor.loss, costs, self.served, work, **options
        )

    def nodes_of(self, found: Sequence[BinnedNode], rows: Rows) -> Nodes:
        """A search's tree, with round thresholds."""
        finisher, planner = self._finisher(rows), self.planner
        counted = finisher.counted(planner.to_nodes(found, rows))
        return finisher.rounded(counted, planner.index.bins, planner.top)[0].tree.structure.nodes

    def _finisher(self, rows: Rows) -> Finisher:
        def count(nodes: Nodes) -> Counted:
            leaf_ids = (tree := self.uncounted(Structure(nodes))).route(rows)
            return Counted(self.recounted(tree, rows, leaf_ids, ALL_ROWS), leaf_ids)

        return Finisher(rows, count, self._parameters)

    def serve(self, search: Search, rows: Rows, *, exact: bool, keeps_rules: bool = False) -> Ints:
        """Put the search's best tree in service, with the rows counted. Return their leaves."""
        planner, finisher, served = self.planner, self._finisher(rows), self.served
        if self._parameters.caution:
            search.spare_handfuls()
        planner.remember(search)
        nodes: Nodes = planner.to_nodes(search.best_tree(), rows)
        leaf_ids: Ints | None = None
        is_best = True
        if not (keeps_rules and nodes == served.structure.nodes):
            new, has_lost = finisher.rounded(
                finisher.counted(nodes), planner.index.bins, planner.top
            )
            nodes = best = new.tree.structure.nodes
            if keeps_rules and self._parameters.caution and nodes != served.structure.nodes:
                nodes = finisher.successor(served, new, search.split_cost)
            is_best = nodes == best and not has_lost
            if nodes != served.structure.nodes:
                self.served, leaf_ids = (
                    new if nodes == best else (self.uncounted(Structure(nodes)), None)
                )
                self.version += 1
        self.monitor.note_rows(rows)
        leaf_ids = self.recount(rows, leaf_ids)
        is_whole = len(rows) <= self.n_counted and not rows.is_thinned
        self.is_proven = exact and is_best and is_whole and search.is_proof
        self.is_proven &= not self.served.needs_pooling()
        return leaf_ids

    def recount(self, rows: Rows, leaf_ids: Ints | None = None) -> Ints:
        """Give the served tree its figures anew. Return the rows' leaves."""
        leaf_ids = self.served.route(rows) if leaf_ids is None else leaf_ids
        self.served = self._filled(self.served, rows, leaf_ids, self.n_counted)
        latest = rows.latest(self.n_counted)
        self.slack = self.served.refresh_as_served(self.monitor, latest, leaf_ids[-len(latest) :])
        return leaf_ids
