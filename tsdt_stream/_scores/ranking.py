"""How well probabilities rank the rows: ROC AUC and average precision, in bounded memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from tsdt_stream._core.jit import Floats, Longs

# Probabilities may count as tied if their odds are within 0.4% of each other, or beyond e^±16.
_N_LEVELS, _LEVELS_PER_NAT = 8192, 256


@dataclass(frozen=True, eq=False)
class Ranking:
    """Tallies of negative and positive rows, at each level of each class's probability."""

    # Most of the (n_classes, 2, n_levels) tallies are 0. `cells` has the places of the rest.
    cells: Longs = field(default_factory=lambda: np.zeros(0, np.int64))
    counts: Longs = field(default_factory=lambda: np.zeros(0, np.int64))
    # (n_rows, 1 + n_classes): each row's class, and then its level for every class
    recent: NDArray[np.int16] = field(default_factory=lambda: np.zeros((0, 1), np.int16))

    def plus(self, labels: Longs, proba: Floats, n_recent: int) -> "Ranking":
        """`proba` has no columns if the learner gives none, and then nothing can be ranked."""
        n_known, n_classes = self.recent.shape[1] - 1, proba.shape[1]
        if not n_classes:
            return Ranking()
        rows = _levels(labels, proba)
        tallies = _tally(rows)
        tallies.flat[self.cells] += self.counts
        # A class that had not been seen had no chance.
        tallies[n_known:, 0, 0] += self.counts.sum() // max(n_known, 1)
        earlier = np.zeros((len(self.recent), 1 + n_classes), np.int16)
        earlier[:, : 1 + n_known] = self.recent
        cells, recent = np.flatnonzero(tallies > 0), np.concatenate([earlier, rows[-n_recent:]])
        return Ranking(cells, tallies.flat[cells], recent[-n_recent:])

    def overall_tallies(self) -> Longs:
        tallies = _tally(self.recent[:0])
        tallies.flat[self.cells] = self.counts
        return tallies

    def recent_tallies(self) -> Longs:
        return _tally(self.recent)

    def to_json(self) -> Sequence[Any]:
        return self.cells.tolist(), self.counts.tolist(), self.recent.T.tolist()

    @classmethod
    def from_json(cls, stored: Sequence[Any]) -> Self:
        cells, counts, recent = stored
        return cls(
            np.array(cells, np.int64), np.array(counts, np.int64), np.array(recent, np.int16).T
        )


def rank_scores(tallies: NDArray[Any]) -> tuple[Floats, Floats, Floats]:
    """ROC AUC, average precision and its baseline: of the rarer of two classes, or their means.

    `tallies` is (..., n_classes, 2, n_levels). With under two classes, the scores are NaN.
    """
    sizes = tallies[..., 1, :].sum(axis=-1)
    totals = sizes.sum(axis=tuple(range(sizes.ndim - 1)))
    if len(present := np.flatnonzero(totals)) < 2:
        undefined = np.full(sizes.shape[:-1], np.nan)
        return undefined, undefined, undefined
    if len(present) == 2:
        present = present[[totals[present].argmin()]]
    likeliest_first = tallies[..., present, :, ::-1].astype(float)
    negatives, positives = likeliest_first[..., 0, :], likeliest_first[..., 1, :]
    found, false_alarms = positives.cumsum(axis=-1), negatives.cumsum(axis=-1)
    n_positives, n_negatives = found[..., -1], false_alarms[..., -1]
    roc_auc = (negatives * (found - positives / 2)).sum(axis=-1) / (n_positives * n_negatives)
    precision = (positives * found / (found + false_alarms).clip(1e-300)).sum(axis=-1) / n_positives
    share = n_positives / (n_positives + n_negatives)
    return roc_auc.mean(axis=-1), precision.mean(axis=-1), share.mean(axis=-1)


def _levels(labels: Longs, proba: Floats) -> NDArray[np.int16]:
    levels = np.clip(logit(proba) * _LEVELS_PER_NAT + _N_LEVELS / 2, 0, _N_LEVELS - 1)
    return np.column_stack([labels, levels]).astype(np.int16)


def _tally(rows: NDArray[np.int16]) -> Longs:
    classes = np.arange(rows.shape[1] - 1)
    cells = (2 * classes + (rows[:, :1] == classes)) * _N_LEVELS + rows[:, 1:]
    counts = np.bincount(cells.ravel(), minlength=2 * _N_LEVELS * len(classes))
    return counts.reshape(len(classes), 2, _N_LEVELS)
