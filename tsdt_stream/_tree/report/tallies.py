"""Sums over the rows, from which every figure of a report follows. Those of two parts add up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from tsdt_stream._core.jit import Flags, Floats, Longs
from tsdt_stream._scores.classes import (
    Cells,
    Scores,
    counted_scores,
    sum_by,
    weighted_figures,
)
from tsdt_stream._scores.errors import ErrorSums
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.report.outcomes import Outcome, rate_of
from tsdt_stream._tree.sample import Sample

_DRAWS, _FEWEST_DRAWS, _MOST_DRAWN = 400, 50, 2**22  # The last bounds all draws' cells together.
# A bootstrap draws only what it has seen, so it needs so many rows, and so many of two classes.
_FEWEST_ROWS, _FEWEST_OF_A_CLASS = 20, 3
_MOST_RANKED = 32  # classes, as in a stream's scores
_DRAWN_SCORES = ("balanced_accuracy", "macro_f1", "log_loss", "roc_auc", "average_precision")
_BLOCKS = 256  # A regression's rows are dealt into these, which are resampled in their stead.


class Tally(Protocol):
    @property
    def n_rows(self) -> int: ...

    def of_groups(self, is_chosen: Flags) -> Self: ...

    def leaf_weights(self) -> Floats:
        """By node."""

    def outcome(self, leaves: Sequence[int], codes: Sequence[int]) -> Outcome:
        """Of some leaves together. Where there are classes, each leaf counts that of its code."""

    def scores(self) -> Scores:
        """With their `intervals`."""


def tally(tree: FlatTree, sample: Sample, groups: Longs | None, n_groups: int) -> Tally:
    n_nodes = len(tree.structure.nodes)
    cells = sample.leaf_ids.astype(np.int64)
    if groups is not None:
        cells += groups * n_nodes
    if sample.classes:
        return _ClassTally.of(tree, sample, cells, n_groups * n_nodes)
    return _NumberTally.of(tree, sample, cells, groups, n_groups)


def _sizes(cells: Longs, weights: Floats, n_cells: int) -> Floats:
    """(3, n_cells): each cell's rows, their weight, and the sum of their squared weights."""
    n_rows = np.bincount(cells, minlength=n_cells).astype(np.float64)
    if weights.min() == weights.max():
        return np.array([n_rows, n_rows * weights[0], n_rows * weights[0] ** 2])
    return np.array([n_rows, *(np.bincount(cells, w, n_cells) for w in (weights, weights**2))])


def _middle(draws: Floats, score: float | None) -> list[float] | None:
    """The middle 95% of some draws, stretched to take in the score itself."""
    if score is None or not len(draws := draws[~np.isnan(draws)]):
        return None
    low, high = np.quantile(draws, [0.025, 0.975]).tolist()
    return [min(low, score), max(high, score)] if low < high else None


@dataclass(frozen=True)
class _ClassTally:
    """An entry for each group, leaf and label that has rows."""

    tree: FlatTree
    proba: Floats  # by node, with a column too for each class that the tree lacks
    groups: Longs
    leaves: Longs
    labels: Longs
    sizes: Floats

    @classmethod
    def of(cls, tree: FlatTree, sample: Sample, cells: Longs, n_cells: int) -> Self:
        n_classes, places = len(sample.classes), None
        cells, n_cells = cells * n_classes + sample.y, n_cells * n_classes
        if n_cells > len(cells):
            places, cells = np.unique(cells, return_inverse=True)
        sizes = _sizes(cells, sample.weights, n_cells if places is None else len(places))
        places, sizes = (
            np.flatnonzero(sizes[0]) if places is None else places,
            sizes[:, sizes[0] > 0],
        )
        rest, labels = np.divmod(places, n_classes)
        proba = np.pad(tree.probabilities, ((0, 0), (0, n_classes - len(tree.classes))))
        return cls(tree, proba, *np.divmod(rest, len(proba)), labels, sizes)

    @property
    def n_rows(self) -> int:
        return int(self.sizes[0].sum())

    def of_groups(self, is_chosen: Flags) -> Self:
        kept, n_classes = is_chosen[self.groups], self.proba.shape[1]
        cells = self.leaves[kept] * n_classes + self.labels[kept]
        places, cells = np.unique(cells, return_inverse=True)
        leaves, labels = np.divmod(places, n_classes)
        sizes = sum_by(cells, self.sizes[:, kept], len(places))
        return replace(self, groups=0 * leaves, leaves=leaves, labels=labels, sizes=sizes)

    def leaf_weights(self) -> Floats:
        return sum_by(self.leaves, self.sizes[1], len(self.proba))

    def outcome(self, leaves: Sequence[int], codes: Sequence[int]) -> Outcome:
        by_node = np.full(len(self.proba), -1)
        by_node[list(leaves)] = codes
        wanted = by_node[self.leaves]
        return self._rate(wanted >= 0, wanted == self.labels)

    def _rate(self, is_counted: Flags, is_part: Flags) -> Outcome:
        n_rows, weight, squares = (self.sizes @ is_counted).tolist()
        return rate_of(n_rows, weight, squares, float(self.sizes[1] @ (is_counted & is_part)))

    def scores(self) -> Scores:
        (_, weights, squares), labels, n_classes = self.sizes, self.labels, self.proba.shape[1]
        guesses, chances = self.tree.codes[self.leaves], self.proba[self.leaves, labels]
        proba = self.proba[:, : n_classes * (n_classes <= _MOST_RANKED)][self.leaves]
        scores = counted_scores(cells := Cells(labels, guesses, chances, proba, n_classes), weights)
        # Rubin's Bayesian bootstrap. The draws of a cell's rows sum to one Gamma draw.
        n_drawn = len(labels) * (1 + 2 * proba.shape[1]) + 3 * n_classes
        shape = np.clip(_MOST_DRAWN // n_drawn, _FEWEST_DRAWS, _DRAWS), len(labels)
        draws = np.random.default_rng(0).gamma(weights**2 / squares, squares / weights, shape)
        drawn = weighted_figures(cells, draws)
        n_common = np.count_nonzero(np.bincount(labels, self.sizes[0]) >= _FEWEST_OF_A_CLASS)
        n_kept = len(draws) * (self.n_rows >= _FEWEST_ROWS and n_common > 1)
        intervals: Scores = {n: _middle(drawn[n][:n_kept], scores[n]) for n in _DRAWN_SCORES}

        def exact(is_counted: Flags, is_part: Flags) -> list[float] | None:
            return self._rate(is_counted, is_part).to_dict()["interval"]  # type: ignore[no-any-return]

        is_hit, is_any, codes = labels == guesses, labels >= 0, range(n_classes)
        intervals |= {
            "accuracy": exact(is_any, is_hit),
            "precision": [exact(guesses == code, is_hit) for code in codes],
            "recall": [exact(labels == code, is_hit) for code in codes],
            "answered": [exact(is_any, guesses == code) for code in codes],
        }
        return scores | {"answered": scores["recall_baseline"], "intervals": intervals}


@dataclass(frozen=True)
class _NumberTally:
    predictions: Floats  # by node
    by_leaf: Floats  # (n_groups, 5, n_nodes): the sizes, and the sums of errors and their squares
    by_block: Floats  # (n_groups, 6, n_blocks): the sums that `_scores` takes

    @classmethod
    def of(
        cls, tree: FlatTree, sample: Sample, cells: Longs, groups: Longs | None, n_groups: int
    ) -> Self:
        predictions = np.asarray(tree.estimates and tree.estimates.predictions)
        y, weights, n_cells = sample.y, sample.weights, n_groups * len(predictions)
        errors, steps = y - predictions.take(sample.leaf_ids), y - weights @ y / weights.sum()
        dealt = np.random.default_rng(0).integers(_BLOCKS, size=len(y), dtype=np.uint8)
        blocks = dealt.astype(np.intp) + (0 if groups is None else groups * _BLOCKS)
        of_errors, of_steps = weights * errors, weights * steps
        squared = of_errors * errors
        sums = (np.bincount(cells, each, n_cells) for each in (of_errors, squared))
        by_leaf: Any = np.array([*_sizes(cells, weights, n_cells), *sums])
        terms = weights, np.abs(of_errors), squared, np.abs(of_steps), of_steps * steps, of_steps
        by_block: Any = np.array([np.bincount(blocks, each, n_groups * _BLOCKS) for each in terms])
        tables = (t.reshape(len(t), n_groups, -1).swapaxes(0, 1) for t in (by_leaf, by_block))
        return cls(predictions, *tables)

    @property
    def n_rows(self) -> int:
        return int(self.by_leaf[:, 0].sum())

    def of_groups(self, is_chosen: Flags) -> Self:
        by_leaf, by_block = (
            t[is_chosen].sum(0, keepdims=True) for t in (self.by_leaf, self.by_block)
        )
        return replace(self, by_leaf=by_leaf, by_block=by_block)

    def leaf_weights(self) -> Floats:
        return np.asarray(self.by_leaf[:, 1].sum(axis=0))

    def outcome(self, leaves: Sequence[int], codes: Sequence[int]) -> Outcome:
        n_rows, weights, squares, errors, squared = self.by_leaf[..., list(leaves)].sum(axis=0)
        if not (weight := float(weights.sum())):
            return Outcome(0, 0, 0.0, 0.0)
        # Sums are taken about one leaf's prediction, so that large targets lose nothing.
        steps = self.predictions[list(leaves)] - (origin := self.predictions[leaves[0]])
        mean = (errors.sum() + weights @ steps) / weight
        variance = (squared.sum() + (2 * errors + weights * steps) @ steps) / weight - mean**2
        figures = n_rows.sum(), weight**2 / squares.sum(), origin + mean, max(variance, 0) ** 0.5
        return Outcome(*map(float, figures))

    def scores(self) -> Scores:
        sums = self.by_block.sum(axis=0)
        scores = _scores(sums.sum(axis=1).tolist())
        draws = np.random.default_rng(0).exponential(size=(_DRAWS, _BLOCKS)) @ sums.T
        drawn = list(map(_scores, draws.tolist())) if self.n_rows >= _FEWEST_ROWS else []
        intervals = {
            name: _middle(np.array([each[name] for each in drawn], float), scores[name])
            for name in ("mae", "rmse", "r2")
        }
        return scores | {"intervals": intervals}


def _scores(sums: list[float]) -> dict[str, Any]:
    """The baseline answers with the mean of all the rows, about which the steps are taken."""
    return ErrorSums._make([*sums, sums[4], 0.0]).scores()
