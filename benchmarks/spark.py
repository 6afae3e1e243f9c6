"""Keyed streams on two Spark executors, beside `learn_many` in one process."""

import json
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession

from benchmarks.cluster import local_cluster
from benchmarks.report import print_table, with_progress
from benchmarks.streams import noisy_frame
from tsdt_stream import TSDTClassifier
from tsdt_stream._engine import compile_kernels
from tsdt_stream.spark import learn

_BATCH_ROWS, _N_CORES = 1_000_000, 2


def race(key_counts: list[int], n_batches: int, window_size: int) -> None:
    compile_kernels()
    with tempfile.TemporaryDirectory() as folder, local_cluster(Path(folder), 6144) as spark:
        # Spark sends a key's whole state along with each chunk of its rows.
        spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 200_000)
        _race(spark, 100, 2, window_size)  # starts the workers, and warms the JVM
        rows = [_race(spark, n_keys, n_batches, window_size) for n_keys in key_counts]
    rates = ["Spark, rows/s", "one process, rows/s", "ratio per core", "against `learn_many` alone"]
    print_table(["keys", *rates, "last batch, s", "its checkpoint, MB"], rows)


def _race(spark: SparkSession, n_keys: int, n_batches: int, window_size: int) -> list[str]:
    """The two take each batch in turn, so that a slow spell falls on both."""
    models = defaultdict[Any, TSDTClassifier](
        lambda: TSDTClassifier(window_size=window_size, seed=0)
    )
    trees: dict[int, str] = {}
    with tempfile.TemporaryDirectory() as scratch:
        inbox, draft, checkpoint = (Path(scratch) / name for name in ("in", "draft", "checkpoint"))
        inbox.mkdir()
        schema = spark.createDataFrame(_batch(0, n_keys).head(1)).schema
        events = spark.readStream.schema(schema).parquet(str(inbox))
        reports = learn(events, key="key", label="y", order="at", window_size=window_size)
        query = (
            reports.writeStream.outputMode("update")
            .foreachBatch(lambda batch, _: trees.update({r.key: r.tree for r in batch.collect()}))
            .start(checkpointLocation=str(checkpoint))
        )
        times = []
        for number in with_progress(range(n_batches), f"{n_keys:,} keys"):
            _batch(number, n_keys).to_parquet(draft, row_group_size=_BATCH_ROWS // 8)
            alone, start = _learn_alone(draft, models), time.perf_counter()
            draft.rename(inbox / f"{number}.parquet")
            query.processAllAvailable()
            times.append((time.perf_counter() - start, *alone))
        query.stop()
        n_bytes = sum(path.stat().st_size for path in checkpoint.rglob(f"{n_batches}.delta"))
    if any(json.loads(trees[key]) != model.to_dict() for key, model in models.items()):
        raise RuntimeError("Spark's trees differ from those of one process")
    own, whole, learning = np.sum(times, axis=0)
    rates = (f"{n_batches * _BATCH_ROWS / seconds:,.0f}" for seconds in (own, whole))
    ratios = (f"{seconds / own / _N_CORES:.2f}" for seconds in (whole, learning))
    return [f"{n_keys:,}", *rates, *ratios, f"{times[-1][0]:.1f}", f"{n_bytes / 1e6:.1f}"]


def _batch(number: int, n_keys: int) -> pd.DataFrame:
    X, y = noisy_frame(_BATCH_ROWS, seed=number)
    keys = np.random.default_rng(number).integers(n_keys, size=_BATCH_ROWS)
    return X.assign(key=keys, at=number * _BATCH_ROWS + np.arange(_BATCH_ROWS), y=y)


def _learn_alone(file: Path, models: dict[Any, TSDTClassifier]) -> tuple[float, float]:
    """The seconds to read, group and learn a batch; and those in `learn_many`."""
    start, learning = time.perf_counter(), 0.0
    for key, rows in pd.read_parquet(file, use_threads=False).groupby("key"):
        X, y, begun = rows.drop(columns=["key", "at", "y"]), rows["y"], time.perf_counter()
        models[key].learn_many(X, y)
        learning += time.perf_counter() - begun
    return time.perf_counter() - start, learning
