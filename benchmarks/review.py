"""What a reviewer gets: alternatives that are as good on new rows, and a report in good time."""

from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.fitting import splits, timed
from benchmarks.report import print_table
from benchmarks.streams import noisy_frame
from tsdt_stream import TSDTClassifier, TSDTRegressor
from tsdt_stream._engine import compile_kernels
from tsdt_stream.sklearn import SparseTreeClassifier

_MILLION, _WINDOW = 1_000_000, 65_536


def alternatives(folder: Path | None) -> None:
    compile_kernels()
    rows = []
    for name, [(X, y, X_new, y_new)] in splits(folder, range(1)):
        model, fitting = timed(partial(SparseTreeClassifier(random_state=0).fit, X, y))
        trees, choosing = timed(model.alternatives)
        scores = [100 * np.mean(np.asarray(tree.predict_many(X_new)) == y_new) for tree in trees]
        listed = ", ".join(f"{score:.1f}" for score in scores)
        rows.append(
            [name, f"{len(y_new):,}", listed, f"{np.ptp(scores):.1f}", f"{choosing / fitting:.1f}"]
        )
    header = "table", "new rows", "accuracy, the served tree first", "range", "time ÷ fit"
    print_table(header, rows)


def report() -> None:
    X, classes = noisy_frame(_MILLION)
    rows = []
    for kind, y in ((TSDTClassifier, classes), (TSDTRegressor, classes + X.f0)):
        (model := kind(seed=0)).learn_many(X[:_WINDOW], y[:_WINDOW])
        tree, grouped = model.tree, X.assign(group=(X.f9 * 4).astype(int))
        for by in (None, "group"):
            tasks = partial(tree.evaluate, grouped, y, by=by), partial(tree.predict_many, grouped)
            times = [[timed(task)[1] for task in tasks] for _ in range(9)]
            own, ratio = median(t for t, _ in times), median(t / other for t, other in times)
            rows.append(
                [tree.task, tree.n_leaves, 4 * bool(by), f"{1e3 * own:.0f}", f"{ratio:.1f}"]
            )
    print_table(["task", "leaves", "groups", "ms", "÷ `predict_many`"], rows)
