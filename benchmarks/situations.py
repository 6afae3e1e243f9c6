"""Generated streams, each of one kind of change, with the figure that shows how it was met."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from tsdt_stream import TSDTClassifier

_WINDOW = 16_384


def _uniform(n_rows: int, seed: int = 0) -> tuple[pd.DataFrame, Any]:
    values = np.random.default_rng(seed).random((n_rows, 5))
    return pd.DataFrame(values[:, :4], columns=list("abcd")), values[:, 4]


def _boxes(n_rows: int, seed: int = 0) -> tuple[pd.DataFrame, Any]:
    X, chance = _uniform(n_rows, seed)
    return X, np.where(X.a > 0.5, X.b > 0.3, X.c > 0.6) != (chance < 0.1)


def _fitted(X: Any, y: Any, **parameters: Any) -> TSDTClassifier:
    model = TSDTClassifier(seed=0, **parameters)
    model.learn_many(X, y)
    return model


def _accuracy(model: TSDTClassifier, X: Any, y: Any) -> float:
    return 100 * float(np.mean(model.predict_many(X) == y))


def passing_fault() -> float:
    """The percentage of the good rows that are held, 300 rows after 1,000 inverted ones."""
    X, y = _boxes(19_300)
    is_bad = (X.index >= 18_000) & (X.index < 19_000)
    return min(100 * _fitted(X, y ^ is_bad).summary["n_rows_held"] / 18_300, 100.0)


def brief_episodes() -> float:
    """The accuracy, 500 rows late, on a concept that is inverted for 300 rows in every 1,500."""
    (X, y), model, hits = _boxes(20_000), TSDTClassifier(seed=0), []
    y = y ^ (X.index % 1500 >= 1200)
    for start in range(0, len(X) - 600, 50):
        model.learn_many(X[start : start + 50], y[start : start + 50])
        hits.append(_accuracy(model, X[start + 550 : start + 600], y[start + 550 : start + 600]))
    return float(np.mean(hits))


def new_regions() -> float:
    """The accuracy on all the rows, after each 2,000 came from a region of their own."""
    X, _ = _uniform(12_000)
    X["a"] += X.index // 2000
    y = (X.b > 0.5) != (X.a.astype(int) % 2 == 1)
    return _accuracy(_fitted(X, y), X, y)


def sorted_labels() -> float:
    """The accuracy after rows that were sorted by their label."""
    X, y = _boxes(10_000)
    order = np.argsort(y, kind="stable")
    return _accuracy(_fitted(X.iloc[order], y[order]), X, y)


def quiet_pattern() -> float:
    """The accuracy in a fifth of the space, 16,384 rows after its noise became a rule."""
    X, chance = _uniform(216_384)
    y = np.where(X.a > 0.2, X.b, np.where(X.index < 200_000, chance, X.c)) > 0.5
    is_new = (X.a < 0.2) & (X.index >= 200_000)
    return _accuracy(_fitted(X, y), X[is_new], y[is_new])


def sorted_events() -> float:
    """The percentage of the risky rows that are flagged, after all the events came last."""
    X, chance = _uniform(30_000)
    y = chance < np.where(X.a > 0.95, 0.3, 0.005)
    order = np.argsort(y, kind="stable")
    return _accuracy(_fitted(X.iloc[order], y[order], class_costs={True: 20}), X[X.a > 0.95], True)


def rare_class() -> float:
    """100 times the ROC AUC, after 15 windows of rows with a few hundred events."""
    X, chance = _uniform(16 * _WINDOW)
    risks = np.where(X.a > 0.97, 0.01, np.where(X.b < 0.05, 0.004, 0.0002))
    model = _fitted(X, chance < risks, window_size=_WINDOW)
    events = _uniform(len(X), seed=1)[1] < risks
    return 100 * float(roc_auc_score(events, model.predict_proba_many(X)[True]))


def feedback_loop() -> float:
    """The largest percentage flagged, where 4% should be and only those get labels."""
    model, shares = TSDTClassifier(seed=0, class_costs={True: 20}, window_size=_WINDOW), []
    for seed in range(20):
        X, chance = _uniform(50_000 if seed else _WINDOW, seed)
        y = chance < np.where((X.a > 0.8) & (X.b > 0.8), 0.2, 0.002)
        is_flagged = model.predict_many(X).to_numpy(bool) if seed else np.ones(len(X), bool)
        model.learn_many(X[is_flagged], y[is_flagged])
        shares.append(100 * is_flagged.mean())
    return float(max(shares[1:]))


ALL = (
    passing_fault, brief_episodes, new_regions, sorted_labels, quiet_pattern, sorted_events,
    rare_class, feedback_loop,
)  # fmt: skip
