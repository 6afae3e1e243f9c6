"""How the default learner shares out `max_size`."""

from functools import lru_cache

from tsdt_stream._core.limits import Budget
from tsdt_stream._data.window import longest_unpacked

# With the names' tenth, these shares leave a tenth for the tree and for short-lived copies.
_WINDOW_SHARE, _SEARCH_SHARE = 0.6, 0.2
# A cell takes at most a float (8 bytes), and in the index a bin (1) and a bit in each of 6 planes,
# with an eighth to spare. A row's label, weight and error count take 30 with their spare room, and
# the search's lists of rows and weights the rest.
_CELL_BYTES, _ROW_BYTES = 10, 72
_TARGET_BYTES = 28  # in the window with its spare room, in the search, and in a short-lived copy


def size_for(n_rows: int, n_features: int) -> int:
    """A `max_size` whose window can hold these rows."""
    row_bytes = _ROW_BYTES + _TARGET_BYTES + _CELL_BYTES * n_features
    n_bytes = n_rows * row_bytes + longest_unpacked(n_features) * 8 * n_features
    return int(n_bytes / _WINDOW_SHARE / 2**20) + 1


class OnlineBudget(Budget):
    def __init__(self, max_size: float, window_size: int, *, has_targets: bool = False) -> None:
        super().__init__(max_size)
        self._row_bytes = _ROW_BYTES + _TARGET_BYTES * has_targets
        self.search_bytes = self.share(_SEARCH_SHARE)
        self._window_bytes, self._window_size = self.share(_WINDOW_SHARE), int(window_size)

    def max_rows(self, n_features: int) -> int:
        """The length of the window: `window_size`, or less when the rows are too wide."""
        return min(self._window_size, _rows_within(self._window_bytes, self._row_bytes, n_features))


@lru_cache
def _rows_within(n_bytes: int, bare_row_bytes: int, n_features: int) -> int:
    row_bytes, unpacked_bytes = bare_row_bytes + _CELL_BYTES * n_features, 8 * n_features
    # The latest rows also have a matrix, which in a short window has room to spare.
    beside_matrix = n_bytes - longest_unpacked(n_features) * unpacked_bytes
    return max(beside_matrix // row_bytes, n_bytes // (row_bytes + 2 * unpacked_bytes))
