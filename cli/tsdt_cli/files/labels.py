"""Numbers a file's labels in the order in which they come, from batch to batch."""

from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np

from tsdt_stream._core.jit import Longs
from tsdt_stream._data.columns import as_coded


class LabelCoder:
    def __init__(self) -> None:
        self._codes = defaultdict[Any, int](count().__next__)

    @property
    def classes(self) -> list[Any]:
        return list(self._codes)

    def encode(self, labels: Any) -> Longs:
        coded = as_coded(labels)
        return np.array([self._codes[label] for label in coded.values], np.int64).take(coded.codes)
