"""The latest steps, to be learnt from again in random batches."""

from typing import Any, NamedTuple

import numpy as np


class Steps(NamedTuple):
    """One step; or many, with leading axes."""

    state: Any
    action: Any
    reward: Any
    discount: Any  # 0 after an episode's last step
    next_state: Any
    next_allowed: Any


class Replay:
    def __init__(self, capacity: int) -> None:
        self._capacity, self._n_added = capacity, 0
        self._columns: list[Any] = []

    def __len__(self) -> int:
        return min(self._n_added, self._capacity)

    def add(self, step: Steps) -> None:
        if not self._columns:
            self._columns = [np.zeros((self._capacity, *np.shape(v)), np.float32) for v in step]
        for column, value in zip(self._columns, step, strict=True):
            column[self._n_added % self._capacity] = value
        self._n_added += 1

    def sample(self, random: np.random.Generator, *shape: int) -> Steps:
        drawn = random.integers(len(self), size=shape)
        return Steps(*(column[drawn] for column in self._columns))
