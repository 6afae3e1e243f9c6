import numpy as np
import pytest

from tests.naive import entropy_gain, gini_gain
from tsdt_stream._loss.objective import ACCURACY, LOG_LOSS
from tsdt_stream._search.candidates import build_histogram, list_candidates, subtract_histogram
from tsdt_stream._search.graph import MULTIWAY, new_scratch


def histogram_of(table, row_list):
    histogram = np.full((table.offsets[-1], 3), np.nan)
    build_histogram(table, np.array(row_list, np.int32), histogram)
    return histogram


def candidates(table, feature, *, thorough, loss=ACCURACY):
    histogram = histogram_of(table, range(len(table.labels)))
    part = histogram[table.offsets[feature] : table.offsets[feature + 1]]
    scratch = new_scratch(table, 3, 100, 2**20)
    scratch.class_weights[1] = part.sum(axis=0)
    n_listed, _ = list_candidates(loss, table, feature, part, thorough, scratch)
    return part, scratch.masks[:n_listed].tolist(), scratch.gains[:n_listed].tolist()


def test_a_histogram_sums_weights_by_bin_and_class(table):
    chosen = range(0, len(table.labels), 3)
    expected = np.zeros((table.offsets[-1], 3))
    for row in chosen:
        for offset, bin_ in zip(table.offsets, table.binned[row], strict=False):
            expected[offset + bin_, table.labels[row]] += table.weights[row]
    np.testing.assert_allclose(histogram_of(table, chosen), expected)


def test_subtraction_gives_the_sibling(table):
    histogram = histogram_of(table, range(100))
    subtract_histogram(histogram, histogram_of(table, range(30)))
    np.testing.assert_allclose(histogram, histogram_of(table, range(30, 100)), atol=1e-9)


@pytest.mark.parametrize("thorough", [False, True])
@pytest.mark.parametrize("feature", range(4))
@pytest.mark.parametrize(("loss", "gain_of"), [(ACCURACY, gini_gain), (LOG_LOSS, entropy_gain)])
def test_each_candidate_has_its_gain(table, feature, thorough, loss, gain_of):
    part, masks, gains = candidates(table, feature, thorough=thorough, loss=loss)
    assert masks
    for mask, gain in zip(masks, gains, strict=True):
        if mask == MULTIWAY:
            parts = [weights for weights in part if weights.any()]
        else:
            left = np.array([mask >> bin_ & 1 for bin_ in range(len(part))], bool)
            parts = [part[left].sum(axis=0), part[~left].sum(axis=0)]
        assert gain == pytest.approx(gain_of(parts) / (len(parts) - 1), abs=1e-8)


def test_a_thorough_list_has_every_subset_once(table):
    part, masks, _ = candidates(table, 3, thorough=True)
    n_occupied = int(part.any(axis=1).sum())
    assert len(set(masks)) == len(masks) == 2 ** (n_occupied - 1)  # with the multiway split


def test_thresholds_try_the_missing_values_on_each_side_and_alone(table):
    _, masks, _ = candidates(table, 1, thorough=False)
    lows = [0b10, 0b110, 0b1110, 0b11110]
    assert sorted(masks) == sorted([1, *lows, *(low | 1 for low in lows)])
