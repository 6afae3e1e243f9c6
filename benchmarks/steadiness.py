"""How much new trees change the answers, on whichever tsdt_stream is on the path."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from benchmarks.streams import Row
from tsdt_stream import TSDTClassifier

_N_LOOKS, _PROBE_ROWS = 100, 2000


def changed_answers(rows: Sequence[Row], seed: int) -> float:
    """The share of rows that get another answer from a new tree, summed over the second half.

    The rows are shuffled, so that the stream is steady.
    """
    xs, ys = zip(
        *(rows[at] for at in np.random.default_rng(seed).permutation(len(rows))), strict=True
    )
    X, y = pd.DataFrame(xs), pd.Series(ys)
    model, probe, total = TSDTClassifier(seed=seed), X[:_PROBE_ROWS], 0.0
    ends = np.linspace(len(X) // 2, len(X), _N_LOOKS + 1).astype(int)
    model.learn_many(X[: ends[0]], y[: ends[0]])
    for start, stop in pairwise(ends):
        before = model.tree
        model.learn_many(X[start:stop], y[start:stop])
        if model.tree.version != before.version:
            total += float(np.mean(before.predict_many(probe) != model.tree.predict_many(probe)))
    return total
