"""The sets of rows that episodes meet. Most come back, so each is split only once."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Flags, Floats, Ints, Words
from tsdt_stream._search.two_way import TwoWaySplits
from tsdt_stream.rl._data import Dataset

_CACHE_BYTES = 128 * 2**20
_BRANCH_BYTES = 1000  # beside its arrays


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
        self._table = data.table
        self._n_classes, self._n_features = len(data.classes), len(data.n_bins)
        self._splits = TwoWaySplits(data.table, self._n_classes, min_leaf_rows)
        self._n_bytes = 0
        self._root = self._branch(np.arange(len(data.rows.labels), dtype=np.int32), ())

    def root(self) -> Branch:
        if self._n_bytes > _CACHE_BYTES:
            self._root.children, self._n_bytes = {}, 0
        return self._root

    def options(self, branch: Branch) -> Options:
        if branch.options is None:
            masks, gains = self._splits.best_by_feature(branch.rows)
            impurity = branch.gini * len(branch.rows)
            branch.options = Options(masks, np.minimum(gains / (impurity or 1), 1), masks != 0)
        return branch.options

    def cut_at(self, branch: Branch, feature: int, place: float) -> Cut:
        """The split at a place from 0 to 1 among those of a feature that has some."""
        masks = self._splits.all_of(branch.rows, feature)
        return Cut(feature, int(masks[min(int(place * len(masks)), len(masks) - 1)]))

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
