"""Turns numeric features into attributes: thresholds at the quantiles of a sample of rows."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from tsdt_stream._classic.growth import Attribute
from tsdt_stream._core.jit import Flags, Floats, Records
from tsdt_stream._data.binning import LARGEST, MAX_BINS, add_thresholds
from tsdt_stream._data.schema import MISSING

SAMPLE_ROWS = 100  # as many as one iteration takes in the paper
MAX_THRESHOLDS = 15  # for 16 bins, of about 6 sampled rows each


@dataclass
class Sampler:
    """Samples come ever more rarely. Counts cannot be redone, so a threshold never moves."""

    rows: Floats
    due: int = SAMPLE_ROWS  # the number of rows seen at which the sample is whole
    gap: int = SAMPLE_ROWS  # from then to the next one

    def widen(self, n_features: int, n_seen: int) -> None:
        extra = ((0, 0), (0, n_features - self.rows.shape[1]))
        self.rows = np.pad(self.rows, extra, constant_values=MISSING)
        self.due, self.gap = min(self.due, n_seen + SAMPLE_ROWS), SAMPLE_ROWS

    def rows_up_to(self, n_seen: int) -> Floats:
        """The sample so far, without the rows that were staged but never learnt."""
        return self.rows[: max(n_seen - (self.due - SAMPLE_ROWS), 0)]

    def stage(self, values: Floats, n_seen: int) -> None:
        """Keep the rows that belong in the sample, from a block that follows `n_seen` rows."""
        if (n_wanted := n_seen + len(values) - (self.due - SAMPLE_ROWS)) > 0:
            self.rows = np.concatenate([self.rows_up_to(n_seen), values[-n_wanted:]])

    def take(self) -> Floats:
        """Hand over a whole sample, and plan the next."""
        sample, self.rows = self.rows, self.rows[:0].copy()
        self.due, self.gap = self.due + self.gap, 2 * self.gap
        return sample


def new_thresholds(sample: Floats, numeric: Flags, known: Records, quota: int) -> list[Attribute]:
    """Thresholds in the sample's gaps that have none, up to a quota for each feature."""
    pins = defaultdict(list)
    for threshold, column in known[["threshold", "column"]].tolist():
        pins[column].append(threshold)
    return [
        (threshold, column, missing)
        for column in np.flatnonzero(numeric).tolist()
        if len(pins[column]) < quota
        for threshold, missing in _cut(np.sort(sample[:, column]), sorted(pins[column]), quota)
    ]


def _cut(ordered: Floats, pins: list[float], quota: int) -> list[tuple[float, int]]:
    """New thresholds, each with the side that missing values take: the larger one."""
    present, cuts = ordered[~np.isnan(ordered)], np.full(MAX_BINS, np.inf)
    cuts[: len(pins)] = pins
    add_thresholds(present, cuts, len(pins), quota - len(pins))
    added = [cut for cut in cuts[len(pins) :].tolist() if cut < np.inf]
    sides = [(cut, int(2 * np.count_nonzero(present > cut) > len(present))) for cut in added]
    is_patchy = 0 < len(present) < len(ordered) and -LARGEST not in pins
    return sides + [(-LARGEST, 0)] * is_patchy  # -LARGEST parts the missing from the rest
