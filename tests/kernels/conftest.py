import numpy as np
import pytest

from tsdt_stream._data.binning import MAX_CUTS, choose_bins
from tsdt_stream._data.bitsets import Index
from tsdt_stream._data.window import Rows


@pytest.fixture(params=range(6))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def rows(rng):
    """Two numeric features and two categorical ones, with gaps, three classes, maybe weights."""
    n_rows = int(rng.integers(150, 400))
    columns = [rng.normal(size=n_rows), *(rng.integers(1, top, n_rows) for top in (6, 4, 7))]
    values = np.column_stack(columns)
    labels = ((values[:, 0] > 0) + (values[:, 3] > 3) + (rng.random(n_rows) < 0.2)) % 3
    values[rng.random(values.shape) < 0.1] = np.nan
    weights = rng.uniform(0.5, 2, n_rows) if rng.random() < 0.5 else np.ones(n_rows)
    return Rows(values, labels.astype(np.int32), weights, np.cumsum(rng.random(n_rows) < 0.2))


@pytest.fixture
def bins(rows):
    return choose_bins(rows.values, np.array([False, False, True, True]), {}, MAX_CUTS)[0]


@pytest.fixture
def table(rows, bins):
    """Built in two steps and slid by 37 rows, as a table in use is."""
    index, n_rows = Index(bins), len(rows.labels)
    index.table(rows.part(0, n_rows - 20), n_rows - 20, 3)
    return index.table(rows.part(37, n_rows), n_rows, 3)
