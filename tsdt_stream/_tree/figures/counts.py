"""What every kind of leaf counts: its rows and their weight."""

import math
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, Longs, kernel
from tsdt_stream._tree.structure import Structure

# Outputs are worked out anew once the tree's counts have grown by the first share, or a leaf's by
# the second. Until then a prediction need not wait for the rows that are buffered.
_TREE_GROWTH, LEAF_GROWTH = 1 / 64, 1 / 8
_LEAST_PATIENCE = 64.0  # rows, which take as long to learn as a small tree does to refresh


class Counts(NamedTuple):
    """By node, and then by class. A split's counts are sums, as of the last refresh."""

    parents: Ints
    weights: Floats
    rows: Floats
    sizes: Floats  # a leaf's weight at the last refresh, and 0 in a split
    patience: Floats  # the weight that a leaf may take in before its outputs are worked out anew
    pairs: Ints  # (n_pairs, 2): the leaves that `monotone` keeps in order
    pools: Ints  # scratch


def new_counts(structure: Structure, n_classes: int, pairs: Ints) -> Counts:
    parents, zeros = structure.parent_ids, np.zeros
    n_nodes, shape = len(parents), (len(parents), n_classes)
    by_node = zeros(n_nodes), zeros(n_nodes)
    return Counts(parents, zeros(shape), zeros(shape), *by_node, pairs, zeros(n_nodes, np.int32))


@kernel
def list_counted(leaf_ids: Ints, length: int, wanted: Ints, places: Longs) -> int:
    """List the latest `length` rows, and older ones of each leaf that is still `wanted` more.

    The list is in order, at the end of `places`. Return where it starts.
    """
    first, n_wanted = len(leaf_ids), 0
    for n_rows in wanted:
        n_wanted += n_rows
    for row in range(len(leaf_ids) - 1, -1, -1):
        leaf, is_latest = np.uint32(leaf_ids[row]), row >= len(leaf_ids) - length
        if not (is_latest or n_wanted):
            break
        if wanted[leaf] > 0 or is_latest:
            n_wanted -= wanted[leaf] > 0
            wanted[leaf] -= 1
            first -= 1
            places[first] = row
    return first


@kernel
def recount(
    counts: Counts, places: Longs, leaf_ids: Ints, labels: Ints, weights: Floats, merged: Ints
) -> None:
    """Fill empty leaves with the rows at some places."""
    for place in places:
        row = np.uint64(place)
        leaf, label = np.uint32(leaf_ids[row]), np.uint32(labels[row])
        counts.weights[leaf, label] += weights[row]
        counts.rows[leaf, label] += 1.0 + (merged[row] if len(merged) > 0 else 0.0)


@kernel
def sum_up(counts: Counts) -> None:
    """Give each split the counts of its leaves together, and each leaf its size."""
    parents = counts.parents
    for by_class in (counts.weights, counts.rows):
        for node in range(1, len(parents)):
            for label in range(by_class.shape[1]):
                by_class[parents[node], label] = 0.0
        for node in range(len(parents) - 1, 0, -1):
            for label in range(by_class.shape[1]):
                by_class[parents[node], label] += by_class[node, label]
    for node in range(len(parents)):
        counts.sizes[parents[node]], counts.sizes[node] = 0.0, total_of(counts.weights[node])


@kernel
def settle_patience(counts: Counts) -> float:
    """The weight that the tree may take in before its next refresh.

    A rare class shortens it, since a run of that class would soon move its rates.
    """
    total = rarest = total_of(counts.weights[0])
    for weight in counts.weights[0]:
        rarest = min(rarest, weight) if weight > 0.0 else rarest
    affordable = max(_LEAST_PATIENCE, counts.weights.size / 8) * total / total_of(counts.rows[0])
    patience = min(_TREE_GROWTH * total, max(LEAF_GROWTH * rarest, affordable))
    if len(counts.pairs) > 0:  # Leaves that are kept in order cannot move alone.
        for node in range(len(counts.patience)):
            patience, counts.patience[node] = min(patience, counts.patience[node]), math.inf
    return patience


@kernel
def total_of(weights: Floats) -> float:
    total = 0.0
    for weight in weights:
        total += weight
    return total
