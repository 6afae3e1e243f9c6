"""How well probabilities rank the rows: ROC AUC and average precision, in bounded memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from tsdt_service._model.arrays import Floats, Longs

# Probabilities count as tied if their odds are within about 3% of each other, or beyond e^±16.
_N_LEVELS, _LEVELS_PER_NAT = 1024, 32


@dataclass(frozen=True, eq=False)
class Ranking:
    # (n_classes, 2, n_levels): at each level of a class's probability, the other rows and its own
    tallies: Longs = field(default_factory=lambda: np.zeros((0, 2, _N_LEVELS), np.int64))
    # (n_rows, 1 + n_classes): each row's class, and then its level for every class
    recent: NDArray[np.int16] = field(default_factory=lambda: np.zeros((0, 1), np.int16))

    def plus(self, labels: Longs, proba: Floats, n_recent: int) -> "Ranking":
        """`proba` has no columns if the learner gives none, and then nothing can be ranked."""
        n_known, n_classes = len(self.tallies), proba.shape[1]
        if not n_classes:
            return Ranking()
        levels = np.clip(logit(proba) * _LEVELS_PER_NAT + _N_LEVELS / 2, 0, _N_LEVELS - 1)
        rows = np.column_stack([labels, levels]).astype(np.int16)
        tallies = _tally(rows)
        tallies[:n_known] += self.tallies
        tallies[n_known:, 0, 0] += self.tallies[:1].sum()  # A class not yet seen had no chance.
        earlier = np.zeros((len(self.recent), 1 + n_classes), np.int16)
        earlier[:, : 1 + n_known] = self.recent
        return Ranking(tallies, np.concatenate([earlier, rows[-n_recent:]])[-n_recent:])

    def recent_tallies(self) -> Longs:
        return _tally(self.recent)

    def to_json(self) -> Sequence[Any]:
        cells = np.flatnonzero(self.tallies)
        counts = self.tallies.flat[cells]
        return len(self.tallies), cells.tolist(), counts.tolist(), self.recent.ravel().tolist()

    @classmethod
    def from_json(cls, stored: Sequence[Any]) -> Self:
        n_classes, cells, counts, recent = stored
        tallies = np.zeros((n_classes, 2, _N_LEVELS), np.int64)
        tallies.flat[cells] = counts
        return cls(tallies, np.array(recent, np.int16).reshape(-1, 1 + n_classes))


def rank_scores(tallies: Longs) -> tuple[float | None, float | None, float | None]:
    """ROC AUC, average precision and its baseline: of the rarer of two classes, or their means."""
    sizes = tallies[:, 1].sum(axis=1)
    present = np.flatnonzero(sizes)
    if len(present) < 2:
        return None, None, None
    if len(present) == 2:
        present = present[[sizes[present].argmin()]]
    others, own = tallies[present, :, ::-1].transpose(1, 0, 2).astype(float)  # the likeliest first
    found, false_alarms = own.cumsum(axis=1), others.cumsum(axis=1)
    n_own, n_others = found[:, -1], false_alarms[:, -1]
    roc_auc = (others * (found - own / 2)).sum(axis=1) / (n_own * n_others)
    precision = (own * found / np.maximum(found + false_alarms, 1)).sum(axis=1) / n_own
    return float(roc_auc.mean()), float(precision.mean()), float(np.mean(n_own / sizes.sum()))


def _tally(rows: NDArray[np.int16]) -> Longs:
    classes = np.arange(rows.shape[1] - 1)
    cells = (2 * classes + (rows[:, :1] == classes)) * _N_LEVELS + rows[:, 1:]
    counts = np.bincount(cells.ravel(), minlength=2 * _N_LEVELS * len(classes))
    return counts.reshape(len(classes), 2, _N_LEVELS)
