import numpy as np
import pytest
from scipy import stats

from tests.naive import walk
from tests.streams import learnt, mixed
from tsdt_stream._data.binning import MAX_CUTS, choose_bins
from tsdt_stream._data.encoding import encode_row
from tsdt_stream._data.values import Values
from tsdt_stream._data.window import Rows
from tsdt_stream._online.leaves.scores import measure_slack
from tsdt_stream._search.polishing import polish
from tsdt_stream._tree import columnwise
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.predictor import make_predictor, route
from tsdt_stream._tree.structure import NumericSplit, Structure


@pytest.fixture(scope="module")
def schema():
    return learnt([({"a": 0.0}, 0)])._engine._flushed().schema


def stump(threshold):
    return Structure([NumericSplit("a", threshold, 1, 1), None, None])


def test_the_predictor_agrees_with_the_json(monkeypatch):
    model = learnt(mixed(300))
    learner, tree = model._engine._flushed(), model.to_dict()
    xs = [x for x, _ in mixed(300, seed=1)] + [{"plan": "unseen"}, {}]
    served, encoded = learner.grower.served, np.array([encode_row(learner.schema, x) for x in xs])
    leaves, by_column = route(served.predictor, Values.of(encoded)), np.empty(len(xs), np.int32)
    assert served.counts.weights[leaves].tolist() == [walk(tree, x)["counts"] for x in xs]
    children = list(map(served.structure.children, range(len(served.structure.nodes))))
    for most_blended in (48, 1, 0):
        monkeypatch.setattr(columnwise, "_MOST_BLENDED", most_blended)
        columnwise.ColumnRouter(served.predictor, children).find_leaves(encoded.T, by_column)
        assert by_column.tolist() == leaves.tolist()


def test_slack_is_the_lesser_of_what_changed_and_what_chance_and_trend_explain(rows, rng):
    n_rows, missed = len(rows.labels), np.diff(rows.misses, prepend=0)
    half, majority = n_rows // 2, np.arange(3, dtype=np.int32)
    for agreement in (0.8, 1.0):
        leaf_ids = np.where(rng.random(n_rows) < agreement, rows.labels, (rows.labels + 1) % 3)
        recent, before = missed[half:], missed[half - half // 2 : half]
        changed = abs(recent.mean() - (leaf_ids != rows.labels)[half:].mean())
        chance = stats.beta.std(1 + (1 - recent).sum(), 1 + recent.sum())
        expected = min(changed, chance + max(before.mean() - recent.mean(), 0) / 2) * len(recent)
        slack = measure_slack(majority, leaf_ids, rows.labels, rows.misses, half)
        assert slack == pytest.approx(expected)


def test_polishing_finds_a_boundary_between_bins(rng, schema):
    values = rng.random((5000, 1))
    labels = (values[:, 0] > 0.507).astype(np.int32)
    rows = Rows(Values.of(values), labels, np.ones(len(labels)), np.zeros(len(labels), int))
    bins, _ = choose_bins(values, [0], {0: [0.5]}, MAX_CUTS)
    losses = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0]])
    polished = polish(stump(0.5), make_predictor(stump(0.5), schema), rows, bins, losses=losses)
    assert polished.splits[0].threshold == pytest.approx(0.507, abs=0.001)


def test_a_leaf_that_no_row_has_reached_takes_its_parents_distribution():
    counts = np.array([[0.0, 0.0], [1.0, 3.0], [0.0, 0.0]])
    tree = FlatTree(
        stump(0.0), ("no", "yes"), counts, np.zeros((3, 2)), 1, 4, 0.01, False, (0.5, 0.1)
    )
    assert (tree.proba(2), tree.prediction(2)) == ([0.25, 0.75], "yes")
