"""How the default learner shares out `max_size`."""

from tsdt_stream._core.limits import Budget

# With the names' tenth, these leave a fifth for the tree and for short-lived copies.
_WINDOW_SHARE, _SEARCH_SHARE = 0.4, 0.3
# A cell is a float (8 bytes) in a buffer of twice the window's length, and a bin (1) and a bit in
# each of 64 bitsets (8) in an index of 1.5 times its length: 29.5 bytes. A row's label, weight and
# error count take 40 in that buffer, and the search's lists of rows and weights the rest.
_CELL_BYTES, _ROW_BYTES = 30, 72


class OnlineBudget(Budget):
    def __init__(self, max_size: float, window_size: int) -> None:
        super().__init__(max_size)
        self.search_bytes = self.share(_SEARCH_SHARE)
        self._window_bytes, self._window_size = self.share(_WINDOW_SHARE), int(window_size)

    def max_rows(self, n_features: int) -> int:
        """The length of the window: `window_size`, or less when the rows are too wide."""
        return min(self._window_size, self._window_bytes // (_ROW_BYTES + _CELL_BYTES * n_features))
