import numpy as np
import pytest
from scipy import stats

from tsdt_stream._core.bits import normal, uniform
from tsdt_stream._core.posterior import beta_moments, entropy_term
from tsdt_stream._online.drift import (
    FARTHEST_CHECKS,
    g_test_z,
    has_drifted,
    rows_since_change,
    rows_to_next_check,
)


def test_beta_moments_match_scipy(rng):
    hits, misses = rng.uniform(0, 100, 2)
    assert beta_moments(hits, misses) == pytest.approx(stats.beta.stats(1 + hits, 1 + misses))


def test_surprise_sums_to_entropy(rng):
    counts = np.append(rng.uniform(1, 50, 3), 0)
    total = sum(entropy_term(count, counts.sum()) for count in counts)
    assert total == pytest.approx(counts.sum() * stats.entropy(counts))


def test_draws_follow_their_distributions():
    state = np.array([7], np.uint64)
    assert stats.kstest([uniform(state) for _ in range(5000)], "uniform").statistic < 0.025
    assert stats.kstest([normal(state) for _ in range(5000)], "norm").statistic < 0.03


def g_test(old, new):
    if np.mean(new) <= np.mean(old):
        return 0.0
    table = [[sum(part), len(part) - sum(part)] for part in (old, new)]
    return stats.chi2_contingency(table, correction=False, lambda_="log-likelihood")[0] ** 0.5


def test_rise_is_a_one_sided_g_test(rng):
    old, new = rng.random(300) < 0.2, rng.random(80) < rng.uniform(0.1, 0.4)
    assert g_test_z(float(sum(old)), 300.0, float(sum(new)), 80.0) == pytest.approx(
        g_test(old, new)
    )


def test_the_change_is_where_the_rise_is_greatest(rng):
    missed = np.append(rng.random(150) < 0.1, rng.random(50) < 0.7)
    totals = np.cumsum(np.append(0, missed))
    expected = max(range(8, 185), key=lambda n: g_test(missed[:-n], missed[-n:]))
    assert rows_since_change(totals, 200) == expected
    assert has_drifted(totals, 200, 200)
    assert not has_drifted(totals[:150], 2000, 150)
    assert not has_drifted(np.cumsum(missed[::-1]), 2000, 200)


def test_errors_that_were_cleared_raise_no_alarm():
    totals = np.cumsum([0] * 500 + [1] * 30 + [0] * 40)
    assert has_drifted(totals, 570, 570)
    assert not has_drifted(totals, 570, 40)


def test_checks_thin_out_with_age_and_fall_on_the_same_rows_from_any_start():
    checks = [0]
    while checks[-1] < 70_000:
        checks.append(checks[-1] + rows_to_next_check(checks[-1]))
    gaps = np.diff(checks)
    assert (gaps[0], gaps[-1]) == (8, FARTHEST_CHECKS)
    assert np.all(np.diff(gaps) >= 0)
    assert {age + rows_to_next_check(age) for age in range(checks[-1])} == set(checks[1:])
