"""After an interrupt at any point, a model is exactly the one that a prefix of its rows gives."""

import os
import random
import signal
import sys
import threading
from contextlib import contextmanager
from functools import cache, partial

import pandas as pd
import pytest

from tests.streams import feed, mixed
from tsdt_stream import ClassicTSDTClassifier, TSDTClassifier

ROWS = mixed(420)
# Features come and go, so that a small model has to forget some.
SPARSE = [(x | {f"word{row // 9}": 1.0}, y) for row, (x, y) in enumerate(ROWS)]
CASES = {
    "default": (partial(TSDTClassifier, seed=0, window_size=64), ROWS),
    "forgetting": (partial(TSDTClassifier, seed=0, max_size=0.25), SPARSE),
    "classic": (partial(ClassicTSDTClassifier, seed=0, samples_per_iteration=20), ROWS),
}


@contextmanager
def interrupt_at(n_lines):
    """Raise once the library has run this many lines. Gives a list that holds the count."""
    count = [0]

    def trace(frame, event, _argument):
        if "tsdt_stream" not in frame.f_code.co_filename:
            return None
        count[0] += event == "line"
        if count[0] == n_lines:
            raise KeyboardInterrupt
        return trace

    sys.settrace(trace)
    try:
        yield count
    finally:
        sys.settrace(None)


def by_row(model, rows, done):
    for x, y in rows:
        if len(done) % 5 == 0:
            model.predict_proba_one(x)
        model.learn_one(x, y)
        done.append(y)


def by_frame(model, rows, _done):
    model.learn_many(pd.DataFrame([x for x, _ in rows], dtype=object), [y for _, y in rows])


def reopened(model, folder):
    model.save(folder / "model")
    return type(model).load(folder / "model")


@cache
def unbroken(case, n_rows):
    new, rows = CASES[case]
    return feed(new(), rows[:n_rows]).to_dict()


@pytest.mark.parametrize("learn", [by_row, by_frame])
@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_an_injected_interrupt_leaves_a_prefix(case, learn, tmp_path):
    new, rows = CASES[case]
    learn(new(), rows, [])  # This fills the caches, so that every later run takes the same lines.
    model = new()
    with interrupt_at(-1) as count:
        learn(model, rows, [])
    n_points = int(os.environ.get("INTERRUPTS", "20"))
    for point in random.Random(0).sample(range(1, count[0]), n_points):
        model, done = new(), []
        with pytest.raises(KeyboardInterrupt), interrupt_at(point):
            learn(model, rows, done)
        if point % 2:
            model = reopened(model, tmp_path)
        n_seen = model._engine.n_seen
        assert n_seen >= len(done), point
        if point % 3:
            assert model.to_dict() == unbroken(case, n_seen), point
        assert feed(model, rows[n_seen:]).to_dict() == unbroken(case, len(rows)), point


def test_an_interrupted_refinement_leaves_the_model_as_it_was(tmp_path):
    new, rows = CASES["default"]
    for point in range(10, 400, 13):
        model = feed(new(), rows[:200])
        with pytest.raises(KeyboardInterrupt), interrupt_at(point):
            model.refine(0)
        assert feed(reopened(model, tmp_path), rows[200:]).to_dict() == unbroken("default", 420)


@pytest.mark.parametrize("learn", [by_row, by_frame])
@pytest.mark.slow
def test_real_signals_leave_a_file_that_opens(learn, tmp_path):
    rows, rng = mixed(2000), random.Random(0)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    learn(TSDTClassifier(window_size=500), rows, [])
    for _ in range(20):
        model = TSDTClassifier(seed=0, window_size=500)
        timer = threading.Timer(rng.uniform(0.005, 0.1), os.kill, (os.getpid(), signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            timer.start()
            while True:
                learn(model, rows, [])
        timer.join()
        loaded = reopened(model, tmp_path)
        n_seen = loaded.summary["n_seen"]
        prefix = (rows * (1 + n_seen // len(rows)))[:n_seen]
        assert loaded.to_dict() == feed(model.clone(), prefix).to_dict()
    signal.signal(signal.SIGINT, previous)
