"""Over many seeds: whether the reported accuracy is honest, and whether XOR is always found."""

from collections import Counter
from collections.abc import Callable
from itertools import islice, product
from statistics import fmean
from typing import Any

import pandas as pd
from river.datasets import synth

from benchmarks.report import print_table, with_progress
from benchmarks.streams import noisy_frame, xor3
from tsdt_stream import TSDTClassifier

_POOL, _N_SEEDS = 400_000, 100
_LENGTHS = (500, 5000, 50_000)


def _as_frame(rows: Any, n_rows: int = _POOL) -> tuple[Any, Any]:
    xs, ys = zip(*islice(rows, n_rows), strict=True)
    return pd.DataFrame(xs), pd.Series(ys)


_STEADY: dict[str, Callable[[], tuple[Any, Any]]] = {
    "boxes": lambda: noisy_frame(_POOL, concept="boxes"),
    "curve": lambda: noisy_frame(_POOL, concept="curve"),
    "agrawal": lambda: _as_frame(synth.Agrawal(2, seed=1, perturbation=0.05)),
    "sea": lambda: _as_frame(synth.SEA(0, noise=0.1, seed=1)),
    "led": lambda: _as_frame(synth.LED(seed=1, noise_percentage=0.1)),
    "xor3": lambda: _as_frame(xor3(seed=1)),
}


def calibrate() -> None:
    """Each stream is drawn at random from a large pool, on which the true accuracy is exact."""
    pools = {name: make() for name, make in with_progress(list(_STEADY.items()), "Generating")}
    cells = {
        (name, length): _coverage(*pools[name], length)
        for name, length in with_progress(list(product(pools, _LENGTHS)), "Learning")
    }
    rows = ([name, *(cells[name, length] for length in _LENGTHS)] for name in pools)
    print_table(["stream", *(f"{length:,} rows" for length in _LENGTHS)], rows)


def _coverage(X: Any, y: Any, length: int) -> str:
    n_covered, stds = 0, []
    for seed in range(_N_SEEDS):
        model, sample = TSDTClassifier(seed=seed), X.sample(length, replace=True, random_state=seed)
        model.learn_many(sample, y[sample.index])
        truth, reported = (model.predict_many(X) == y).mean(), model.to_dict()["accuracy"]
        n_covered += abs(truth - reported["mean"]) <= 2 * reported["std"]
        stds.append(reported["std"])
    return f"{n_covered} (± {200 * fmean(stds):.1f})"


def find_xor() -> None:
    sizes: Counter[int] = Counter()
    for seed in with_progress(range(_N_SEEDS), "xor3"):
        model = TSDTClassifier(seed=seed)
        model.learn_many(*_as_frame(xor3(seed), 30_000))
        sizes[model.n_leaves] += 1
    print_table(["leaves on xor3", "seeds"], sorted(sizes.items()))
