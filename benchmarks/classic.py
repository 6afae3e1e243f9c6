"""TSDT as published: the authors' table, the slides' comparison, and speed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from benchmarks.plots import Point, draw_frontiers
from benchmarks.report import print_table, with_progress
from benchmarks.speed import race_on_frames
from benchmarks.tables import one_hot, read_table
from tsdt_stream import ClassicTSDTClassifier, TSDTClassifier
from tsdt_stream._classic.parameters import Variant
from tsdt_stream._engine import compile_kernels

_PENALTIES = (0.1, 0.01, 0.0025, 0.0001)
_N_SEEDS, _SAMPLES = 10, 100
_STREED_DEPTH, _STREED_SECONDS = 6, 60


class Fitted(NamedTuple):
    predict: Callable[[Any], Any]
    n_leaves: int


@dataclass(frozen=True)
class Experiment:
    """One row of the authors' results with Fast-TSDT."""

    table: str
    penalty: float
    iterations: int
    gamma: float
    accuracy: float
    leaves: float

    def read(self, folder: Path) -> tuple[Any, Any]:
        if self.table == "monk1":
            parts = [read_table(folder, f"monk1_{part}") for part in ("train", "test")]
            table = pd.concat(parts, ignore_index=True)
            return one_hot(table.iloc[:, :-1], without="last"), table.iloc[:, -1]
        table = read_table(folder, self.table)
        return table.iloc[:, :-1], table.iloc[:, -1]

    def classic(self, variant: Variant, penalty: float, seed: int, X: Any, y: Any) -> Fitted:
        """The training fold, in its order, again and again as a stream."""
        model = ClassicTSDTClassifier(penalty, list(X), variant, _SAMPLES, self.gamma, seed)
        rows = np.arange(self.iterations * _SAMPLES) % len(X)
        model.learn_many(X.iloc[rows], y.iloc[rows])
        return Fitted(model.predict_many, model.n_leaves)


_EXPERIMENTS = [
    Experiment("monk1", 0.01, 1_000, 0.75, 1.000, 8.0),
    Experiment("monk2_binary", 0.0025, 10_000, 0.75, 0.793, 23.8),
    Experiment("monk3_binary", 0.0025, 10_000, 0.75, 0.902, 18.6),
    Experiment("tic_tac_toe_binary", 0.0025, 20_000, 0.75, 0.855, 15.8),
    Experiment("car_binary", 0.0025, 10_000, 1, 0.940, 10.6),
    Experiment("compas_binary", 0.0025, 10_000, 1, 0.655, 7.4),
]


def reproduce(folder: Path) -> None:
    compile_kernels()
    rows = []
    for row in with_progress(_EXPERIMENTS, "Published rows"):
        X, y = row.read(folder)
        cells = [row.table, row.penalty, f"{row.iterations:,}", row.gamma]
        cells.append(f"{100 * row.accuracy:.1f} ({row.leaves})")
        for variant in ("fast", "tsdt"):
            fits = (partial(row.classic, variant, row.penalty, seed) for seed in range(_N_SEEDS))
            cells.append(_summarise([_cross_validate(fit, X, y) for fit in fits]))
        cells.append(_summarise([_cross_validate(partial(_default, row.penalty), X, y)]))
        rows.append(cells)
    learners = ["published", "Fast-TSDT", "TSDT", "default learner"]
    print_table(["table", "λ", "iterations", "gamma", *learners], rows)


def compare_frontiers(folder: Path, picture: Path) -> None:
    compile_kernels()
    frontiers: dict[str, dict[str, list[Point]]] = {}
    for row in with_progress(_EXPERIMENTS, "Accuracy and time against leaves"):
        X, y = row.read(folder)
        fits: dict[str, list[Callable[[Any, Any], Fitted]]] = {
            "Fast-TSDT": [partial(row.classic, "fast", penalty, 0) for penalty in _PENALTIES],
            "TSDT": [partial(row.classic, "tsdt", penalty, 0) for penalty in _PENALTIES],
            "default learner": [partial(_default, penalty) for penalty in _PENALTIES],
        }
        if find_spec("pystreed"):
            fits["STreeD"] = [partial(_streed, penalty) for penalty in _PENALTIES]
        frontiers[row.table] = {
            learner: [_cross_validate(fit, X, y) for fit in own] for learner, own in fits.items()
        }
    draw_frontiers(frontiers, picture)
    rows = (
        [table, learner, *(_summarise([point]) for point in points)]
        for table, own in frontiers.items()
        for learner, points in own.items()
    )
    print_table(["table", "learner", *(f"λ = {penalty}" for penalty in _PENALTIES)], rows)


def race(folder: Path) -> None:
    compile_kernels()
    rows = []
    for row in _EXPERIMENTS:
        X, y = row.read(folder)
        drawn = np.random.default_rng(0).integers(len(X), size=1_000_000)
        X, y, cells = X.iloc[drawn], y.iloc[drawn], [row.table]
        for nominal, frame_rows in product((None, list(X)), (100_000, 10_000)):
            build = partial(ClassicTSDTClassifier, row.penalty, nominal, gamma=row.gamma)
            rate, _, ratio = race_on_frames(build, X, y, frame_rows)
            cells.append(f"{ratio}x ({rate})")
        rows.append(cells)
    cases = product(("numbers", "categories"), ("100,000", "10,000"))
    print_table(["table", *(f"{kind}, frames of {size}" for kind, size in cases)], rows)


def _default(penalty: float, X: Any, y: Any) -> Fitted:
    """One pass over the training fold, and a last round, so that every row is searched."""
    model = TSDTClassifier(penalty, detect_drift=False, seed=0)
    model.learn_many(X, y)
    model.refine(seconds=0)
    return Fitted(model.predict_many, model.n_leaves)


def _streed(penalty: float, X: Any, y: Any) -> Fitted:
    solver = import_module("pystreed").STreeDClassifier(
        "cost-complex-accuracy", _STREED_DEPTH, cost_complexity=penalty, time_limit=_STREED_SECONDS
    )
    solver.fit(X.to_numpy(), y.to_numpy())
    return Fitted(lambda rows: solver.predict(rows.to_numpy()), solver.get_n_leaves())


def _cross_validate(fit: Callable[[Any, Any], Fitted], X: Any, y: Any) -> Point:
    """Means over the authors' five folds."""
    points = []
    for train, test in KFold(5, shuffle=True, random_state=256).split(X):
        start = time.perf_counter()
        fitted = fit(X.iloc[train], y.iloc[train])
        seconds = time.perf_counter() - start
        is_right = np.asarray(fitted.predict(X.iloc[test])) == y.iloc[test].to_numpy()
        points.append((fitted.n_leaves, 100 * is_right.mean(), seconds))
    return Point(*map(fmean, zip(*points, strict=True)))


def _summarise(points: list[Point]) -> str:
    leaves, accuracy, seconds = map(fmean, zip(*points, strict=True))
    spread = f" ± {stdev(point.accuracy for point in points):.1f}" if len(points) > 1 else ""
    return f"{accuracy:.1f}{spread} ({leaves:.1f}) in {seconds:.2f} s"
