"""A regression's kernels, each against NumPy."""

import numpy as np
import pytest
from scipy import stats

from tsdt_stream._data.schema import TargetSchema
from tsdt_stream._data.targets import standardise, tame_range
from tsdt_stream._data.window import Rows
from tsdt_stream._loss import squared_error
from tsdt_stream._loss.losses import split_gain
from tsdt_stream._loss.objective import SQUARED_ERROR
from tsdt_stream._online.leaves.means import MeanTree
from tsdt_stream._search.candidates import build_histogram
from tsdt_stream._search.rowsets import sum_targets
from tsdt_stream._tree.figures.moments import MEAN, PREDICTION, SQUARES, add_target, refresh_means
from tsdt_stream._tree.structure import NumericSplit, Structure

STRUCTURE = Structure([NumericSplit("a", 0, 0, 1), None, NumericSplit("a", 1, 0, 3), None, None])


def squares(targets, weights):
    return weights @ (targets - np.average(targets, weights=weights)) ** 2


def counted(leaf_ids, targets, weights):
    schema, zeros = TargetSchema(), np.zeros(len(targets), np.int32)
    schema.extend({"a": 0.0}, 0.0)
    rows = Rows(None, zeros, weights, zeros, targets)
    tree = MeanTree.uncounted(STRUCTURE, schema).filled(schema, rows, leaf_ids, len(rows), 1)
    refresh_means(tree.counts, tree.statistics)
    return tree


@pytest.fixture
def sample(rng):
    leaf_ids = rng.choice([1, 3, 4], 300).astype(np.int32)
    return leaf_ids, 1e9 + leaf_ids + rng.normal(size=300), rng.uniform(0.5, 2, 300)


def test_up_to_four_targets_beyond_a_wide_gap_are_wild(rng):
    targets = rng.uniform(-1, 1, 500)
    for n_far in range(7):
        far = rng.choice([-1, 1], n_far) * rng.uniform(50, 100, n_far)
        everything = rng.permutation(np.append(targets, far))
        kept = targets if n_far <= 4 else everything
        assert tame_range(everything) == (kept.min(), kept.max())


def test_standard_targets_are_z_scores_in_units_of_the_noise(sample):
    _, targets, weights = sample
    z = (targets - np.average(targets, weights=weights)) / np.sqrt(
        squares(targets, weights) / weights.sum()
    )
    assert standardise(targets, weights, 0.25) == pytest.approx(2 * z, abs=1e-5)


def test_a_branchs_value_and_a_splits_gain_are_half_their_squared_errors(table, rng):
    targets, weights = rng.normal(size=len(table.labels)), table.weights
    table, sums = table._replace(targets=targets), np.empty(3)
    sum_targets(table, table.everything, sums)
    assert squared_error.weigh_leaf(sums) == pytest.approx(
        (weights.sum(), squares(targets, weights) / 2)
    )
    histogram = np.empty((table.offsets[-1], 2))
    build_histogram(table, np.arange(len(targets), dtype=np.int32), histogram)
    own, low = histogram[: table.offsets[1]], table.binned[:, 0] < 20
    apart = squares(targets[low], weights[low]) + squares(targets[~low], weights[~low])
    gain = split_gain(SQUARED_ERROR, own[:20].sum(axis=0), own.sum(axis=0))
    assert gain == pytest.approx((squares(targets, weights) - apart) / 2)


def test_the_noise_of_a_split_is_what_it_gains_by_chance(rng):
    gains, noises = [], []
    for targets in rng.normal(0, 3, (1500, 60)):
        whole, sides = 30 * targets.var(), (targets[:15], targets[15:])
        gains.append(whole - sum(len(side) * side.var() / 2 for side in sides))
        children = [(len(s), len(s) * s.var() / 2, s.mean() - targets.mean()) for s in sides]
        noises.append(sum(squared_error.child_noise(*child, 60, whole) for child in children))
    assert np.mean(noises) == pytest.approx(2 * np.mean(gains), rel=0.15)


def test_a_rows_loss_is_students_log_likelihood(rng):
    errors, losses = rng.normal(0, 9, 20), np.empty(20)
    squared_error.row_losses(errors, 3.0, losses)
    assert losses == pytest.approx(stats.t.logpdf(0, 8) - stats.t.logpdf(errors / 3, 8))


def test_moments_are_the_same_counted_at_once_or_row_by_row(sample):
    leaf_ids, targets, weights = sample
    leaves = counted(*(column[:100] for column in sample))
    for leaf, target, weight in zip(*(column[100:] for column in sample), strict=True):
        add_target(leaves.counts, leaves.statistics, leaf, target, weight)
    refresh_means(leaves.counts, leaves.statistics)
    for node, below in enumerate(([1, 3, 4], [1], [3, 4], [3], [4])):
        own, w = (column[np.isin(leaf_ids, below)] for column in (targets - 1e9, weights))
        for moments in (leaves.statistics.moments[node], counted(*sample).statistics.moments[node]):
            assert moments[MEAN] - 1e9 == pytest.approx(np.average(own, weights=w), abs=1e-5)
            assert moments[SQUARES] == pytest.approx(squares(own, w), rel=1e-5)


def test_a_prediction_lies_between_its_mean_and_its_parents_prediction(sample):
    leaves = counted(*sample)
    for node, parent in STRUCTURE.parents.items():
        mean, own = leaves.statistics.moments[node, [MEAN, PREDICTION]]
        assert 0 < (own - mean) / (leaves.statistics.moments[parent, PREDICTION] - mean) < 0.8


def test_a_leaf_of_equal_targets_predicts_that_number(sample):
    leaf_ids, targets, weights = sample
    leaves = counted(leaf_ids, np.where(leaf_ids == 3, 0.1, targets), weights)
    assert leaves.statistics.moments[3, PREDICTION] == 0.1
