"""Thresholds and groups of categories that the labels choose."""

import numpy as np
import pytest
from scipy import stats

from tsdt_stream._data.grouping import evidence_of_difference, group_categories
from tsdt_stream._data.hot_spots import edges_around, scan


def test_a_spot_is_the_stretch_of_highest_likelihood_ratio(rng):
    others = np.sort(rng.random(400))
    wrong = np.sort(np.append(rng.random(15), rng.uniform(0.4, 0.41, 25)))
    odds, spots = len(wrong) / len(others), np.empty((4, 2))

    def evidence(ends):
        n_wrong, n_others = (np.sum((ends[0] <= v) & (v <= ends[1])) for v in (wrong, others))
        return n_wrong * np.log(24) + (n_wrong + n_others) * np.log((1 + odds) / (1 + 24 * odds))

    best = max(((low, high) for low in wrong for high in wrong if low <= high), key=evidence)
    assert scan(wrong, others, 24.0, 10.0, 50.0, spots) == 1
    assert tuple(spots[0]) == best
    assert scan(np.sort(rng.random(40)), others, 24.0, 10.0, 50.0, spots) == 0


def test_a_spots_edges_lie_in_the_gaps_beside_it(rng):
    values = np.append(rng.normal(size=50), np.nan)
    ordered = np.sort(values)
    low, high = edges_around(values, ordered[10], ordered[20])
    assert np.searchsorted(ordered, [low, high], side="right").tolist() == [10, 21]
    assert np.isnan(edges_around(values, ordered[0], ordered[49])).all()


def test_the_evidence_that_categories_differ_is_a_bayes_factor(rng):
    counts = rng.integers(1, 9, (20, 3))
    shares, sizes = counts.sum(axis=0) / counts.sum(), counts.sum(axis=1)
    apart = stats.dirichlet_multinomial.logpmf(counts, 4 * shares, sizes).sum()
    together = stats.multinomial.logpmf(counts, sizes, shares).sum()
    assert evidence_of_difference(counts, shares, 4.0) == pytest.approx(apart - together)


def test_categories_are_grouped_by_their_rates_and_never_by_noise(rng):
    codes, is_bad = rng.integers(1, 300, 9000), np.arange(300) % 7 == 0
    bins = group_categories(codes.astype(float), is_bad[codes].astype(np.int32), 300)
    assert not set(bins[is_bad][1:]) & set(bins[~is_bad])
    assert group_categories(codes.astype(float), rng.integers(2, size=9000), 300) is None
