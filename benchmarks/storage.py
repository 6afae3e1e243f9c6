"""What the window takes: in a saved model, and within the default `max_size`."""

import tempfile
from pathlib import Path

from benchmarks.learners import ours
from benchmarks.report import print_table, with_progress
from benchmarks.streams import Stream, noisy_frame
from tsdt_stream import TSDTClassifier


def measure(streams: list[Stream]) -> None:
    rows = [_saved(stream) for stream in with_progress(streams, "Learning")]
    print_table(["stream", "rows held", "saved kB", "bytes a value"], rows)
    model = TSDTClassifier(seed=0)
    for seed in with_progress(range(14), "500 features"):
        model.learn_many(*noisy_frame(5000, n_features=500, seed=seed))
    print(f"With 500 features of random floats, {model.summary['n_rows_held']:,} rows are held.")


def _saved(stream: Stream) -> list[str]:
    model = ours(detect_drift=False)(stream)
    for x, y in stream.rows:
        model.learn_one(x, y)
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model")
        n_bytes, summary = path.stat().st_size, model.summary
    n_rows, n_values = summary["n_rows_held"], summary["n_rows_held"] * summary["n_features"]
    return [stream.name, f"{n_rows:,}", f"{n_bytes / 1e3:,.0f}", f"{n_bytes / n_values:.1f}"]
