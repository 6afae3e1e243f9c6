"""Follows the order of a file's labels, to tell whether they are sorted."""

from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsdt_stream._data.columns import as_coded
from tsdt_stream._data.order import are_sorted

SORTED = "the rows are sorted by label, so their scores would be false; pass --shuffle"
_FEWEST_OTHERS = 5  # So few rows beside the commonest class may well come last by chance.


class LabelOrder:
    def __init__(self) -> None:
        self._codes = defaultdict[Any, int](count().__next__)
        self._batches: list[NDArray[np.uint16]] = []

    def add(self, labels: Any) -> None:
        coded = as_coded(labels)
        codes = np.array([self._codes[label] for label in coded.values])
        self._batches.append(codes.astype(np.uint16)[coded.codes])

    @property
    def is_sorted(self) -> bool:
        codes = np.concatenate(self._batches or [np.zeros(1, np.uint16)])
        sizes = np.bincount(codes)
        # Where most labels are distinct, their order of first appearance is no order.
        is_telling = sizes.sum() - sizes.max() > _FEWEST_OTHERS and 2 * len(sizes) < len(codes)
        return bool(is_telling and are_sorted(codes))
