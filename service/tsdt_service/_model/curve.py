"""Hits and misses along the whole stream, in a bounded number of equal stretches."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import betaincinv

from tsdt_service._messages import CurvePoint
from tsdt_service._model.arrays import Ints, Longs

_MAX_STRETCHES = 256
_SMOOTHING, _FEWEST_ROWS = 10, 100  # a point sums this many stretches, or enough for this many rows


@dataclass(frozen=True, eq=False)
class Curve:
    n_rows: int = 0
    # (n_stretches, n_classes, 2): the misses and the hits on each label
    tallies: Longs = field(default_factory=lambda: np.zeros((0, 0, 2), np.int64))

    def plus(self, labels: Ints, guesses: Longs, n_classes: int) -> "Curve":
        n_rows = self.n_rows + len(labels)
        width = _width(n_rows)
        shape = (-(-n_rows // width), n_classes, 2)
        cells = (np.arange(self.n_rows, n_rows) // width * n_classes + labels) * 2
        scored = (cells + (labels == guesses))[guesses >= 0]
        tallies = np.bincount(scored, minlength=2 * shape[0] * n_classes).reshape(shape)
        earlier, n_merged = self.tallies, width // _width(self.n_rows)
        if n_merged > 1 and len(earlier):
            earlier = np.add.reduceat(earlier, np.arange(0, len(earlier), n_merged))
        tallies[: len(earlier), : earlier.shape[1]] += earlier
        return Curve(n_rows, tallies)

    def points(self) -> list[CurvePoint]:
        """At the end of each stretch, the figures of the latest few."""
        width = _width(self.n_rows)
        span = max(_SMOOTHING, -(-_FEWEST_ROWS // width))
        points: list[CurvePoint] = []
        for stop in range(1, len(self.tallies) + 1):
            window = self.tallies[max(stop - span, 0) : stop].sum(axis=0)
            misses, hits = window.sum(axis=0).tolist()
            if n := hits + misses:
                low, high = betaincinv(1 + hits, 1 + misses, [0.025, 0.975]).tolist()
                points.append(
                    CurvePoint(
                        n_seen=min(stop * width, self.n_rows),
                        n=n,
                        accuracy=hits / n,
                        low=low,
                        high=high,
                        baseline=window.sum(axis=1).max().item() / n,
                    )
                )
        return points


def _width(n_rows: int) -> int:
    """The rows in a stretch: a power of two, so that stretches merge whole as the stream grows."""
    return 1 << (max(n_rows - 1, 0) // _MAX_STRETCHES).bit_length()
