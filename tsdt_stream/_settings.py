"""A learner's checked parameters, and the limits that follow from `max_size`."""

import math
import numbers
import secrets
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tsdt_stream._jit import Words

MAX_FEATURES = 2048
MAX_CLASSES = 4096
MAX_CATEGORIES = 1024  # per feature

# How `max_size` is shared out. The rest covers the tree and short-lived copies.
_WINDOW_SHARE, _SEARCH_SHARE, _NAMES_SHARE = 0.4, 0.3, 0.1
# A cell is a float, a bin and a bit in each of 64 bitsets; each store keeps spare room.
_CELL_BYTES, _ROW_BYTES = 30, 72
_FEATURE_BYTES = 32 * 1024  # leaves every model a window of some hundreds of rows


@dataclass(frozen=True)
class CommonSettings:
    split_penalty: float
    nominal_attributes: tuple[Hashable, ...]
    max_size: float
    seed: int | None

    def __post_init__(self) -> None:
        check_number("split_penalty", self.split_penalty, 0, 1)
        check_number("max_size", self.max_size, 0.25, 2**20)
        if self.seed is not None:
            check_number("seed", self.seed, -math.inf, math.inf, whole=True)

    @property
    def names_bytes(self) -> int:
        return self._share(_NAMES_SHARE)

    @property
    def max_features(self) -> int:
        return min(self.n_bytes // _FEATURE_BYTES, MAX_FEATURES)

    @property
    def n_bytes(self) -> int:
        return self._share(1.0)

    def new_random_state(self) -> Words:
        seed = secrets.randbits(64) if self.seed is None else int(self.seed) % 2**64
        return np.array([seed], np.uint64)

    def _share(self, share: float) -> int:
        return int(self.max_size * share * 2**20)


@dataclass(frozen=True)
class Settings(CommonSettings):
    """Those of the default learner."""

    caution: float
    effort: float
    window_size: int
    max_depth: int
    detect_drift: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("caution", self.caution, 0, 100)
        check_number("effort", self.effort, 0, 1000)
        check_number("window_size", self.window_size, 2, 10**9, whole=True)
        check_number("max_depth", self.max_depth, 0, 64, whole=True)
        if self.detect_drift not in (True, False):
            raise ValueError(f"detect_drift must be True or False, not {self.detect_drift!r}")

    @property
    def search_bytes(self) -> int:
        return self._share(_SEARCH_SHARE)

    def max_rows(self, n_features: int) -> int:
        """The length of the window: `window_size`, or less when the rows are too wide."""
        affordable = self._window_bytes // (_ROW_BYTES + _CELL_BYTES * n_features)
        return min(int(self.window_size), affordable)

    @cached_property
    def _window_bytes(self) -> int:
        return self._share(_WINDOW_SHARE)


def table_settings(nominal_attributes: tuple[Hashable, ...] = ()) -> CommonSettings:
    """For the encoder of a table, whose names are in memory already and so need no budget."""
    return CommonSettings(0.0, nominal_attributes, 2**20, None)


def check_number(name: str, value: float, low: float, high: float, *, whole: bool = False) -> None:
    kind = numbers.Integral if whole else numbers.Real
    if isinstance(value, bool) or not isinstance(value, kind) or not low <= value <= high:
        noun = "a whole number" if whole else "a number"
        span = f" from {low} to {high}" if math.isfinite(high) else ""
        raise ValueError(f"{name} must be {noun}{span}, not {value!r}")
