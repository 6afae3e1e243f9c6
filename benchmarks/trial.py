"""One learner on one stream, test-then-train."""

import gc
import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from threading import Event, Thread

import psutil
from river import evaluate, metrics

from benchmarks import learners
from benchmarks.streams import Stream
from tsdt_stream._engine import compile_kernels

_CURVE_POINTS = 50


@dataclass(frozen=True)
class Result:
    accuracy: float  # in percent
    leaves: float
    rows_per_second: float
    rust: bool
    curve: list[tuple[int, float]]  # the accuracy so far, by rows seen
    peak_mib: float = float("nan")


def run_trial(build: learners.Build, stream: Stream) -> Result:
    model, metric = build(stream), metrics.Accuracy()
    step = max(len(stream.rows) // _CURVE_POINTS, 1)
    start = time.perf_counter()
    # This is `progressive_val_score`, with its checkpoints handed over instead of printed.
    checkpoints = evaluate.iter_progressive_val_score(stream.rows, model, metric, step=step)
    curve = [(checkpoint["Step"], 100 * metric.get()) for checkpoint in checkpoints]
    rate = len(stream.rows) / (time.perf_counter() - start)
    n_leaves = getattr(model, "n_leaves", float("nan"))  # A forest has no one size.
    return Result(100 * metric.get(), n_leaves, rate, learners.runs_in_rust(model), curve)


def run_isolated_trial(learner: str, stream: Stream) -> Result:
    """In a process of its own, whose growth is then the learner's memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure, learner, stream).result()


def _measure(learner: str, stream: Stream) -> Result:
    build = learners.ALL[learner]
    if learner in (learners.OURS, learners.GREEDY):
        compile_kernels()
    run_trial(build, replace(stream, rows=stream.rows[:100]))  # loads what is loaded on first use
    gc.freeze()  # or the collector would walk the stream's rows, at the learner's expense
    with watching_memory() as growth:
        result = run_trial(build, stream)
    return replace(result, peak_mib=max(growth))


@contextmanager
def watching_memory() -> Iterator[list[float]]:
    """A list that fills with the growth of resident memory, in MiB, every 20 ms."""
    process, done = psutil.Process(), Event()
    before, growth = process.memory_info().rss, [0.0]

    def watch() -> None:
        while not done.is_set():
            done.wait(0.02)
            growth.append((process.memory_info().rss - before) / 2**20)

    watcher = Thread(target=watch)
    watcher.start()
    try:
        yield growth
    finally:
        done.set()
        watcher.join()
