"""The published learner between the encoder and the kernels."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._classic import growth
from tsdt_stream._classic.iteration import learn
from tsdt_stream._classic.settings import ClassicSettings
from tsdt_stream._classic.space import NONE, ROOT_STATE
from tsdt_stream._classic.thresholds import MAX_THRESHOLDS, Sampler, new_thresholds
from tsdt_stream._classic.translation import Served, root_rivals
from tsdt_stream._encoding.encoder import Encoder
from tsdt_stream._encoding.scalars import Name, Scalar
from tsdt_stream._jit import Floats, Ints
from tsdt_stream._tree.rival import Rival
from tsdt_stream._tree.shape import Shape
from tsdt_stream._tree.tree import Tree
from tsdt_stream._window.bins import MAX_CUTS, MISSING_BIN
from tsdt_stream._witness import Witness

_BLOCK_CELLS = 2**18


class ClassicLearner:
    """The `StreamLearner` of Chaouki, Read and Bifet."""

    def __init__(self, settings: ClassicSettings) -> None:
        self.settings, self.rules = settings, settings.rules()
        self.encoder = Encoder(settings)
        self.space = growth.new_space(settings, settings.new_random_state())
        self.sampler = Sampler(np.empty((0, 0)))
        self.witness: Witness | None = None
        self._served: Served | None = None

    @property
    def served(self) -> Served:
        if self._served is None or self._served.version != self._tally("version"):
            self._served = Served(self.space, self.encoder)
        return self._served

    @property
    def shape(self) -> Shape:
        return self.served.shape

    @property
    def n_seen(self) -> int:
        return self._tally("n_seen")

    @property
    def n_bytes(self) -> int:
        return sum(a.nbytes for a in (*self.space, self.sampler.rows)) + self.encoder.n_bytes

    def tree(self) -> Tree:
        served, classes = self.served, tuple(self.encoder.labels)
        counts, scores, accuracy = served.leaves(self.space, len(classes))
        history = (served.version, self.n_seen, self.rules.split_penalty)
        return Tree(served.shape, classes, counts, scores, *history, False, accuracy)

    def rivals(self) -> list[Rival]:
        return root_rivals(self.space, self.encoder)

    def facts(self) -> dict[str, Any]:
        limits_met = self.encoder.full | ({"max_size"} if self._tally("is_full") else set())
        if any(len(known) > MAX_CUTS for known in self.encoder.vocabularies.values()):
            limits_met.add("max_categories")
        mean, std = self.space.states[["mean", "std"]][ROOT_STATE].item()
        return {
            "n_errors": self._tally("n_errors"),
            "n_rows_held": 0,
            "n_drifts": 0,
            "optimal": False,
            "limits_met": sorted(limits_met),
            "n_states": self._tally("n_states"),
            "best_value": {"mean": mean, "std": std},
        }

    def longest_block(self) -> int:
        n_cells = min(_BLOCK_CELLS, self.settings.n_bytes // 256)
        return min(self.sampler.due - self.n_seen, n_cells // (2 + len(self.encoder.columns)))

    def rows_to_next_event(self) -> int:
        period = self.rules.samples_per_iteration
        return min(self.longest_block(), period - self.n_seen % period)

    def admit(self, x: dict[Name, Scalar], y: Scalar) -> None:
        encoder, before, n_known = self.encoder, self.space, len(self.encoder.columns)
        version = self._tally("version")
        encoder.admit(x, y)
        self.space = growth.with_classes(before, self.settings, len(encoder.classes))
        if self.space.tally is not before.tally:  # the search has started again
            n_known, self._served = 0, None
        if len(encoder.columns) > n_known:
            self.sampler.widen(len(encoder.columns), self.n_seen)
            columns = n_known + np.flatnonzero(encoder.categorical_flags()[n_known:])
            new = [(math.nan, column, MISSING_BIN) for column in columns.tolist()]
            self.space = growth.with_attributes(self.space, self.settings, new)
        self._report_since(version)

    def absorb(self, values: Floats, labels: NDArray[Any], weights: Floats) -> int:
        # By column, as frames hold them; and of one kind, so that the kernel is compiled once.
        columns, weights = (np.require(a, np.float64, ["C", "A", "W"]) for a in (values.T, weights))
        codes, start = labels.astype(np.int32), 0
        while start < len(labels):
            start = self._learn(columns, codes, weights, start)
        if (sample := self.sampler.note(values, self.n_seen)) is not None:
            self._add_thresholds(sample)
        return len(labels)

    def _learn(self, columns: Floats, labels: Ints, weights: Floats, start: int) -> int:
        """Learn rows until one needs more room, make that room, and return where to go on."""
        space, version = self.space, self._tally("version")
        forecasts = np.empty((len(labels) if self.witness else 0, 2))
        branches, cells = np.empty((2, len(space.attributes)), np.int32)
        stop = learn(space, self.rules, columns, labels, weights, start, forecasts, branches, cells)
        if self.witness and stop > start:
            self.witness.predicted(labels[start:stop], forecasts[start:stop].copy())
            self._report_since(version)
        if stop < len(labels):
            if NONE in cells:
                space = growth.with_cells(space, self.settings, branches)
            self.space = growth.with_more_room(space, self.settings)
        return stop

    def _add_thresholds(self, sample: Floats) -> None:
        space, numeric = self.space, ~self.encoder.categorical_flags()
        fair_share = growth.max_attributes(space, self.settings) // (1 + len(numeric))
        quota = min(max(fair_share - 1, 1), MAX_THRESHOLDS)
        if new := new_thresholds(sample, numeric, space.attributes, quota):
            self.space = growth.with_attributes(space, self.settings, new)

    def _report_since(self, version: int) -> None:
        if self.witness and self._tally("version") != version:
            self.witness.changed("structure")

    def _tally(self, field: str) -> int:
        return int(self.space.tally[field][0])
