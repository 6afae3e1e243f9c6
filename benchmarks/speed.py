"""Speed on a million rows beside River's Rust tree, and growth with the input."""

import gc
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

from river.tree import HoeffdingTreeClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.learners import runs_in_rust
from benchmarks.report import print_table, with_progress
from benchmarks.streams import CONCEPTS, Row, noisy_frame
from benchmarks.trial import watching_memory
from tsdt_stream import TSDTClassifier
from tsdt_stream._engine import compile_kernels

Build = Callable[..., Any]
Task = Callable[[Any], None]  # for a model

_MILLION, _FRAME_ROWS, _WINDOW, _REPEATS = 1_000_000, 10_000, 65_536, 5


def race() -> None:
    compile_kernels()
    print_table(
        ["concept", "task", "TSDT rows/s", "Rust HT rows/s", "ratio"],
        [row for concept in CONCEPTS for row in _race_on(concept)],
    )


def race_on_frames(build: Build, X: Any, y: Any, frame_rows: int = _FRAME_ROWS) -> list[str]:
    """Our `learn_many` beside the Rust tree's `learn_one`: both rates, and their ratio."""
    own, peer = partial(_learn_frames, _frames(X, y, frame_rows)), partial(_learn, _rows(X, y))
    return _race(build, own, peer, len(X))


def _race(build: Build, own_task: Task, peer_task: Task, n_rows: int) -> list[str]:
    gc.freeze()  # or the collector would walk the rows, at the learners' expense
    own, peer = [], []
    for seed in with_progress(range(_REPEATS), "Racing"):
        model, hoeffding = build(seed=seed), HoeffdingTreeClassifier()
        own.append(_seconds(partial(own_task, model)))
        peer.append(_seconds(partial(peer_task, hoeffding)))
        if not runs_in_rust(hoeffding):
            raise RuntimeError("River's tree did not run in Rust")
    ratio = median(theirs / mine for mine, theirs in zip(own, peer, strict=True))
    return [*(f"{n_rows / median(seconds):,.0f}" for seconds in (own, peer)), f"{ratio:.2f}"]


def _race_on(concept: str) -> list[list[str]]:
    X, y = noisy_frame(_MILLION, concept=concept)
    rows = _rows(X, y)
    in_turn = partial(_test_then_train, rows)
    scoring = partial(_score_then_train, rows)
    table = [
        [
            concept,
            "`predict_proba_one`, `learn_one`",
            *_race(TSDTClassifier, scoring, scoring, len(X)),
        ],
        [concept, "`predict_one`, `learn_one`", *_race(TSDTClassifier, in_turn, in_turn, len(X))],
        [concept, "`learn_many`; HT `learn_one`", *race_on_frames(TSDTClassifier, X, y)],
    ]
    model = TSDTClassifier(seed=0)
    longest = max(_seconds(partial(model.learn_one, x, label)) for x, label in rows)
    return [*table, [concept, "the longest `learn_one`", f"{longest * 1e3:.0f} ms", "", ""]]


def race_in_scoring() -> None:
    rows = []
    for concept in CONCEPTS:
        (X, y), model = noisy_frame(_MILLION, concept=concept), TSDTClassifier(seed=0)
        model.learn_many(X[:_WINDOW], y[:_WINDOW])
        cart = DecisionTreeClassifier(max_leaf_nodes=model.n_leaves).fit(X[:_WINDOW], y[:_WINDOW])
        pairs = (model.predict_many, cart.predict), (model.predict_proba_many, cart.predict_proba)
        for n_rows in with_progress((1000, 100_000, _MILLION), concept):
            ratios = (_speed_over_peer(*pair, X[:n_rows]) for pair in pairs)
            rows.append([concept, model.n_leaves, f"{n_rows:,}", *ratios])
    print_table(["concept", "leaves", "rows", "`predict_many`", "`predict_proba_many`"], rows)


def _speed_over_peer(own: Callable[[Any], Any], peer: Callable[[Any], Any], X: Any) -> str:
    ratios = (_seconds(partial(peer, X)) / _seconds(partial(own, X)) for _ in range(3 * _REPEATS))
    return f"{median(ratios):.2f}"


def growth() -> None:
    compile_kernels()
    model, peaks = TSDTClassifier(seed=0), []
    _learn_frames([noisy_frame(_FRAME_ROWS)], TSDTClassifier())  # loads what frames need
    with watching_memory() as memory:
        for block in with_progress(range(10 * _MILLION // _FRAME_ROWS), "Ten million rows"):
            model.learn_many(*noisy_frame(_FRAME_ROWS, seed=block))
            if (block + 1) * _FRAME_ROWS in (_MILLION, 3 * _MILLION, 10 * _MILLION):
                peaks.append([f"{(block + 1) * _FRAME_ROWS:,}", f"{max(memory):.1f}"])
    print_table(["rows", "peak MiB"], peaks)

    streams = {
        (n_features, n_classes): _frames(
            *noisy_frame(_MILLION, n_features=n_features, n_classes=n_classes)
        )
        for n_features, n_classes in [(10, 2), (100, 2), (10, 20)]
    }
    runs: dict[tuple[int, int], list[float]] = {shape: [] for shape in streams}
    for seed in with_progress(range(_REPEATS), "Wider streams"):
        for shape, frames in streams.items():  # in turn, so that a slow spell falls on them all
            runs[shape].append(_seconds(partial(_learn_frames, frames, TSDTClassifier(seed=seed))))
    times = {shape: median(seconds) for shape, seconds in runs.items()}
    rows = ([*shape, f"{t:.2f}", f"{t / times[10, 2]:.1f}"] for shape, t in times.items())
    print_table(["features", "classes", "seconds per million rows", "ratio"], rows)


def _rows(X: Any, y: Any) -> list[Row]:
    return list(zip(X.to_dict("records"), y.tolist(), strict=True))


def _frames(X: Any, y: Any, n_rows: int = _FRAME_ROWS) -> list[tuple[Any, Any]]:
    return [(X.iloc[at : at + n_rows], y.iloc[at : at + n_rows]) for at in range(0, len(X), n_rows)]


def _test_then_train(rows: list[Row], model: Any) -> None:
    for x, y in rows:
        model.predict_one(x)
        model.learn_one(x, y)


def _score_then_train(rows: list[Row], model: Any) -> None:
    for x, y in rows:
        model.predict_proba_one(x)
        model.learn_one(x, y)


def _learn(rows: list[Row], model: Any) -> None:
    for x, y in rows:
        model.learn_one(x, y)


def _learn_frames(frames: list[tuple[Any, Any]], model: Any) -> None:
    for X, y in frames:
        model.learn_many(X, y)


def _seconds(task: Callable[[], object]) -> float:
    start = time.perf_counter()
    task()
    return time.perf_counter() - start
