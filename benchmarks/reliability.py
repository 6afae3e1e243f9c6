"""Over many seeds: whether the accuracy and the rules' intervals are honest, and XOR is found."""

from collections import Counter
from collections.abc import Callable
from itertools import islice, product
from statistics import fmean
from typing import Any, cast

import numpy as np
import pandas as pd
from river.datasets import synth

from benchmarks.report import print_table, with_progress
from benchmarks.streams import noisy_frame, xor3
from tsdt_stream import TSDTClassifier
from tsdt_stream._core.posterior import rate_interval
from tsdt_stream._data.frames import as_frame
from tsdt_stream._tree.routing import route_frame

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


# Each maps uniform features to the probability of an event.
_RISKS: dict[str, Callable[[Any], Any]] = {
    "one step, 3%": lambda f: np.where(f[0] > 0.9, 0.25, 0.004),
    "boxes, 2%": lambda f: np.where(f[0] > 0.7, np.where(f[1] > 0.8, 0.2, 0.02), 0.005),
    "smooth, 4%": lambda f: 1 / (1 + np.exp(7 - 4 * f[0] - 2 * f[1])),
    "smooth, 50%": lambda f: 1 / (1 + np.exp(3 - 4 * f[0] - 2 * f[1])),
}


def cover_rates() -> None:
    pool, lengths = pd.DataFrame(np.random.default_rng(_N_SEEDS).random((_POOL, 6))), _LENGTHS[1:]
    rows = (
        [name, *(_rate_coverage(pool, risk, length) for length in lengths)]
        for name, risk in with_progress(list(_RISKS.items()), "Learning")
    )
    print_table(["stream", *(f"{length:,} rows" for length in lengths)], list(rows))


def _rate_coverage(pool: Any, risk: Callable[[Any], Any], length: int) -> str:
    covered = []
    for seed in range(_N_SEEDS // 2):
        rng, model = np.random.default_rng(seed), TSDTClassifier(seed=seed)
        X = pd.DataFrame(rng.random((length, pool.shape[1])))
        model.learn_many(X, rng.random(length) < risk(X))
        tree = model.tree._flat
        leaf_ids, event = route_frame(as_frame(pool), tree.structure), tree.code_of(True)
        for leaf, truth in pd.Series(risk(pool)).groupby(leaf_ids).mean().items():
            rows = tree.row_counts[cast(int, leaf)]
            low, high = rate_interval(rows[event], rows.sum(), is_chosen=leaf != 0)
            covered.append(low <= truth <= high)
    return f"{fmean(covered):.1%} of {len(covered)}"


def find_xor() -> None:
    sizes: Counter[int] = Counter()
    for seed in with_progress(range(_N_SEEDS), "xor3"):
        model = TSDTClassifier(seed=seed)
        model.learn_many(*_as_frame(xor3(seed), 30_000))
        sizes[model.n_leaves] += 1
    print_table(["leaves on xor3", "seeds"], sorted(sizes.items()))
