"""Sets up each search, with the bins and the splits that last from one round to the next."""

import math
import sys

import numpy as np

from tsdt_stream._encoding.encoder import Encoder
from tsdt_stream._jit import Records, Words
from tsdt_stream._search.memory import REMEMBERED
from tsdt_stream._search.objective import make_objective
from tsdt_stream._search.search import Search
from tsdt_stream._settings import Settings
from tsdt_stream._tree.rival import Rival
from tsdt_stream._tree.shape import Shape
from tsdt_stream._tree.translation import Translator, cuts_used, to_memory
from tsdt_stream._window.bins import MAX_BINS, MAX_CUTS, Bins, choose_bins, make_bins
from tsdt_stream._window.index import Index, with_doomed_rows
from tsdt_stream._window.window import Rows

_SAMPLE_ROWS = 2048  # enough to place 62 quantiles
_FEWEST_QUANTILES, _ROWS_PER_QUANTILE = 12, 256
_NEW_RIVALS = 8  # only two are remembered from round to round


class Planner:
    def __init__(self, settings: Settings, encoder: Encoder, random: Words) -> None:
        self._settings, self._encoder = settings, encoder
        self.random = random
        self.drop_bins()
        self.memory: Records = np.empty(0, REMEMBERED)
        self.bins_expire = 0  # as a count of rows seen
        self.schema_size = 0  # when the bins were chosen

    def use_bins(self, bins: Bins) -> None:
        self.index, self.translator = Index(bins), Translator(bins, self._encoder)

    def drop_bins(self) -> None:
        """Make the next `renew_bins` start afresh, even if it chooses the same cuts."""
        self.use_bins(make_bins(np.empty((0, MAX_BINS)), np.empty(0, np.bool_)))

    def bins_are_stale(self, n_seen: int) -> bool:
        return n_seen >= self.bins_expire or self.schema_size != self._schema_size()

    def renew_bins(self, rows: Rows, start_from: Shape, expiry: int, *, sampled: bool) -> bool:
        """Choose bins and, if they differ, restart from one tree. Return if they lose nothing."""
        encoder, n_rows = self._encoder, len(rows.labels)
        sample = rows.values
        if sampled and n_rows > _SAMPLE_ROWS:
            # Multiples of the golden ratio spread evenly, and keep step with no periodic stream.
            positions = np.arange(_SAMPLE_ROWS) * (math.sqrt(5) - 1) / 2 % 1 * n_rows
            sample = sample[positions.astype(np.intp)]
        n_quantiles = min(_FEWEST_QUANTILES + n_rows // _ROWS_PER_QUANTILE, MAX_CUTS)
        pinned = cuts_used(start_from.splits.values(), encoder)
        bins, exact = choose_bins(
            sample, encoder.categorical_flags(), pinned, n_quantiles if sampled else MAX_CUTS
        )
        if not (len(bins.cuts) and np.array_equal(bins.cuts, self.index.bins.cuts)):
            self.use_bins(bins)
            self.memory = to_memory(start_from, bins, encoder)
        self.bins_expire, self.schema_size = expiry, self._schema_size()
        return exact and len(sample) == n_rows

    def start_search(self, rows: Rows, n_seen: int, work: int | None) -> Search:
        """A search that will do this much work or, given None, go for a proof."""
        settings, n_classes = self._settings, len(self._encoder.classes)
        table = self.index.table(rows, n_seen, n_classes)
        if work is None:
            table, max_branches = with_doomed_rows(table), sys.maxsize
        else:  # room for the remembered and the greedy trees, and for all that the work can open
            max_branches = min(4 * len(rows.labels), 8192) + 4 * len(self.memory) + work // 128
        objective = make_objective(settings, rows, table, n_classes)
        return Search(
            table,
            objective,
            n_classes,
            self.memory,
            self.random,
            settings.search_bytes,
            max_branches,
        )

    def rivals(self, rows: Rows, n_seen: int, served: Shape) -> list[Rival]:
        """The root's actions as a round would find them now. A copy searches, to leave no trace."""
        twin = Planner(self._settings, self._encoder, self.random.copy())
        twin.use_bins(self.index.bins)
        twin.memory = self.memory
        if self.schema_size != self._schema_size():
            twin.renew_bins(rows, served, n_seen, sampled=True)
        search = twin.start_search(rows, n_seen, _NEW_RIVALS * rows.values.size)
        weight, translate = search.weight, twin.translator.to_nodes
        return [
            Rival(translate(tree)[0], value / weight, math.sqrt(variance) / weight)
            for tree, value, variance in search.rivals(_NEW_RIVALS)
        ]

    def _schema_size(self) -> int:
        """Grows with each feature or category that could do with a bin."""
        vocabularies = self._encoder.vocabularies.values()
        return len(self._encoder.columns) + sum(min(len(v), MAX_CUTS) for v in vocabularies)
