"""The main ratios and the times to start, beside those of an earlier commit, in one run."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.report import print_table, with_progress

_ROOT, _REPEATS = Path(__file__).parents[1], 5
_FIRST_TREE = """
import json, pathlib, time
from tsdt_stream import TSDTClassifier
start, model = time.perf_counter(), TSDTClassifier()
for row in range(100):
    model.learn_one({"a": row % 7}, row % 7 > 3)
model.predict_one({"a": 1})
print(time.perf_counter() - start)
pathlib.Path("tree.json").write_text(json.dumps(model.to_dict()))
"""


class _Checkout:
    """Runs Python on one version of the packages, with a cache of its own, and these benchmarks."""

    def __init__(self, source: Path, scratch: Path) -> None:
        self._source, self._scratch = source, scratch
        shutil.copytree(_ROOT / "benchmarks", scratch / "benchmarks")
        (scratch / "rows.csv").write_text("a\n1\n5\n")

    def run(self, *arguments: str) -> str:
        folders = (self._source / part for part in ("", "service", "cli"))
        variables = {
            "PYTHONPATH": os.pathsep.join(map(str, folders)),
            "NUMBA_CACHE_DIR": str(self._scratch / "cache"),
        }
        command = [sys.executable, *arguments]
        return subprocess.check_output(
            command, cwd=self._scratch, env=os.environ | variables, text=True
        )

    def time_to_predict(self) -> float:
        project = tomllib.loads((self._source / "pyproject.toml").read_text())["project"]
        module, start = project["scripts"]["tsdt"].partition(":")[0], time.perf_counter()
        self.run("-c", f"from {module} import app; app()", "predict", "tree.json", "rows.csv")
        return time.perf_counter() - start


@contextmanager
def _both(commit: str) -> Iterator[list[_Checkout]]:
    with tempfile.TemporaryDirectory() as name:
        folder, archive = Path(name), Path(name, "earlier.tar")
        subprocess.run(["git", "archive", "--output", archive, commit], cwd=_ROOT, check=True)
        shutil.unpack_archive(archive, folder / "earlier")
        yield [_Checkout(folder / "earlier", folder / "then"), _Checkout(_ROOT, folder / "now")]


def check(commit: str = "HEAD") -> None:
    """The main ratios and the times to start, beside those of an earlier commit."""
    with _both(commit) as sides:
        figures = [
            {"the first tree from source, s": float(side.run("-c", _FIRST_TREE))}
            for side in with_progress(sides, "Compiling")
        ]
        turns = [
            [(float(side.run("-c", _FIRST_TREE)), side.time_to_predict()) for side in sides]
            for _ in with_progress(range(_REPEATS), "Starting")
        ]
        for at, side in enumerate(with_progress(sides, "Racing")):
            warm, predicting = map(median, zip(*(turn[at] for turn in turns), strict=True))
            figures[at] |= {
                "the first tree from the cache, s": warm,
                "`tsdt predict`, s": predicting,
            }
            figures[at] |= json.loads(side.run("-m", "benchmarks.probe"))
    then, now = figures
    rows = (
        [name, *(f"{n:.2f}" for n in (then[name], now[name], now[name] / then[name]))]
        for name in now
    )
    print_table(["measure", commit, "now", "ratio"], rows)
