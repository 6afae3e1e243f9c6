"""A branch's histogram: the weight of each class, or side, in each bin of each feature."""

from tsdt_stream._core.jit import Floats, Words, kernel
from tsdt_stream._data.bitsets import BinnedRows
from tsdt_stream._loss.objective import Objective
from tsdt_stream._search.candidates import build_histogram
from tsdt_stream._search.graph import NONE, Graph, Scratch
from tsdt_stream._search.rowsets import child_for, list_rows


@kernel
def fill_histogram(
    graph: Graph, table: BinnedRows, objective: Objective, scratch: Scratch,
    rows: Words, histogram: Floats,
) -> None:  # fmt: skip
    n_rows = list_rows(rows, table.skip, scratch.row_list)
    build_histogram(table, scratch.row_list[:n_rows], histogram)
    for column in range(histogram.shape[1]):
        if objective.emphasis[column] != 1.0:
            for cell in range(len(histogram)):
                histogram[cell, column] *= objective.emphasis[column]
    graph.tally[0].work += n_rows * (3 + len(table.categorical)) + histogram.size // 4


@kernel
def fill_with_sides(
    graph: Graph, table: BinnedRows, objective: Objective, scratch: Scratch,
    split_id: int, histogram: Floats,
) -> None:  # fmt: skip
    """Count each row in hand that only one of a split's two subtrees gets right, as of that side.

    The split that best parts those rows is the best for the subtrees as they are, on any feature:
    the step of Carreira-Perpiñán and Tavallali's alternating optimisation (2018).
    """
    first_edge = graph.splits[split_id].first_edge
    low, high = graph.edges[first_edge].child, graph.edges[first_edge + 1].child
    for at in range(histogram.size):
        histogram.flat[at] = 0.0
    n_rows = list_rows(scratch.rows, table.skip, scratch.row_list)
    for row in scratch.row_list[:n_rows]:
        label = table.labels[row]
        side = int(answer_for(graph, table, high, row) == label)
        if side != (answer_for(graph, table, low, row) == label):
            weight = table.weights[row] * objective.emphasis[label]
            for feature in range(table.binned.shape[1]):
                histogram[table.offsets[feature] + table.binned[row, feature], side] += weight
    graph.tally[0].work += n_rows * (20 + len(table.categorical) // 3) + histogram.size // 4


@kernel
def answer_for(graph: Graph, table: BinnedRows, branch_id: int, row: int) -> int:
    """What a branch's best subtree says of a row, which need not be in the branch."""
    while graph.branches[branch_id].best != NONE:
        branch_id = child_for(graph, table, branch_id, row)
    return int(graph.branches[branch_id].answer)
