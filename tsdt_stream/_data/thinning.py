"""A sample of rows in which each stands for some of its neighbours, so that totals stay exact."""

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, Longs


def thin(cells: Longs, sizes: Ints, weights: Floats, n_wanted: int) -> tuple[Longs, Ints, Floats]:
    """At most so many positions, in order, each with the size and weight that it now stands for.

    Only rows of one cell are merged. A small cell stays whole, and a large one keeps rows by the
    square root of its size.
    """
    if len(cells) <= n_wanted:
        return np.arange(len(cells)), sizes, weights
    order = np.argsort(cells, kind="stable")
    is_new_cell = np.diff(cells[order], prepend=-1) > 0
    cell_ids, sizes, weights = is_new_cell.cumsum() - 1, sizes[order], weights[order]
    steps, before = np.sqrt(np.bincount(cell_ids, sizes))[cell_ids], sizes.cumsum() - sizes
    steps *= np.bincount(cell_ids)[cell_ids] > n_wanted / (2 * cell_ids[-1] + 2)
    # This scale would be right if no cell were small and no row stood for many.
    scale = steps[is_new_cell].sum() / n_wanted / 2
    while True:
        groups = before // np.maximum(steps * scale, 1.0)
        firsts = np.flatnonzero(is_new_cell | (np.diff(groups, prepend=-1) > 0))
        if len(firsts) <= max(n_wanted, cell_ids[-1] + 1):
            break
        scale *= 1.1
    sizes, weights = np.add.reduceat(sizes, firsts), np.add.reduceat(weights, firsts)
    # A row stands for its group with odds in proportion to its size, so no region is favoured.
    drawn = before[firsts] + np.random.default_rng(len(cells)).random(len(firsts)) * sizes
    chosen = order[np.searchsorted(before, drawn, side="right") - 1]
    kept = np.argsort(chosen)[-n_wanted:]
    return chosen[kept], sizes[kept].astype(np.int32), weights[kept]
