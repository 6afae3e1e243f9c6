"""Sets of the window's rows, as bitsets."""

import numpy as np

from tsdt_stream._core.bits import EMPTY, GOLDEN, ONE, Word, bit, scramble
from tsdt_stream._core.instructions import count_bits, lowest_bit
from tsdt_stream._core.jit import Floats, Ints, Words, kernel
from tsdt_stream._data.bitsets import N_PLANES, BinnedRows
from tsdt_stream._search.graph import ROOT, Graph


@kernel
def keep_passing(table: BinnedRows, feature: int, mask: Word, source: Words, target: Words) -> None:
    """Put in `target` the rows of `source` whose bin of `feature` is in `mask`."""
    last_bin = table.offsets[feature + 1] - table.offsets[feature] - 1
    # Passing changes only at the end of each run of bins, so only those need comparing with.
    ends = (mask ^ (mask >> ONE)) & (bit(last_bin) - ONE)
    start = ~EMPTY if mask & ONE else EMPTY
    for word in range(len(target)):
        target[word] = start
    while ends:
        _flip_above(table.planes[feature], lowest_bit(ends), target)
        ends &= ends - ONE
    for word in range(len(target)):
        target[word] &= source[word]


@kernel
def _flip_above(planes: Words, bin_: int, target: Words) -> None:
    """Flip the rows whose bin is higher, by comparing the two numbers from their lowest bit up."""
    for word in range(len(target)):
        above = EMPTY
        for plane in range(N_PLANES):
            is_clear = Word(bin_ >> plane & 1) - ONE  # all ones or all zeros
            above = planes[plane, word] & (above | is_clear) | above & is_clear
        target[word] ^= above


@kernel
def find_rows(graph: Graph, table: BinnedRows, branch_id: int, rows: Words, spare: Words) -> None:
    """Put a branch's rows in `rows`: the AND of the tests on the way to it."""
    # The two bitsets take turns, and must end on `rows`.
    source, target, above = rows, spare, branch_id
    while above != ROOT:
        source, target, above = target, source, graph.branches[above].parent
    for word in range(len(rows)):
        source[word] = table.everything[word]
    while branch_id != ROOT:
        branch = graph.branches[branch_id]
        keep_passing(table, branch.feature, branch.mask, source, target)
        graph.tally[0].work += 10 + len(table.labels) // 64
        source, target, branch_id = target, source, branch.parent


@kernel
def child_for(graph: Graph, table: BinnedRows, branch_id: int, row: int) -> int:
    """The child of a branch's best split that a row goes to, or the last if it fits none."""
    split = graph.splits[graph.branches[branch_id].best]
    row_bin, edge = bit(table.binned[row, split.feature]), split.first_edge
    edge += (graph.edges[edge].mask & row_bin) == EMPTY
    while split.first_edge < edge < split.first_edge + split.n_edges - 1:
        if graph.edges[edge].mask & row_bin:
            break
        edge += 1
    return int(graph.edges[edge].child)


@kernel
def count_common(rows: Words, others: Words) -> int:
    total = 0
    for word in range(len(others)):
        total += count_bits(rows[word] & others[word])
    return total


@kernel
def hash_rows(rows: Words, depth: int) -> Word:
    key, salt = scramble(Word(depth)), GOLDEN
    for word in range(len(rows)):
        salt += GOLDEN
        key += scramble(rows[word] ^ salt)
    return key


@kernel
def list_rows(rows: Words, skip: int, row_list: Ints) -> int:
    n_rows = 0
    for word in range(len(rows)):
        remaining = rows[word]
        while remaining:
            row_list[np.uint32(n_rows)] = word * 64 + lowest_bit(remaining) - skip
            n_rows += 1
            remaining &= remaining - ONE
    return n_rows


@kernel
def weigh_classes(table: BinnedRows, rows: Words, row_list: Ints, weights: Floats) -> None:
    if len(table.of_class) > 0:
        for label in range(len(weights)):
            weights[label] = count_common(rows, table.of_class[label])
    else:
        for label in range(len(weights)):
            weights[label] = 0.0
        for row in row_list[: list_rows(rows, table.skip, row_list)]:
            weights[table.labels[row]] += table.weights[row]


@kernel
def sum_targets(table: BinnedRows, rows: Words, sums: Floats) -> None:
    """The rows' weight, their targets' sum, and their targets' sum of squares."""
    total = first = second = 0.0
    for word in range(len(rows)):
        remaining = rows[word]
        while remaining:
            row = np.uint32(word * 64 + lowest_bit(remaining) - table.skip)
            weight, target = table.weights[row], table.targets[row]
            total, first = total + weight, first + weight * target
            second += weight * target * target
            remaining &= remaining - ONE
    sums[0], sums[1], sums[2] = total, first, second


@kernel
def occupied_bins(table: BinnedRows, feature: int, rows: Words) -> Word:
    """The bins of a feature that hold any of these rows."""
    occupied, planes = EMPTY, table.planes[feature]
    for word in range(len(rows)):
        remaining = rows[word]
        while remaining:  # Each turn finds one bin, and drops all the word's rows that are in it.
            bin_ = table.binned[np.uint32(64 * word + lowest_bit(remaining) - table.skip), feature]
            occupied |= bit(bin_)
            differing = EMPTY
            for plane in range(N_PLANES):
                differing |= planes[plane, word] ^ ~(Word(bin_ >> plane & 1) - ONE)
            remaining &= differing
    return occupied
