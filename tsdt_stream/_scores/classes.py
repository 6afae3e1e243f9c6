"""The scores of answers that are classes.

An array may have leading axes, one entry for each weighting of the same answers. NaN is undefined.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr

from tsdt_stream._core.jit import Floats, Longs
from tsdt_stream._scores.ranking import rank_scores

Scores = dict[str, Any]
_LEAST_PROBABILITY = 1e-15


class Cells(NamedTuple):
    """Sets of rows that have one label, and were given one answer."""

    labels: Longs
    guesses: Longs
    chances: Floats  # the probability that the label was given
    proba: Floats  # (n_cells, n_classes), or with no columns if rows are not to be ranked
    n_classes: int


def log_losses(chances: Floats) -> Floats:
    return np.asarray(-np.log(np.maximum(chances, _LEAST_PROBABILITY)))


def confusion_scores(confusion: Any, loss: Any, tallies: Any) -> Scores:
    """As JSON. `loss` is the sum of the log losses, and `tallies` is as `rank_scores` takes it."""
    margins = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    scores = {name: _as_json(each) for name, each in _figures(*margins, loss, tallies).items()}
    return {"n": int(confusion.sum()), **scores, "confusion": confusion.tolist()}


def counted_scores(cells: Cells, weights: Floats) -> Scores:
    places = cells.labels * cells.n_classes + cells.guesses
    confusion = sum_by(places, weights, cells.n_classes**2).reshape(cells.n_classes, -1)
    confusion = confusion if np.any(confusion % 1) else confusion.astype(np.int64)
    return confusion_scores(confusion, weights @ log_losses(cells.chances), _tally(cells, weights))


def weighted_figures(cells: Cells, weights: Floats) -> dict[str, Floats]:
    """The scores that are numbers, for each weighting of the cells."""
    labels, guesses, chances, _, n_classes = cells
    parts = (labels, weights * (labels == guesses)), (labels, weights), (guesses, weights)
    hits, actual, predicted = (sum_by(codes, own, n_classes) for codes, own in parts)
    return _figures(hits, actual, predicted, weights @ log_losses(chances), _tally(cells, weights))


def sum_by(codes: Longs, weights: Floats, n_codes: int) -> Floats:
    """The sums along the last axis, by each entry's code."""
    n_sums = math.prod(weights.shape[:-1])
    places = codes + n_codes * np.arange(n_sums)[:, None]
    sums = np.bincount(places.ravel(), weights.ravel(), n_sums * n_codes)
    return sums.astype(np.float64, copy=False).reshape(*weights.shape[:-1], n_codes)


def _as_json(figures: Any) -> Any:
    return np.where(np.isnan(figures), np.array(None), figures).tolist()


def _tally(cells: Cells, weights: Floats) -> Floats:
    """Each distinct probability is a level of its own, so the ranking is exact."""
    levels = [np.unique(column, return_inverse=True)[1] for column in cells.proba.T]
    n_levels = 1 + int(np.max(levels, initial=0))
    tallies = np.empty((*weights.shape[:-1], len(levels), 2 * n_levels))
    for code, own in enumerate(levels):
        tallies[..., code, :] = sum_by(
            own + n_levels * (cells.labels == code), weights, 2 * n_levels
        )
    return tallies.reshape(*tallies.shape[:-1], 2, n_levels)


@np.errstate(divide="ignore", invalid="ignore")
def _figures(hits: Any, actual: Any, predicted: Any, loss: Any, tallies: Any) -> dict[str, Floats]:
    n_rows, recall = actual.sum(axis=-1), hits / actual
    shares, f1 = actual / n_rows[..., None], 2 * hits / (actual + predicted)
    roc_auc, average_precision, share = rank_scores(tallies)
    return {
        "accuracy": hits.sum(axis=-1) / n_rows,
        "balanced_accuracy": np.nansum(recall, axis=-1) / np.sum(actual > 0, axis=-1),
        "macro_f1": np.nansum(f1, axis=-1) / np.sum(actual + predicted > 0, axis=-1),
        "log_loss": np.where(n_rows > 0, loss / n_rows, np.nan),
        "majority_baseline": actual.max(axis=-1, initial=0) / n_rows,
        "log_loss_baseline": np.where(n_rows > 0, entr(shares).sum(axis=-1), np.nan),
        "roc_auc": roc_auc,
        "roc_auc_baseline": 0.5 + 0 * roc_auc,
        "average_precision": average_precision,
        "average_precision_baseline": share,
        # The baselines are those of the same answers, given to rows at random.
        "precision": hits / predicted,
        "precision_baseline": shares,
        "recall": recall,
        "recall_baseline": predicted / n_rows[..., None],
    }
