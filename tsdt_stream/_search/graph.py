"""The AND/OR graph of branches and splits, and the working memory of the search.

A branch is the set of rows that pass some tests. It is stored once, under a hash of those rows,
and serves every tree that contains it. All values are in the unit of the objective's loss.
"""

from typing import NamedTuple

import numpy as np

from tsdt_stream._core.bits import Word
from tsdt_stream._core.jit import Floats, Ints, Records, Words, kernel, record
from tsdt_stream._data.binning import MAX_BINS
from tsdt_stream._data.bitsets import BinnedRows

ROOT = 0
NONE = -1
MULTIWAY = Word(0)  # in place of a split's mask: one child for each bin
TOLERANCE = 1e-7  # what rounding may add to a sum of weights
MAX_SUBSETS = 512

BRANCH = record(
    [
        ("key", np.uint64),
        # One way to reach it: the rows of `parent` whose bin of `feature` is in `mask`.
        ("mask", np.uint64),
        ("parent", np.int32),
        ("feature", np.int32),
        ("depth", np.int32),
        ("answer", np.int32),  # as `evaluate_leaf` gives it
        ("weight", np.float64),
        ("entropy", np.float64),  # of all its labels together, in nats
        ("leaf_value", np.float64),  # the Normal posterior of stopping here
        ("leaf_variance", np.float64),
        ("value", np.float64),  # the Normal posterior of the best action found
        ("variance", np.float64),
        ("ceiling", np.float64),  # no split, opened or not, can be worth more
        ("bound", np.float64),  # no action can be worth more
        ("best", np.int32),  # a split, or NONE to stay a leaf
        ("last_split", np.int32),
        ("n_splits", np.int32),
        ("expanded", np.bool_),  # its greedy split is open
        ("exhausted", np.bool_),  # all its splits are open
    ]
)
SPLIT = record(
    [
        ("mask", np.uint64),  # the bins that lead to the first of two children
        ("charge", np.float64),
        ("feature", np.int32),
        ("first_edge", np.int32),
        ("n_edges", np.int32),
        ("previous", np.int32),  # the branch's splits form a linked list
        ("visits", np.int32),
        ("credible", np.bool_),  # more likely than not to be more than chance
    ]
)
EDGE = record([("mask", np.uint64), ("child", np.int32)])
TALLY = record(
    [
        ("n_branches", np.int64),
        ("n_splits", np.int64),
        ("n_edges", np.int64),
        ("work", np.int64),  # in steps of about one histogram cell
        ("depth_matters", np.bool_),  # false if no path could be longer than `max_depth`
        ("full", np.bool_),
        ("dropped", np.bool_),  # some candidate split was never listed, so there is no proof
    ]
)
PENDING = record([("branch", np.int32), ("slot", np.int32), ("ready", np.bool_)])

# A split makes two branches unless they exist already, so this allows for three in four shared.
_SPLITS_PER_BRANCH, _EDGES_PER_BRANCH = 2, 4
BYTES_PER_BRANCH = (
    BRANCH.itemsize + _SPLITS_PER_BRANCH * SPLIT.itemsize + _EDGES_PER_BRANCH * EDGE.itemsize + 20
)


class Graph(NamedTuple):
    branches: Records
    splits: Records
    edges: Records
    slots: Ints  # an open-addressed hash table of branches
    tally: Records  # one record
    random: Words


class Scratch(NamedTuple):
    rows: Words  # the branch in hand
    child_rows: Words
    row_list: Ints
    class_weights: Floats  # (3, n_classes)
    histograms: Floats  # (slots, all bins, n_classes or fewer)
    bin_order: Ints
    bin_keys: Floats
    masks: Words  # one feature's candidate splits
    gains: Floats
    doubts: Floats  # by feature, as `doubt_feature` gives them
    pending: Records
    trail: Ints  # the branches to update, parents first


def new_graph(capacity: int, random: Words) -> Graph:
    return Graph(
        np.empty(capacity, BRANCH),
        np.empty(_SPLITS_PER_BRANCH * capacity, SPLIT),
        np.empty(_EDGES_PER_BRANCH * capacity, EDGE),
        np.full(2 << (capacity - 1).bit_length(), NONE, np.int32),
        np.zeros(1, TALLY),
        random,
    )


def new_scratch(table: BinnedRows, n_classes: int, capacity: int, histogram_bytes: int) -> Scratch:
    n_bins, n_rows = max(int(table.offsets[-1]), 1), len(table.labels)
    # Histograms only rank candidates, so classes may share a column where memory is short.
    n_columns = min(n_classes, max(histogram_bytes // (8 * n_bins), 2), 256)
    n_slots = min(max(histogram_bytes // (8 * n_bins * n_columns), 1), n_rows.bit_length())
    return Scratch(
        np.empty_like(table.everything),
        np.empty_like(table.everything),
        np.empty(n_rows, np.int32),
        np.empty((3, n_classes)),
        np.empty((n_slots, n_bins, n_columns)),
        np.empty(MAX_BINS, np.int32),
        np.empty(MAX_BINS),
        np.empty(MAX_SUBSETS, np.uint64),
        np.empty(MAX_SUBSETS),
        np.zeros(len(table.categorical)),
        np.empty(min(MAX_BINS * MAX_BINS, capacity) + 1, PENDING),
        np.empty(capacity + MAX_BINS + 1, np.int32),
    )


@kernel
def find_slot(graph: Graph, key: Word) -> int:
    """The slot that holds the branch with this key, or the free slot where it belongs."""
    last = len(graph.slots) - 1
    slot = int(np.int64(key >> Word(1))) & last
    while graph.slots[slot] != NONE and graph.branches[graph.slots[slot]].key != key:
        slot = (slot + 1) & last
    return slot


@kernel
def has_room(graph: Graph, n_children: int) -> bool:
    tally = graph.tally[0]
    tally.full |= (
        tally.n_branches + n_children > len(graph.branches)
        or tally.n_edges + n_children > len(graph.edges)
        or tally.n_splits == len(graph.splits)
    )
    return not tally.full


@kernel
def gap(graph: Graph, branch_id: int) -> float:
    """What a branch might still gain. Zero once it is solved."""
    branch = graph.branches[branch_id]
    difference: float = branch.bound - branch.value
    return difference if difference > TOLERANCE else 0.0
