"""The AND/OR graph of branches and splits, and the working memory of the search.

A branch is the set of rows that pass some tests. It is stored once, under a hash of those rows,
and serves every tree that contains it. All values are in the unit of the objective's loss.
"""

from typing import Any, NamedTuple

import numpy as np

from tsdt_stream._core.bits import Word
from tsdt_stream._core.jit import Floats, Ints, Records, Words, borrowed, kernel, record
from tsdt_stream._data.binning import MAX_BINS
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._loss.objective import Objective
from tsdt_stream._loss.squared_error import N_STATISTICS

ROOT = 0
NONE = -1
MULTIWAY = Word(0)  # in place of a split's mask: one child for each bin
TOLERANCE = 1e-7  # what rounding may add to a sum of weights
MAX_SUBSETS = 512
BARRED = 1e200  # a charge that no split can earn

BRANCH = record(
    [
        ("key", np.uint64),
        # One way to reach it: the rows of `parent` whose bin of `feature` is in `mask`.
        ("mask", np.uint64),
        ("parent", np.int32),
        ("feature", np.int32),
        ("depth", np.int32),
        ("n_rows", np.int32),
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
        ("level", np.float64),  # as `leaf_level` gives it
        ("first_size", np.int32),  # where its stretch of `Sized.worths` starts
        ("n_sizes", np.int32),
        ("room", np.int32),  # the sizes that its stretch could hold
        ("improved_at", np.int32),  # the number of plans when it last took a better one
        ("expanded", np.bool_),  # its greedy split is open
        ("exhausted", np.bool_),  # all its splits are open
    ]
)
SPLIT = record(
    [
        ("mask", np.uint64),  # the bins that lead to the first of two children
        ("occupied", np.uint64),  # the categories' bins that hold rows; all, if it is numeric
        ("charge", np.float64),
        ("feature", np.int32),
        ("first_edge", np.int32),
        ("n_edges", np.int32),
        ("previous", np.int32),  # the branch's splits form a linked list
        ("visits", np.int32),
        ("heaviest", np.int32),  # of its children
        ("joined_at", np.int32),  # the number of plans when it last took in its children's
        ("is_spent", np.bool_),  # its children are solved at every size
        ("credible", np.bool_),  # whether its children are worth growing
    ]
)
EDGE = record([("mask", np.uint64), ("child", np.int32)])
TALLY = record(
    [
        ("n_branches", np.int64),
        ("n_splits", np.int64),
        ("n_edges", np.int64),
        ("work", np.int64),  # in steps of about one histogram cell
        ("n_pending", np.int64),
        ("n_plans", np.int64),
        ("n_sizes", np.int64),
        ("max_leaves", np.int64),
        ("posterior_spread", np.float64),  # The fields of `Style` start here.
        ("gap_spread", np.float64),
        ("is_thorough", np.bool_),
        ("depth_matters", np.bool_),  # false if no path could be longer than `max_depth`
        ("full", np.bool_),
        ("dropped", np.bool_),  # some candidate split was never listed, so there is no proof
    ]
)
PENDING = record(
    [
        ("branch", np.int32),
        ("budget", np.int32),  # of leaves
        ("source", np.int32),  # the branch whose best subtree it copies, or NONE to grow one
        ("slot", np.int32),  # of its histogram
        ("ready", np.bool_),
    ]
)
PLAN = record(
    [
        ("mask", np.uint64),  # the bins that lead to `second`
        ("lowest", np.float64),  # of its leaves' levels
        ("highest", np.float64),
        ("branch", np.int32),
        ("split", np.int32),
        ("first", np.int32),
        ("second", np.int32),
    ]
)
# Two plans that are walked together, and the last test on the way to them.
PAIR = record(
    [
        ("mask", np.uint64),
        ("feature", np.int32),
        ("depth", np.int32),
        ("low", np.int32),
        ("high", np.int32),
    ]
)

# A split makes two branches unless they exist already, so this allows for three in four shared.
_SPLITS_PER_BRANCH, _EDGES_PER_BRANCH = 2, 4
BYTES_PER_BRANCH = (
    BRANCH.itemsize
    + _SPLITS_PER_BRANCH * SPLIT.itemsize
    + _EDGES_PER_BRANCH * EDGE.itemsize
    + PENDING.itemsize
    + 24  # in the hash table and the trail
)


_PLANS_PER_BRANCH, _SIZES_PER_BRANCH = 3, 6
SIZED_BYTES_PER_BRANCH = _PLANS_PER_BRANCH * PLAN.itemsize + _SIZES_PER_BRANCH * 28


@borrowed
class Sized(NamedTuple):
    """Each branch's best subtree of every size, and the working memory for those."""

    worths: Floats  # (sizes, 3)
    plan_ids: Ints
    plans: Records
    directions: Ints  # by feature
    sums: Floats  # (children, sizes)
    shares: Ints
    stack: Records
    path: Records


@borrowed
class Graph(NamedTuple):
    branches: Records
    splits: Records
    edges: Records
    slots: Ints  # an open-addressed hash table of branches
    tally: Records  # one record
    random: Words
    sized: Any  # a `Sized`, or None where a branch has one best subtree

    @property
    def is_sized(self) -> bool:
        return self.sized is not None


@borrowed
class Scratch(NamedTuple):
    rows: Words  # the branch in hand
    child_rows: Words
    row_list: Ints
    class_weights: Floats  # (3, n_classes), or as many statistics as the loss has
    histograms: Floats  # (slots, all bins, n_classes or fewer)
    bin_order: Ints
    bin_keys: Floats
    masks: Words  # one feature's candidate splits
    gains: Floats
    feature_charges: Floats  # as `charge_feature` gives them
    first_depths: Ints  # by feature, the least depth at which it may be tested
    bin_rows: Ints  # (all bins): the rows of the branch in hand
    pending: Records
    trail: Ints  # the branches to update, parents first


def _new_sized(capacity: int, max_leaves: int, directions: Ints) -> Sized:
    n_sizes, shape = _SIZES_PER_BRANCH * capacity + max_leaves + 3, (MAX_BINS, max_leaves + 1)
    return Sized(
        np.empty((n_sizes, 3)),
        np.empty(n_sizes, np.int32),
        np.empty(_PLANS_PER_BRANCH * capacity, PLAN),
        directions,
        np.empty(shape),
        np.empty(shape, np.int32),
        *np.empty((2, max_leaves + 2), PAIR),
    )


def new_graph(capacity: int, random: Words, objective: Objective) -> Graph:
    tally, sized = np.zeros(1, TALLY), None
    tally["max_leaves"] = max_leaves = min(objective.max_leaves, capacity)
    if objective.keeps_sizes:
        sized = _new_sized(capacity, max_leaves, objective.directions)
        tally["n_sizes"] = max_leaves + 3  # A draft comes first.
    return Graph(
        np.empty(capacity, BRANCH),
        np.empty(_SPLITS_PER_BRANCH * capacity, SPLIT),
        np.empty(_EDGES_PER_BRANCH * capacity, EDGE),
        np.full(2 << (capacity - 1).bit_length(), NONE, np.int32),
        tally,
        random,
        sized,
    )


def forget_choices(graph: Graph) -> None:
    """Let each branch take its greedy split again, and make its plans anew."""
    branches, splits = graph.branches[: graph.tally["n_branches"][0]], graph.splits
    branches["expanded"] &= branches["exhausted"]
    if graph.is_sized:
        branches["n_sizes"] = branches["room"] = branches["improved_at"] = 0
        splits["joined_at"], splits["is_spent"] = NONE, False
        graph.tally["n_plans"], graph.tally["n_sizes"] = 0, graph.tally["max_leaves"] + 3


def new_scratch(table: BinnedRows, n_classes: int, capacity: int, histogram_bytes: int) -> Scratch:
    n_bins, n_rows = max(int(table.offsets[-1]), 1), len(table.labels)
    # Histograms only rank candidates, so classes may share a column where memory is short.
    n_columns = min(n_classes, max(histogram_bytes // (8 * n_bins), 2), 256)
    if len(table.targets):
        n_classes, n_columns = N_STATISTICS, 2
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
        np.zeros(len(table.categorical), np.int32),
        np.empty(n_bins, np.int32),
        np.empty(min(MAX_BINS * MAX_BINS, capacity) + 1, PENDING),
        np.empty(2 * capacity + MAX_BINS + 1, np.int32),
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
def queue(
    graph: Graph, scratch: Scratch, branch_id: int, budget: int, source: int, slot: int, ready: bool
) -> None:
    """Add a branch to the queue that the current expansion grows, if there is room."""
    tally = graph.tally[0]
    if tally.n_pending < len(scratch.pending):
        entry = scratch.pending[tally.n_pending]
        entry.branch, entry.budget, entry.source = branch_id, budget, source
        entry.slot, entry.ready = slot, ready
        tally.n_pending += 1


@kernel
def gap(graph: Graph, branch_id: int) -> float:
    """What a branch might still gain. Zero once it is solved."""
    branch = graph.branches[branch_id]
    difference: float = branch.bound - branch.value
    return difference if difference > TOLERANCE else 0.0
