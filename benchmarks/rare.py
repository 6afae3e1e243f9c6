"""Streams in which the last column is 1 for a rare event: ranking, log loss, size and cost."""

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
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from benchmarks import learners
from benchmarks.report import figure, print_table, with_progress
from benchmarks.streams import Stream, read_folder
from tsdt_stream import TSDTClassifier
from tsdt_stream._engine import compile_kernels

_FIRST_SCORED, _CLIP = 100, 1e-6
_MISS_COST, _LEARNT_SHARE = 20, 0.7


class Run(NamedTuple):
    risks: Any  # by row, given before its label was seen
    leaves: float
    rows_per_second: float = math.nan


class Result(NamedTuple):
    auc: float
    average_precision: float
    skill: float
    leaves: float
    rows_per_second: float


def compare(folder: Path, *, forests: bool) -> None:
    compile_kernels()
    names = [learners.OURS, learners.HOEFFDING, learners.HAT, *(learners.FOREST if forests else ())]
    runners: dict[str, Callable[[Stream], Run]] = {
        name: partial(_streamed, learners.ALL[name]) for name in names
    }
    runners[learners.REFIT] = partial(_refitted, cart)
    if forests and find_spec("lightgbm"):
        runners["LightGBM"] = partial(_refitted, boosted)
    streams = read_folder(folder)
    results: dict[str, list[Result]] = {name: [] for name in runners}
    for stream, name in with_progress(list(product(streams, runners)), "Learning"):
        results[name].append(_score(stream, runners[name](stream)))

    print("ROC AUC, log-loss skill, and leaves:\n")
    cells = (map(_cell, own) for own in results.values())
    print_table(["stream", *results], zip((s.name for s in streams), *cells, strict=True))
    header = ["learner", "ROC AUC", "average precision", "skill", "leaves ÷ refit", "speed ÷ HAT"]
    print_table(header, ([name, *_sum_up(results, name)] for name in results))
    print(f"The cost of 1,000 later rows, where a miss costs {_MISS_COST} and a false alarm 1:\n")
    rows = ([stream.name, *(f"{cost:.0f}" for cost in _later_costs(stream))] for stream in streams)
    print_table(["stream", "TSDT", "weighted CART", "the cheaper constant"], rows)


def _cell(result: Result) -> str:
    return f"{result.auc:.3f}, {result.skill:.2f} ({figure(result.leaves, '.0f')})"


def _sum_up(results: dict[str, list[Result]], name: str) -> list[str]:
    own, refit, hat = results[name], results[learners.REFIT], results[learners.HAT]
    size = geometric_mean(a.leaves / b.leaves for a, b in zip(own, refit, strict=True))
    speed = geometric_mean(a[-1] / b[-1] for a, b in zip(own, hat, strict=True))
    means = (f"{fmean(result[at] for result in own):.3f}" for at in range(3))
    return [*means, figure(size, ".2f"), figure(speed, ".1f")]


def _score(stream: Stream, run: Run) -> Result:
    y = np.array([label for _, label in stream.rows])[_FIRST_SCORED:]
    risks = np.clip(run.risks[_FIRST_SCORED:], _CLIP, 1 - _CLIP)
    skill = 1 - log_loss(y, risks) / log_loss(y, np.full(len(y), y.mean()))
    return Result(roc_auc_score(y, risks), average_precision_score(y, risks), skill, *run[1:])


def _streamed(build: learners.Build, stream: Stream) -> Run:
    model, risks, start = build(stream), [], time.perf_counter()
    for x, y in stream.rows:
        risks.append(model.predict_proba_one(x).get(1, 0.0))
        model.learn_one(x, y)
    rate = len(risks) / (time.perf_counter() - start)
    return Run(risks, getattr(model, "n_leaves", math.nan), rate)


def _refitted(build: Callable[[int], Any], stream: Stream) -> Run:
    table, y = stream.as_table()
    X, risks = pd.get_dummies(table).to_numpy(float), np.zeros(len(y))
    for known, coming in learners.refits(len(y), _FIRST_SCORED):
        if y[known].any():
            model = build(len(y[known])).fit(X[known], y[known])
            risks[coming] = model.predict_proba(X[coming])[:, 1]
    return Run(risks, model.get_n_leaves() if hasattr(model, "tree_") else math.nan)


def cart(n_rows: int, **parameters: Any) -> Any:
    return DecisionTreeClassifier(
        criterion="entropy", min_samples_leaf=20, ccp_alpha=8 / n_rows, random_state=0, **parameters
    )


def boosted(_n_rows: int) -> Any:
    return import_module("lightgbm").LGBMClassifier(
        num_leaves=8, learning_rate=0.05, reg_lambda=5, n_jobs=1, verbose=-1
    )


def _later_costs(stream: Stream) -> list[float]:
    X, y = stream.as_table()
    stop, numbers = int(_LEARNT_SHARE * len(y)), pd.get_dummies(X).to_numpy(float)
    model = TSDTClassifier(nominal_attributes=stream.nominal, class_costs={1: _MISS_COST}, seed=0)
    model.learn_many(X[:stop], y[:stop])
    weighted = cart(stop, class_weight={1: _MISS_COST}).fit(numbers[:stop], y[:stop])

    def cost(flags: Any) -> float:
        return float(1000 * np.mean((flags != y[stop:]) * np.where(y[stop:], _MISS_COST, 1)))

    own, peer = model.predict_many(X[stop:]).to_numpy(), weighted.predict(numbers[stop:])
    return [cost(own), cost(peer), min(cost(0), cost(1))]
