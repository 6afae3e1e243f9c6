"""Sets frozen trees beside each other on the rows that a learner holds."""

from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Ints
from tsdt_stream._data.columns import Coded, Column
from tsdt_stream._data.scalars import Name
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.window import Rows
from tsdt_stream._loss.losses import NAMES
from tsdt_stream._loss.objective import LOG_LOSS
from tsdt_stream._scores.classes import log_losses
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.routing import route_columns

_UNNAMED = "\0"  # stands for the categories that the learner has no room to name


class Routed(NamedTuple):
    tree: FlatTree
    leaf_ids: Ints


class Verdict(NamedTuple):
    """How two trees fare on the same rows."""

    traffic: dict[tuple[int, int], float]  # the rows, by their leaf in each tree
    metric: str
    score: float  # the first tree's
    mean: float  # of the posterior of the second's score less that
    std: float


class Judge:
    def __init__(self, schema: Schema, rows: Rows, served: FlatTree) -> None:
        """The served tree says which score suits the model."""
        self._schema, self._rows, self._shares = schema, rows, rows.weights / rows.weights.sum()
        has_odds = served.class_costs or served.objective == NAMES[LOG_LOSS]
        self.metric = "r2" if served.estimates else "log_loss" if has_odds else "accuracy"

    def route(self, tree: FlatTree) -> Routed:
        """A feature that the rows lack, or have as another kind, is missing."""
        schema, columns = self._schema, dict[Name, Column]()
        for name, categories in tree.structure.features.items():
            if name in schema.columns and (categories is None) != (name in schema.lookups):
                values = self._rows.values.column(schema.columns[name])
                columns[name] = values if categories is None else self._decoded(name, values)
        return Routed(tree, route_columns(columns, len(self._rows), tree.structure))

    def verdict(self, old: Routed, new: Routed) -> Verdict:
        n_nodes = len(new.tree.structure.nodes)
        joined = old.leaf_ids.astype(np.int64) * n_nodes + new.leaf_ids
        pairs, places = np.unique(joined, return_inverse=True)
        sizes = zip(
            pairs.tolist(), self._rows.totals(places.astype(np.int32)).tolist(), strict=True
        )
        traffic = {divmod(pair, n_nodes): size for pair, size in sizes}
        return Verdict(traffic, self.metric, self.score(old), *self.step(self.metric, old, new))

    def score(self, tree: Routed) -> float:
        return float(self._shares @ self._terms(self.metric, *tree))

    def step(self, metric: str, old: Routed, new: Routed) -> tuple[float, float]:
        """The mean and standard deviation of its posterior, by Rubin's Bayesian bootstrap."""
        steps = self._terms(metric, *new) - self._terms(metric, *old)
        mean = float(self._shares @ steps)
        return mean, float(np.linalg.norm(self._shares * (steps - mean)))

    def _decoded(self, name: Name, codes: Floats) -> Coded:
        by_code = {code: category for category, code in self._schema.lookups[name].items()}
        distinct, places = np.unique(codes, return_inverse=True)
        return Coded([by_code.get(c, _UNNAMED) if c == c else None for c in distinct], places)

    def _terms(self, metric: str, tree: FlatTree, leaf_ids: Ints) -> Floats:
        """What each row would make the score, if all were like it."""
        y = self._rows.y
        if tree.estimates:
            variance = self._shares @ (y - self._shares @ y) ** 2
            return np.asarray(1 - (y - tree.estimates.predictions[leaf_ids]) ** 2 / (variance or 1))
        own = {label: code for code, label in enumerate(tree.classes)}
        codes = np.array([own.get(label, len(own)) for label in self._schema.labels])[y]
        if metric == "accuracy":
            return np.asarray(tree.codes[leaf_ids] == codes, np.float64)
        return log_losses(np.pad(tree.probabilities, ((0, 0), (0, 1)))[leaf_ids, codes])
