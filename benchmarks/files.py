"""`tsdt learn` on files: whether its score is true, what it makes of times, and its speed."""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, r2_score
from sklearn.tree import DecisionTreeClassifier
from typer.testing import CliRunner

from benchmarks.fitting import splits
from benchmarks.report import print_table, with_progress
from benchmarks.streams import noisy_frame
from tsdt_cli.commands import app
from tsdt_stream import Tree

_REPEATS = 3
_BY_HAND = """
import sys, pandas
from tsdt_stream.sklearn import SparseTreeClassifier
table = pandas.read_csv(sys.argv[1], engine="pyarrow")
SparseTreeClassifier(random_state=0).fit(table.drop(columns="label"), table["label"])
"""
# This runs the command, and then prints the most memory that it took, in KiB.
_MEASURED = """
import atexit, resource, runpy
atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))
runpy.run_module("tsdt_cli", run_name="__main__")
"""
_SHAPES = ((2000, 20), (20_000, 20), (200_000, 20), (2000, 200), (2000, 2048))


def cover(folder: Path | None, seeds: range) -> None:
    rows, covered = [], []
    for name, own in splits(folder, seeds):
        found = []
        for split in own:
            X, y = pd.concat([split.X, split.X_test]), np.append(split.y, split.y_test)
            whole = X.rename(columns=str).copy().assign(label=y)
            table, fresh = whole[: len(y) // 2], whole[len(y) // 2 :]
            document = json.loads(_learn(table, "--json"))
            in_order = json.loads(_learn(table.sort_values(table.columns[0]), "--json"))
            answers = Tree.from_dict(document).predict_many(fresh)
            mean, std = document["accuracy"].values()
            true = np.mean(answers == fresh["label"])
            found.append((mean, 2 * std, true, abs(in_order["accuracy"]["mean"] - mean)))
        covered += (is_within := [abs(mean - true) <= width for mean, width, true, _ in found])
        figures = (f"{100 * figure:.1f}" for figure in np.mean(found, axis=0))
        rows.append([name, *figures, f"{sum(is_within)} of {len(own)}"])
    print_table(["table", "printed", "±", "fresh rows", "change if sorted", "within"], rows)
    print(f"{sum(covered)} of {len(covered)} are within the printed interval.")


def use_times(folder: Path) -> None:
    bikes = pd.read_csv(folder / "bikes_timed.csv.gz", parse_dates=["at"])
    bikes = bikes.rename(columns={"target": "label"})
    by_hand = bikes.drop(columns="at").join(_parts(bikes["at"]))
    rows = [
        [f"bikes_timed, R², {name}", f"{_r2_on_other_days(table, bikes['at']):.3f}"]
        for name, table in (("raw time", bikes), ("parts made by hand", by_hand))
    ]
    flights = pd.read_csv(folder / "late_flights.csv.gz", parse_dates=["at", "known_at"])
    flights = flights.rename(columns={"class": "label"})
    printed = _learn(flights, "--time", "at", "--known-at", "known_at")
    rows += [
        ["late_flights, log loss", _figure("log loss", printed)],
        ["the base rate's", _figure(r"log loss +\S+", printed)],
        ["that of CART with 16 leaves, refitted weekly", f"{_weekly_cart(flights):.3f}"],
    ]
    print_table(["", "score"], rows)


def race() -> None:
    X, y = noisy_frame(1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        X.assign(label=y).to_csv(file := Path(folder) / "rows.csv", index=False)
        own = ["-m", "tsdt_cli", "learn", str(file), "--label", "label"]
        turns = with_progress(range(_REPEATS), "Learning")
        pairs = [(_run(own)[0], _run(["-c", _BY_HAND, str(file)])[0]) for _ in turns]
    figures = (*map(median, zip(*pairs, strict=True)), median(a / b for a, b in pairs))
    print_table(["`tsdt learn`, s", "read and `fit`, s", "ratio"], [[f"{f:.2f}" for f in figures]])


def grow() -> None:
    rows = []
    for n_rows, n_columns in with_progress(_SHAPES, "Learning"):
        values = np.random.default_rng(0).random((n_rows, n_columns + 1)).round(4)
        labels = (values[:, 0] + values[:, 1] > 1) ^ (values[:, -1] < 0.1)
        table = pd.DataFrame(values[:, :-1]).add_prefix("x").assign(label=labels)
        with tempfile.TemporaryDirectory() as folder:
            table.to_csv(file := Path(folder) / "rows.csv", index=False)
            seconds, printed = _run(["-c", _MEASURED, "learn", str(file), "--label", "label"])
        rows.append(
            [f"{n_rows:,}", f"{n_columns:,}", f"{seconds:.1f}", int(printed.split()[-1]) >> 10]
        )
    print_table(["rows", "columns", "s", "MiB"], rows)


def _learn(table: pd.DataFrame, *flags: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        table.to_parquet(file := Path(folder) / "rows.parquet", index=False)
        result = CliRunner().invoke(app, ["learn", str(file), "--label", "label", *flags])
    if result.exit_code:
        raise RuntimeError(result.output) from result.exception
    return result.stdout


def _r2_on_other_days(table: pd.DataFrame, at: "pd.Series[pd.Timestamp]") -> float:
    """Each quarter of the days is predicted by the tree of the others."""
    folds, predictions = at.dt.day_of_year % 4, pd.Series(np.nan, table.index)
    for fold in range(4):
        tree = Tree.from_dict(_learn(table[folds != fold], "--task", "regression", "--json"))
        predictions[folds == fold] = tree.predict_many(table[folds == fold])
    return float(r2_score(table["label"], predictions))


def _figure(title: str, printed: str) -> str:
    return str(re.findall(rf"(?m)^{title} +(\S+)", printed)[0])


def _parts(at: "pd.Series[pd.Timestamp]") -> pd.DataFrame:
    hours = at.dt.hour + at.dt.minute / 60
    return pd.DataFrame({"hour": hours, "weekday": at.dt.day_name(), "month": at.dt.month})


def _weekly_cart(flights: pd.DataFrame) -> float:
    """The first week has no tree, and is not scored."""
    at, y, week = flights["at"], flights["label"], pd.Timedelta(days=7)
    X = pd.get_dummies(flights.drop(columns=["at", "known_at", "label"]).join(_parts(at)))
    chances = pd.Series(np.nan, flights.index)
    for start in pd.date_range(at.min() + week, at.max(), freq=week):
        is_known, is_due = flights["known_at"] < start, at.between(start, start + week, "left")
        cart = DecisionTreeClassifier(max_leaf_nodes=16, random_state=0).fit(
            X[is_known], y[is_known]
        )
        chances[is_due] = cart.predict_proba(X[is_due])[:, 1]
    return float(log_loss(y[chances.notna()], chances.dropna().clip(1e-3, 1 - 1e-3)))


def _run(arguments: list[str]) -> tuple[float, bytes]:
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - start, done.stdout
