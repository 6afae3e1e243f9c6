"""The experiments of Absenger's thesis, run again."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

from benchmarks.report import print_table, with_progress
from benchmarks.tables import read_table
from tsdt_stream import TSDTClassifier
from tsdt_stream.rl import Rewards, RLTreeClassifier, Training
from tsdt_stream.rl._environment import THESIS

TABLES = ("cryotherapy", "parkinsons", "user_knowledge", "urban_land_cover", "student_performance")
N_SPLITS, N_SEEDS = 5, 10
_BLIND = Training(guidance=0)


class Result(NamedTuple):
    predictions: Any
    n_splits: float
    policy_predictions: Any = None


Learn = Callable[[pd.DataFrame, Any, pd.DataFrame, int], Result]


def _agent(X: pd.DataFrame, y: Any, X_test: pd.DataFrame, seed: int, **options: Any) -> Result:
    model = RLTreeClassifier(seed=seed, **options).fit(X, y)
    policy = model.policy_tree_.predict(X_test)
    return Result(model.predict(X_test), model.best_tree_.n_leaves - 1, policy)


def _random(X: pd.DataFrame, y: Any, X_test: pd.DataFrame, seed: int, guidance: float) -> Result:
    """The best of 500 trees whose every move is random."""
    training = Training(final_epsilon=1, guidance=guidance, hidden=(), learning_rate=0)
    return _agent(X, y, X_test, seed, training=training)._replace(policy_predictions=None)


def _scikit(X: pd.DataFrame, y: Any, X_test: pd.DataFrame, seed: int, build: Any) -> Result:
    numbers = pd.get_dummies(X)
    model = build(random_state=seed).fit(numbers, y)
    predictions = model.predict(
        pd.get_dummies(X_test).reindex(columns=numbers.columns, fill_value=0)
    )
    return Result(predictions, model.get_n_leaves() - 1 if hasattr(model, "tree_") else np.nan)


def _tsdt(X: pd.DataFrame, y: Any, X_test: pd.DataFrame, seed: int) -> Result:
    model = TSDTClassifier(seed=seed)
    model.learn_many(X, y)
    return Result(model.predict_many(X_test).tolist(), model.n_leaves - 1)


# Each with the thesis's mean test F1, and the table that has it.
LEARNERS: dict[str, tuple[Learn, str]] = {
    "DQN, the defaults": (_agent, "0.719 (4.15)"),
    "Double DQN": (partial(_agent, solver="ddqn"), ""),
    "NAF": (partial(_agent, solver="naf"), "0.357 (4.14)"),
    "sparse rewards": (partial(_agent, rewards=Rewards(node_weight=0)), "0.62 (4.8)"),
    "F1 node rewards": (partial(_agent, rewards=Rewards(measure="f1")), "0.617 (4.10)"),
    "no tree reward": (partial(_agent, rewards=Rewards(tree_weight=0)), "0.641 (4.11)"),
    "whole-tree states": (partial(_agent, state="tree"), "0.635 (4.12)"),
    "sample states": (partial(_agent, state="samples"), "0.635 (4.13)"),
    "feature states": (partial(_agent, state="features"), ""),
    "blind exploration": (partial(_agent, training=_BLIND), ""),
    "the thesis's early stop": (partial(_agent, growth=THESIS), ""),
    "both: nearest the thesis": (partial(_agent, growth=THESIS, training=_BLIND), "0.63 (4.9)"),
    "random features": (partial(_random, guidance=0), "0.540 (4.7)"),
    "guided random features": (partial(_random, guidance=Training.guidance), ""),
    "CART, 11 splits": (
        partial(_scikit, build=partial(DecisionTreeClassifier, max_leaf_nodes=12)),
        "",
    ),
    "random forest": (partial(_scikit, build=RandomForestClassifier), "0.723 (4.15)"),
    "`TSDTClassifier`": (_tsdt, ""),
}


def reproduce(folder: Path, only: list[str] | None, first_seed: int) -> None:
    if unknown := set(only or ()) - LEARNERS.keys():
        raise SystemExit(f"there is no {min(unknown)!r} among: {'; '.join(LEARNERS)}")
    tables = [read_table(folder, name) for name in TABLES]
    seeds, rows = range(first_seed, first_seed + N_SPLITS), []
    for name in with_progress(only or list(LEARNERS), "Learners"):
        learn, published = LEARNERS[name]
        runs = np.array([[_trial(learn, table, seed) for seed in seeds] for table in tables])
        f1, policy_f1, n_splits, seconds = runs.mean(axis=(0, 1))
        cells = [f"{own:.3f}" for own in (*runs[..., 0].mean(axis=1), f1, policy_f1)]
        cells += [published, f"{n_splits:.1f}", f"{seconds:.2g}"]
        rows.append([name, *(cell.replace("nan", "") for cell in cells)])
    print_table(["learner", *TABLES, "mean", "policy", "thesis (table)", "splits", "seconds"], rows)


def _trial(learn: Learn, table: pd.DataFrame, seed: int) -> list[float]:
    train, test = train_test_split(table, test_size=0.25, random_state=seed)
    start = time.perf_counter()
    result = learn(train.iloc[:, :-1], train.iloc[:, -1], test.iloc[:, :-1], seed)
    seconds = time.perf_counter() - start
    scores = [
        np.nan if own is None else f1_score(test.iloc[:, -1], own, average="weighted")
        for own in (result.predictions, result.policy_predictions)
    ]
    return [*scores, result.n_splits, seconds]


def solve_puzzles() -> None:
    rows = []
    puzzles: list[Any] = [("dqn", decoy_xor, 3), ("ddqn", decoy_xor, 3), ("naf", easy_set, 2)]
    for solver, generate, n_splits in with_progress(puzzles, "Puzzles"):
        models = [RLTreeClassifier(solver, seed=s).fit(*generate(s)) for s in range(N_SEEDS)]
        best, policy = [m.best_tree_ for m in models], [m.policy_tree_ for m in models]
        counts = [sum((t.f1, t.n_leaves - 1) == (1, n_splits) for t in ts) for ts in (best, policy)]
        rows.append([generate.__name__, solver, *counts, f"{np.mean([t.f1 for t in policy]):.3f}"])
    print_table(["data", "solver", "best tree ideal", "policy's tree ideal", "policy's F1"], rows)


def decoy_xor(seed: int) -> tuple[pd.DataFrame, Any]:
    """The XOR of two bits, and a third bit that agrees with it 75% of the time."""
    random = np.random.default_rng(seed)
    a, b = random.integers(2, size=(2, 200))
    return pd.DataFrame({"a": a, "b": b, "decoy": a ^ b ^ (random.random(200) > 0.75)}), a ^ b


def easy_set(seed: int) -> tuple[Any, Any]:
    """100 rows of 6 uniform features, two of which decide 3 classes of about equal size."""
    X = np.random.default_rng(seed).random((100, 6))
    return X, np.where(X[:, 1] < 1 / 3, 0, np.where(X[:, 4] < 1 / 2, 1, 2))
