"""The prior on a split of categories: the more ways there are to part them, the less each has."""

import math

from tsdt_stream._core.bits import ONE, Word, bit
from tsdt_stream._core.instructions import lowest_bit
from tsdt_stream._core.jit import Ints, kernel
from tsdt_stream._core.posterior import entropy_term
from tsdt_stream._search.graph import MULTIWAY


@kernel
def describe_split(bin_sizes: Ints, mask: Word, occupied: Word) -> float:
    """The nats that it takes to say which categories go where, beyond those of naming one.

    A multiway split has nothing to say, unless its bins are groups that the labels chose.
    """
    n_all = n_left = n_bins = 0
    remaining = occupied
    while remaining:
        bin_ = lowest_bit(remaining)
        n_all, n_bins = n_all + bin_sizes[bin_], n_bins + 1
        n_left += bin_sizes[bin_] if mask & bit(bin_) else 0
        remaining &= remaining - ONE
    if mask != MULTIWAY:
        n_right = n_all - n_left
        nats = math.lgamma(n_all + 1.0) - math.lgamma(n_left + 1.0) - math.lgamma(n_right + 1.0)
        return max(nats - math.log(max(n_all, 1)), 0.0)
    nats = 0.0
    while occupied and n_all > n_bins:
        nats += entropy_term(float(bin_sizes[lowest_bit(occupied)]), float(n_all))
        occupied &= occupied - ONE
    return nats
