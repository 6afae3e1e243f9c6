"""One search over one state of the window."""

import time
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.bits import EMPTY, FULL
from tsdt_stream._core.instructions import count_bits
from tsdt_stream._core.jit import (
    Calls,
    Ints,
    Longs,
    Records,
    Words,
    compile_ahead,
    kernel,
    record,
    uncompiled,
)
from tsdt_stream._core.pauses import pause
from tsdt_stream._data.bitsets import BinnedRows, no_rows
from tsdt_stream._loss.losses import charges_features, values_answers
from tsdt_stream._loss.objective import ANY_SIZE, Objective
from tsdt_stream._search.backpropagation import backpropagate, split_posterior
from tsdt_stream._search.choice import set_feature_charges
from tsdt_stream._search.expansion import expand
from tsdt_stream._search.extraction import BinnedNode
from tsdt_stream._search.graph import (
    BARRED,
    BYTES_PER_BRANCH,
    NONE,
    ROOT,
    SIZED_BYTES_PER_BRANCH,
    TOLERANCE,
    Graph,
    Scratch,
    forget_choices,
    gap,
    new_graph,
    new_scratch,
)
from tsdt_stream._search.plans import adopt
from tsdt_stream._search.rowsets import find_rows, occupied_bins
from tsdt_stream._search.selection import follow, select, within_budget
from tsdt_stream._search.simulation import simulate
from tsdt_stream._search.sizes import BOUND, SEARCH_BOUND, VALUE, gap_within, plan_of, worth
from tsdt_stream._search.warm_start import WARM_SPLIT, replay, save_warm_start

_WORK_BETWEEN_PAUSES = 2_000_000  # some milliseconds
HANDFUL = 5  # rows, the usual least count for a cell of a contingency table
NO_LEADS = np.empty(0, np.int64)

# The fields of a `BinnedNode`, and the branch that it stands for.
_BEST_NODE = record(
    [
        ("bins", np.uint64),  # of its parent's feature, that lead here
        ("weight", np.float64),
        ("answer", np.int32),
        ("feature", np.int32),  # NONE in a leaf
        ("first_child", np.int32),
        ("n_children", np.int32),
        ("branch", np.int32),
    ]
)


class Style(NamedTuple):
    """How a search spends its work. The weights are empirical, from `make bench`."""

    # A draw's spread has these multiples of the posterior's standard deviation and of the gap.
    posterior_spread: float
    gap_spread: float
    is_thorough: bool  # whether to use the moves that pay only in a long search


QUICK, THOROUGH = Style(0.5, 0.1, False), Style(1.5, 0.0, True)


class Search:
    """A search that starts from the splits in `warm_start`, and improves on them as it runs."""

    def __init__(
        self,
        table: BinnedRows,
        objective: Objective,
        n_classes: int,
        warm_start: Records,
        random: Words,
        max_bytes: int,
        max_branches: int,
        style: Style = QUICK,
    ) -> None:
        self._keeps_sizes = objective.keeps_sizes
        branch_bytes = BYTES_PER_BRANCH + n_classes + SIZED_BYTES_PER_BRANCH * self._keeps_sizes
        affordable = max_bytes * 2 // 3 // branch_bytes
        capacity = min(max_branches, affordable)
        self.is_short_of_memory = affordable < max_branches
        self._graph = graph = new_graph(max(capacity, 1), random, objective)
        for name, value in zip(style._fields, style, strict=True):
            graph.tally[name] = value
        self._budget = int(graph.tally["max_leaves"][0]) if self._keeps_sizes else ANY_SIZE
        scratch = new_scratch(table, n_classes, capacity, max_bytes // 3)
        self._state = (graph, table, objective, scratch)
        self.has_top, self._least_rows = len(objective.top_depths) > 0, 1
        self._barred, self._charges = NO_LEADS, np.empty(0)  # some splits, and their true charges
        scratch.first_depths[:-1] = self.has_top
        if charges_features(objective) and len(table.categorical):
            set_feature_charges(*self._state)
        places, first = np.empty((len(warm_start), 2), np.int32), 0
        # Monotone trees are replayed one by one, or a rival's subtree might displace a needed one.
        is_ordered = len(objective.directions) > 0
        stops = np.flatnonzero(warm_start["parent"] == NONE)[1:].tolist() if is_ordered else []
        for stop in (*stops, len(warm_start)):
            _start(*self._state, warm_start[:stop], places, first)
            self._update_all()
            first = stop

    @property
    def value(self) -> float:
        """The objective of the best tree found."""
        if self._keeps_sizes:
            return self._worth(VALUE)
        return float(self._graph.branches["value"][ROOT])

    @property
    def weight(self) -> float:
        """The total weight of the rows that are searched."""
        return float(self._graph.branches["weight"][ROOT])

    @property
    def scale(self) -> float:
        """What `split_penalty` is a share of: the rows, or the nats that a lone leaf would lose."""
        is_in_rows = uncompiled(values_answers)(self._state[2].loss)
        return self.weight if is_in_rows else float(self._graph.branches["entropy"][ROOT])

    @property
    def split_cost(self) -> float:
        return self._state[2].split_cost

    @property
    def work(self) -> int:
        return int(self._graph.tally["work"][0])

    @property
    def is_full(self) -> bool:
        return bool(self._graph.tally["full"][0])

    @property
    def is_solved(self) -> bool:
        """Whether no candidate split is left that could improve the best tree."""
        return self._worth(SEARCH_BOUND) <= self.value + TOLERANCE

    @property
    def is_proof(self) -> bool:
        return self._worth(BOUND) <= self.value + TOLERANCE and not self._graph.tally["dropped"][0]

    def run_until(self, deadline: float) -> None:
        """Search until `time.monotonic` reaches the deadline, or the graph is solved or full."""
        self._run(_WORK_BETWEEN_PAUSES, self._budget)
        while time.monotonic() < deadline and not (self.is_solved or self.is_full):
            self._run(_WORK_BETWEEN_PAUSES, self._budget)
        self._update_all()

    def look_into(self, leads: Longs, work: int) -> int:
        """Regrow the best tree above each of these rows in turn. Return the work that is left."""
        limit = self.work + work
        if work and len(leads):
            _run(*self._state, limit, self._budget, leads)
        return max(limit - self.work, 0)

    def run(self, work: int, smaller: Sequence[int] = ()) -> None:
        """Run one iteration, which at first is the greedy tree, then about this much more work.

        The work is shared with the trees of these `smaller` numbers of leaves.
        """
        for budget in (*smaller, self._budget):
            self._run(work // (1 + len(smaller)), budget)
        self._update_all()

    def bar(self, at_root: Sequence[int], anywhere: Sequence[int]) -> None:
        """Go on without these features, and with any that were barred before."""
        graph, depths = self._graph, self._state[3].first_depths
        depths[:], splits = 0, graph.splits[: graph.tally["n_splits"][0]]
        depths[:-1], depths[list(at_root)], depths[list(anywhere)] = self.has_top, 1, ANY_SIZE
        splits["charge"][self._barred] = self._charges
        is_barred = np.isin(splits["feature"], anywhere)
        for split_id in self._root_splits():
            is_barred[split_id] |= splits["feature"][split_id] in at_root
        self._barred, self._charges = np.flatnonzero(is_barred), splits["charge"][is_barred]
        splits["charge"][is_barred] = BARRED
        forget_choices(graph)
        self._update_all()

    def spare_handfuls(self) -> None:
        """If most rows lie in leaves that err, bar each split that lacks two children of some size.

        So one rare category does not bar a multiway split. Extraction pools such children.
        """
        graph, table, nodes = self._graph, self._state[1], self._best_nodes()
        leaves = graph.branches[nodes["branch"][nodes["feature"] == NONE]]
        is_noisy = 2 * leaves["n_rows"] @ (leaves["entropy"] > 0) > len(table.labels)
        if is_noisy and len(leaves) > 1 and leaves["n_rows"].min() < HANDFUL:
            splits, edges = graph.splits[: graph.tally["n_splits"][0]], graph.edges
            sizes = graph.branches["n_rows"][edges["child"][: graph.tally["n_edges"][0]]]
            is_barred = np.add.reduceat(sizes >= HANDFUL, splits["first_edge"], dtype=int) < 2
            is_barred[[*self._root_splits()]] &= not self.has_top
            splits["charge"][is_barred] = BARRED
            forget_choices(graph)
            self._update_all()
            self._least_rows = HANDFUL
            graph.tally["dropped"] |= any(node.support < 1 for node in self.best_tree())

    def _root_splits(self) -> Iterator[int]:
        split_id = int(self._graph.branches["last_split"][ROOT])
        while split_id != NONE:
            yield split_id
            split_id = int(self._graph.splits["previous"][split_id])

    def _best_nodes(self) -> Records:
        graph, table, _, scratch = self._state
        nodes = np.empty(graph.tally["n_branches"][0], _BEST_NODE)
        return nodes[: _list_best(graph, table, scratch, nodes)]

    def best_tree(self) -> list[BinnedNode]:
        nodes = self._best_nodes()
        supports = self._graph.branches["n_rows"][nodes["branch"]] / self._least_rows
        pairs = zip(nodes.tolist(), supports.tolist(), strict=True)
        return [BinnedNode._make((*node[:-1], support)) for node, support in pairs]

    def frontier(self) -> Iterator[list[BinnedNode]]:
        """Each tree that is worth more than all smaller ones. The search must keep sizes."""
        sizes = range(1, max(int(self._graph.branches["n_sizes"][ROOT]), 1) + 1)
        for plan_id in dict.fromkeys(map(self._plan, sizes)):
            adopt(self._graph, plan_id)
            yield self.best_tree()

    def rivals(self, most: int) -> Iterator[tuple[list[BinnedNode], float, float]]:
        """The best tree, with its mean and variance, under some actions that the root has tried.

        The actions are the chosen one, no split, and the best split on each of the `most` best
        features. The search cannot go on afterwards.
        """
        graph = self._graph
        root, tried = graph.branches[ROOT], {}
        for split_id in self._root_splits():
            value, variance, _bound = split_posterior(graph, split_id)
            if self._keeps_sizes:
                value = min(within_budget(graph, split_id, self._budget)[0], self.value)
            tried[split_id] = value, variance
        by_feature: dict[int, int] = {}
        for split_id in sorted(tried, key=lambda s: (s != root["best"], -tried[s][0])):
            by_feature.setdefault(int(graph.splits["feature"][split_id]), split_id)
        tried[NONE] = root["leaf_value"], root["leaf_variance"]
        for split_id in (NONE, *list(by_feature.values())[:most]):
            root["best"] = split_id
            yield self.best_tree(), *tried[split_id]

    def warm_start(self) -> Records:
        """What the next search starts from. Rivals are left out where they could fill its graph."""
        warm_start = np.empty(2 * self._graph.tally["n_splits"][0], WARM_SPLIT)
        split_ids = np.empty(len(warm_start), np.int32)
        return warm_start[
            : save_warm_start(self._graph, warm_start, split_ids, not self.is_full)
        ].copy()

    def _run(self, work: int, budget: int) -> None:
        pause()
        has_more = _run(*self._state, 0, budget, NO_LEADS)
        limit = self.work + work
        while has_more and self.work < limit:
            pause()
            stop = min(limit, self.work + _WORK_BETWEEN_PAUSES)
            has_more = _run(*self._state, stop, budget, NO_LEADS)

    def _update_all(self) -> None:
        """Let every parent of a shared branch catch up. A child is lighter than its parents."""
        branches = self._graph.branches[: self._graph.tally["n_branches"][0]]
        backpropagate(self._graph, np.argsort(-branches["weight"], kind="stable").astype(np.int32))
        if self._keeps_sizes:
            adopt(self._graph, self._plan(ANY_SIZE))

    def _worth(self, kind: int) -> float:
        return uncompiled(worth)(self._graph, ROOT, ANY_SIZE, kind)

    def _plan(self, size: int) -> int:
        return uncompiled(plan_of)(self._graph, ROOT, size)


@cache
def foresee_search(*, keeps_sizes: bool) -> None:
    """The search takes longest to compile, so other cores begin before it is needed."""
    compile_ahead(search_calls(keeps_sizes=keeps_sizes))


def search_calls(*, keeps_sizes: bool) -> Calls:
    table, most = no_rows(), 1 if keeps_sizes else ANY_SIZE
    objective = Objective(0, table.weights, 0.0, 0.0, 0.0, 0.0, 1, most)
    state = new_graph(1, table.everything, objective), table, objective, new_scratch(table, 1, 1, 0)
    warm_start, places = np.empty(0, WARM_SPLIT), np.empty((0, 2), np.int32)
    return [(_run, (*state, 0, 0, NO_LEADS)), (_start, (*state, warm_start, places, 0))]


@kernel
def _start(
    graph: Graph,
    table: BinnedRows,
    objective: Objective,
    scratch: Scratch,
    warm_start: Records,
    places: Ints,
    first: int,
) -> None:
    longest_path = 0  # each test on a path rules out at least one bin
    for feature in range(len(table.categorical)):
        if longest_path <= objective.max_depth:
            longest_path += count_bits(occupied_bins(table, feature, table.everything)) - 1
    has_top = len(objective.top_depths) > 0
    graph.tally[0].depth_matters = longest_path > objective.max_depth or has_top
    simulate(graph, table, objective, scratch, table.everything, 0)
    if has_top:
        root = graph.branches[ROOT]
        root.leaf_value = root.value = -BARRED
    replay(graph, table, objective, scratch, warm_start, places, first)


@kernel
def _run(
    graph: Graph, table: BinnedRows, objective: Objective, scratch: Scratch,
    limit: int, budget: int, leads: Longs,
) -> bool:  # fmt: skip
    """Iterate, at least once, until the work reaches `limit`. Return if there may be more to do.

    If there are `leads`, each of those rows chooses one iteration's branch, and then it stops.
    """
    tally, turn = graph.tally[0], 0
    scratch.trail[0] = ROOT
    while not tally.full:
        if (gap_within(graph, ROOT, budget) if graph.is_sized else gap(graph, ROOT)) == 0.0:
            return False
        if turn < len(leads):
            depth, share = follow(graph, table, scratch.trail, budget, leads[turn])
        else:
            depth, share = select(graph, scratch.trail, budget)
        n_trail, turn = depth + 1, turn + 1
        if not graph.branches[scratch.trail[depth]].exhausted:
            n_trail = expand(graph, table, objective, scratch, depth, share)
        backpropagate(graph, scratch.trail[:n_trail])
        if tally.work >= limit or turn == len(leads):
            return True
    return False


@kernel
def _list_best(graph: Graph, table: BinnedRows, scratch: Scratch, nodes: Records) -> int:
    nodes[0].branch, nodes[0].bins = ROOT, EMPTY
    position, n_nodes = 0, 1
    while position < n_nodes:
        node = nodes[position]
        position += 1
        branch = graph.branches[node.branch]
        node.weight, node.answer = branch.weight, branch.answer
        node.feature, node.first_child, node.n_children = NONE, n_nodes, 0
        if branch.best == NONE:
            continue
        split = graph.splits[branch.best]
        node.feature, node.n_children = split.feature, split.n_edges
        occupied = FULL
        if table.categorical[split.feature]:
            find_rows(graph, table, node.branch, scratch.rows, scratch.child_rows)
            occupied = occupied_bins(table, split.feature, scratch.rows)
        for edge in graph.edges[split.first_edge : split.first_edge + split.n_edges]:
            nodes[n_nodes].branch, nodes[n_nodes].bins = edge.child, edge.mask & occupied
            n_nodes += 1
    return n_nodes
