"""The streams that learners are compared on: River's, generated ones, and any CSV files."""

import random
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from river import datasets
from river.datasets import synth

Row = tuple[dict[Any, Any], Any]


@dataclass(frozen=True)
class Stream:
    name: str
    rows: list[Row]
    nominal: list[Any]  # every categorical feature, since the peers must be told
    is_file: bool = False

    def as_table(self) -> tuple[pd.DataFrame, Any]:
        xs, ys = zip(*self.rows, strict=True)
        return pd.DataFrame(xs), np.array(ys)


def load_streams(folder: Path | None, only: Collection[str] | None) -> list[Stream]:
    """The built-in streams and the folder's, or only those named."""
    loaders = {name: partial(_generate, name) for name in _SOURCES}
    loaders |= {
        _name(path): partial(read_stream, path) for path in (_files(folder) if folder else ())
    }
    if unknown := set(only or ()) - set(loaders):
        raise SystemExit(f"no stream is named {min(unknown)}; there are {', '.join(loaders)}")
    return [load() for name, load in loaders.items() if not only or name in only]


def find_streams(folder: Path | None, names: Collection[str]) -> list[Stream]:
    """The built-in streams of these names, or the files anywhere under a folder."""
    paths = {_name(path): path for path in (folder.rglob("*.csv*") if folder else ())}
    if unknown := set(names) - {*paths, *_SOURCES}:
        raise SystemExit(f"no stream is named {min(unknown)}")
    return [read_stream(paths[name]) if name in paths else _generate(name) for name in names]


def read_folder(folder: Path) -> list[Stream]:
    return list(map(read_stream, _files(folder)))


def _files(folder: Path) -> list[Path]:
    if files := sorted([*folder.glob("*.csv"), *folder.glob("*.csv.gz")]):
        return files
    raise SystemExit(f"there is no CSV file in {folder}")


def _name(path: Path) -> str:
    return path.name.removesuffix(".gz").removesuffix(".csv")


def read_stream(path: Path) -> Stream:
    """A CSV file with a header, the label last, and missing values empty.

    Columns of text are categorical, as are numbers if all are 0 or 1, which suits the peers. A time
    `at` gives its hour and weekday, and `known_at` is left out.
    """
    table = pd.read_csv(path, keep_default_na=False, na_values=[""], low_memory=False)
    if "at" in table:
        times = pd.to_datetime(table.pop("at")).dt
        table = table.drop(columns="known_at", errors="ignore")
        table.insert(0, "hour", times.hour + times.minute / 60)
        table.insert(1, "weekday", times.day_of_week)
    features, labels = table.iloc[:, :-1], table.iloc[:, -1].tolist()
    xs = [{k: v for k, v in x.items() if v == v} for x in features.to_dict("records")]
    numeric = features.select_dtypes("number")
    is_binary = bool(numeric.isin([0, 1]).all(axis=None))
    nominal = [name for name in features if is_binary or name not in numeric]
    return Stream(_name(path), list(zip(xs, labels, strict=True)), nominal, is_file=True)


def xor3(seed: int) -> Iterator[Row]:
    """The parity of 3 bits in 10, with a decoy that agrees with it 70% of the time, and noise."""
    rng = random.Random(seed)
    while True:
        x = {f"bit{i}": rng.randrange(2) for i in range(10)}
        parity = x["bit0"] ^ x["bit1"] ^ x["bit2"]
        yield x | {"decoy": parity ^ (rng.random() < 0.3)}, parity ^ (rng.random() < 0.1)


# Each maps uniform features to a score from 0 to 1. A tree can fit boxes, but never a curve.
CONCEPTS: dict[str, Callable[[Any], Any]] = {
    "boxes": lambda f: np.where(f[0] > 0.5, np.where(f[1] > 0.3, f[2], 0.2), 1 - f[3] ** 2),
    "curve": lambda f: (f[0] + f[1] * f[2] + 0.5 * (f[3] > 0.5)) / 2,
}


def noisy_frame(
    n_rows: int, *, concept: str = "curve", n_features: int = 10, n_classes: int = 2, seed: int = 0
) -> tuple[pd.DataFrame, "pd.Series[int]"]:
    """Uniform features, of which four decide the class, with 5% of the labels changed."""
    rng = np.random.default_rng(seed)
    values = rng.random((n_rows, n_features))
    labels = np.minimum(CONCEPTS[concept](values.T) * n_classes, n_classes - 1).astype(int)
    labels += (rng.random(n_rows) < 0.05) * rng.integers(1, n_classes, n_rows)
    names = [f"f{i}" for i in range(n_features)]
    return pd.DataFrame(values, columns=names), pd.Series(labels % n_classes)


def _in_turn(make: Callable[[int], Iterable[Row]], concepts: list[int], each: int) -> Iterable[Row]:
    return chain.from_iterable(islice(make(concept), each) for concept in concepts)


_AGRAWAL_NOMINAL = ["elevel", "car", "zipcode"]
_SOURCES: dict[str, tuple[Callable[[], Any], list[Any]]] = {
    "phishing": (datasets.Phishing, []),
    "bananas": (datasets.Bananas, []),
    "segments": (datasets.ImageSegments, []),
    "agrawal": (lambda: synth.Agrawal(2, seed=1, perturbation=0.05).take(50_000), _AGRAWAL_NOMINAL),
    "agrawal_drift": (
        lambda: _in_turn(lambda n: synth.Agrawal(n, seed=n), [0, 2, 4, 1], 15_000),
        _AGRAWAL_NOMINAL,
    ),
    "sea_drift": (
        lambda: _in_turn(lambda n: synth.SEA(n, noise=0.1, seed=n), [0, 2, 3, 1], 12_500),
        [],
    ),
    "led": (
        lambda: synth.LED(seed=1, noise_percentage=0.1, irrelevant_features=True).take(30_000),
        list(range(24)),
    ),
    "waveform": (lambda: synth.Waveform(seed=1).take(20_000), []),
    "xor3": (lambda: islice(xor3(seed=1), 30_000), []),
}


def _generate(name: str) -> Stream:
    source, nominal = _SOURCES[name]
    return Stream(name, list(source()), nominal)
