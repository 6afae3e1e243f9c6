"""The sets of rows that episodes meet. Most come back, so each is split only once."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Flags, Floats, Ints, Words
from tsdt_stream._search.candidates import build_histogram
from tsdt_stream._search.graph import new_scratch
from tsdt_stream.rl._data import Dataset
from tsdt_stream.rl._two_way import find_best, list_allowed

_CACHE_BYTES = 128 * 2**20
_BRANCH_BYTES = 1000  # beside its arrays
_HISTOGRAM_BYTES = 64 * 2**20  # With more classes than this has room for, some share a column.


class Cut(NamedTuple):
    feature: int
    mask: int  # the bins that go to side 0


class Options(NamedTuple):
    """The splits open to a branch, with an entry for each feature."""

    masks: Words  # of its best split
    gains: Floats  # as a share of the branch's impurity
    allowed: Flags


@dataclass(eq=False)
class Branch:
    rows: Ints
    counts: Floats
    gini: float
    path: tuple[tuple[Cut, int], ...]  # each cut from the root, with the side taken
    options: Options | None = None
    children: dict[Cut, tuple["Branch", "Branch"]] = field(default_factory=dict)


class Splitter:
    def __init__(self, data: Dataset, min_leaf_rows: int) -> None:
        self._table, self._min_rows = data.table, min_leaf_rows
        self._n_classes, self._n_features = len(data.classes), len(data.n_bins)
        self._scratch = new_scratch(data.table, self._n_classes, 1, _HISTOGRAM_BYTES)
        self._n_bytes = 0
        self._root = self._branch(np.arange(len(data.rows.labels), dtype=np.int32), ())

    def root(self) -> Branch:
        if self._n_bytes > _CACHE_BYTES:
            self._root.children, self._n_bytes = {}, 0
        return self._root

    def options(self, branch: Branch) -> Options:
        if branch.options is None:
            masks, gains = np.empty(self._n_features, np.uint64), np.empty(self._n_features)
            build_histogram(self._table, branch.rows, self._scratch.histograms[0])
            find_best(self._table, self._scratch, self._min_rows, masks, gains)
            impurity = branch.gini * len(branch.rows)
            branch.options = Options(masks, np.minimum(gains / (impurity or 1), 1), masks != 0)
        return branch.options

    def cut_at(self, branch: Branch, feature: int, place: float) -> Cut:
        """The split at a place from 0 to 1 among a feature's splits. The feature must have one."""
        build_histogram(self._table, branch.rows, self._scratch.histograms[0])
        n_splits = list_allowed(self._table, self._scratch, feature, self._min_rows)
        return Cut(feature, int(self._scratch.masks[min(int(place * n_splits), n_splits - 1)]))

    def split(self, branch: Branch, cut: Cut) -> tuple[Branch, Branch]:
        if cut not in branch.children:
            bins = self._table.binned[branch.rows, cut.feature]
            is_low = (np.uint64(cut.mask) >> bins & np.uint64(1)).astype(np.bool_)
            branch.children[cut] = (
                self._branch(branch.rows[is_low], (*branch.path, (cut, 0))),
                self._branch(branch.rows[~is_low], (*branch.path, (cut, 1))),
            )
        return branch.children[cut]

    def _branch(self, rows: Ints, path: tuple[tuple[Cut, int], ...]) -> Branch:
        counts = np.bincount(self._table.labels[rows], minlength=self._n_classes).astype(float)
        self._n_bytes += _BRANCH_BYTES + rows.nbytes + counts.nbytes + 17 * self._n_features
        return Branch(rows, counts, 1 - float(counts @ counts) / len(rows) ** 2, path)
