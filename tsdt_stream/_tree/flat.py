"""A tree's contents as arrays by node. `Tree` is its public face, and the exports read it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tsdt_stream._core.jit import Floats, Longs, uncompiled
from tsdt_stream._core.posterior import beta_moments
from tsdt_stream._data.scalars import Scalar
from tsdt_stream._tree.structure import Structure


@dataclass(frozen=True, eq=False)
class FlatTree:
    structure: Structure
    classes: tuple[Scalar, ...]
    leaf_counts: Floats  # (n_nodes, n_classes), zero in splits
    scores: Floats  # (n_nodes, 2): hits and misses of predictions made before the label was seen
    version: int
    n_seen: int
    split_penalty: float
    optimal: bool
    accuracy: tuple[float, float]  # on rows to come: the posterior mean and standard deviation
    # By leaf, the class code and the probabilities that a tree's JSON stated.
    stated: dict[int, tuple[int, list[float]]] | None = None

    @cached_property
    def counts(self) -> Floats:
        """The weight of each class in each node."""
        counts = self.leaf_counts.copy()
        for child, parent in reversed(self.structure.parents.items()):
            counts[parent] += counts[child]
        return counts

    @property
    def codes(self) -> Longs:
        """Each node's prediction, as a position in `classes`."""
        return self._outputs[0]

    @property
    def probabilities(self) -> Floats:
        """(n_nodes, n_classes)."""
        return self._outputs[1]

    def proba(self, node: int) -> list[float]:
        return self.probabilities[node].tolist()  # type: ignore[no-any-return]

    def prediction(self, node: int) -> Scalar | None:
        return self.classes[self.codes[node]] if self.n_seen else None

    @cached_property
    def _outputs(self) -> tuple[Longs, Floats]:
        """Each node's class code and probabilities. One with no rows takes its parent's."""
        counts = self.counts.copy()
        for node in np.flatnonzero(~counts.any(axis=1))[self.n_seen == 0 :]:
            counts[node] = counts[self.structure.parents[node]]
        codes = counts.argmax(axis=1) if self.n_seen else np.zeros(1, np.int64)
        probabilities = np.array([shares(row) for row in counts.tolist()])
        for leaf, stated in (self.stated or {}).items():
            codes[leaf], probabilities[leaf] = stated
        return codes, probabilities


def tree_of_table(
    structure: Structure, classes: tuple[Scalar, ...], leaf_counts: Floats
) -> FlatTree:
    """A tree that has no stream to be tested on, so its scores are those of its own rows."""
    hits, sizes = leaf_counts.max(axis=1), leaf_counts.sum(axis=1)
    scores = np.column_stack([hits, sizes - hits])
    mean, variance = uncompiled(beta_moments)(*scores.sum(axis=0).tolist())
    history = (1, int(sizes.sum()), 0.0, False)
    return FlatTree(structure, classes, leaf_counts, scores, *history, (mean, variance**0.5))


def shares(counts: list[float]) -> list[float]:
    total = sum(counts)
    return [count / total for count in counts]
