"""Labels that come late: each learner's scores when it answers 0, 50 and 500 rows ahead."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from river import tree
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeClassifier

from benchmarks import rare, regression
from benchmarks.learners import HAT, OURS, REFIT, refits
from benchmarks.report import print_table, with_progress
from benchmarks.streams import Stream, find_streams
from tsdt_stream import TSDTClassifier, TSDTRegressor
from tsdt_stream._engine import compile_kernels

DELAYS = (0, 50, 500)
NAMES = ("elec2", "weather", "flights", "late_flights", "bikes", "moving_squares", "outdoor")
_MOST_ROWS, _FEWEST_UNSCORED, _CLIP = 60_000, 520, 1e-3
_MOST_CLASSES, _SKEWED_SHARE, _SHORT_WINDOW = 64, 0.75, 2000

# By delay, and then by row: the answer, and the probability of the row's own label.
Answers = dict[int, list[tuple[Any, float]]]


class Score(NamedTuple):
    fit: float  # the accuracy in percent, or R²
    log_loss: float


def compare(folder: Path | None, only: Sequence[str] | None) -> None:
    compile_kernels()
    runners: dict[str, Callable[[Stream], Answers]] = {
        OURS: lambda stream: streamed(ours(stream), stream, DELAYS),
        f"{OURS}, told the delay": lambda stream: {
            delay: streamed(ours(stream, label_delay=delay), stream, [delay])[delay]
            for delay in DELAYS
        },
        f"{OURS}, no drift": lambda own: streamed(ours(own, detect_drift=False), own, DELAYS),
        HAT: lambda stream: streamed(_adaptive_tree(stream), stream, DELAYS),
        REFIT: partial(_refitted, _cart, _MOST_ROWS),
        f"{REFIT}, {_SHORT_WINDOW:,} rows": partial(_refitted, _cart, _SHORT_WINDOW),
    }
    if find_spec("lightgbm"):
        runners["LightGBM"] = partial(_refitted, _boosted, _MOST_ROWS)
    streams = [
        cut(own) for own in find_streams(folder, only or (NAMES if folder else ["sea_drift"]))
    ]
    rows = [
        [stream.name, name, *(_cell(score(stream, own)) for own in runners[name](stream).values())]
        for stream, name in with_progress(list(product(streams, runners)), "Learning")
    ]
    print("Accuracy in percent and log loss, or R²:\n")
    print_table(["stream", "learner", *(f"delay {delay}" for delay in DELAYS)], rows)
    print("Accuracy at delay 0, with the last label as a feature:\n")
    rows = []
    for stream in (own for own in streams if not _is_regression(own)):
        both = (stream, _with_last_label(stream))
        scores = (score(own, streamed(model := ours(own), own, [0])[0]) for own in both)
        rows.append([stream.name, *(f"{own.fit:.1f}" for own in scores), model.n_leaves])
    print_table(["stream", "without it", "with it", "leaves"], rows)


def cut(stream: Stream, n_rows: int = _MOST_ROWS) -> Stream:
    return replace(stream, rows=stream.rows[:n_rows])


def ours(stream: Stream, **parameters: Any) -> Any:
    kind = TSDTRegressor if _is_regression(stream) else TSDTClassifier
    return kind(nominal_attributes=stream.nominal, seed=0, **parameters)


def streamed(model: Any, stream: Stream, delays: Sequence[int]) -> Answers:
    """A learner sees the same labels in the same order at any delay, so one pass measures all."""
    rows, first, has_classes = stream.rows, _first_scored(stream), not _is_regression(stream)
    answers: Answers = {delay: [] for delay in delays}
    for n_learnt, row in enumerate(rows, 1):
        model.learn_one(*row)
        for delay in delays:
            if first <= n_learnt + delay < len(rows):
                x, y = rows[n_learnt + delay]
                chance = model.predict_proba_one(x).get(y, 0.0) if has_classes else np.nan
                answers[delay].append((model.predict_one(x), chance))
    return answers


def score(stream: Stream, answers: list[tuple[Any, float]]) -> Score:
    (given, chances), labels = (
        zip(*answers, strict=True),
        [y for _, y in stream.rows[-len(answers) :]],
    )
    if _is_regression(stream):
        return Score(r2_score(labels, given), np.nan)
    hits = np.array(given, object) == np.array(labels, object)
    return Score(100 * hits.mean(), -np.log(np.clip(chances, _CLIP, None)).mean())


def _cell(own: Score) -> str:
    return f"{own.fit:.3f}" if np.isnan(own.log_loss) else f"{own.fit:.1f}, {own.log_loss:.3f}"


def _is_regression(stream: Stream) -> bool:
    return len({y for _, y in stream.rows}) > _MOST_CLASSES


def _first_scored(stream: Stream) -> int:
    return max(len(stream.rows) // 10, _FEWEST_UNSCORED)


def _with_last_label(stream: Stream) -> Stream:
    before = [None, *(str(y) for _, y in stream.rows)]
    rows = [(x | {"last": last}, y) for (x, y), last in zip(stream.rows, before, strict=False)]
    return replace(stream, rows=rows)


def _adaptive_tree(stream: Stream) -> Any:
    given: Any = {"nominal_attributes": stream.nominal or None, "seed": 0}
    if _is_regression(stream):
        return tree.HoeffdingAdaptiveTreeRegressor(leaf_prediction="mean", **given)
    return tree.HoeffdingAdaptiveTreeClassifier(**given)


def _refitted(build: Callable[[Stream, Any], Any], length: int, stream: Stream) -> Answers:
    table, y = stream.as_table()
    X = pd.get_dummies(table).to_numpy(float)
    answers: Answers = {delay: [] for delay in DELAYS}
    for known, coming in refits(len(y), _FEWEST_UNSCORED - max(DELAYS), length):
        model = build(stream, y[known]).fit(X[known], y[known])
        for delay in DELAYS:
            rows = slice(max(coming.start + delay, _first_scored(stream)), coming.stop + delay)
            if len(y[rows]):
                answers[delay] += zip(
                    model.predict(X[rows]), _chances(model, X[rows], y[rows]), strict=True
                )
    return answers


def _chances(model: Any, X: Any, y: Any) -> Any:
    if not hasattr(model, "classes_"):
        return np.full(len(y), np.nan)
    proba = model.predict_proba(X)[:, : len(model.classes_)]
    return (proba * (y[:, None] == model.classes_)).sum(axis=1)


def _cart(stream: Stream, y: Any) -> Any:
    """As in the other suites. That of rare events serves where one class is most of the rows."""
    if _is_regression(stream):
        return regression.cart(y)
    if pd.Series([label for _, label in stream.rows]).value_counts(True).max() > _SKEWED_SHARE:
        return rare.cart(len(y))
    return DecisionTreeClassifier(ccp_alpha=max(0.0005, 2 / len(y)), random_state=0)


def _boosted(stream: Stream, y: Any) -> Any:
    return regression.boosted(y) if _is_regression(stream) else rare.boosted(len(y))
