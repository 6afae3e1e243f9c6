"""An immutable tree with its counts and posteriors: what every learner serves."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tsdt_stream._encoding.scalars import Scalar
from tsdt_stream._jit import Floats
from tsdt_stream._posterior import beta_moments
from tsdt_stream._tree.shape import NumericSplit, Shape

JSON_FORMAT = 1


@dataclass(frozen=True, eq=False)
class Tree:
    shape: Shape
    classes: tuple[Scalar, ...]
    leaf_counts: Floats  # (n_nodes, n_classes), zero in splits
    scores: Floats  # (n_nodes, 2): hits and misses of predictions made before the label was seen
    version: int
    n_seen: int
    split_penalty: float
    optimal: bool
    accuracy: tuple[float, float]  # on rows to come: the posterior mean and standard deviation

    @cached_property
    def counts(self) -> Floats:
        """The weight of each class in each node."""
        counts = self.leaf_counts.copy()
        for child, parent in reversed(self.shape.parents.items()):
            counts[parent] += counts[child]
        return counts

    def proba(self, node: int) -> list[float]:
        """A node's share of each class. One that no row has reached takes its parent's."""
        return shares(self._nearest_counts(node))

    def proba_by_node(self) -> Floats:
        return np.array([self.proba(node) for node in range(len(self.shape.nodes))])

    def prediction(self, node: int) -> Scalar | None:
        counts = self._nearest_counts(node)
        return self.classes[counts.index(max(counts))] if counts else None

    def _nearest_counts(self, node: int) -> list[float]:
        counts: list[float] = self.leaf_counts[node].tolist()
        if not any(counts):
            reached = [above for above in self.shape.path_to(node) if self.counts[above].any()]
            counts = self.counts[reached[-1]].tolist() if reached else []
        return counts

    def to_dict(self) -> dict[str, Any]:
        mean, std = self.accuracy
        return {
            "format": JSON_FORMAT,
            "version": self.version,
            "n_seen": self.n_seen,
            "classes": list(self.classes),
            "n_leaves": len(self.shape.leaves) if self.n_seen else 0,
            "n_splits": len(self.shape.splits),
            "split_penalty": self.split_penalty,
            "optimal": self.optimal,
            "accuracy": {"mean": mean, "std": std},
            "root": self._node_to_dict(0) if self.n_seen else None,
        }

    def _node_to_dict(self, node: int) -> dict[str, Any]:
        split = self.shape.nodes[node]
        counts = [_tidy(count) for count in self.counts[node].tolist()]
        if split is None:
            hits, misses = self.scores[node].tolist()
            return {
                "prediction": self.prediction(node),
                "counts": counts,
                "proba": self.proba(node),
                "alpha": _tidy(1 + hits),
                "beta": _tidy(1 + misses),
            }
        if isinstance(split, NumericSplit):
            test: dict[str, Any] = {"threshold": split.threshold, "missing": split.missing}
        else:
            categories = [list(group) for group in split.categories]
            test = {"categories": categories, "missing": split.missing, "other": split.other}
        children = [self._node_to_dict(child) for child in self.shape.children(node)]
        return {"feature": split.feature, **test, "counts": counts, "children": children}


def tree_of_table(shape: Shape, classes: tuple[Scalar, ...], leaf_counts: Floats) -> Tree:
    """With no stream to test it on, its scores are those of its own rows."""
    hits, sizes = leaf_counts.max(axis=1), leaf_counts.sum(axis=1)
    scores = np.column_stack([hits, sizes - hits])
    mean, variance = beta_moments.py_func(*scores.sum(axis=0).tolist())  # type: ignore[attr-defined]
    history = (1, int(sizes.sum()), 0.0, False)
    return Tree(shape, classes, leaf_counts, scores, *history, (mean, variance**0.5))


def shares(counts: list[float]) -> list[float]:
    total = sum(counts)
    return [count / total for count in counts]


def _tidy(count: float) -> float:
    return int(count) if count.is_integer() and count < 2**53 else count
