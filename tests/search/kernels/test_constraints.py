"""The kernels behind the constraints, and the moves of a long search."""

from functools import cache
from itertools import product

import numpy as np
import pytest
from scipy.optimize import isotonic_regression

from tests.search.kernels.test_search import NOTHING, OBJECTIVE, passing, splits_of
from tsdt_stream._loss.accuracy import hits_gained
from tsdt_stream._loss.objective import ACCURACY
from tsdt_stream._search.candidates import build_histogram, list_candidates
from tsdt_stream._search.graph import MULTIWAY, NONE, ROOT, new_scratch
from tsdt_stream._search.histograms import fill_with_sides
from tsdt_stream._search.monotonicity import are_in_order
from tsdt_stream._search.restriction import count_rows_by_bin, demote_wrong_way, drop_forbidden
from tsdt_stream._search.search import THOROUGH, Search
from tsdt_stream._search.sizes import VALUE, plan_of, worth
from tsdt_stream._tree.figures.pooling import pool_violators


def searched(table, n_classes=3, **constraints):
    objective = OBJECTIVE._replace(caution=0.0, selection_penalty=0.0, prior_log_odds=-9.0)
    objective = objective._replace(emphasis=np.ones(n_classes), **constraints)
    random = np.array([1], np.uint64)
    search = Search(table, objective, n_classes, NOTHING, random, 2**24, 4000, THOROUGH)
    search.run(300_000)
    return search


def two_classes(table):
    return table._replace(labels=table.labels % 2, of_class=table.of_class[:0])


def test_each_size_is_worth_the_best_of_all_ways_to_share_its_leaves(table):
    graph = searched(table, max_leaves=6)._graph

    @cache
    def best(branch_id, size):
        options = [
            sum(map(best, edges["child"].tolist(), shares)) - split["charge"]
            for _, split, edges in splits_of(graph, branch_id)
            for shares in product(range(1, size - len(edges) + 2), repeat=len(edges))
            if sum(shares) == size
        ]
        leaf = graph.branches["leaf_value"][branch_id]
        return max([best(branch_id, size - 1), *options]) if size > 1 else leaf

    values = [worth(graph, ROOT, size, VALUE) for size in range(1, 7)]
    np.testing.assert_allclose(values, [best(ROOT, size) for size in range(1, 7)], atol=1e-5)
    assert values[-1] > values[1]


def boxes(graph, plan_id, box=(2**64 - 1,) * 4):
    """A plan's leaves, each with its level and its bins of every feature."""
    if plan_id < 0:
        return [(graph.branches["level"][~plan_id], box)]
    plan = graph.sized.plans[plan_id]
    feature, mask = graph.splits["feature"][plan["split"]], int(plan["mask"])
    return [
        leaf
        for part, bins in ((plan["first"], ~mask), (plan["second"], mask))
        for leaf in boxes(graph, part, (*box[:feature], box[feature] & bins, *box[feature + 1 :]))
    ]


def test_two_plans_are_in_order_if_all_leaves_that_overlap_are(table, rng):
    graph = searched(two_classes(table), 2, max_leaves=16)._graph
    branches = rng.choice(
        np.flatnonzero(graph.branches["n_splits"][: graph.tally["n_branches"][0]]), (300, 2)
    )
    outcomes = set()
    for two in branches.tolist():
        low, high = (plan_of(graph, branch_id, 4) for branch_id in two)
        clashes = [
            a > b and min(box[0], other[0]) > 1 and all(map(int.__and__, box[1:], other[1:]))
            for (a, box), (b, other) in product(boxes(graph, low), boxes(graph, high))
        ]
        outcomes.add(is_in_order := are_in_order(graph, low, high, 0))
        assert is_in_order == (not any(clashes))
    assert outcomes == {True, False}


def listed(table, feature, n_classes):
    scratch, rows = new_scratch(table, n_classes, 10, 2**20), np.arange(len(table.labels))
    build_histogram(table, rows.astype(np.int32), scratch.histograms[0])
    place = slice(*table.offsets[feature : feature + 2])
    scratch.class_weights[1] = scratch.histograms[0][place].sum(axis=0)
    n_listed, occupied = list_candidates(
        ACCURACY, table, feature, scratch.histograms[0][place], True, scratch
    )
    return scratch, place, n_listed, np.uint64(occupied)


@pytest.mark.parametrize("feature", range(4))
def test_candidates_with_too_small_a_child_are_dropped(table, feature):
    scratch, place, n_listed, occupied = listed(table, feature, 3)
    rows = range(len(table.labels))

    def is_allowed(mask):
        if mask == MULTIWAY:
            sizes = np.unique(table.binned[:, feature], return_counts=True)[1]
            return len(sizes) <= 5 and sizes.min() >= 25
        return 25 <= len(passing(table, feature, mask, rows)) <= len(rows) - 25

    expected = list(filter(is_allowed, scratch.masks[:n_listed].tolist()))
    scratch.rows[:] = table.everything
    assert count_rows_by_bin(table, scratch) == len(rows)
    n_kept = drop_forbidden(25, 5, scratch.bin_rows[place], occupied, n_listed, scratch)
    assert scratch.masks[:n_kept].tolist() == expected


@pytest.mark.parametrize("direction", [1, -1])
def test_thresholds_that_go_the_wrong_way_lose_their_gain(table, direction):
    table = two_classes(table)
    scratch, place, n_listed, _ = listed(table, 0, 2)
    expected = scratch.gains[:n_listed].copy()
    for at, mask in enumerate(scratch.masks[:n_listed]):
        is_low = np.isin(
            range(len(table.labels)), passing(table, 0, mask, range(len(table.labels)))
        )
        low, high = (
            np.average(table.labels[s], weights=table.weights[s]) for s in (is_low, ~is_low)
        )
        expected[at] *= mask == 1 or direction * (high - low) >= 0
    demote_wrong_way(direction, scratch.histograms[0][place], n_listed, scratch)
    np.testing.assert_allclose(scratch.gains[:n_listed], expected, atol=1e-9)


def test_sides_count_the_rows_that_one_subtree_alone_gets_right(table):
    search = searched(table)
    graph, _, objective, scratch = search._state
    split_id, _, edges = next(s for s in splits_of(graph, ROOT) if len(s[2]) == 2)

    def answer(branch_id, row):
        if (best := graph.branches["best"][branch_id]) == NONE:
            return graph.branches["answer"][branch_id]
        split, edges = next(s[1:] for s in splits_of(graph, branch_id) if s[0] == best)
        ways = [
            child for mask, child in edges.tolist() if passing(table, split["feature"], mask, [row])
        ]
        return answer(ways[0] if ways else edges["child"][-1], row)

    expected = np.zeros_like(scratch.histograms[0])
    for row, label in enumerate(table.labels):
        low, high = (answer(child, row) == label for child in edges["child"])
        expected[table.offsets[:-1] + table.binned[row], int(high)] += (
            low != high
        ) * table.weights[row]
    scratch.rows[:] = table.everything
    fill_with_sides(graph, table, objective, scratch, int(split_id), scratch.histograms[0])
    assert expected.any()
    np.testing.assert_allclose(scratch.histograms[0], expected)


def test_hits_gained_are_those_of_two_leaves_over_one(rng):
    left, right = rng.random((2, 4))
    expected = left.max() + right.max() - (left + right).max()
    assert hits_gained(left, left + right) == pytest.approx(expected)


def test_pooling_a_chain_is_isotonic_regression_and_any_order_ends_up_kept(rng):
    rates, sizes = rng.random(12), rng.uniform(1, 9, 12)
    chain = np.column_stack([np.arange(11), np.arange(1, 12)]).astype(np.int32)
    for pairs in (chain, np.sort(rng.integers(12, size=(15, 2), dtype=np.int32))):
        proba = np.column_stack([1 - rates, rates])
        pool_violators(pairs, sizes, proba, np.empty(12, np.int32))
        assert np.all(np.diff(proba[pairs, 1]) >= 0)
        assert sizes @ proba[:, 1] == pytest.approx(sizes @ rates)
        if pairs is chain:
            np.testing.assert_allclose(proba[:, 1], isotonic_regression(rates, weights=sizes).x)
