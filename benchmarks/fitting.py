"""`SparseTreeClassifier` on public tables, beside LicketySPLIT and CART."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import river.datasets
import sklearn.datasets
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

from benchmarks.report import print_table, with_progress
from benchmarks.streams import noisy_frame
from benchmarks.tables import read_table
from tsdt_stream import Tree
from tsdt_stream._online.table import fit_table
from tsdt_stream._search.search import THOROUGH, Style
from tsdt_stream.sklearn import SparseTreeClassifier

_IN_SKLEARN = ("iris", "wine", "breast_cancer", "digits")
_IN_RIVER = ("Phishing", "Bananas", "ImageSegments")
_IN_FOLDER = (
    "adult", "bank", "elec2", "weather", "nursery", "mushroom", "compas", "tic_tac_toe", "car",
    "balance", "parkinsons", "user_knowledge", "urban_land_cover",
)  # fmt: skip
_MOST_ROWS, _DEPTH, _PENALTIES, _LEAVES = 20_000, 6, (0.003, 0.001), 8
_TIE = 1e-9


class Split(NamedTuple):
    X: pd.DataFrame
    y: Any
    X_test: pd.DataFrame
    y_test: Any

    def one_hot(self) -> "Split":
        """As the peers need it. On these columns, all learners choose among the same trees."""
        X = pd.get_dummies(pd.concat([self.X, self.X_test]), dtype=float).astype(float)
        return self._replace(X=X[: len(self.y)], X_test=X[len(self.y) :])


class Result(NamedTuple):
    objective: float
    test_accuracy: float
    seconds: float


def splits(folder: Path | None, seeds: range) -> Iterator[tuple[str, list[Split]]]:
    for name in with_progress([*_IN_SKLEARN, *_IN_RIVER, *_IN_FOLDER * bool(folder)], "Fitting"):
        X, y = _load(name, folder)
        found = []
        for seed in seeds:
            rows = np.random.default_rng(seed).permutation(len(y))[:_MOST_ROWS]
            table, codes, cut = X.iloc[rows], pd.factorize(y.iloc[rows])[0], len(rows) * 3 // 4
            found.append(Split(table[:cut], codes[:cut], table[cut:], codes[cut:]))
        yield name, found


def race_for_the_objective(folder: Path | None, seeds: range) -> None:
    if not find_spec("licketysplit"):
        raise SystemExit("LicketySPLIT is not installed; run this with `make bench-peers`")
    _warm_up()
    rows, pairs = [], []
    for name, own in splits(folder, seeds):
        cases = [(split.one_hot(), penalty) for split in own for penalty in _PENALTIES]
        results = np.array([(_ours(*case), _licketysplit(*case)) for case in cases])
        rows.append([name, *_compared(results)])
        pairs += list(results)
    results = np.array(pairs)
    header = ["table", "objective", "LicketySPLIT's", "won, tied, lost", "test accuracy"]
    print_table([*header, "its", "seconds", "its"], [*rows, ["**all**", *_compared(results)]])
    ratios = results[:, 0, 2] / results[:, 1, 2]
    print(f"Time over LicketySPLIT's, as a geometric mean: {geometric_mean(ratios):.2f}")


def race_at_eight_leaves(folder: Path | None, seeds: range) -> None:
    means = {}
    for name, own in splits(folder, seeds):
        scores = []
        for split, encoded in ((split, split.one_hot()) for split in own):
            ours = SparseTreeClassifier(max_leaves=_LEAVES, random_state=0).fit(*split[:2])
            cart = DecisionTreeClassifier(max_leaf_nodes=_LEAVES, random_state=0).fit(*encoded[:2])
            scores.append((ours.score(*split[2:]), cart.score(*encoded[2:])))
        means[name] = 100 * np.mean(scores, axis=0)
    means["**mean**"] = np.mean(list(means.values()), axis=0)
    cells = [[name, f"{a:.1f}", f"{b:.1f}", f"{a - b:+.1f}"] for name, (a, b) in means.items()]
    print_table(["table", "ours", "CART", "lead"], cells)
    iris = sklearn.datasets.load_iris(return_X_y=True)
    score = cross_val_score(SparseTreeClassifier(random_state=0), *iris).mean()
    print(f"Iris in file order, in five folds: {score:.1%}")


def ablate(folder: Path | None, seeds: range) -> None:
    """The posterior's mean gets the effort at which it takes as long as Thompson sampling."""
    _warm_up()
    mean_alone = partial(_ablated, style=THOROUGH._replace(posterior_spread=0.0))
    cases = []
    for _, own in splits(folder, seeds):
        for case in ((split.one_hot(), penalty) for split in own for penalty in _PENALTIES):
            thompson, greedy = _ablated(*case), _ablated(*case, effort=0)
            trial = mean_alone(*case)
            times = [max(r.seconds - greedy.seconds, 1e-3) for r in (thompson, trial)]
            cases.append((thompson, mean_alone(*case, effort=min(times[0] / times[1], 4)), greedy))
    results = np.array(cases)
    names = "Thompson sampling", "the posterior's mean alone", "greedy growth"
    rows = [
        [name, *(_compared(results[:, [at, 0]])[column] for column in (0, 2, 3, 5))]
        for at, name in enumerate(names)
    ]
    print_table(["search", "objective", "won, tied, lost", "test accuracy", "seconds"], rows)


def grow() -> None:
    _warm_up()
    rows = []
    for n_rows in with_progress((10_000, 100_000, 1_000_000), "Fitting"):
        fit = partial(SparseTreeClassifier(random_state=0).fit, *noisy_frame(n_rows))
        _, seconds = timed(fit)
        tracemalloc.start()
        fit()
        rows.append([f"{n_rows:,}", f"{seconds:.1f}", tracemalloc.get_traced_memory()[1] >> 20])
        tracemalloc.stop()
    print_table(["rows", "seconds", "peak MiB"], rows)


def _load(name: str, folder: Path | None) -> tuple[pd.DataFrame, "pd.Series[Any]"]:
    if name in _IN_SKLEARN:
        X, y = getattr(sklearn.datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        return X, y
    if name in _IN_RIVER or folder is None:
        xs, ys = zip(*getattr(river.datasets, name)(), strict=True)
        return pd.DataFrame(xs), pd.Series(ys)
    table = read_table(folder, name)
    return table.iloc[:, :-1], table.iloc[:, -1]


def _warm_up() -> None:
    SparseTreeClassifier().fit(*noisy_frame(2000))


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def _ours(split: Split, penalty: float) -> Result:
    model = SparseTreeClassifier(penalty, max_depth=_DEPTH, caution=0, random_state=0)
    _, seconds = timed(partial(model.fit, split.X, split.y))
    return _result(model.tree_, split, penalty, seconds)


def _ablated(split: Split, penalty: float, effort: float = 1, style: Style = THOROUGH) -> Result:
    given = {"split_penalty": penalty, "max_depth": _DEPTH, "caution": 0, "effort": effort}
    table = nw.from_native(split.X), split.y, range(split.y.max() + 1), 1.0
    (learner, _), seconds = timed(partial(fit_table, *table, given | {"seed": 0}, style))
    return _result(learner.tree(), split, penalty, seconds)


def _result(tree: Tree, split: Split, penalty: float, seconds: float) -> Result:
    train, test = (np.mean(tree.predict_many(X) == y) for X, y in (split[:2], split[2:]))
    return Result(float(train) - penalty * (tree.n_leaves - 1), float(test), seconds)


def _licketysplit(split: Split, penalty: float) -> Result:
    """Its time includes the guessing of its thresholds, as ours includes binning."""
    peer = import_module("licketysplit")
    binarizer = peer.ThresholdGuessBinarizer(n_estimators=50, column_elimination=False)
    model = peer.LicketySPLIT(lambda_leaf=penalty, depth_budget=_DEPTH)
    X, X_test = split.X.to_numpy(), split.X_test.to_numpy()
    _, seconds = timed(lambda: model.fit(binarizer.fit_transform(X, split.y), split.y))
    train = np.mean(model.predict(binarizer.transform(X)) == split.y)
    test = np.mean(model.predict(binarizer.transform(X_test)) == split.y_test)
    return Result(train - penalty * (len(model.get_tree_paths()[0]) - 1), test, seconds)


def _compared(results: Any) -> list[str]:
    """From (cases, 2 learners, the fields of `Result`): the means, and the first one's record."""
    leads = results[:, 0, 0] - results[:, 1, 0]
    record = np.sum(leads > _TIE), np.sum(abs(leads) <= _TIE), np.sum(leads < -_TIE)
    objectives, accuracies, seconds = results.mean(axis=0).T
    return [
        *(f"{value:.4f}" for value in objectives),
        ", ".join(map(str, record)),
        *(f"{100 * value:.1f}" for value in accuracies),
        *(f"{value:.2f}" for value in seconds),
    ]
