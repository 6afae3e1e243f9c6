import math
import os
import re
import subprocess
import sys
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.naive import members
from tsdt_stream._data.binning import LARGEST, MAX_CUTS, choose_bins, threshold_between
from tsdt_stream._data.bitsets import with_equivalent_points
from tsdt_stream._data.thinning import thin
from tsdt_stream._data.window import Window

NUMERIC = [0]


def naive_bin(value, cuts, categorical, bin_of):
    if math.isnan(value):
        return 0
    return bin_of[int(value)] if categorical else 1 + sum(cut < value for cut in cuts)


def finite(cuts):
    return cuts[cuts < np.inf].tolist()


@pytest.mark.slow
def test_binning_is_compiled_to_vector_instructions(tmp_path):
    """In a process of its own, since the tests' bounds checks keep loops from being vectorised."""
    program = """
import numpy as np
from tsdt_stream._data.binning import assign_bins, bin_rows, choose_bins
values = np.zeros((1, 1))
bin_rows(values, choose_bins(values, [0], {}, 1)[0], np.empty((1, 1), np.uint8))
print(*assign_bins.entry.inspect_asm().values())
"""
    variables = {name: v for name, v in os.environ.items() if not name.startswith("NUMBA_")}
    variables["NUMBA_CACHE_DIR"] = str(tmp_path)
    code = subprocess.check_output([sys.executable, "-c", program], env=variables, text=True)
    assert len(re.findall(r"cmp[a-z_]+pd|fcmgt\sv", code)) >= 7


def test_rows_get_the_bins_that_a_scan_gives(values, bins, table):
    features = list(zip(map(finite, bins.cuts), bins.categorical, bins.bin_of, strict=True))
    expected = [
        [naive_bin(value, *feature) for value, feature in zip(row, features, strict=True)]
        for row in values[37:]
    ]
    assert table.binned.tolist() == expected


def test_the_commonest_categories_get_bins_beside_the_pinned_one(rng):
    n_categories = int(rng.choice([20, 200]))
    codes = rng.integers(2, n_categories, 2000)
    bins, exact = choose_bins(codes[:, None].astype(float), [n_categories], {0: [1.0]}, 1)
    counts = Counter(codes.tolist())
    commonest = sorted(counts, key=lambda code: (-counts[code], code))[: MAX_CUTS - 1]
    named = np.flatnonzero(bins.bin_of[0] > 1)
    assert named.tolist() == sorted([1, *commonest])
    assert bins.bin_of[0, named].tolist() == list(range(2, 2 + len(named)))
    assert exact == (n_categories == 20)


def test_bitsets_hold_the_bits_of_each_rows_bin(table):
    for feature, column in enumerate(table.binned.T):
        for plane, bitset in enumerate(table.planes[feature]):
            held = bitset[: len(table.everything)] & table.everything
            assert members(held, table.skip) == np.flatnonzero(column >> plane & 1).tolist()
    for label, bitset in enumerate(table.of_class):
        assert members(bitset, table.skip) == np.flatnonzero(table.labels == label).tolist()


def test_doomed_rows_are_the_errors_of_the_largest_tree(table):
    coarse = table._replace(binned=table.binned // 4)
    groups = defaultdict(list)
    for row, bins in enumerate(coarse.binned.tolist()):
        groups[*bins].append(row)
    equivalent_points = set(members(with_equivalent_points(coarse).equivalent_points, table.skip))
    assert equivalent_points
    for group in groups.values():
        assert len(set(group) - equivalent_points) == np.bincount(table.labels[group]).max()


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.floats(allow_nan=False), st.floats(allow_nan=False))
def test_a_threshold_is_finite_and_parts_its_neighbours(low, high):
    assume(low < high and high > -LARGEST)
    threshold = threshold_between(low, high)
    assert low <= threshold < high
    assert math.isfinite(threshold)


def test_thresholds_have_few_digits():
    assert threshold_between(30.0, 31.0) == 30.5
    assert threshold_between(0.1234, 0.4711) == 0.3


def test_few_values_get_a_threshold_in_every_gap(rng):
    values = rng.choice(rng.normal(size=40), (500, 1))
    bins, exact = choose_bins(values, NUMERIC, {}, MAX_CUTS)
    distinct = np.unique(values)
    assert exact
    assert np.searchsorted(bins.cuts[0], distinct).tolist() == list(range(len(distinct)))


def test_many_values_get_even_bins_and_keep_their_pins(rng):
    values = rng.exponential(size=(6300, 1))
    bins, exact = choose_bins(values, NUMERIC, {0: [0.123456]}, MAX_CUTS)
    assert not exact
    assert 0.123456 in bins.cuts[0]
    assert len(finite(bins.cuts[0])) == MAX_CUTS
    assert np.bincount(np.searchsorted(bins.cuts[0], values[:, 0])).max() < 110


@pytest.mark.parametrize("max_rows", [25, 2500])
def test_the_window_holds_the_latest_rows(rng, max_rows, monkeypatch):
    monkeypatch.setattr("tsdt_stream._data.window._UNPACKED_CELLS", 0)
    window, stream = Window(), np.empty((0, 3))
    for block in range(15):
        n_rows, width = int(rng.integers(1, max_rows // 3)), 1 + block // 5
        values = np.full((n_rows, 3), np.nan)
        values[:, :width] = rng.random((n_rows, width)).round(block)
        window.stage(values[:, :width], np.zeros(n_rows), np.ones(n_rows), max_rows)
        window.advance(n_rows, max_rows)
        stream, held = np.vstack([stream, values])[-max_rows:], window.rows(0).values
        some = np.flatnonzero(rng.random(len(stream)) < 0.1)
        np.testing.assert_array_equal(held.take(some)[:, :width], stream[some, :width])
        np.testing.assert_array_equal(held.column(width - 1), stream[:, width - 1])


def test_thinning_keeps_each_cells_totals_and_a_small_cell_whole(rng):
    cells = rng.choice(3, 5000, p=[0.9, 0.098, 0.002])
    sizes, weights = rng.integers(1, 4, 5000).astype(np.int32), rng.uniform(0.5, 2, 5000)
    kept, new_sizes, new_weights = thin(cells, sizes, weights, 1000)
    assert 850 < len(kept) <= 1000
    assert np.all(np.diff(kept) > 0)
    assert np.bincount(cells[kept], new_sizes).tolist() == np.bincount(cells, sizes).tolist()
    assert np.bincount(cells[kept], new_weights) == pytest.approx(np.bincount(cells, weights))
    assert set(np.flatnonzero(cells == 2)) <= set(kept)


def test_rows_that_are_reordered_or_thinned_keep_their_values_and_outcomes(rng):
    window, numbers = Window(has_targets=True), np.arange(3000.0)
    for block in np.split(numbers, 6):
        window.stage(block[:, None], block, np.ones(500), 2800)
        window.latest.misses[:] = 0
        window.advance(500, 2800)
    order = rng.permutation(1500)
    window.reorder(300, order)
    numbers[300:1800] = numbers[300 + order]
    kept = 200 + np.flatnonzero(rng.random(1000) < 0.3)
    window.thin(1200, kept, np.full(len(kept), 3, np.int32), np.full(len(kept), 3.0))
    rows, expected = window.rows(0), np.append(numbers[kept], numbers[1200:])
    assert rows.values.column(0).tolist() == rows.targets.tolist() == expected.tolist()
    assert rows.sizes.tolist() == rows.weights.tolist() == [3] * len(kept) + [1] * 1800
    assert (window.stop, len(rows.unthinned())) == (3000, 1800)
