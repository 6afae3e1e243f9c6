import numba
import numpy as np
import pytest

from tsdt_stream._data.binning import MAX_CUTS, choose_bins
from tsdt_stream._data.bitsets import Index
from tsdt_stream._data.values import Values
from tsdt_stream._data.window import Rows


@pytest.fixture(params=range(2 if numba.config.DISABLE_JIT else 6))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def values(rng):
    """Two numeric features and two categorical ones, with gaps."""
    n_rows = int(rng.integers(150, 400))
    columns = [rng.normal(size=n_rows), *(rng.integers(1, top, n_rows) for top in (6, 4, 7))]
    values = np.column_stack(columns)
    values[rng.random(values.shape) < 0.1] = np.nan
    return values


@pytest.fixture
def rows(values, rng):
    """With three classes, and maybe weights."""
    n_rows = len(values)
    labels = (1 * (values[:, 0] > 0) + (values[:, 3] > 3) + (rng.random(n_rows) < 0.2)) % 3
    weights = rng.uniform(0.5, 2, n_rows) if rng.random() < 0.5 else np.ones(n_rows)
    misses = np.cumsum(rng.random(n_rows) < 0.2)
    return Rows(Values.of(values), labels.astype(np.int32), weights, misses)


@pytest.fixture
def bins(values):
    return choose_bins(values, [0, 0, 4, 7], {}, MAX_CUTS)[0]


@pytest.fixture
def table(rows, bins):
    """Built in two steps and slid by 37 rows, as a table in use is."""
    index, n_rows = Index(bins), len(rows.labels)
    index.table(rows.part(0, n_rows - 20), n_rows - 20, 3)
    return index.table(rows.part(37, n_rows), n_rows, 3)
