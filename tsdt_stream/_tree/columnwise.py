"""Routes rows that are stored by column, with NumPy alone, so that scoring needs no compiler.

To test a whole column costs far less than to pick some rows out of it. So every row takes each test
of a small subtree, and the results are blended. Only above such subtrees are the rows parted.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from tsdt_stream._core.jit import Floats, Ints
from tsdt_stream._tree.predictor import Predictor

_MOST_BLENDED = 48  # splits. To part the rows once costs as much as a fifth of them.

_Read = Callable[[int], Floats]  # gives the rows' values in a column


class ColumnRouter:
    def __init__(self, predictor: Predictor, children: list[range]) -> None:
        self._steps, self._lookup = predictor.steps.tolist(), predictor.lookup
        self._children, self._type = children, np.min_scalar_type(len(children))
        self._n_splits = [0] * len(children)
        for node in reversed(range(len(children))):
            below = sum(self._n_splits[child] for child in children[node])
            self._n_splits[node] = below + bool(children[node])

    def find_leaves(self, values: Sequence[Floats], leaves: Ints) -> None:
        """`values` has a column for each feature."""
        waiting: list[tuple[int, Any]] = [(0, slice(None))]
        while waiting:
            node, rows = waiting.pop()
            read = cache(lambda column, rows=rows: values[column][rows])
            if self._n_splits[node] <= _MOST_BLENDED:
                leaves[rows] = self._blend(node, read)
                continue
            turns = self._turns(node, read)
            for turn, child in enumerate(self._children[node]):
                if len(places := np.flatnonzero(turns == turn)):
                    waiting.append((child, rows[places] if node else places))

    def _blend(self, node: int, read: _Read) -> Any:
        """Each row's leaf under a node. Sums wrap around, and so come out right."""
        if not (children := self._children[node]):
            return node
        if len(children) == 2 and (self._children[children[0]] or self._children[children[1]]):
            low, leaves = (self._blend(child, read) for child in children)
            leaves -= low
            leaves *= self._turns(node, read)
            leaves += low
            return leaves
        turns = self._turns(node, read)
        leaves = np.add(turns, children[0], dtype=self._type)
        for turn, child in enumerate(children):
            if self._children[child]:
                leaves += (self._blend(child, read) - child) * (turns == turn)
        return leaves

    def _turns(self, node: int, read: _Read) -> Any:
        """Each row's child, by its place among the node's."""
        threshold, column, _, missing, start, n_codes = self._steps[node]
        if n_codes:
            by_code = np.append(self._lookup[start : start + n_codes], missing).astype(self._type)
            return by_code.take(np.fmin(read(column), n_codes).astype(np.intp))
        is_high = ~(read(column) <= threshold) if missing else read(column) > threshold
        return is_high.view(np.uint8)
