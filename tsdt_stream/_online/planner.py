"""Sets up each search, with the bins and the splits that last from one round to the next."""

import math
import sys

import numpy as np

from tsdt_stream._core.jit import Records, Words
from tsdt_stream._data.binning import MAX_BINS, MAX_CUTS, Bins, choose_bins, make_bins
from tsdt_stream._data.bitsets import Index, with_equivalent_points
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows
from tsdt_stream._online.budget import OnlineBudget
from tsdt_stream._online.objective import make_objective
from tsdt_stream._online.parameters import OnlineParameters
from tsdt_stream._search.extraction import Extractor
from tsdt_stream._search.rebinning import cuts_used, to_warm_start
from tsdt_stream._search.search import Search
from tsdt_stream._search.warm_start import WARM_SPLIT
from tsdt_stream._stream.contract import Rival
from tsdt_stream._tree.structure import Structure

_SAMPLE_ROWS = 2048  # This leaves 32 rows between two of 62 quantiles.
# Few thresholds keep a small sample from being overfitted. Both numbers are empirical.
_FEWEST_QUANTILES, _ROWS_PER_QUANTILE = 12, 256
_NEW_RIVALS = 8  # The warm start keeps only two, and the dashboard lists up to six.


class Planner:
    def __init__(
        self, parameters: OnlineParameters, budget: OnlineBudget, schema: Schema, random: Words
    ) -> None:
        self._parameters, self._budget, self._schema = parameters, budget, schema
        self.random = random
        self.drop_bins()
        self.warm_start: Records = np.empty(0, WARM_SPLIT)
        self.bins_expire = 0  # as a count of rows seen
        self.schema_size = 0  # when the bins were chosen

    def use_bins(self, bins: Bins) -> None:
        self.index, self.extractor = Index(bins), Extractor(bins, self._schema)

    def drop_bins(self) -> None:
        """Make the next `renew_bins` start afresh, even if it chooses the same cuts."""
        self.use_bins(make_bins(np.empty((0, MAX_BINS)), np.empty(0, np.bool_)))

    def bins_are_stale(self, n_seen: int) -> bool:
        return n_seen >= self.bins_expire or self.schema_size != self._schema_size()

    def renew_bins(self, rows: Rows, start_from: Structure, expiry: int, *, sampled: bool) -> bool:
        """Choose bins and, if they differ, restart from one tree. Return if they lose nothing."""
        schema, n_rows = self._schema, len(rows.labels)
        sample = rows.values
        if sampled and n_rows > _SAMPLE_ROWS:
            # Multiples of the golden ratio spread evenly, and keep step with no periodic stream.
            positions = np.arange(_SAMPLE_ROWS) * (math.sqrt(5) - 1) / 2 % 1 * n_rows
            sample = sample[positions.astype(np.intp)]
        n_quantiles = min(_FEWEST_QUANTILES + n_rows // _ROWS_PER_QUANTILE, MAX_CUTS)
        pinned = cuts_used(start_from.splits.values(), schema)
        bins, exact = choose_bins(
            sample, schema.categorical_flags(), pinned, n_quantiles if sampled else MAX_CUTS
        )
        if not (len(bins.cuts) and np.array_equal(bins.cuts, self.index.bins.cuts)):
            self.use_bins(bins)
            self.warm_start = to_warm_start(start_from, bins, schema)
        self.bins_expire, self.schema_size = expiry, self._schema_size()
        return exact and len(sample) == n_rows

    def start_search(self, rows: Rows, n_seen: int, work: int | None) -> Search:
        """A search that will do this much work or, given None, go for a proof."""
        parameters, n_classes = self._parameters, len(self._schema.classes)
        table = self.index.table(rows, n_seen, n_classes)
        if work is None:
            table, max_branches = with_equivalent_points(table), sys.maxsize
        else:  # room for the remembered and the greedy trees, and for all that the work can open
            max_branches = min(4 * len(rows.labels), 8192) + 4 * len(self.warm_start) + work // 128
        objective = make_objective(parameters, rows, table, n_classes)
        return Search(
            table,
            objective,
            n_classes,
            self.warm_start,
            self.random,
            self._budget.search_bytes,
            max_branches,
        )

    def rivals(self, rows: Rows, n_seen: int, served: Structure) -> list[Rival]:
        """The root's actions as a round would find them now. A copy searches, to leave no trace."""
        twin = Planner(self._parameters, self._budget, self._schema, self.random.copy())
        twin.use_bins(self.index.bins)
        twin.warm_start = self.warm_start
        if self.schema_size != self._schema_size():
            twin.renew_bins(rows, served, n_seen, sampled=True)
        search = twin.start_search(rows, n_seen, _NEW_RIVALS * rows.values.size)
        weight, translate = search.weight, twin.extractor.to_nodes
        return [
            Rival(translate(tree)[0], value / weight, math.sqrt(variance) / weight)
            for tree, value, variance in search.rivals(_NEW_RIVALS)
        ]

    def _schema_size(self) -> int:
        """Grows with each feature or category that could do with a bin."""
        vocabularies = self._schema.vocabularies.values()
        return len(self._schema.columns) + sum(min(len(v), MAX_CUTS) for v in vocabularies)
