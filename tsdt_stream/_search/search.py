"""One search over one state of the window."""

import time
from collections.abc import Iterator

import numpy as np

from tsdt_stream._core.bits import EMPTY, FULL, count_bits
from tsdt_stream._core.jit import Ints, Records, Words, kernel, record
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._loss.losses import doubts_features
from tsdt_stream._loss.objective import Objective
from tsdt_stream._search.backpropagation import backpropagate, split_posterior
from tsdt_stream._search.expansion import expand, weigh_features
from tsdt_stream._search.extraction import BinnedNode
from tsdt_stream._search.graph import (
    BYTES_PER_BRANCH,
    NONE,
    ROOT,
    Graph,
    Scratch,
    gap,
    new_graph,
    new_scratch,
)
from tsdt_stream._search.rowsets import find_rows, occupied_bins
from tsdt_stream._search.selection import select
from tsdt_stream._search.simulation import simulate
from tsdt_stream._search.warm_start import WARM_SPLIT, replay, save_warm_start

_WORK_BETWEEN_CLOCK_READS = 2_000_000  # some milliseconds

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


class Search:
    """Starts from the splits in `warm_start`, and improves on them for as long as it is run."""

    def __init__(
        self,
        table: BinnedRows,
        objective: Objective,
        n_classes: int,
        warm_start: Records,
        random: Words,
        max_bytes: int,
        max_branches: int,
    ) -> None:
        affordable = max_bytes * 2 // 3 // (BYTES_PER_BRANCH + n_classes)
        capacity = min(max_branches, affordable)
        self.is_short_of_memory = affordable < max_branches
        self._graph = graph = new_graph(max(capacity, 1), random)
        scratch = new_scratch(table, n_classes, capacity, max_bytes // 3)
        self._state = (graph, table, objective, scratch)
        if doubts_features(objective) and len(table.categorical):
            weigh_features(*self._state)
        _start(*self._state, warm_start, np.empty((len(warm_start), 2), np.int32))
        self._update_all()

    @property
    def value(self) -> float:
        """The objective of the best tree found."""
        return float(self._graph.branches["value"][ROOT])

    @property
    def weight(self) -> float:
        """The total weight of the rows that are searched."""
        return float(self._graph.branches["weight"][ROOT])

    @property
    def is_full(self) -> bool:
        return bool(self._graph.tally["full"][0])

    @property
    def is_solved(self) -> bool:
        """Whether no candidate split is left that could improve the best tree."""
        return gap(self._graph, ROOT) == 0.0

    @property
    def is_proof(self) -> bool:
        return self.is_solved and not self._graph.tally["dropped"][0]

    def run_until(self, deadline: float) -> None:
        """Search until `time.monotonic` reaches the deadline, or the graph is solved or full."""
        _run(*self._state, _WORK_BETWEEN_CLOCK_READS)
        while time.monotonic() < deadline and not (self.is_solved or self.is_full):
            _run(*self._state, _WORK_BETWEEN_CLOCK_READS)
        self._update_all()

    def run(self, work: int) -> None:
        """Run one iteration, which at first is the greedy tree, then about this much more work."""
        _run(*self._state, work)
        self._update_all()

    def best_tree(self) -> list[BinnedNode]:
        graph, table, _, scratch = self._state
        nodes = np.empty(graph.tally["n_branches"][0], _BEST_NODE)
        listed = nodes[: _list_best(graph, table, scratch, nodes)].tolist()
        return [BinnedNode._make(node[:-1]) for node in listed]

    def rivals(self, n_new: int) -> Iterator[tuple[list[BinnedNode], float, float]]:
        """Open more splits of the root; then give each action's best tree, mean and variance."""
        graph = self._graph
        root = graph.branches[ROOT]
        for _ in range(n_new):
            expand(*self._state, ROOT, 0)
        self._update_all()
        root["best"], split_id = NONE, int(root["last_split"])
        yield self.best_tree(), root["leaf_value"], root["leaf_variance"]
        while split_id != NONE:
            root["best"] = split_id
            yield self.best_tree(), *split_posterior(graph, split_id)[:2]
            split_id = int(graph.splits["previous"][split_id])
        self._update_all()

    def warm_start(self) -> Records:
        """What the next search starts from. Rivals are left out where they could fill its graph."""
        warm_start = np.empty(2 * self._graph.tally["n_splits"][0], WARM_SPLIT)
        split_ids = np.empty(len(warm_start), np.int32)
        return warm_start[
            : save_warm_start(self._graph, warm_start, split_ids, not self.is_full)
        ].copy()

    def _update_all(self) -> None:
        """Let every parent of a shared branch catch up. A child is lighter than its parents."""
        weights = self._graph.branches["weight"][: self._graph.tally["n_branches"][0]]
        backpropagate(self._graph, np.argsort(-weights, kind="stable").astype(np.int32))


@kernel
def _start(
    graph: Graph,
    table: BinnedRows,
    objective: Objective,
    scratch: Scratch,
    warm_start: Records,
    places: Ints,
) -> None:
    longest_path = 0  # each test on a path rules out at least one bin
    for feature in range(len(table.categorical)):
        if longest_path <= objective.max_depth:
            longest_path += count_bits(occupied_bins(table, feature, table.everything)) - 1
    graph.tally[0].depth_matters = longest_path > objective.max_depth
    simulate(graph, table, objective, scratch, table.everything, 0)
    replay(graph, table, objective, scratch, warm_start, places)


@kernel
def _run(
    graph: Graph, table: BinnedRows, objective: Objective, scratch: Scratch, work: int
) -> None:
    tally = graph.tally[0]
    limit = -1
    while gap(graph, ROOT) > 0.0 and not tally.full and (limit < 0 or tally.work < limit):
        depth = select(graph, scratch.trail)
        branch_id = scratch.trail[depth]
        if graph.branches[branch_id].exhausted:
            backpropagate(graph, scratch.trail[: depth + 1])
        else:
            expand(graph, table, objective, scratch, branch_id, depth)
        if limit < 0:
            limit = tally.work + work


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
