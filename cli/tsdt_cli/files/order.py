"""Follows the order of a file's labels, to tell whether they are sorted."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsdt_cli.files.labels import LabelCoder
from tsdt_stream._data.order import are_sorted

SORTED = "the rows are sorted by label, so their scores would be false; pass --shuffle"
_FEWEST_OTHERS = 5  # So few rows beside the commonest class may well come last by chance.


class LabelOrder:
    def __init__(self) -> None:
        self._coder = LabelCoder()
        self._batches: list[NDArray[np.uint16]] = []

    def add(self, labels: Any) -> None:
        self._batches.append(self._coder.encode(labels).astype(np.uint16))

    @property
    def is_sorted(self) -> bool:
        codes = np.concatenate(self._batches or [np.zeros(1, np.uint16)])
        sizes = np.bincount(codes)
        # Where most labels are distinct, their order of first appearance is no order.
        is_telling = sizes.sum() - sizes.max() > _FEWEST_OTHERS and 2 * len(sizes) < len(codes)
        return bool(is_telling and are_sorted(codes))
