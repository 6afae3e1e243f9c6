"""Beta posteriors on accuracy, their Normal approximation, and the evidence in class counts."""

import math

from tsdt_stream._core.jit import Floats, kernel


@kernel
def beta_moments(hits: float, misses: float) -> tuple[float, float]:
    """The mean and variance of Beta(1 + hits, 1 + misses), and so of its Normal approximation."""
    total = hits + misses + 2.0
    mean = (hits + 1.0) / total
    return mean, mean * (1.0 - mean) / (total + 1.0)


def rate_interval(count: float, total: float, *, is_chosen: bool = False) -> tuple[float, float]:
    """The exact 95% interval of the rate of `count` rows in `total` (Clopper and Pearson, 1934).

    Rows that a search chose for their rate stand out by more than chance. Their interval is as wide
    as if half of them had been spent on the choice.
    """
    count, total = (count / 2, total / 2) if is_chosen else (count, total)
    from scipy.special import betaincinv  # noqa: PLC0415 (slow to import)

    low = betaincinv(count, total - count + 1, 0.025) if count > 0 else 0.0
    high = betaincinv(count + 1, total - count, 0.975) if count < total else 1.0
    return float(low), float(high)


def mean_interval(
    mean: float, std: float, n_rows: float, *, is_chosen: bool
) -> tuple[float, float]:
    """Student's 95% interval of a mean, which is widened for chosen rows as a rate's is."""
    from scipy.special import stdtrit  # noqa: PLC0415 (slow to import)

    reach = float(stdtrit(n_rows - 1, 0.975)) * std * math.sqrt((1 + is_chosen) / (n_rows - 1))
    return mean - reach, mean + reach


@kernel
def normal_maximum(
    mean: float, variance: float, other_mean: float, other_variance: float
) -> tuple[float, float]:
    """The mean and variance of the larger of two independent Normals (Clark, 1961)."""
    lead, spread = mean - other_mean, math.sqrt(variance + other_variance)
    if abs(lead) >= 8.0 * spread:
        return (mean, variance) if lead > 0.0 else (other_mean, other_variance)
    wins = math.erfc(-lead / spread / math.sqrt(2.0)) / 2.0
    overlap = spread * math.exp(-((lead / spread) ** 2) / 2.0) / math.sqrt(2.0 * math.pi)
    # Moments about `other_mean`, since about 0 the variance would be lost to rounding.
    first = lead * wins + overlap
    second = (lead**2 + variance) * wins + other_variance * (1.0 - wins) + lead * overlap
    return other_mean + first, max(second - first**2, 0.0)


@kernel
def entropy_term(count: float, total: float) -> float:
    """The nats needed to code `count` of `total` rows at their own frequency."""
    return count * math.log(total / count) if count > 0.0 else 0.0


@kernel
def entropy(counts: Floats) -> float:
    """The nats needed to code all the rows, each class at its own frequency."""
    total = nats = 0.0
    for count in counts:
        total += count
    for count in counts:
        nats += entropy_term(count, total)
    return nats
