"""The window as the search reads it: binned rows, and bitsets that answer any test."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.bits import EMPTY, Word, bit
from tsdt_stream._core.jit import Bytes, Flags, Floats, Ints, Words, borrowed, kernel
from tsdt_stream._data.binning import FIRST_NAMED_BIN, MAX_BINS, Bins, bin_rows, no_bins
from tsdt_stream._data.values import Values
from tsdt_stream._data.window import NO_TARGETS, Rows

# A pass over one class's bitset reads 64 rows at a time. With over half that many classes, it is
# quicker to visit a branch's rows one by one.
_MAX_CLASS_BITSETS = 32
_SPARE_CELLS = 2**20  # Room for rows to come saves binning them all again, unless it is this dear.
N_PLANES = 6  # the bits in a bin's number
_LOW_BITS = Word(0x0101010101010101)
_GATHER = Word(0x0102040810204080)  # A product with this has each byte's low bit in its top byte.


@borrowed
class BinnedRows(NamedTuple):
    binned: Bytes  # (n_rows, n_features)
    labels: Ints
    weights: Floats  # as `Rows.effective_weights` gives them
    categorical: Flags  # These four are as in `Bins`.
    has_minus_infinity: Flags
    offsets: Ints
    bin_sizes: Ints
    # In every bitset, row r is bit number `skip + r`.
    skip: int
    everything: Words
    planes: Words  # (n_features, 6, n_words or more): the rows in whose bin each bit is set
    of_class: Words  # (n_classes, n_words), or no bitsets where counting bits would not do
    # For the equivalent points bound, `with_equivalent_points` marks the rows that every tree gets
    # wrong, since rows of another class share all their bins, and notes the least weight of a row.
    equivalent_points: Words = np.empty(0, np.uint64)
    lightest: float = 0.0
    targets: Floats = NO_TARGETS  # as `standardise` gives them


def no_rows() -> BinnedRows:
    """An empty table, whose arrays have the types that any table's have."""
    bins, labels, words = no_bins(), np.empty(0, np.int32), np.empty(0, np.uint64)
    return BinnedRows(
        np.empty((0, 0), np.uint8), labels, np.empty(0), bins.categorical, bins.has_minus_infinity,
        bins.offsets, bins.sizes, 0, words, words.reshape(0, 0, 0), words.reshape(0, 0),
    )  # fmt: skip


class Index:
    """A cache over the window, valid for one set of bins. Each new row is binned once."""

    def __init__(self, bins: Bins) -> None:
        self.bins = bins
        self._origin = self._stop = 0  # the stream's numbers of the first and the next row
        self._binned = np.empty((0, len(bins.cuts)), np.uint8)
        self._planes = np.empty((len(bins.cuts), N_PLANES, 0), np.uint64)
        self._stretches: dict[int, Bytes] = {}  # by the stream's number of the first row

    @property
    def n_bytes(self) -> int:
        of_rows = self._binned.nbytes + self._planes.nbytes
        return of_rows + sum(a.nbytes for a in chain(self.bins, self._stretches.values()))

    def stretch(self, values: Values, origin: int, first: int, n_rows: int) -> Bytes:
        """The bins of some rows of `values`, which start at number `origin` of the stream."""
        known = self._stretches.items()
        self._stretches = kept = {at: b for at, b in known if at >= origin and len(b) == n_rows}
        if origin + first not in kept:
            binned = np.empty((n_rows, len(self.bins.cuts)), np.uint8)
            self._bin(values.part(first, first + n_rows), binned)
            kept[origin + first] = binned
        return kept[origin + first]

    def _bin(self, values: Values, binned: Bytes) -> None:
        for place, block in values.blocks():
            bin_rows(block, self.bins, binned[place])

    def table(self, rows: Rows, stop: int, n_classes: int) -> BinnedRows:
        """Index the rows that end at number `stop` of the stream."""
        n_rows = len(rows.labels)
        start = stop - n_rows
        if not self._origin <= start <= self._stop or stop - self._origin > len(self._binned):
            self._restart(
                start,
                n_rows
                + min(n_rows // 2, max(n_rows // 8, _SPARE_CELLS // (1 + len(self.bins.cuts)))),
            )
        skip, done, end = start - self._origin, self._stop - self._origin, stop - self._origin
        self._bin(rows.values.part(done - skip, n_rows), self._binned[done:end])
        fill_planes(self._binned[:end], done // 64, self._planes)
        self._stop = stop

        weights = rows.effective_weights()
        countable = weights.min() == 1.0 and n_classes <= _MAX_CLASS_BITSETS
        countable &= not len(rows.targets)
        bitsets = np.zeros((1 + n_classes * countable, (end + 63) // 64), np.uint64)
        mark_classes(rows.labels, skip, bitsets[0], bitsets[1:])
        return BinnedRows(
            self._binned[skip:end],
            rows.labels,
            weights,
            self.bins.categorical,
            self.bins.has_minus_infinity,
            self.bins.offsets,
            self.bins.sizes,
            skip,
            bitsets[0],
            self._planes,
            bitsets[1:],
        )

    def _restart(self, start: int, capacity: int) -> None:
        self._origin = self._stop = start
        if len(self._binned) != capacity:
            self._binned = np.empty((capacity, len(self.bins.cuts)), np.uint8)
            # An odd length keeps one word of all the planes from sharing a cache set.
            self._planes = np.empty((*self._planes.shape[:2], (capacity // 64 + 1) | 1), np.uint64)


def with_feature(table: BinnedRows, bins: Ints, n_categories: int) -> BinnedRows:
    """The table with one more feature, whose categories have these bins."""
    column = np.pad(bins.astype(np.uint8), (table.skip, 0))[:, None]
    planes = np.empty((1, *table.planes.shape[1:]), np.uint64)
    fill_planes(column, 0, planes)
    return table._replace(
        binned=np.hstack([table.binned, column[table.skip :]]),
        categorical=np.append(table.categorical, True),
        has_minus_infinity=np.append(table.has_minus_infinity, False),
        offsets=np.append(table.offsets, table.offsets[-1:] + FIRST_NAMED_BIN + n_categories),
        bin_sizes=np.vstack([table.bin_sizes, np.ones(MAX_BINS, np.int32)]),
        planes=np.concatenate([table.planes, planes]),
    )


def with_equivalent_points(table: BinnedRows) -> BinnedRows:
    """Mark the errors that no tree can avoid. They tighten bounds, which shortens a proof."""
    n_rows, n_features = table.binned.shape
    if n_features == 0 or len(table.targets):
        return table
    groups = np.unique(table.binned.view(f"V{n_features}").ravel(), return_inverse=True)[1]
    pairs = groups * (int(table.labels.max()) + 1) + table.labels
    _, pair_ids, sizes = np.unique(pairs, return_inverse=True, return_counts=True)
    rank = sizes[pair_ids] * n_rows + pair_ids  # of each row's label in its group, without ties
    winners = np.zeros(n_rows, np.int64)
    np.maximum.at(winners, groups, rank)
    flags = np.zeros(64 * len(table.everything), np.bool_)
    flags[table.skip : table.skip + n_rows] = rank < winners[groups]
    equivalent_points = np.packbits(flags, bitorder="little").view(np.uint64)
    return table._replace(equivalent_points=equivalent_points, lightest=float(table.weights.min()))


@kernel
def fill_planes(binned: Bytes, first_word: int, planes: Words) -> None:
    """Bring the planes up to date from `first_word` on, 8 rows at a time."""
    for word in range(first_word, (len(binned) + 63) // 64):
        for feature in range(binned.shape[1]):
            for plane in range(N_PLANES):
                planes[feature, plane, word] = EMPTY
            for first in range(64 * word, min(64 * word + 64, len(binned)), 8):
                eight = EMPTY
                for offset in range(min(8, len(binned) - first)):
                    eight |= Word(binned[np.uint32(first + offset), feature]) << Word(8 * offset)
                for plane in range(N_PLANES):
                    bits = (eight >> Word(plane) & _LOW_BITS) * _GATHER >> Word(56)
                    planes[feature, plane, word] |= bits << Word(first & 63)


@kernel
def mark_classes(labels: Ints, skip: int, everything: Words, of_class: Words) -> None:
    for row in range(len(labels)):
        word, flag = (skip + row) >> 6, bit((skip + row) & 63)
        everything[word] |= flag
        if len(of_class) > 0:
            of_class[labels[row], word] |= flag
