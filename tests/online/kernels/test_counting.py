"""What every row goes through: the leaves' outputs, and the watch for change."""

from unittest.mock import Mock

import numpy as np
import pytest
from scipy import stats

from tests.streams import learnt, mixed
from tsdt_stream._core.tallying import tally
from tsdt_stream._data.binning import bin_rows
from tsdt_stream._data.schema import Schema
from tsdt_stream._loss.objective import ACCURACY, LOG_LOSS
from tsdt_stream._online import alarms
from tsdt_stream._online.drift.screen import are_bursty, chi_square, deviance, largest_difference
from tsdt_stream._online.leaves.classes import ClassTree, refresh_served
from tsdt_stream._online.leaves.scores import rescore
from tsdt_stream._online.monitor import has_surged, new_monitor
from tsdt_stream._tree.figures.counts import list_counted, recount
from tsdt_stream._tree.figures.rates import refresh_leaf, refresh_rates
from tsdt_stream._tree.structure import NumericSplit, Structure

STUMP = Structure([NumericSplit("a", 0.0, 1, 1), None, None])


@pytest.fixture
def leaf_ids(values):
    return np.where(values[:, 0] <= 0, 1, 2).astype(np.int32)


def empty_stump(n_classes):
    schema = Schema()
    for label in range(n_classes):
        schema.extend({"a": 0.0}, label)
    tree = ClassTree.uncounted(STUMP, schema)
    return tree.counts, tree.statistics


def stump(by_leaf, loss):
    counts, rates = empty_stump(len(by_leaf[0]))
    counts.weights[1:] = counts.rows[1:] = by_leaf
    refresh_rates(counts, rates, new_monitor(len(by_leaf[0])).classes, loss)
    return counts, rates


@pytest.fixture
def leaves(rows, leaf_ids):
    counts, rates = empty_stump(3)
    recount(counts, np.arange(len(rows)), leaf_ids, rows.labels, rows.weights, rows.merged)
    rescore(rates.scores, leaf_ids, rows.misses, 100)
    refresh_rates(counts, rates, new_monitor(3).classes, LOG_LOSS)
    return counts, rates


def test_a_recount_sums_weights_rows_and_later_scores(rows, leaf_ids, leaves):
    (counts, rates), missed = leaves, np.diff(rows.misses, prepend=0)
    for leaf in (1, 2):
        is_in = leaf_ids == leaf
        labels = rows.labels[is_in]
        assert counts.weights[leaf] == pytest.approx(np.bincount(labels, rows.weights[is_in], 3))
        assert counts.rows[leaf].tolist() == np.bincount(labels, minlength=3).tolist()
        assert rates.scores[leaf].tolist() == np.bincount(missed[100:][is_in[100:]]).tolist()


def test_a_leaf_keeps_more_of_its_own_rates_the_further_they_are_from_its_parents():
    counts, rates = stump([[900, 90, 10], [3, 4, 0]], LOG_LOSS)
    root = (counts.weights[1:].sum(axis=0) + 0.5 / 3) / 1007.5
    for weights, proba in zip(counts.weights[1:], rates.proba[1:], strict=True):
        total = weights.sum()
        deviance = 2 * total * stats.entropy(weights, root)
        shrunk = (deviance * weights / total + 4 * root) / (deviance + 4)
        assert proba == pytest.approx((total * shrunk + 0.5 * root) / (total + 0.5))
    assert rates.losses == pytest.approx(-np.log(rates.proba))


def test_under_accuracy_shrinking_leaves_each_answer_alone():
    _, rates = stump([[60, 40], [3, 4]], ACCURACY)
    assert rates.answers.tolist() == rates.proba.argmax(axis=1).tolist() == [0, 0, 1]


def test_each_row_is_predicted_before_it_is_counted():
    rows, expected, heard = mixed(260), [], []
    listener = Mock(predicted=lambda _labels, forecasts: heard.extend(forecasts.tolist()))
    model = learnt(rows[:200])
    model._engine.listen(listener)
    for x, y in rows[200:]:
        tree = model.tree
        proba = tree.predict_proba_one(x)
        expected.append([tree.classes.index(tree.predict_one(x)), proba[y], *proba.values()])
        model.learn_one(x, y)
    model._engine.flush()
    assert heard == expected


def test_a_chart_sums_the_losses_since_their_excess_was_last_zero(rng):
    monitor, losses = new_monitor(1), 1.0 * (rng.random(200) < np.repeat([0.1, 0.8], [160, 40]))
    monitor.classes["expected"], monitor.classes["variance"] = 0.1, 0.09
    for loss in losses:
        alarms.chart_loss(monitor.charts, monitor.classes, 0, loss, 1.0)
    for chart, allowance in zip(monitor.charts, (1 / 32, 1 / 8, 1 / 2), strict=True):
        sums = np.cumsum(np.append(0, losses[::-1] - 0.1 - 0.3 * allowance))
        assert (chart.excess, chart.n_rows) == pytest.approx((sums.max(), sums.argmax()))
        assert chart.loss == losses[-sums.argmax() :].sum()
    assert 30 <= alarms.rows_since_change(monitor.charts, 200, 1.0) <= 60


def test_the_deviance_is_that_of_a_poisson_count():
    ratio = stats.poisson.logpmf(12, 12) - stats.poisson.logpmf(12, 3)
    assert alarms.deviance(12.0, 3.0, 15.0, 1.0) == pytest.approx(2 * ratio)
    assert alarms.deviance(2.0, 3.0, 5.0, 1.0) == 0


def test_a_class_is_expected_to_lose_what_its_leaves_foresee(leaves):
    (counts, rates), monitor = leaves, new_monitor(3)
    refresh_served(counts, rates, monitor)
    expected = np.average(rates.losses, 0, counts.sizes[:, None] * rates.proba)
    assert monitor.classes["expected"] == pytest.approx(expected)


def test_checks_thin_out_with_age_and_fall_on_the_same_rows_from_any_start():
    checks = [0]
    while checks[-1] < 270_000:
        checks.append(checks[-1] + alarms.rows_to_next_check(checks[-1]))
    gaps = np.diff(checks)
    assert (gaps[0], gaps[-1]) == (8, alarms.FARTHEST_CHECKS)
    assert np.all(np.diff(gaps) >= 0)
    assert {age + alarms.rows_to_next_check(age) for age in range(0, checks[-1], 7)} <= set(checks)


def test_the_latest_rows_are_counted_and_older_ones_of_a_leaf_that_has_too_few(rng):
    leaf_ids = rng.choice(4, 300, p=[0.7, 0.25, 0.04, 0.01]).astype(np.int32)
    places = np.empty(300, np.int64)
    first = list_counted(leaf_ids, 50, np.full(4, 8, np.int32), places)
    latest_of_each = (np.flatnonzero(leaf_ids == leaf)[-8:] for leaf in range(4))
    assert places[first:].tolist() == sorted(set(range(250, 300)).union(*latest_of_each))


def test_a_leaf_alone_gets_the_outputs_that_it_would_with_the_rest(leaves):
    counts, rates = leaves
    outputs = rates.proba, rates.losses, counts.patience
    expected = [array.copy() for array in outputs]
    for array in outputs:
        array[2] = 0
    refresh_leaf(counts, rates, new_monitor(3).classes, LOG_LOSS, 2)
    assert all(map(np.array_equal, outputs, expected))


def test_a_leafs_patience_ends_before_its_majority_could_turn():
    counts, _ = stump([[600, 200], [403, 400]], ACCURACY)
    assert counts.patience[1:].tolist() == [100, 3]


def test_a_burst_of_losses_is_told_from_chance(rng):
    losses = 1.0 * (rng.random(1024) < 0.1)
    assert not are_bursty(losses, 0)
    losses[300:360] = rng.random(60) < 0.6
    assert are_bursty(losses, 0) == are_bursty(np.roll(losses, 700), 700) is True
    assert not are_bursty(np.full(1024, 0.1), 5)


def test_losses_that_fall_as_a_tree_learns_are_no_burst(rng):
    losses = 1.0 * (rng.random(1024) < np.geomspace(0.6, 0.05, 1024))
    assert not are_bursty(losses, 0)
    assert are_bursty(losses[::-1].copy(), 0)


def test_codes_are_tallied_as_numpy_counts_them(rng):
    codes, extras = rng.integers(0, 9, (2, 200), np.int32)
    assert tally(codes, 12).tolist() == np.bincount(codes, minlength=12).tolist()
    assert tally(codes, 0, extras).tolist() == np.bincount(codes, extras + 1).tolist()
    assert tally(codes[:0]).tolist() == []


@pytest.mark.parametrize(
    ("n_new", "expected"),
    [([0, 10], True), ([0, 7], False), ([3000, 60], False), ([3000, 130], True)],
)
def test_a_class_surges_when_it_grows_by_half_and_twice_as_fast_as_the_stream(n_new, expected):
    classes = new_monitor(2).classes
    classes["n_searched"], classes["n_unsearched"] = [1000, 20], n_new
    assert has_surged(classes) == expected


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("statistic", "power"), [(chi_square, 1), (deviance, 0)])
def test_the_screens_statistics_are_scipys(rng, n_classes, statistic, power):
    counts = rng.integers(1, 50, (2, n_classes)) + 60 * np.eye(2, n_classes)
    expected = stats.chi2_contingency(counts, False, power)[0] - 2 * (n_classes - 2)
    assert statistic(counts.ravel(), n_classes) == pytest.approx(expected)


def test_the_screen_tries_every_category_and_side_in_every_leaf(values, rows, bins, leaf_ids):
    binned = np.empty(values.shape, np.uint8)
    bin_rows(values, bins, binned)
    is_latest = np.arange(len(values)) > 80
    columns = np.where(is_latest, 3 + rows.labels // 2, rows.labels).astype(np.int32)
    parts = (
        (leaf_ids == leaf) & test(own, bin_)
        for leaf in (1, 2)
        for own, is_categorical in zip(binned.T, bins.categorical, strict=True)
        for bin_ in np.unique(own)
        for test in (np.greater_equal, np.equal if is_categorical else np.less_equal)
    )
    expected = max(deviance(np.bincount(columns, part, 6), 3) for part in parts)
    order = np.argsort(leaf_ids).astype(np.int32)
    scratch = np.zeros((bins.offsets[-1], 6)), np.empty((2, 6))
    assert largest_difference(binned, columns, leaf_ids, order, bins, *scratch) == expected > 0
