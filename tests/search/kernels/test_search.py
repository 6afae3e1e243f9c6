"""The graph after a search, checked against what its own tests imply."""

import math
from collections import Counter
from functools import cache

import numpy as np
import pytest
from scipy import stats

from tests.naive import members
from tsdt_stream._data.binning import choose_bins
from tsdt_stream._data.bitsets import Index
from tsdt_stream._data.values import Values
from tsdt_stream._data.window import Rows
from tsdt_stream._loss.objective import ACCURACY, Objective
from tsdt_stream._online.objective import measure_rows
from tsdt_stream._search.description import describe_split
from tsdt_stream._search.graph import NONE, ROOT
from tsdt_stream._search.rowsets import keep_passing, list_rows, occupied_bins
from tsdt_stream._search.search import Search
from tsdt_stream._search.selection import draw_child, draw_split
from tsdt_stream._search.warm_start import WARM_SPLIT

OBJECTIVE = Objective(
    ACCURACY,
    emphasis=np.ones(3),
    split_cost=1.0,
    caution=1.2,
    selection_penalty=1.8,
    prior_log_odds=3.0,
    max_depth=4,
)
NOTHING = np.empty(0, WARM_SPLIT)


def start(table, warm_start=NOTHING, max_branches=4000, objective=OBJECTIVE):
    return Search(table, objective, 3, warm_start, np.array([1], np.uint64), 2**24, max_branches)


@pytest.fixture
def search(table):
    search = start(table)
    search.run(200_000)
    return search


def passing(table, feature, mask, rows):
    return [row for row in rows if int(mask) >> int(table.binned[row, feature]) & 1]


def splits_of(graph, branch_id):
    split_id = graph.branches["last_split"][branch_id]
    while split_id != NONE:
        split = graph.splits[split_id]
        yield split_id, split, graph.edges[split["first_edge"] :][: split["n_edges"]]
        split_id = split["previous"]


def rows_by_branch(graph, table):
    """Also checks that every way to a shared branch brings the same rows."""
    found, queue = {ROOT: list(range(len(table.labels)))}, [ROOT]
    for branch_id in queue:
        for _, split, edges in splits_of(graph, branch_id):
            for mask, child in edges.tolist():
                rows = passing(table, split["feature"], mask, found[branch_id])
                queue += [child] * (child not in found)
                assert found.setdefault(child, rows) == rows
    return found


def test_noise_is_the_later_errors_over_those_of_the_majority(rows):
    later = slice(len(rows.labels) // 2 + 1, None)
    labels, weights = rows.labels[later], rows.weights[later]
    errors = weights @ np.diff(rows.misses, prepend=0)[later]
    expected = (errors + 1) / (weights.sum() - np.bincount(labels, weights).max() + 1)
    totals, squares, recent = np.zeros((3, 3))
    noise = measure_rows(*rows.outcomes[:3], np.ones(3), totals, squares, recent)
    assert noise == pytest.approx(min(expected, 1))
    assert totals == pytest.approx(np.bincount(rows.labels, rows.weights))
    assert squares == pytest.approx(np.bincount(rows.labels, rows.weights**2))


def test_a_subset_is_charged_for_the_ways_to_choose_its_categories():
    sizes, occupied = np.array([1, 1, 30, 5, 1, 9], np.int32), np.uint64(0b111100)
    assert describe_split(sizes, np.uint64(0b1000), occupied) == pytest.approx(
        math.log(math.comb(45, 5) / 45)
    )
    assert describe_split(sizes, np.uint64(0b10000), occupied) == pytest.approx(0, abs=1e-9)


def test_row_sets_match_a_filter(table, rng):
    for feature in range(4):
        mask, kept = rng.integers(2**64, dtype=np.uint64), np.empty_like(table.everything)
        keep_passing(table, feature, mask, table.everything, kept)
        expected = passing(table, feature, mask, range(len(table.labels)))
        assert members(kept, table.skip) == expected
        listed = np.empty(len(table.labels), np.int32)
        assert listed[: list_rows(kept, table.skip, listed)].tolist() == expected
        bins = set(table.binned[expected, 0].tolist())
        assert occupied_bins(table, 0, kept) == sum(1 << bin_ for bin_ in bins)


def test_simulation_gives_each_branch_its_beta_posterior(search, table):
    graph = search._graph
    for branch_id, rows in list(rows_by_branch(graph, table).items())[:150]:
        weights = np.bincount(table.labels[rows], table.weights[rows])
        hits, total = weights.max(), weights.sum()
        std = total * stats.beta.std(1 + hits, 1 + total - hits)
        assert graph.branches["leaf_value"][branch_id] == pytest.approx(hits - 1.2 * std)
        assert graph.branches["leaf_variance"][branch_id] == pytest.approx(std**2)


def test_a_branch_is_stored_once_and_shared(search, table):
    graph, found = search._graph, rows_by_branch(search._graph, table)
    distinct = {(graph.branches["depth"][branch], *rows) for branch, rows in found.items()}
    assert len(distinct) == len(found) == graph.tally["n_branches"][0]
    assert graph.tally["n_edges"][0] >= len(found)  # a tree would have one edge fewer


def test_backpropagation_takes_the_best_action(search):
    graph = search._graph

    @cache
    def best(branch_id):
        options = [
            sum(map(best, edges["child"].tolist())) - split["charge"]
            for _, split, edges in splits_of(graph, branch_id)
        ]
        return max([graph.branches["leaf_value"][branch_id], *options])

    branches = graph.branches[: graph.tally["n_branches"][0]]
    np.testing.assert_allclose(branches["value"], list(map(best, range(len(branches)))), atol=1e-5)
    assert np.all(branches["bound"] >= branches["value"] - 1e-5)


def test_more_search_tightens_value_and_bound(search):
    value, bound = search.value, search._graph.branches["bound"][ROOT]
    search.run(500_000)
    assert value - 1e-6 <= search.value <= search._graph.branches["bound"][ROOT] <= bound + 1e-6


def test_selection_explores_but_favours_better_splits(search):
    graph = search._graph
    values = {
        split_id: graph.branches["value"][edges["child"]].sum() - split["charge"]
        for split_id, split, edges in splits_of(graph, ROOT)
    }
    draws = [draw_split(graph, ROOT, OBJECTIVE.max_leaves) for _ in range(2000)]
    assert len(set(draws)) > 1
    assert np.mean([values[draw] for draw in draws]) > np.mean(list(values.values()))


def test_children_are_drawn_in_proportion_to_their_gaps(search):
    graph = search._graph
    split_id, _, edges = next(splits_of(graph, ROOT))
    children = graph.branches[edges["child"]]
    gaps = children["bound"] - children["value"]
    draws = Counter(draw_child(graph, int(split_id)) for _ in range(4000))
    shares = [draws[child] / 4000 for child in edges["child"]]
    np.testing.assert_allclose(shares, gaps / gaps.sum(), atol=0.03)


def test_a_replayed_memory_is_worth_at_least_what_was_found(search, table):
    assert start(table, search.warm_start()).value >= search.value - 1e-6


def test_a_subtree_is_raised_over_a_needless_test(rng):
    values = rng.integers(2, size=(400, 3)).astype(float)
    labels = (values[:, 1] != values[:, 2]).astype(np.int32)
    bins, _ = choose_bins(values, [0, 0, 0], {}, 1)
    table = Index(bins).table(
        Rows(Values.of(values), labels, np.ones(400), np.zeros(400, int)), 400, 3
    )
    low, high = 0b11, 2**64 - 4
    # Feature 0, which tells nothing, above two copies of the XOR of features 1 and 2.
    entries = [(0, low, NONE, 0), (low, low, 0, 1), (high, low, 0, 1)]
    entries += [(side, low, parent, 2) for parent in (1, 2) for side in (low, high)]
    before = start(table, np.array(entries, WARM_SPLIT))
    assert len(before.best_tree()) == 15
    assert len(start(table, before.warm_start()).best_tree()) == 7


@pytest.mark.parametrize(("error_rate", "is_cut_short"), [(0.05, True), (0.5, False)])
def test_greedy_growth_gives_up_on_noise_only_in_a_nearly_pure_branch(
    rng, error_rate, is_cut_short
):
    values, labels = rng.random((2000, 5)), (rng.random(2000) < error_rate).astype(np.int32)
    rows = Rows(Values.of(values), labels, np.ones(2000), np.zeros(2000, int))
    table = Index(choose_bins(values, [0] * 5, {}, 30)[0]).table(rows, 2000, 3)

    def n_grown(least_evidence):
        objective = OBJECTIVE._replace(prior_log_odds=0.0, least_evidence=least_evidence)
        search = start(table, objective=objective)
        search.run(0)
        return search._graph.tally["n_splits"][0]

    assert (2 * n_grown(5.0) < n_grown(0.0)) == is_cut_short


def test_a_lead_regrows_the_split_above_its_leaf_and_no_other(search, table):
    replayed = start(table, search.warm_start())
    graph, row, path = replayed._graph, 5, [ROOT]
    while (best := graph.branches["best"][path[-1]]) != NONE:
        _, split, edges = next(found for found in splits_of(graph, path[-1]) if found[0] == best)
        path += [e["child"] for e in edges if passing(table, split["feature"], e["mask"], [row])]
    assert replayed.look_into(np.array([row]), 1) == 0
    assert graph.branches["expanded"][path[:-1]].tolist() == [False] * (len(path) - 2) + [True]


def test_a_full_graph_still_gives_a_whole_tree(rows, table):
    search = start(table, max_branches=12)
    search.run(10**6)
    tree = search.best_tree()
    assert search.is_full
    assert not search.is_proof
    whole = rows.part(37, len(rows.labels)).effective_weights().sum()
    assert sum(node.weight for node in tree if node.feature == NONE) == pytest.approx(whole)
