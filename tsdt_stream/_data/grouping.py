"""Bins chosen by the labels, for a feature with more categories than there are bins.

Categories whose shrunken class rates, or mean targets, are alike share a bin. The rows that choose
the groups are those that judge them, so there are two guards: a feature is grouped only on strong
evidence that its categories differ, and the search charges a split for each category that it names.
"""

import math

import numpy as np
from scipy.special import gammaln, logit

from tsdt_stream._core.jit import Floats, Ints, Longs
from tsdt_stream._core.limits import MAX_CATEGORIES
from tsdt_stream._data.binning import MAX_CUTS, drop_rare_if_like_ids

_STRENGTHS = 4.0 ** np.arange(-1, 7)  # in rows: the weights tried for the prior on a category
_LEAST_EVIDENCE = math.log(1000)
_FINEST_STEP = 0.25  # between two groups, in log odds or in standard deviations
_MAX_CLASSES = MAX_CATEGORIES + 1  # No more can each have a category, so rarer ones are pooled.
_NO_GROUP = -1


def group_categories(codes: Floats, labels: Ints, n_codes: int) -> Ints | None:
    """Each code's group, or None if every category can have its own, or they do not differ."""
    counts = _count(codes, labels, n_codes)
    sizes = counts.sum(axis=1).astype(np.int32)
    drop_rare_if_like_ids(sizes)
    present = np.flatnonzero(sizes)
    counts = counts[np.ix_(present, counts[present].any(axis=0))]
    if len(present) <= MAX_CUTS or counts.shape[1] < 2:
        return None
    shares = counts.sum(axis=0) / counts.sum()
    evidence = [evidence_of_difference(counts, shares, strength) for strength in _STRENGTHS]
    if max(evidence) < _LEAST_EVIDENCE:
        return None
    strength = _STRENGTHS[np.argmax(evidence)]
    rates = (counts + strength * shares) / (sizes[present, None] + strength)
    favoured = (rates - shares).argmax(axis=1)
    lifts = logit(rates[np.arange(len(rates)), favoured]) - logit(shares[favoured])
    group_of, step = np.full(n_codes, _NO_GROUP, np.int32), _FINEST_STEP
    while True:
        levels = np.floor(np.maximum(lifts, 0.0) / step)
        # Which class a category leans to is chance, unless it leans by a whole step.
        keys = np.where(levels > 0, levels * _MAX_CLASSES + favoured, 0)
        groups, members = np.unique(keys, return_inverse=True)
        # Coarser steps make room, but each class that some categories favour needs its own group.
        n_needed = len(np.unique(keys % _MAX_CLASSES)) + 1
        if len(groups) <= MAX_CUTS * math.ceil(n_needed / MAX_CUTS):
            group_of[present] = members
            return group_of
        step *= 2


def group_by_targets(codes: Floats, targets: Floats, n_codes: int) -> Ints | None:
    """As `group_categories`, for standard targets. Each category's mean has a Normal prior."""
    named = codes > 0
    ids, targets = codes[named].astype(np.intp), targets[named]
    sizes = np.bincount(ids, minlength=n_codes).astype(np.int32)
    drop_rare_if_like_ids(sizes)
    present = np.flatnonzero(sizes)
    ids, targets = ids[sizes[ids] > 0], targets[sizes[ids] > 0]
    if len(present) <= MAX_CUTS or not np.ptp(targets):
        return None
    targets = (targets - targets.mean()) / targets.std()
    sums, blended = np.bincount(ids, targets)[present], sizes[present] + _STRENGTHS[:, None]
    unexplained = 1.0 - (sums**2 / blended).sum(axis=1) / len(ids)
    evidence = np.log(_STRENGTHS[:, None] / blended).sum(axis=1) - len(ids) * np.log(unexplained)
    if evidence.max() / 2 < _LEAST_EVIDENCE:
        return None
    means = sums / blended[evidence.argmax()]
    group_of, step = np.full(n_codes, _NO_GROUP, np.int32), _FINEST_STEP / 4
    while len((found := np.unique(np.rint(means / step), return_inverse=True))[0]) > MAX_CUTS:
        step *= 2
    group_of[present] = found[1]
    return group_of


def evidence_of_difference(counts: Longs, shares: Floats, strength: float) -> float:
    """The log Bayes factor of a Dirichlet-multinomial for each category, over shared rates."""
    rows, classes = counts.nonzero()
    cells, prior = counts[rows, classes], strength * shares[classes]
    by_cell = gammaln(cells + prior) - gammaln(prior) - cells * np.log(shares[classes])
    by_category = gammaln(counts.sum(axis=1) + strength) - gammaln(strength)
    return float(by_cell.sum() - by_category.sum())


def _count(codes: Floats, labels: Ints, n_codes: int) -> Longs:
    """(n_codes, classes that occur): the rows of each named category."""
    named = codes > 0
    sizes = np.bincount(labels[named], minlength=1)
    ranks = np.minimum(np.argsort(np.argsort(-sizes, kind="stable")), _MAX_CLASSES - 1)
    width = min(int(np.count_nonzero(sizes)), _MAX_CLASSES)
    cells = codes[named].astype(np.intp) * width + ranks[labels[named]]
    return np.bincount(cells, minlength=n_codes * width).reshape(n_codes, width)
