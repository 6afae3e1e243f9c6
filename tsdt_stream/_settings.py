"""A learner's checked parameters, and the limits that follow from `max_size`."""

import math
import numbers
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

MAX_FEATURES = 2048
MAX_CLASSES = 4096
MAX_CATEGORIES = 1024  # per feature

# How `max_size` is shared out. The rest covers the tree and short-lived copies.
_WINDOW_SHARE, _SEARCH_SHARE, _NAMES_SHARE = 0.4, 0.3, 0.1
# A cell is a float, a bin and a bit in each of 64 bitsets; each store keeps spare room.
_CELL_BYTES, _ROW_BYTES = 30, 72
_FEATURE_BYTES = 32 * 1024  # leaves every model a window of some hundreds of rows


@dataclass(frozen=True)
class Settings:
    split_penalty: float
    nominal_attributes: tuple[Hashable, ...]
    caution: float
    effort: float
    window_size: int
    max_depth: int
    max_size: float
    detect_drift: bool
    seed: int | None

    def __post_init__(self) -> None:
        _check("split_penalty", self.split_penalty, 0, 1)
        _check("caution", self.caution, 0, 100)
        _check("effort", self.effort, 0, 1000)
        _check("window_size", self.window_size, 2, 10**9, whole=True)
        _check("max_depth", self.max_depth, 0, 64, whole=True)
        _check("max_size", self.max_size, 0.25, 2**20)
        if self.seed is not None:
            _check("seed", self.seed, -math.inf, math.inf, whole=True)
        if self.detect_drift not in (True, False):
            raise ValueError(f"detect_drift must be True or False, not {self.detect_drift!r}")

    @property
    def search_bytes(self) -> int:
        return self._share(_SEARCH_SHARE)

    @property
    def names_bytes(self) -> int:
        return self._share(_NAMES_SHARE)

    @property
    def max_features(self) -> int:
        return min(self.n_bytes // _FEATURE_BYTES, MAX_FEATURES)

    @property
    def n_bytes(self) -> int:
        return self._share(1.0)

    def max_rows(self, n_features: int) -> int:
        """The length of the window: `window_size`, or less when the rows are too wide."""
        affordable = self._window_bytes // (_ROW_BYTES + _CELL_BYTES * n_features)
        return min(int(self.window_size), affordable)

    @cached_property
    def _window_bytes(self) -> int:
        return self._share(_WINDOW_SHARE)

    def _share(self, share: float) -> int:
        return int(self.max_size * share * 2**20)


def _check(name: str, value: float, low: float, high: float, *, whole: bool = False) -> None:
    kind = numbers.Integral if whole else numbers.Real
    if isinstance(value, bool) or not isinstance(value, kind) or not low <= value <= high:
        noun = "a whole number" if whole else "a number"
        span = f" from {low} to {high}" if math.isfinite(high) else ""
        raise ValueError(f"{name} must be {noun}{span}, not {value!r}")
