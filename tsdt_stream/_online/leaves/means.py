"""Leaves that predict a number."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np

from tsdt_stream._core.jit import Flags, Floats, Ints, Longs, kernel
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._data.scalars import Scalar
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.targets import standardise, tame_range
from tsdt_stream._data.window import Latest, Rows
from tsdt_stream._diagnostics.findings import Finding
from tsdt_stream._diagnostics.targets import on_leak, on_targets
from tsdt_stream._loss.squared_error import NORMAL_LOSS, NORMAL_LOSS_SQUARED, row_loss, row_losses
from tsdt_stream._online.alarms import chart_loss, expect, rows_since_change, rows_to_next_check
from tsdt_stream._online.leaves.base import CountedTree
from tsdt_stream._online.monitor import RECENT_ROWS, Monitor
from tsdt_stream._search.polishing import NO_LOSSES
from tsdt_stream._storage.container import within
from tsdt_stream._tree.figures.counts import Counts
from tsdt_stream._tree.figures.moments import (
    MEAN,
    PREDICTION,
    SQUARES,
    Means,
    add_target,
    estimates_of,
    fill_means,
    new_means,
    refresh_leaf,
    refresh_means,
)
from tsdt_stream._tree.predictor import Predictor, find_leaves

_SURPRISING_ERROR = 2.0  # in units of the usual error


@kernel
def count_targets(
    block: Any, tree: Any, counted: Any, statistics: Any, watch: Any, latest: Any
) -> tuple[int, int, bool, bool]:
    """As `CountedTree.count_block`. A round is due at once if a target was wild."""
    n_rows, at, number, age, is_watching, leaf_ids, forecasts = block
    predictor, counts, means = Predictor(*tree), Counts(*counted), Means(*statistics)
    monitor, rows = Monitor(*watch), Latest(*latest)
    tally, done, n_changed, is_due, is_refreshed = monitor.tally[0], 0, 0, False, False
    while done < n_rows and not (n_changed or is_due):
        first, check = done, done + rows_to_next_check(age + done)
        done = min(check, n_rows)
        find_leaves(predictor, rows.values[at + first : at + done], leaf_ids[first:])
        for offset in range(first, done):
            row, leaf = int(np.uint32(at + offset)), int(np.uint32(leaf_ids[offset]))
            prediction, weight = means.moments[leaf, PREDICTION], rows.weights[row]
            if is_watching and row > 0:
                error = rows.targets[row] - prediction
                monitor.recent_errors[np.uint32((number + offset) % RECENT_ROWS)] = error
                loss = row_loss(error, means.scale[0].unit)
                chart_loss(monitor.charts, monitor.classes, 0, loss, weight)
            if forecasts.size:
                forecasts[offset, 0] = prediction if row > 0 else np.nan
            rows.misses[row] = 0
            add_target(counts, means, leaf, rows.targets[row], weight)
            tally.to_refresh -= weight
            counts.patience[leaf] -= weight
            if tally.to_refresh <= 0.0:
                refresh_served(counts, means, monitor)
                is_refreshed = True
            elif counts.patience[leaf] <= 0.0:
                refresh_leaf(counts, means, leaf)
                is_refreshed = True
        if done == check:
            is_due = means.scale[0].n_wild > 0
            if is_watching:
                n_changed = rows_since_change(monitor.charts, age + done, tally.typical_weight)
    return done, n_changed, is_due, is_refreshed


@kernel
def refresh_served(counts: Counts, means: Means, monitor: Monitor) -> None:
    monitor.tally[0].to_refresh = refresh_means(counts, means)
    expect(monitor.classes, 0, NORMAL_LOSS, NORMAL_LOSS_SQUARED)


class MeanTree(CountedTree):
    statistics: Means
    count_block = staticmethod(count_targets)
    _no_statistics = staticmethod(new_means)

    @property
    def has_wild_rows(self) -> bool:
        return bool(self.statistics.scale["n_wild"].any())

    @property
    def _predictions(self) -> Floats:
        return self.statistics.moments[:, PREDICTION]

    @property
    def _unit(self) -> float:
        return float(self.statistics.scale["unit"][0])

    @property
    def _noise(self) -> float:
        """To two figures, so that the rounding of large targets does not reach the search."""
        return float(f"{self.statistics.scale['noise'][0]:.2g}")

    def _fill_statistics(self, rows: Rows, leaf_ids: Ints, places: Longs) -> None:
        fill_means(self.counts, self.statistics, places, leaf_ids, rows.targets, rows.weights)

    def refresh_as_rival(self, served: Self, monitor: Monitor) -> None:
        refresh_means(self.counts, self.statistics)
        self.statistics.scale["unit"] = served._unit

    def refresh_as_served(self, monitor: Monitor, rows: Rows, leaf_ids: Ints) -> float:
        refresh_served(self.counts, self.statistics, monitor)
        return 0.0

    def is_sound(self) -> bool:
        moments, scale = self.statistics
        is_scaled = 0 < scale["noise"][0] <= 1 and self._unit < 1e250 and not np.signbit(self._unit)
        return (
            is_scaled and bool(np.isfinite(moments).all()) and within(moments[:, SQUARES], np.inf)
        )

    def prediction(self, leaf: int, classes: list[Scalar]) -> float:
        return self.statistics.moments.item(leaf, PREDICTION)

    def flat_fields(self, slack: float) -> dict[str, Any]:
        estimates = estimates_of(self.counts, self.statistics)
        scores = np.zeros((len(self.counts.sizes), 2))
        return {"scores": scores, "accuracy": (0.0, 0.0), "leaf_estimates": estimates}

    def findings(self, rows: Rows, schema: Schema, *, follows_change: bool) -> Iterator[Finding]:
        if not len(rows):
            return
        ends, predictions = self.statistics.scale[["floor", "ceiling"]].item(), self._fitted(rows)
        yield from on_targets(rows.targets, predictions, ends, self._noise, follows_change)
        if root := self.structure.nodes[0]:
            yield from on_leak(root.feature, rows, schema)

    def losses_in(self, leaf_ids: Ints, rows: Rows) -> Floats:
        return self.losses_of(rows.targets - self._predictions[leaf_ids])

    log_losses_in = losses_in

    def losses_of(self, errors: Floats) -> Floats:
        row_losses(errors, self._unit, losses := np.empty(len(errors)))
        return losses

    def is_miss(self, rows: Rows) -> Flags:
        return np.zeros(len(rows), np.bool_)

    def surprises(self, rows: Rows) -> Longs:
        errors = rows.targets - self._fitted(rows)
        return np.flatnonzero(np.abs(errors) > _SURPRISING_ERROR * self._unit)

    def _judged(self, rows: Rows) -> tuple[Rows, Floats, Floats]:
        rows = replace(rows, targets=rows.targets.clip(*tame_range(rows.targets)))
        return rows, NO_LOSSES, self._predictions.copy()

    def for_search(
        self, table: BinnedRows, rows: Rows, *, is_rival: bool
    ) -> tuple[BinnedRows, float | None]:
        # A rival's scale is floored at the served tree's, so that penalties are comparable.
        targets = standardise(rows.targets, table.weights, self._noise, self._unit * is_rival)
        return table._replace(targets=targets), self._noise

    def needs_pooling(self) -> bool:
        return bool(np.greater(*self.statistics.moments[self.counts.pairs.T, MEAN]).any())

    def answer_groups(self) -> Ints:
        return np.zeros(len(self.structure.nodes), np.int32)

    def outcome_codes(self, rows: Rows, leaf_ids: Ints) -> Ints:
        """The sign of each row's error."""
        return (rows.targets > self._predictions[leaf_ids]).astype(np.int32)

    def _fitted(self, rows: Rows) -> Floats:
        return self._predictions[self.route(rows)]
