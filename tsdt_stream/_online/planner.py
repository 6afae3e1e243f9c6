"""Sets up each search, with the bins and the splits that last from one round to the next."""

import math
import sys
from collections.abc import Sequence

import numpy as np

from tsdt_stream._core.jit import Floats, Records, Words
from tsdt_stream._data.binning import MAX_CUTS, Bins, no_bins
from tsdt_stream._data.bitsets import Index, with_equivalent_points
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows
from tsdt_stream._loss.objective import ANY_SIZE
from tsdt_stream._online.budget import OnlineBudget
from tsdt_stream._online.grid import choose_grid
from tsdt_stream._online.leaves.base import CountedTree
from tsdt_stream._online.objective import constrained, make_objective
from tsdt_stream._online.parameters import OnlineParameters
from tsdt_stream._online.top import Top
from tsdt_stream._search.extraction import BinnedNode, Extractor
from tsdt_stream._search.rebinning import to_warm_start
from tsdt_stream._search.search import QUICK, Search, Style
from tsdt_stream._search.warm_start import WARM_SPLIT
from tsdt_stream._stream.contract import Rival
from tsdt_stream._tree.structure import Split, Structure

_MOST_RIVALS = 6


class Planner:
    round_style = QUICK

    def __init__(
        self, parameters: OnlineParameters, budget: OnlineBudget, schema: Schema, random: Words
    ) -> None:
        self._parameters, self._budget, self._schema = parameters, budget, schema
        self.random = random
        self.top = Top(parameters._fixed, schema) if parameters._fixed.splits else None
        self.drop_bins()
        self.warm_start: Records = np.empty(0, WARM_SPLIT)
        self.bins_expire = 0  # as a count of rows seen
        self.schema_size = 0  # when the bins were chosen

    @property
    def n_candidates(self) -> int:
        """About how many splits the bins offer."""
        bins = self.index.bins
        return int(bins.offsets[-1]) - 2 * len(bins.cuts)

    def remember(self, search: Search) -> None:
        """The next search starts from this one's best splits."""
        self.warm_start = search.warm_start()

    def expire_bins(self, n_seen: int) -> None:
        self.bins_expire = n_seen

    def free_index(self) -> None:
        """The index numbers the rows as they were before the window moved them."""
        self.use_bins(self.index.bins)

    def use_bins(self, bins: Bins) -> None:
        self.index, self.extractor = Index(bins), Extractor(bins, self._schema)

    def drop_bins(self) -> None:
        """Make the next `renew_bins` start afresh, even if it chooses the same cuts."""
        self.use_bins(no_bins())

    def bins_are_stale(self, n_seen: int) -> bool:
        return n_seen >= self.bins_expire or self.schema_size != self._schema_size()

    def renew_bins(
        self,
        rows: Rows,
        served: CountedTree,
        start_from: Sequence[Structure],
        expiry: int,
        *,
        sampled: bool,
    ) -> bool:
        """Choose bins and, if they differ, restart from some trees. Return if they lose nothing."""
        surprises = served.surprises(rows)
        bins, exact = choose_grid(rows, surprises, self._schema, start_from, sampled=sampled)
        if not (len(bins.cuts) and bins.equals(self.index.bins)):
            self.use_bins(bins)
            if self.top:
                self.warm_start = self.top.warm_start(start_from, bins)
            else:
                self.warm_start = to_warm_start(start_from, bins, self._schema)
        self.bins_expire, self.schema_size = expiry, self._schema_size()
        return exact

    def start_search(
        self,
        rows: Rows,
        n_seen: int,
        loss: int,
        costs: Floats,
        served: CountedTree,
        work: int | None,
        *,
        is_exact: bool = False,
        style: Style | None = None,
        max_leaves: int = ANY_SIZE,
        is_rival: bool = False,
    ) -> Search:
        """A search that will do this much work or, given None, as much as memory allows.

        Where the bins are exact, it prepares for a proof.
        """
        parameters, n_classes = self._parameters, self._schema.n_counts
        style = style or self.round_style
        table, noise = served.for_search(
            self.index.table(rows, n_seen, n_classes), rows, is_rival=is_rival
        )
        table = self.top.with_table(table, rows) if self.top else table
        table, max_branches = with_equivalent_points(table) if is_exact else table, sys.maxsize
        if work is not None:  # room for the warm start, a greedy tree, and what the work can open
            max_branches = min(4 * len(rows.labels), 8192) + 4 * len(self.warm_start) + work // 128
        objective = make_objective(
            parameters, loss, costs, rows, table, noise, len(served.structure.splits), style
        )
        n_features, warm_start = len(table.categorical), self.warm_start
        objective = constrained(objective, parameters, self._schema, max_leaves, n_features)
        if self.top:
            objective = self.top.with_objective(objective, table)
            if n_features - 1 not in warm_start["feature"][:1]:  # All rows were in one leaf.
                warm_start = self.top.warm_start([served.structure], self.index.bins)
        return Search(
            table,
            objective,
            n_classes,
            warm_start,
            self.random,
            self._budget.search_bytes,
            max_branches,
            style,
        )

    def grow(
        self,
        rows: Rows,
        loss: int,
        costs: Floats,
        served: CountedTree,
        start_from: Sequence[Structure],
        work: int,
    ) -> tuple[Structure, Bins]:
        """The better of a greedy tree and what is left of given ones, and the bins it used."""
        twin = Planner(self._parameters, self._budget, self._schema, self.random.copy())
        twin.renew_bins(rows, served, start_from, 0, sampled=True)
        search = twin.start_search(rows, len(rows), loss, costs, served, work, is_rival=True)
        search.run(work)
        return Structure(twin.to_nodes(search.best_tree(), rows)), twin.index.bins

    def to_nodes(self, found: Sequence[BinnedNode], rows: Rows) -> tuple[Split | None, ...]:
        if self.top:
            return self.top.above(found, self.extractor, rows)
        return self.extractor.to_nodes(found)

    def rivals(self, search: Search) -> list[Rival]:
        """The root's actions in a search that has ended."""
        weight, translate = search.weight, self.extractor.to_nodes
        return [
            Rival(translate(tree)[0], float(value) / weight, math.sqrt(variance) / weight)
            for tree, value, variance in (() if self.top else search.rivals(_MOST_RIVALS))
        ]

    def _schema_size(self) -> int:
        """Grows with each feature, category or class that could do with a bin."""
        vocabularies = self._schema.vocabularies.values()
        return (
            len(self._schema.columns)
            + len(self._schema.classes)
            + sum(min(len(v), MAX_CUTS) for v in vocabularies)
        )
