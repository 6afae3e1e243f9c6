"""Measures how late labels are: the events learnt between a prediction and its label."""

from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

# The figure moves once for each block of labels, so it does not depend on how they were batched.
_BLOCK_LABELS, _MOST_BLOCKS = 64, 256


class DelayMeter(NamedTuple):
    medians: tuple[int, ...] = ()  # of the latest blocks, which a few stragglers cannot sway
    block: tuple[int, ...] = ()  # the delays since the last full block

    @property
    def rows(self) -> int | None:
        """The delay, which rises at once and falls slowly, since an underestimate does harm."""
        if self.medians:
            return max(self.medians[-1], median_low(self.medians))
        return median_low(self.block) if self.block else None

    def plus(self, labels: Sequence[tuple[int, int]]) -> tuple["DelayMeter", list[tuple[int, int]]]:
        """Take in the events learnt before each label, and before its prediction.

        Also return each new figure, after the number of events from which it holds.
        """
        medians, block, figures = self.medians, list(self.block), []
        for n_seen, n_seen_then in labels:
            block.append(max(n_seen - n_seen_then, 0))
            if len(block) == _BLOCK_LABELS:
                medians, block = (*medians[1 - _MOST_BLOCKS :], median_low(block)), []
                figures.append((n_seen + 1, DelayMeter(medians).rows or 0))
        return DelayMeter(medians, tuple(block)), figures
