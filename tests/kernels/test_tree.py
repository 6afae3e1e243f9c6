import numpy as np
import pytest
from scipy import stats

from tests.naive import walk
from tests.streams import learnt, mixed
from tsdt_stream._data.binning import MAX_CUTS, choose_bins
from tsdt_stream._data.window import Rows
from tsdt_stream._online.leaves import (
    measure_slack,
    new_leaves,
    predict_and_count,
    rank_classes,
    recount,
)
from tsdt_stream._search.polishing import polish
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.predictor import make_predictor, route
from tsdt_stream._tree.structure import NumericSplit, Structure


@pytest.fixture(scope="module")
def schema():
    return learnt([({"a": 0.0}, 0)])._engine._flushed().schema


def stump(threshold):
    return Structure([NumericSplit("a", threshold, 1, 1), None, None])


def test_the_predictor_agrees_with_the_json():
    model = learnt(mixed(300))
    learner, tree = model._engine._flushed(), model.to_dict()
    xs = [x for x, _ in mixed(300, seed=1)] + [{"plan": "unseen"}, {}]
    leaves = route(learner.predictor, np.array(list(map(learner.schema.encode, xs))))
    assert learner.leaves.counts[leaves].tolist() == [walk(tree, x)["counts"] for x in xs]


def test_each_row_is_predicted_before_it_is_counted(rows, schema):
    counts, misses, expected = np.zeros((3, 3)), [], []
    for value, label, weight in zip(rows.values[:, 0], rows.labels, rows.weights, strict=True):
        leaf = 1 if value <= 0 else 2
        misses.append(bool(misses) and counts[leaf].argmax() != label)
        with np.errstate(invalid="ignore"):
            expected.append([counts[leaf].argmax(), counts[leaf, label] / counts[leaf].sum()])
        counts[leaf, label] += weight
    predictor, leaves, again = (
        make_predictor(stump(0.0), schema),
        new_leaves(3, 3),
        new_leaves(3, 3),
    )
    leaf_ids = route(predictor, rows.values)
    forecasts = np.empty((len(leaf_ids), 2))
    predict_and_count(leaves, rows, 0, leaf_ids, forecasts)
    np.testing.assert_allclose(forecasts, [[-1, 0], *expected[1:]])
    rank_classes(leaves)
    assert rows.misses.tolist() == np.cumsum(misses).tolist()
    np.testing.assert_allclose(leaves.counts, counts)
    np.testing.assert_allclose(leaves.margins, np.diff(np.sort(counts))[:, -1])
    recount(again, rows, leaf_ids, 0)
    for recounted, counted in zip(again, leaves, strict=True):
        np.testing.assert_allclose(recounted, counted)


def test_slack_is_the_lesser_of_what_changed_and_what_chance_and_trend_explain(rows, rng):
    n_rows, missed = len(rows.labels), np.diff(rows.misses, prepend=0)
    half, majority = n_rows // 2, np.arange(3, dtype=np.int32)
    for agreement in (0.8, 1.0):
        leaf_ids = np.where(rng.random(n_rows) < agreement, rows.labels, (rows.labels + 1) % 3)
        recent, before = missed[half:], missed[half - half // 2 : half]
        changed = abs(recent.mean() - (leaf_ids != rows.labels)[half:].mean())
        chance = stats.beta.std(1 + (1 - recent).sum(), 1 + recent.sum())
        expected = min(changed, chance + max(before.mean() - recent.mean(), 0) / 2) * len(recent)
        assert measure_slack(majority, rows, leaf_ids, half) == pytest.approx(expected)


def test_polishing_finds_a_boundary_between_bins(rng, schema):
    values = rng.random((20_000, 1))
    rows = Rows(
        values, (values[:, 0] > 0.507).astype(np.int32), np.ones(20_000), np.zeros(20_000, int)
    )
    bins, _ = choose_bins(values, np.array([False]), {0: [0.5]}, MAX_CUTS)
    majority = np.array([0, 0, 1], np.int32)
    polished = polish(stump(0.5), make_predictor(stump(0.5), schema), majority, rows, bins)
    assert polished.splits[0].threshold == pytest.approx(0.507, abs=0.001)


def test_a_leaf_that_no_row_has_reached_takes_its_parents_distribution():
    counts = np.array([[0.0, 0.0], [1.0, 3.0], [0.0, 0.0]])
    tree = FlatTree(
        stump(0.0), ("no", "yes"), counts, np.zeros((3, 2)), 1, 4, 0.01, False, (0.5, 0.1)
    )
    assert (tree.proba(2), tree.prediction(2)) == ([0.25, 0.75], "yes")
