"""The part of the graph that lasts between rounds: the best tree and its closest rivals.

Only the tests are kept. The next round replays them on the window as it is then, so that old
and new splits are always judged on the same rows.
"""

import numpy as np

from tsdt_stream._core.bits import EMPTY, Word
from tsdt_stream._core.jit import Ints, Records, kernel, record
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._loss.objective import Objective
from tsdt_stream._search.backpropagation import split_posterior
from tsdt_stream._search.graph import NONE, ROOT, Graph, Scratch
from tsdt_stream._search.rowsets import find_rows
from tsdt_stream._search.simulation import open_split

# A split of the branch that the edge `via` of entry `parent` leads to. Parents come first.
WARM_SPLIT = record(
    [("via", np.uint64), ("mask", np.uint64), ("parent", np.int32), ("feature", np.int32)]
)
_BEST, _RUNNER_UP, _RAISED = range(3)


@kernel
def save_warm_start(graph: Graph, warm_start: Records, split_ids: Ints, with_rivals: bool) -> int:
    """Write the best tree, then two rivals to each of its nodes. Return the number of entries."""
    n_entries = n_best = 0
    for kind in range(_RAISED + 1 if with_rivals else 1):
        n_finished = n_entries
        root_split = _choose(graph, ROOT, kind)
        n_entries = _add(graph, warm_start, split_ids, n_entries, NONE, EMPTY, root_split)
        # Through the best tree, to add this kind of rival; then through the new entries.
        entry = 0 if n_best else n_finished
        while entry < n_entries:
            split = graph.splits[split_ids[entry]]
            for edge in graph.edges[split.first_edge : split.first_edge + split.n_edges]:
                split_id = _choose(graph, edge.child, kind if entry < n_best else _BEST)
                n_entries = _add(
                    graph, warm_start, split_ids, n_entries, entry, edge.mask, split_id
                )
            entry = n_finished if entry + 1 == n_best else entry + 1
        n_best = n_entries if kind == _BEST else n_best
    return n_entries


@kernel
def _choose(graph: Graph, branch_id: int, kind: int) -> int:
    branch = graph.branches[branch_id]
    if kind == _BEST:
        return int(branch.best)
    if kind == _RAISED:
        return NONE if branch.best == NONE else _best_below(graph, branch.best)
    runner_up, runner_up_value, split_id = NONE, -np.inf, branch.last_split
    while split_id != NONE:
        value = split_posterior(graph, split_id)[0]
        if split_id != branch.best and value > runner_up_value:
            runner_up, runner_up_value = split_id, value
        split_id = graph.splits[split_id].previous
    return runner_up


@kernel
def _best_below(graph: Graph, split_id: int) -> int:
    """The split of the child that gains most from one.

    Raising that split to its parent's place removes a needless test above copies of a subtree.
    """
    split = graph.splits[split_id]
    best, best_gain = NONE, 0.0
    for edge in graph.edges[split.first_edge : split.first_edge + split.n_edges]:
        child = graph.branches[edge.child]
        if child.value - child.leaf_value > best_gain:
            best, best_gain = child.best, child.value - child.leaf_value
    return best


@kernel
def _add(
    graph: Graph,
    warm_start: Records,
    split_ids: Ints,
    n_entries: int,
    parent: int,
    via: Word,
    split_id: int,
) -> int:
    if split_id == NONE or n_entries == len(warm_start):
        return n_entries
    entry, split = warm_start[n_entries], graph.splits[split_id]
    entry.parent, entry.via, entry.feature, entry.mask = parent, via, split.feature, split.mask
    split_ids[n_entries] = split_id
    return n_entries + 1


@kernel
def replay(
    graph: Graph,
    table: BinnedRows,
    objective: Objective,
    scratch: Scratch,
    warm_start: Records,
    places: Ints,
    first: int,
) -> None:
    """Open the remembered splits from `first` on. `places` gets each one's branch and split."""
    for position in range(first, len(warm_start)):
        entry = warm_start[position]
        branch_id, split_id = ROOT, NONE
        if entry.parent != NONE:
            branch_id = _follow(graph, places[entry.parent, 0], places[entry.parent, 1], entry.via)
        if branch_id != NONE and not graph.branches[branch_id].exhausted:
            find_rows(graph, table, branch_id, scratch.rows, scratch.child_rows)
            split_id = open_split(
                graph, table, objective, scratch, branch_id, entry.feature, entry.mask
            )
        places[position, 0], places[position, 1] = branch_id, split_id


@kernel
def _follow(graph: Graph, branch_id: int, split_id: int, via: Word) -> int:
    if split_id == NONE:  # The split no longer parts the rows, so its subtrees move up.
        return branch_id
    split = graph.splits[split_id]
    for edge in graph.edges[split.first_edge : split.first_edge + split.n_edges]:
        if edge.mask == via:
            return int(edge.child)
    return NONE
