import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tsdt_stream._data.chunks import pack, read_columns

N_ROWS = 512
# Each makes a column, and has the bytes a row that it may take.
KINDS = {
    "codes": (lambda rng: rng.integers(200, size=N_ROWS), 1),
    "years": (lambda rng: rng.integers(1900, 2100, N_ROWS), 1),
    "prices": (lambda rng: rng.uniform(-300, 300, N_ROWS).round(2), 2),
    "seconds": (lambda rng: rng.integers(17 * 10**8, 18 * 10**8, N_ROWS), 4),
    "singles": (lambda rng: rng.random(N_ROWS, np.float32) / 3, 4),
    "doubles": (lambda rng: rng.normal(size=N_ROWS), 8),
    "absent": (lambda rng: np.where(rng.random(N_ROWS) < 0.02, rng.random(N_ROWS), np.nan), 0.5),
    "zeros": (lambda rng: (rng.random(N_ROWS) < 0.02) * rng.integers(9, size=N_ROWS), 0.2),
}


def read_back(chunk, rows):
    out = np.empty((len(rows), len(chunk.columns) + 1))
    read_columns(*chunk, np.array(rows, np.int32), np.arange(out.shape[1], dtype=np.int32), out)
    assert np.isnan(out[:, -1]).all()  # a feature that came later
    return out[:, :-1]


@pytest.mark.parametrize("kind", KINDS)
def test_a_column_is_as_narrow_as_its_values_allow(rng, kind):
    make, n_bytes = KINDS[kind]
    values = make(rng).astype(float)[:, None]
    values[rng.integers(N_ROWS, size=2)] = np.nan
    chunk, some = pack(values), np.flatnonzero(rng.random(N_ROWS) < 0.5)
    assert len(chunk.data) <= n_bytes * N_ROWS
    np.testing.assert_array_equal(read_back(chunk, some), values[some])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.floats() | st.integers(-300, 2**54).map(lambda n: n / 10), min_size=1))
def test_any_floats_come_back_exactly(floats):
    values = np.array([floats, [floats[0]] * len(floats)]).T.copy()
    np.testing.assert_array_equal(read_back(pack(values), range(len(values))), values)
