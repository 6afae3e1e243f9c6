"""The published learner between the schema and the kernels."""

import copy
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._classic import growth
from tsdt_stream._classic.extraction import Served, root_rivals
from tsdt_stream._classic.iteration import learn
from tsdt_stream._classic.parameters import ClassicParameters, make_rules
from tsdt_stream._classic.space import NONE, ROOT_STATE
from tsdt_stream._classic.thresholds import MAX_THRESHOLDS, Sampler, new_thresholds
from tsdt_stream._core.jit import Floats, Ints
from tsdt_stream._core.limits import Budget
from tsdt_stream._core.pauses import pause
from tsdt_stream._core.savepoint import Restore, savepoint
from tsdt_stream._data.binning import MAX_CUTS, MISSING_BIN
from tsdt_stream._data.kinds import Kind
from tsdt_stream._data.scalars import Name, Scalar
from tsdt_stream._data.schema import Schema
from tsdt_stream._diagnostics.findings import Finding
from tsdt_stream._stream.contract import Memo, Rival
from tsdt_stream._stream.listener import Listener
from tsdt_stream._stream.parameters import new_random_state
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.structure import Structure
from tsdt_stream._tree.tree import Tree

_BLOCK_CELLS = 2**18  # A block of 2 MiB stays in the processor's cache.


class ClassicLearner:
    """The `StreamLearner` of Chaouki, Read and Bifet."""

    patience = Memo(lambda _leaf: 0.0)

    def __init__(self, parameters: ClassicParameters) -> None:
        self.parameters, self.rules = parameters, make_rules(parameters)
        self.budget = Budget(parameters.max_size)
        self.schema = Schema(parameters.nominal_attributes, self.budget)
        random = new_random_state(parameters.seed)
        self.space = growth.new_space(self.budget, parameters.gamma, random)
        self.sampler = Sampler(np.empty((0, 0)))
        self.listener: Listener | None = None
        self._served: Served | None = None

    @property
    def served(self) -> Served:
        if self._served is None or self._served.version != self._tally("version"):
            self._served = Served(self.space, self.schema)
        return self._served

    @property
    def structure(self) -> Structure:
        return self.served.structure

    @property
    def n_seen(self) -> int:
        return self._tally("n_seen")

    @property
    def n_bytes(self) -> int:
        return sum(a.nbytes for a in (*self.space, self.sampler.rows)) + self.schema.n_bytes

    def tree(self) -> Tree:
        served, classes = self.served, tuple(self.schema.labels)
        counts, scores, accuracy = served.leaves(self.space, len(classes))
        history = (served.version, self.n_seen, self.rules.split_penalty)
        return Tree(FlatTree(served.structure, classes, counts, scores, *history, False, accuracy))

    @property
    def answers(self) -> Memo:
        return Memo(self._answer)

    @property
    def probabilities(self) -> Memo:
        flat = self.tree()._flat
        return Memo(lambda leaf: dict(zip(flat.classes, flat.proba(leaf), strict=True)))

    def _answer(self, leaf: int) -> Scalar | None:
        place = self.served.places[leaf]
        return self.schema.labels[self.space.majority[place]] if self.n_seen else None

    def savepoint(self) -> Restore:
        """The counts are too large to copy, but the kernel leaves them whole after every row.

        So the learner goes back only if it has learnt no row since, and otherwise goes forward.
        """
        n_seen = self.n_seen
        parts = savepoint((self, self.sampler)), self.schema.savepoint()

        def restore() -> None:
            if self.n_seen > n_seen:
                self._use_sample_if_whole()
                return
            for restore_part in parts:
                restore_part()

        return restore

    def rivals(self) -> list[Rival]:
        return root_rivals(self.space, self.schema)

    def facts(self) -> dict[str, Any]:
        limits_met = self.schema.full | ({"max_size"} if self._tally("is_full") else set())
        if any(len(known) > MAX_CUTS for known in self.schema.vocabularies.values()):
            limits_met |= {"max_categories"}
        mean, std = self.space.states[["value", "value_std"]][ROOT_STATE].item()
        return {
            "n_errors": self._tally("n_errors"),
            "n_rows_held": 0,
            "n_drifts": 0,
            "optimal": False,
            "limits_met": sorted(limits_met),
            "n_states": self._tally("n_states"),
            "best_value": {"mean": mean, "std": std},
        }

    def findings(self) -> list[Finding]:
        return []

    def longest_block(self) -> int:
        n_cells = min(_BLOCK_CELLS, self.budget.n_bytes // 256)
        return min(self.sampler.due - self.n_seen, n_cells // (2 + len(self.schema.columns)))

    def rows_to_next_event(self) -> int:
        period = self.rules.samples_per_iteration
        return min(self.longest_block(), period - self.n_seen % period)

    def extend_schema(self, x: dict[Name, Scalar], y: Scalar) -> None:
        schema, before, n_known = self.schema, self.space, len(self.schema.columns)
        version = self._tally("version")
        # This learner cannot change a feature's kind, so a marker is missing until that is known.
        schema.extend({n: v for n, v in x.items() if schema.kind_with(n, v) != Kind.UNDECIDED}, y)
        self.space = growth.with_classes(before, self.budget, self.rules.gamma, len(schema.classes))
        if self.space.states is not before.states:  # The search has started again.
            n_known, self._served = 0, None
        if len(schema.columns) > n_known:
            self.sampler.widen(len(schema.columns), self.n_seen)
            columns = n_known + np.flatnonzero(schema.categorical_flags()[n_known:])
            new = [(math.nan, column, MISSING_BIN) for column in columns.tolist()]
            self.space = growth.with_attributes(self.space, self.budget, new)
        self._report_since(version)

    def learn_block(self, values: Floats, labels: NDArray[Any], weights: Floats) -> int:
        # Values go by column, as in frames, and in one layout, so that the kernel compiles once.
        columns, weights = (np.require(a, np.float64, ["C", "A", "W"]) for a in (values.T, weights))
        codes, start = labels.astype(np.int32), 0
        self.sampler.stage(values, self.n_seen)
        while start < len(labels):
            pause()
            start = self._learn(columns, codes, weights, start)
        self._use_sample_if_whole()
        return len(labels)

    def _learn(self, columns: Floats, labels: Ints, weights: Floats, start: int) -> int:
        """Learn rows until one needs more room, make that room, and return where to go on."""
        space, version = self.space, self._tally("version")
        forecasts = np.empty((len(labels) if self.listener else 0, 2))
        outcomes, cells = np.empty((2, len(space.attributes)), np.int32)
        stop = learn(space, self.rules, columns, labels, weights, start, forecasts, outcomes, cells)
        if self.listener and stop > start:
            self.listener.predicted(labels[start:stop], forecasts[start:stop].copy())
            self._report_since(version)
        if stop < len(labels):
            if NONE in cells:
                space = growth.with_cells(space, self.budget, outcomes)
            self.space = growth.with_more_room(space, self.budget)
        return stop

    def _use_sample_if_whole(self) -> None:
        if self.n_seen < self.sampler.due:
            return
        sampler = copy.copy(self.sampler)
        space, numeric = self.space, ~self.schema.categorical_flags()
        fair_share = growth.max_attributes(space, self.budget) // (1 + len(numeric))
        quota = min(max(fair_share - 1, 1), MAX_THRESHOLDS)
        if new := new_thresholds(sampler.take(), numeric, space.attributes, quota):
            space = growth.with_attributes(space, self.budget, new)
        vars(self).update(space=space, sampler=sampler)  # one step, safe from an interrupt

    def _report_since(self, version: int) -> None:
        if self.listener and self._tally("version") != version:
            self.listener.changed("structure", self.tree())

    def _tally(self, field: str) -> int:
        return int(self.space.tally[field][0])
