"""Streams that change: accuracy beside the peers, and how soon a quiet change is served."""

from itertools import product
from pathlib import Path
from statistics import fmean, median

import numpy as np
import pandas as pd

from benchmarks import learners
from benchmarks.report import figure, print_table, with_progress
from benchmarks.streams import read_folder
from benchmarks.trial import Result, run_trial
from tsdt_stream import TSDTClassifier
from tsdt_stream._engine import compile_kernels

_QUIET_ROWS, _STEP, _PATIENCE, _N_SEEDS = 1_000_000, 256, 400_000, 10


def compare(folder: Path, *, forests: bool) -> None:
    compile_kernels()
    names = [learners.OURS, learners.HOEFFDING, learners.HAT, *learners.LAST]
    names += learners.FOREST if forests else ()
    streams = read_folder(folder)
    results: dict[str, list[Result]] = {name: [] for name in names}
    for stream, name in with_progress(list(product(streams, names)), "Learning"):
        results[name].append(run_trial(learners.ALL[name], stream))
    columns = (
        [
            *(f"{r.accuracy:.1f} ({figure(r.leaves, '.0f')})" for r in own),
            f"{fmean(r.accuracy for r in own):.1f}",
            f"{median(r.rows_per_second for r in own):,.0f}",
        ]
        for own in results.values()
    )
    titles = [*(stream.name for stream in streams), "mean accuracy", "median rows/s"]
    print_table(["stream", *names], zip(titles, *columns, strict=True))


def freshness() -> None:
    rows = []
    for share in (0.5, 0.2, 0.05):
        waits = [_wait(share, seed) for seed in with_progress(range(_N_SEEDS), f"{share:.0%}")]
        rows.append([f"{share:.0%}", f"{median(waits):,.0f}", f"{max(waits):,}"])
    print_table(["the region's share of the rows", "median wait, rows", "longest"], rows)


def _wait(share: float, seed: int) -> int:
    """The rows until a region that was pure noise, and is now a clean rule, is predicted well."""
    rng, model = np.random.default_rng(seed), TSDTClassifier(seed=seed)

    def frame(n_rows: int) -> pd.DataFrame:
        return pd.DataFrame(rng.random((n_rows, 6)))

    X, probe = frame(_QUIET_ROWS + int(rng.integers(100_000))), frame(2000)
    model.learn_many(X, np.where(X[0] < share, rng.random(len(X)), X[1]) > 0.5)
    probe[0] *= share
    for n_rows in range(0, _PATIENCE, _STEP):
        if (model.predict_many(probe) == (probe[2] > 0.5)).mean() > 0.9:
            return n_rows
        X = frame(_STEP)
        model.learn_many(X, np.where(X[0] < share, X[2], X[1]) > 0.5)
    return _PATIENCE
