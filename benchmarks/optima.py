"""The time that `refine` takes to reach optima proven by Branches (arXiv 2406.02175)."""

import time
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any, Literal

import pandas as pd

from benchmarks.report import print_table, with_progress
from benchmarks.tables import one_hot, read_table
from tsdt_stream import TSDTClassifier
from tsdt_stream._engine import compile_kernels

_SECONDS, _SLICE, _N_SEEDS = 5.0, 0.005, 5
_ROUNDING = 0.00005  # of the published values
_STREED_SECONDS = 60


@dataclass(frozen=True)
class Problem:
    table: str
    form: Literal["binary", "without first", "without last", "multiway"]
    penalty: float
    optimum: float

    def read(self, folder: Path) -> tuple[Any, Any]:
        table = read_table(folder, self.table).sample(frac=1, random_state=0)
        X, y = table.iloc[:, :-1], table.iloc[:, -1]
        if self.form == "multiway":
            return X.astype(str), y
        if self.form != "binary":
            X = one_hot(X, without="first" if self.form == "without first" else "last")
        return X, y


_PROBLEMS = [
    Problem("tic_tac_toe_binary", "binary", 0.005, 0.8507),
    Problem("monk2_train", "without first", 0.001, 0.9330),
    Problem("monk1_train", "without last", 0.01, 0.9300),
    Problem("monk1_train", "multiway", 0.01, 0.9000),
    Problem("car", "multiway", 0.005, 0.8125),
    Problem("nursery", "multiway", 0.01, 0.8221),
]


def reach_optima(folder: Path) -> None:
    compile_kernels()
    rows = []
    for problem in with_progress(_PROBLEMS, "Searching"):
        X, y = problem.read(folder)
        runs = [_search(problem, X, y, seed) for seed in range(_N_SEEDS)]
        values, to_reach, to_prove = zip(*runs, strict=True)
        has_peer = problem.form != "multiway" and find_spec("pystreed")
        rows.append(
            [
                f"{problem.table}, {problem.form}",
                problem.penalty,
                f"{problem.optimum:.4f}",
                f"{min(values):.4f}",
                f"{median(to_reach):.2f} ({max(to_reach):.2f})",
                f"{median(to_prove):.2f}" if median(to_prove) < _SECONDS * 2 else "no",
                _solve_with_streed(problem, X, y) if has_peer else "",
            ]
        )
    header = ["table", "λ", "optimum", "ours", "reached in s (worst)", "proven in s", "STreeD"]
    print_table(header, rows)


def _search(problem: Problem, X: Any, y: Any, seed: int) -> tuple[float, float, float]:
    """The value after 5 s of `refine`, and the seconds to reach and to prove, learning included."""
    model = TSDTClassifier(problem.penalty, caution=0, detect_drift=False, seed=seed)
    start, to_reach = time.perf_counter(), float("inf")
    model.learn_many(X, y)
    deadline = time.perf_counter() + _SECONDS
    while _value(model) < problem.optimum - _ROUNDING and time.perf_counter() < deadline:
        model.refine(_SLICE)
    if _value(model) >= problem.optimum - _ROUNDING:
        to_reach = time.perf_counter() - start
    model.refine(max(deadline - time.perf_counter(), 0))
    to_prove = time.perf_counter() - start if model.summary["optimal"] else float("inf")
    return _value(model), to_reach, to_prove


def _value(model: TSDTClassifier) -> float:
    def hits(node: dict[str, Any]) -> Any:
        return sum(map(hits, node["children"])) if "children" in node else max(node["counts"])

    tree = model.to_dict()
    return float(hits(tree["root"]) / tree["n_seen"] - tree["split_penalty"] * tree["n_splits"])


def _solve_with_streed(problem: Problem, X: Any, y: Any) -> str:
    """STreeD needs a limit on depth. It gets the lowest that admits the optimum, free of charge."""
    values, labels = X.to_numpy(), pd.factorize(y)[0]
    for depth in range(1, X.shape[1] + 1):
        solver = import_module("pystreed").STreeDClassifier(
            "cost-complex-accuracy",
            depth,
            cost_complexity=problem.penalty,
            time_limit=_STREED_SECONDS,
        )
        start = time.perf_counter()
        solver.fit(values, labels)
        seconds = time.perf_counter() - start
        accuracy = (solver.predict(values) == labels).mean()
        value = accuracy - problem.penalty * (solver.get_n_leaves() - 1)
        if value >= problem.optimum - _ROUNDING or seconds >= _STREED_SECONDS:
            break
    return f"{value:.4f} in {seconds:.2f} s at depth {depth}"
