"""The learners under comparison, each with its own defaults."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from river import base, forest, tree
from sklearn.feature_extraction import DictVectorizer
from sklearn.tree import DecisionTreeClassifier

from benchmarks.moa import MoaTree
from benchmarks.streams import Row, Stream
from tsdt_stream import ClassicTSDTClassifier, TSDTClassifier

Build = Callable[[Stream], Any]

OURS, GREEDY, HOEFFDING, HAT, REFIT = "TSDT", "TSDT, greedy only", "River HT", "River HAT", "refit"
_WINDOW = 65_536


def refits(n_rows: int, first: int, length: int = _WINDOW) -> Iterator[tuple[slice, slice]]:
    """At each 10% of growth: the latest rows, to fit a model on, and the rows that it predicts."""
    stop = first
    while stop < n_rows:
        end = stop + min(stop, length) // 10
        yield slice(max(stop - length, 0), stop), slice(stop, end)
        stop = end


class RefitTree(base.Classifier):
    """scikit-learn's tree, refitted on the latest 65,536 rows whenever they have grown by 10%."""

    def __init__(self, nominal: list[Any]) -> None:
        self.nominal = nominal
        self._rows: deque[Row] = deque(maxlen=_WINDOW)
        self._rows_to_refit = 1
        self._nodes: list[tuple[str, float, int, int, int, Any]] = []
        self._numeric: dict[str, float] = {}  # every numeric feature, as missing

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        self._numeric.update((str(name), math.nan) for name in x if name not in self.nominal)
        self._rows.append((self._one_hot(x), y))
        self._rows_to_refit -= 1
        if self._rows_to_refit == 0:
            self._refit()
            self._rows_to_refit = max(len(self._rows) // 10, 1)

    def predict_one(self, x: dict[Any, Any], **_: Any) -> Any:
        # Walked here, since scikit-learn takes some 50 times longer to predict one row.
        encoded, node, label = self._one_hot(x), 0 if self._nodes else -1, None
        while node >= 0:
            name, threshold, low, high, missing, label = self._nodes[node]
            value = encoded.get(name, self._numeric.get(name, 0))
            node = missing if math.isnan(value) else low if value <= threshold else high
        return label

    @property
    def n_leaves(self) -> int:
        return (len(self._nodes) + 1) // 2

    @property
    def _multiclass(self) -> bool:
        return True

    def _one_hot(self, x: dict[Any, Any]) -> dict[str, float]:
        return dict((f"{k}={v}", 1) if k in self.nominal else (str(k), v) for k, v in x.items())

    def _refit(self) -> None:
        xs, ys = zip(*self._rows, strict=True)
        vectorizer = DictVectorizer(sparse=False)
        codes, classes = pd.factorize(pd.Series(ys))
        cart = DecisionTreeClassifier(ccp_alpha=max(0.0005, 2 / len(ys)), random_state=0)
        blank = self._numeric or {"": 0.0}  # scikit-learn needs at least one column
        fitted = cart.fit(vectorizer.fit_transform(blank | x for x in xs), codes).tree_
        columns = (
            vectorizer.get_feature_names_out()[fitted.feature.clip(0)],
            *(fitted.threshold, fitted.children_left, fitted.children_right),
            np.where(fitted.missing_go_to_left, fitted.children_left, fitted.children_right),
            classes[fitted.value[:, 0].argmax(axis=1)],
        )
        self._nodes = list(zip(*(column.tolist() for column in columns), strict=True))


def ours(seed: int = 0, **parameters: Any) -> Build:
    return lambda stream: TSDTClassifier(nominal_attributes=stream.nominal, seed=seed, **parameters)


def _river(kind: Any, **parameters: Any) -> Build:
    return lambda stream: kind(nominal_attributes=stream.nominal or None, **parameters)


def _moa(name: str) -> Build:
    return lambda stream: MoaTree(name, stream)


STANDARD: dict[str, Build] = {
    OURS: ours(),
    GREEDY: ours(effort=0),
    HOEFFDING: _river(tree.HoeffdingTreeClassifier),
    HAT: _river(tree.HoeffdingAdaptiveTreeClassifier, seed=0),
    REFIT: lambda stream: RefitTree(stream.nominal),
}
EFDT: dict[str, Build] = {"River EFDT": _river(tree.ExtremelyFastDecisionTreeClassifier)}
MOA: dict[str, Build] = {
    "MOA HT": _moa("HoeffdingTree"),
    "MOA HAT": _moa("HoeffdingAdaptiveTree"),
    "MOA EFDT": _moa("EFDT"),
    "MOA PLASTIC": _moa("PLASTIC"),
}
CLASSIC: dict[str, Build] = {
    "Fast-TSDT": lambda stream: ClassicTSDTClassifier(nominal_attributes=stream.nominal, seed=0)
}
LAST: dict[str, Build] = {"River LAST": _river(tree.LASTClassifier)}
FOREST: dict[str, Build] = {"River's forest of 10": _river(forest.ARFClassifier, seed=0)}
ALL = STANDARD | EFDT | MOA | CLASSIC | LAST | FOREST


def runs_in_rust(model: Any) -> bool:
    """River's Hoeffding tree does, unless it has nominal attributes or meets an odd row."""
    return bool(getattr(model, "_native_enabled", False))
