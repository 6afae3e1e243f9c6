"""Leaves that predict a class."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._core.jit import Flags, Floats, Ints, Longs, kernel
from tsdt_stream._core.posterior import beta_moments
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._data.scalars import Scalar
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import NO_TARGETS, Latest, Rows
from tsdt_stream._diagnostics.classes import on_labels, on_leak
from tsdt_stream._diagnostics.findings import Finding
from tsdt_stream._online.alarms import chart_loss, expect, rows_since_change, rows_to_next_check
from tsdt_stream._online.leaves.base import CountedTree
from tsdt_stream._online.leaves.scores import measure_slack, note_prediction, rescore
from tsdt_stream._online.monitor import RECENT_ROWS, Monitor, has_surged
from tsdt_stream._storage.container import within
from tsdt_stream._tree.figures.counts import Counts
from tsdt_stream._tree.figures.rates import Rates, new_rates, refresh_leaf, refresh_rates
from tsdt_stream._tree.predictor import Predictor, find_leaves

# Below this, a probability says more of how it was shrunk than of its rows.
_LEAST_PROBABILITY = 1e-3


@kernel
def count_classes(
    block: Any, tree: Any, counted: Any, statistics: Any, watch: Any, latest: Any
) -> tuple[int, int, bool, bool]:
    """As `CountedTree.count_block`. A round is due at once if a class has surged."""
    n_rows, at, number, age, is_watching, leaf_ids, forecasts = block
    predictor, counts, rates = Predictor(*tree), Counts(*counted), Rates(*statistics)
    monitor, rows = Monitor(*watch), Latest(*latest)
    tally, done, n_changed, is_due, is_refreshed = monitor.tally[0], 0, 0, False, False
    while done < n_rows and not (n_changed or is_due):
        first, check = done, done + rows_to_next_check(age + done)
        done = min(check, n_rows)
        find_leaves(predictor, rows.values[at + first : at + done], leaf_ids[first:])
        for offset in range(first, done):
            row, leaf = int(np.uint32(at + offset)), int(np.uint32(leaf_ids[offset]))
            label, weight = int(np.uint32(rows.labels[row])), rows.weights[row]
            if is_watching and row > 0:
                loss = rates.losses[leaf, label]
                monitor.recent_errors[np.uint32((number + offset) % RECENT_ROWS)] = loss
                chart_loss(monitor.charts, monitor.classes, label, loss, weight)
            note_prediction(rates, rows, row, leaf, forecasts[offset if forecasts.size else 0])
            counts.weights[leaf, label] += weight
            counts.rows[leaf, label] += 1.0
            monitor.classes[label].n_unsearched += 1.0
            tally.to_refresh -= weight
            counts.patience[leaf] -= weight
            if tally.to_refresh <= 0.0:
                refresh_served(counts, rates, monitor)
                is_refreshed = True
            elif counts.patience[leaf] <= 0.0:
                refresh_leaf(counts, rates, monitor.classes, tally.loss, leaf)
                is_refreshed = True
        if done == check:
            is_due = has_surged(monitor.classes)
            if is_watching:
                n_changed = rows_since_change(monitor.charts, age + done, tally.typical_weight)
    return done, n_changed, is_due, is_refreshed


@kernel
def refresh_served(counts: Counts, rates: Rates, monitor: Monitor) -> None:
    """Work out all outputs, and each class's loss if the leaves are right."""
    tally = monitor.tally[0]
    tally.to_refresh = refresh_rates(counts, rates, monitor.classes, tally.loss)
    for label in range(len(monitor.classes)):
        total = mean = squares = 0.0
        for leaf in range(len(counts.sizes)):
            n_rows, loss = counts.sizes[leaf] * rates.proba[leaf, label], rates.losses[leaf, label]
            total, mean, squares = total + n_rows, mean + n_rows * loss, squares + n_rows * loss**2
        expect(monitor.classes, label, mean / total, squares / total)


class ClassTree(CountedTree):
    statistics: Rates
    count_block = staticmethod(count_classes)
    _no_statistics = staticmethod(new_rates)

    def with_another_class(self) -> Self:
        def widened(by_class: Floats) -> Floats:
            return np.pad(by_class, ((0, 0), (0, 1)))

        counts, rates = self.counts, self.statistics
        counts = counts._replace(weights=widened(counts.weights), rows=widened(counts.rows))
        rates = rates._replace(proba=widened(rates.proba), losses=widened(rates.losses))
        return replace(self, counts=counts, statistics=rates)

    def _fill_statistics(self, rows: Rows, leaf_ids: Ints, places: Longs) -> None:
        """The counts are all that rates need."""

    def refresh_as_rival(self, served: Self, monitor: Monitor) -> None:
        refresh_rates(self.counts, self.statistics, monitor.classes, monitor.loss)

    def refresh_as_served(self, monitor: Monitor, rows: Rows, leaf_ids: Ints) -> float:
        refresh_served(self.counts, rates := self.statistics, monitor)
        # Older predictions came from trees that had learnt much less than this one.
        rescore(rates.scores, leaf_ids, rows.misses, len(rows) // 2)
        return measure_slack(rates.answers, leaf_ids, rows.labels, rows.misses, len(rows) // 2)

    def is_sound(self) -> bool:
        rates = self.statistics
        is_known = within(rates.answers, max(rates.proba.shape[1], 1))
        return is_known and all(within(array, np.inf) for array in rates)

    def prediction(self, leaf: int, classes: list[Scalar]) -> Scalar:
        return classes[self.statistics.answers.item(leaf)]

    def flat_fields(self, slack: float) -> dict[str, Any]:
        scores, proba, answers, _ = self.statistics
        hits, misses = scores.sum(axis=0).tolist()
        mean, variance = beta_moments(hits, misses)
        accuracy = mean, math.hypot(math.sqrt(variance), slack / (hits + misses + 2))
        stated = answers.copy(), proba.copy()
        return {"scores": scores.copy(), "accuracy": accuracy, "stated": stated}

    def findings(self, rows: Rows, schema: Schema, *, follows_change: bool) -> Iterator[Finding]:
        yield from on_labels(schema.labels)
        if len(self.structure.features) == 1 < len(schema.columns):
            [name] = self.structure.features
            yield from on_leak(name, rows, self.statistics.answers[self.route(rows)], schema)

    def losses_in(self, leaf_ids: Ints, rows: Rows) -> Floats:
        return _by_row(self.statistics.losses, leaf_ids, rows)

    def log_losses_in(self, leaf_ids: Ints, rows: Rows) -> Floats:
        proba = _by_row(self.statistics.proba, leaf_ids, rows)
        return np.asarray(-np.log(np.maximum(proba, _LEAST_PROBABILITY)))

    def losses_of(self, errors: Floats) -> Floats:
        return errors

    def is_miss(self, rows: Rows) -> Flags:
        return np.asarray(self.statistics.answers.take(self.route(rows)) != rows.labels)

    def surprises(self, rows: Rows) -> Longs:
        return np.flatnonzero(_by_row(self.statistics.proba < 0.5, self.route(rows), rows))

    def _judged(self, rows: Rows) -> tuple[Rows, Floats, Floats]:
        return rows, self.statistics.losses, NO_TARGETS

    def for_search(
        self, table: BinnedRows, rows: Rows, *, is_rival: bool
    ) -> tuple[BinnedRows, float | None]:
        return table, None

    def needs_pooling(self) -> bool:
        low, high = self.counts.weights[self.counts.pairs.T]
        return bool(len(low) and np.any(low[:, 1] * high[:, 0] > low[:, 0] * high[:, 1]))

    def answer_groups(self) -> Ints:
        return self.statistics.answers

    def outcome_codes(self, rows: Rows, leaf_ids: Ints) -> Ints:
        return rows.labels


def _by_row(table: NDArray[Any], leaf_ids: Ints, rows: Rows) -> NDArray[Any]:
    """Each row's entry, by leaf and class. One flat index is far quicker than two."""
    return table.take(leaf_ids * np.intp(table.shape[1]) + rows.labels)
