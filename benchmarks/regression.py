"""Streams whose last column is a number: R², size and speed; drift; and known truths."""

import math
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from river import tree
from river.datasets import synth
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.tree import DecisionTreeRegressor

from benchmarks.learners import HAT, HOEFFDING, OURS, REFIT, Build, refits
from benchmarks.report import figure, print_table, with_progress
from benchmarks.streams import Stream, read_folder
from tsdt_stream import TSDTClassifier, TSDTRegressor
from tsdt_stream._engine import compile_kernels

_FIRST_SCORED = 100
_DRIFT_ROWS, _N_SEEDS = 40_000, 100
_DRIFTS = {
    "local, abrupt": ("lea", (10_000, 20_000, 30_000)),
    "global, recurring": ("gra", (13_000, 26_000)),
    "global, gradual": ("gsg", (13_000, 26_000)),
}


class Run(NamedTuple):
    predictions: Any  # by row, given before its target was seen
    leaves: float
    rows_per_second: float = math.nan


def _river(kind: Any, **parameters: Any) -> Build:
    return lambda stream: kind(nominal_attributes=stream.nominal or None, **parameters)


_STREAMING: dict[str, Build] = {
    OURS: _river(TSDTRegressor, seed=0),
    f"{OURS}, no drift": _river(TSDTRegressor, seed=0, detect_drift=False),
    HOEFFDING: _river(tree.HoeffdingTreeRegressor, leaf_prediction="mean"),
    HAT: _river(tree.HoeffdingAdaptiveTreeRegressor, leaf_prediction="mean", seed=0),
    f"{HOEFFDING}, model leaves": _river(tree.HoeffdingTreeRegressor),
    f"{HAT}, model leaves": _river(tree.HoeffdingAdaptiveTreeRegressor, seed=0),
}


def compare(folder: Path) -> None:
    compile_kernels()
    runners: dict[str, Callable[[Stream], Run]] = {
        name: partial(_streamed, build) for name, build in _STREAMING.items()
    }
    runners[REFIT] = partial(_refitted, cart)
    if find_spec("lightgbm"):
        runners["LightGBM"] = partial(_refitted, boosted)
    streams = read_folder(folder)
    runs: dict[str, list[Run]] = {name: [] for name in runners}
    for stream, name in with_progress(list(product(streams, runners)), "Learning"):
        runs[name].append(runners[name](stream))

    def row(name: str) -> list[str]:
        own = runs[name]
        scores = [_score(r2_score, stream, run) for stream, run in zip(streams, own, strict=True)]
        size = geometric_mean(a.leaves / b.leaves for a, b in zip(own, runs[REFIT], strict=True))
        speed = geometric_mean(a[-1] / b[-1] for a, b in zip(own, runs[HAT], strict=True))
        cells = (_cell(score, run) for score, run in zip(scores, own, strict=True))
        return [name, *cells, _short(fmean(scores)), figure(size, ".2f"), figure(speed, ".1f")]

    print("R², and leaves:\n")
    header = ["learner", *(s.name for s in streams), "mean R²", "leaves ÷ refit", "speed ÷ HAT"]
    print_table(header, map(row, runs))
    print("`learn_many`, beside the classifier on whether the target is over its median:\n")
    print_table(["stream", "rows/s", "÷ the classifier's"], map(_race_in_batches, streams))


def follow_drift() -> None:
    compile_kernels()
    rows = []
    for title, (kind, positions) in with_progress(list(_DRIFTS.items()), "Learning"):
        source = synth.FriedmanDrift(kind, positions, transition_window=4000, seed=1)
        stream = Stream(title, list(source.take(_DRIFT_ROWS)), [])
        runs = (_streamed(build, stream) for build in _STREAMING.values())
        rows.append([title, *(_cell(_score(mean_absolute_error, stream, r), r) for r in runs)])
    print("MAE, and leaves:\n")
    print_table(["drift", *_STREAMING], rows)


def recover_truths() -> None:
    rows = []
    for n_rows in with_progress([1000, 5000, 20_000], "Learning"):
        cases = ((True, 1.0), (True, 2.0), (False, 1.0))
        found = (sum(_is_found(n_rows, *case, s) for s in range(_N_SEEDS)) for case in cases)
        rows.append([f"{n_rows:,}", *found])
    print(f"Of {_N_SEEDS} seeds, those that give the true tree:\n")
    print_table(["rows", "8 leaves, noise 1", "8 leaves, noise 2", "noise alone"], rows)


def _is_found(n_rows: int, has_signal: bool, noise: float, seed: int) -> bool:
    """Whether there are as many leaves as cells, and each holds nearly all of a cell of its own."""
    rng, model = np.random.default_rng(seed), TSDTRegressor(seed=seed)
    X = pd.DataFrame(rng.random((n_rows, 6)))
    first = X[0].to_numpy() > 0.5
    second = np.where(first, X[1] > 0.4, X[2] > 0.6)
    cells = (4 * first + 2 * second + np.where(second, X[3] > 0.5, X[4] > 0.45)) * has_signal
    model.learn_many(X, np.array([0, 2, 3, 5, 4, 7, 6, 9])[cells] + rng.normal(0, noise, n_rows))
    shares = pd.crosstab(cells, model.predict_many(X), normalize="index").to_numpy()
    return bool(model.n_leaves == len(shares) == np.count_nonzero(shares.max(axis=0) > 0.8))


def _cell(score: float, run: Run) -> str:
    return "fails" if math.isnan(score) else f"{_short(score)} ({figure(run.leaves, '.0f')})"


def _short(score: float) -> str:
    return figure(score, ".3f" if abs(score) < 100 else ".0e")


def _score(metric: Callable[[Any, Any], float], stream: Stream, run: Run) -> float:
    y, predictions = [y for _, y in stream.rows[_FIRST_SCORED:]], run.predictions[_FIRST_SCORED:]
    return float(metric(y, predictions)) if np.isfinite(predictions).all() else math.nan


def _streamed(build: Build, stream: Stream) -> Run:
    model, predictions, start = build(stream), [], time.perf_counter()
    try:
        for x, y in stream.rows:
            predictions.append(model.predict_one(x))
            model.learn_one(x, y)
    except (TypeError, ValueError):  # River's model leaves refuse strings.
        if isinstance(model, TSDTRegressor):
            raise
        return Run(np.full(len(stream.rows), np.nan), math.nan)
    return Run(predictions, model.n_leaves, len(predictions) / (time.perf_counter() - start))


def _refitted(build: Callable[[Any], Any], stream: Stream) -> Run:
    table, y = stream.as_table()
    X, predictions = pd.get_dummies(table).to_numpy(float), np.zeros(len(y))
    for known, coming in refits(len(y), _FIRST_SCORED):
        model = build(y[known]).fit(X[known], y[known])
        predictions[coming] = model.predict(X[coming])
    return Run(predictions, model.get_n_leaves() if hasattr(model, "tree_") else math.nan)


def cart(y: Any) -> Any:
    alpha = y.var() * max(0.0005, 4 / len(y))
    return DecisionTreeRegressor(min_samples_leaf=5, ccp_alpha=alpha, random_state=0)


def boosted(_y: Any) -> Any:
    return import_module("lightgbm").LGBMRegressor(n_jobs=1, verbose=-1)


def _race_in_batches(stream: Stream) -> list[str]:
    """The quickest of five seeds, taken in turns."""
    X, y = stream.as_table()
    seconds = np.empty((5, 2))
    for seed, (at, kind) in product(range(5), enumerate((TSDTRegressor, TSDTClassifier))):
        labels, start = y > np.median(y) if at else y, time.perf_counter()
        kind(seed=seed).learn_many(X, labels)
        seconds[seed, at] = time.perf_counter() - start
    own, peer = seconds.min(axis=0)
    return [stream.name, f"{len(y) / own:,.0f}", f"{peer / own:.2f}"]
