"""Tells whether a table's rows are sorted by label, as a whole or within large parts."""

from collections import Counter
from typing import Any

import numpy as np

SORTED = "the rows are sorted by label, so their scores would be false; pass --shuffle"

# Labels in time order also come in runs, but seldom in ones this many times longer than by chance.
_RUN_FACTOR = 20
# By chance, this many changes would separate five rows of a rare class, which may well come last.
_FEWEST_EXPECTED = 10


class LabelOrder:
    """A regressor tells for itself whether its targets are sorted, so those are only counted."""

    def __init__(self, *, is_regression: bool = False) -> None:
        self._is_regression = is_regression
        self._counts = Counter[Any]()
        self._last: Any = None
        self._n_runs = 0

    def add(self, batch: Any) -> None:
        labels = np.zeros(len(batch), np.int8) if self._is_regression else np.asarray(batch)
        self._n_runs += int(np.count_nonzero(labels[1:] != labels[:-1]) + (labels[0] != self._last))
        self._last = labels[-1]
        self._counts.update(labels.tolist())

    @property
    def n_rows(self) -> int:
        return self._counts.total()

    @property
    def is_sorted(self) -> bool:
        """Compares the changes of label with those that a random order would have."""
        n_rows, n_changes = self.n_rows, self._n_runs - 1
        expected = n_rows - sum(count**2 for count in self._counts.values()) / max(n_rows, 1)
        # Where most labels are distinct, one run for each says nothing.
        has_fewest = self._n_runs == len(self._counts) and 2 * n_changes < expected
        return expected > _FEWEST_EXPECTED and (has_fewest or _RUN_FACTOR * n_changes < expected)
