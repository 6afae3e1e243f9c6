"""`tsdt learn` on a million-row CSV, beside reading the file and calling `learn_many`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.report import print_table, with_progress
from benchmarks.streams import noisy_frame

_REPEATS = 5
_BY_HAND = """
import sys, pandas, tsdt_stream
table = pandas.read_csv(sys.argv[1], engine="pyarrow")
tsdt_stream.TSDTClassifier(seed=0).learn_many(table.drop(columns="label"), table["label"])
"""


def race() -> None:
    X, y = noisy_frame(1_000_000)
    words = np.array(["north", "south", "east", "west", "centre"])
    mixed = X.round(2).assign(**{name: words[(5 * X[name]).astype(int)] for name in X.columns[5:]})
    with tempfile.TemporaryDirectory() as folder:
        file, rows = Path(folder) / "rows.csv", []
        for name, table in {"10 numbers": X, "5 numbers, 5 words": mixed}.items():
            table.assign(label=y).to_csv(file, index=False)
            own = ["-m", "tsdt_cli", "learn", str(file), "--label", "label"]
            turns = with_progress(range(1 + _REPEATS), name)  # the first may compile
            pairs = [(_seconds(own), _seconds(["-c", _BY_HAND, str(file)])) for _ in turns][1:]
            figures = (*map(median, zip(*pairs, strict=True)), median(a / b for a, b in pairs))
            rows.append([name, *(f"{figure:.2f}" for figure in figures)])
    print_table(["columns", "`tsdt learn`, s", "read and `learn_many`, s", "ratio"], rows)


def _seconds(arguments: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - start
