"""Cross-validation: which of a table's rows to hold out, and the scores on them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from tsdt_stream._core.jit import Flags, Floats, Ints, Longs
from tsdt_stream._scores.classes import Cells, Scores, counted_scores
from tsdt_stream._scores.errors import ErrorSums
from tsdt_stream._tree.flat import FlatTree

_N_FOLDS = 5
_ENOUGH_ROWS, _ENOUGH_GROUPS = 10_000, 100  # Further folds would hardly narrow the interval.
_ENOUGH_OF_A_CLASS = 200
_TWO_SIGMAS = 0.97725  # the share of a normal distribution below them


class Fold(NamedTuple):
    """Some rows, and a tree that was found without them."""

    tree: FlatTree
    places: Longs  # in the table
    leaf_ids: Ints


class HeldOut(NamedTuple):
    folds: Sequence[Fold]
    final: Fold  # the tree of all the rows, on those of the folds
    y: Floats | Ints  # of the whole table, as are the next two
    sizes: Ints
    groups: Longs

    @property
    def places(self) -> Longs:
        return self.final.places

    def hits(self) -> tuple[Flags, float]:
        """Whether each row was answered rightly, and the `spread` of the accuracy."""
        labels = self.y[self.places]
        hits, own = (_answers(folds) == labels for folds in (self.folds, [self.final]))
        return hits, self.spread(hits, own)

    def spread(self, terms: Floats | Flags, own_terms: Floats | Flags) -> float:
        """The standard deviation of the gap between a mean here and on as many new rows.

        A group's rows rise and fall together, so each group counts as one draw. `own_terms` are the
        final tree's. It had one fold more to learn from, and may truly gain that share of its lead.
        """
        sizes, groups = self.sizes[self.places], self.groups[self.places]
        shares = sizes / sizes.sum()
        totals = np.bincount(groups, shares * (terms - shares @ terms))
        n_others = max(len(np.unique(groups)) - 1, 1)
        variance = (totals @ totals) * (n_others + 1) / n_others
        by_chance = np.sqrt(2 * variance) * stdtrit(n_others, _TWO_SIGMAS) / 2
        bias = abs(shares @ own_terms - shares @ terms) / _N_FOLDS
        return float(by_chance + bias / 2)  # An interval of two deviations takes in all the bias.


def _answers(folds: Sequence[Fold]) -> NDArray[Any]:
    return np.concatenate(
        [(t.estimates.predictions if t.estimates else t.codes)[ids] for t, _, ids in folds]
    )


def choose_folds(groups: Longs, labels: Ints) -> list[Flags]:
    """The rows to hold out in each turn. The groups are numbered from 0, in random order."""
    n_groups, n_rarest = int(groups.max()) + 1, np.unique(labels, return_counts=True)[1].min()
    if n_groups < 2 or len(groups) < _N_FOLDS:
        return []
    share = max(_ENOUGH_ROWS / len(groups), _ENOUGH_GROUPS / n_groups)
    if len(groups) < _N_FOLDS**2 * _ENOUGH_ROWS:  # In a larger table, each fold costs too much.
        share = max(share, _ENOUGH_OF_A_CLASS / n_rarest)
    n_folds = min(_N_FOLDS, n_groups)
    return [groups % n_folds == fold for fold in range(min(int(np.ceil(share * n_folds)), n_folds))]


def held_out_scores(held: HeldOut) -> Scores:
    """`n` is the rows that were tried. A regression's also have `r2_std`."""
    scores = _of_numbers(held) if held.folds[0].tree.estimates else _of_classes(held)
    return scores | {"n": len(held.places)}


def _of_classes(held: HeldOut) -> Scores:
    parts = []
    for tree, places, leaf_ids in held.folds:
        n_classes = len(tree.classes)
        sizes = np.bincount(leaf_ids * n_classes + held.y[places], held.sizes[places])
        leaves, labels = np.divmod(np.flatnonzero(sizes), n_classes)
        parts.append((labels, tree.codes[leaves], tree.probabilities[leaves], sizes[sizes > 0]))
    labels, guesses, proba, sizes = map(np.concatenate, zip(*parts, strict=True))
    chances = proba[np.arange(len(labels)), labels]
    return counted_scores(
        Cells(labels, guesses, chances, proba, proba.shape[1]), sizes.astype(float)
    )


def _of_numbers(held: HeldOut) -> Scores:
    targets, predictions = held.y[held.places], _answers(held.folds)
    means = np.full(len(targets), targets.mean())
    scores = ErrorSums().plus(np.column_stack([targets, predictions, means])).scores()
    if (r2 := scores["r2"]) is None:
        return scores
    spreads = np.square(targets - means)
    # R² is a ratio of two means, and these terms are its change with each row.
    terms, own = (
        (np.square(targets - answers) - (1 - r2) * spreads) / spreads.mean()
        for answers in (predictions, _answers([held.final]))
    )
    return scores | {"r2_std": held.spread(terms, own)}
