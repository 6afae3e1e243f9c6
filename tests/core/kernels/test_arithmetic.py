import numpy as np
import pytest
from scipy import stats

from tsdt_stream._core.bits import normal, uniform
from tsdt_stream._core.posterior import beta_moments, entropy, rate_interval


def test_beta_moments_match_scipy(rng):
    hits, misses = rng.uniform(0, 100, 2)
    assert beta_moments(hits, misses) == pytest.approx(stats.beta.stats(1 + hits, 1 + misses))


def test_entropy_matches_scipy(rng):
    counts = np.append(rng.uniform(1, 50, 3), 0)
    assert entropy(counts) == pytest.approx(counts.sum() * stats.entropy(counts))


@pytest.mark.parametrize("count", [0, 1, 6, 265])
def test_a_rates_interval_is_the_exact_binomial_one(count):
    assert rate_interval(count, 265) == pytest.approx(stats.binomtest(count, 265).proportion_ci())


def test_draws_follow_their_distributions():
    state = np.array([7], np.uint64)
    assert stats.kstest([uniform(state) for _ in range(5000)], "uniform").statistic < 0.025
    assert stats.kstest([normal(state) for _ in range(5000)], "norm").statistic < 0.03
