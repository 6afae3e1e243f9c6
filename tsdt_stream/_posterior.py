"""Beta posteriors on accuracy, their Normal approximation, and the evidence in class counts."""

import math

from tsdt_stream._jit import kernel


@kernel
def beta_moments(hits: float, misses: float) -> tuple[float, float]:
    """The mean and variance of Beta(1 + hits, 1 + misses), and so of its Normal approximation."""
    total = hits + misses + 2.0
    mean = (hits + 1.0) / total
    return mean, mean * (1.0 - mean) / (total + 1.0)


@kernel
def surprise(count: float, total: float) -> float:
    """The nats needed to code `count` of `total` rows at their own frequency."""
    return count * math.log(total / count) if count > 0.0 else 0.0
