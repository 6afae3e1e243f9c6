"""Sends one model a long stream with drift, and checks that its memory, rate and disk stay flat."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import typer

from benchmarks.report import print_table, with_progress
from loadtests.servers import Server, serving
from loadtests.watching import resident_mib
from tsdt_stream.client import Client, Model

_BATCH, _CONCEPT, _N_PARTS, _N_PREDICTED = 10_000, 1_000_000, 10, 20  # rows, but for the parts
_DECISION_SECONDS = 10
_MOST_GROWTH = 1.25  # from the first half of the parts to the second, on a noisy machine


class Part(NamedTuple):
    """Its rate, its peaks, and the model at its end."""

    rate: float
    memory_mib: float
    disk_mib: float
    n_drifts: int
    recent_accuracy: float


def soak(events: int = 100_000_000) -> None:
    with tempfile.TemporaryDirectory() as name, serving(Path(name)) as server:
        model = Client(server.address, batch_size=_BATCH).model("soak")
        model.create(decision_seconds=_DECISION_SECONDS)
        n_batches = events // _N_PARTS // _BATCH
        batches = _batches()
        parts = [
            _run_part(server, model, Path(name, "data"), batches, n_batches)
            for _ in with_progress(range(_N_PARTS), "Soaking")
        ]
        n_seen, n_changes = model.describe()["n_seen"], len(model.history())
    rows = [
        [
            f"{p.rate:,.0f}",
            f"{p.memory_mib:.0f}",
            f"{p.disk_mib:.0f}",
            str(p.n_drifts),
            f"{p.recent_accuracy:.3f}",
        ]
        for p in parts
    ]
    print_table(["events/s", "memory, MiB", "disk, MiB", "drifts", "recent accuracy"], rows)
    print(f"{n_seen:,} events learnt; {n_changes:,} changes in the history")
    if n_seen != _N_PARTS * n_batches * _BATCH:
        raise SystemExit("that is not the number sent")
    costs = np.array([(1 / p.rate, p.memory_mib, p.disk_mib) for p in parts]).T
    for measure, own in zip(("time", "memory", "disk"), costs, strict=True):
        if median(own[_N_PARTS // 2 :]) > _MOST_GROWTH * median(own[: _N_PARTS // 2]):
            raise SystemExit(f"the {measure} has grown")


def _batches() -> Iterator[tuple[pa.Table, np.ndarray, np.ndarray]]:
    """Each concept tests three other features, and the shops come and go. 5% of labels flip."""
    rng, first = np.random.default_rng(0), 0
    while True:
        values = rng.random((10, _BATCH)).round(4)
        a, b, c = np.random.default_rng(first // _CONCEPT).permutation(values)[:3]
        shops = rng.integers(8, size=_BATCH) + first // _CONCEPT
        y = ((a > 0.5) & (b > 0.3) | (c > 0.8) & (shops % 2 == 0)) != (rng.random(_BATCH) < 0.05)
        columns = {f"f{i}": own for i, own in enumerate(values)}
        X = pa.table({**columns, "shop": pa.array(shops).cast(pa.string())})
        yield X, y, np.arange(first, first := first + _BATCH)


def _run_part(
    server: Server,
    model: Model,
    folder: Path,
    batches: Iterator[tuple[pa.Table, np.ndarray, np.ndarray]],
    n_batches: int,
) -> Part:
    """The first rows of each batch are predicted, and get their labels late."""
    start, memory, disk, late = time.perf_counter(), 0.0, 0, slice(_N_PREDICTED)
    for _, (X, y, ids) in zip(range(n_batches), batches, strict=False):
        model.predict_many(X[late], ids=ids[late])
        model.learn_many(X[late.stop :], y[late.stop :], ids=ids[late.stop :])
        model.label_many(ids[late], y[late])
        memory = max(memory, resident_mib(server))
        disk = max(disk, sum(file.stat().st_size for file in folder.iterdir()))
    rate, facts = n_batches * _BATCH / (time.perf_counter() - start), model.describe()
    return Part(rate, memory, disk / 2**20, facts["n_drifts"], facts["recent_accuracy"])


if __name__ == "__main__":
    typer.run(soak)
