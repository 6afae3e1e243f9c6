"""A tree's contents as arrays by node. `Tree` is its public face, and the exports read it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, Longs, uncompiled
from tsdt_stream._core.posterior import beta_moments
from tsdt_stream._data.scalars import Name, Scalar, find_label, show
from tsdt_stream._tree.estimates import Estimates, from_leaves
from tsdt_stream._tree.figures.costs import Costs
from tsdt_stream._tree.structure import Structure

DOMINANT = 0.9  # With this share of the rows in one class, accuracy cannot tell trees apart.


class Difference(NamedTuple):
    """An alternative's score, and the posterior of that less the served tree's."""

    metric: str
    score: float
    mean: float
    std: float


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
    # Each leaf's class code and probabilities, where they are more than its counts' shares.
    stated: tuple[Ints, Floats] | None = None
    leaf_rows: Floats | None = None  # as `leaf_counts`, but without the weights, if there are any
    objective: str | None = None  # the loss that chose the tree
    # Only a regression tree has estimates. Such a tree has no classes, and one column of counts.
    leaf_estimates: Estimates | None = None
    # What bound its answers, and so binds those of a refit.
    class_costs: Costs = None
    monotone: Mapping[Name, int] = field(default_factory=dict)
    difference: Difference | None = None
    is_vouched_for: bool = True  # JSON with no fingerprint may have been edited, and gets none.

    @property
    def is_empty(self) -> bool:
        """A tree that has seen no row can still have tests, if a person wrote them."""
        return not (self.n_seen or self.structure.splits)

    @cached_property
    def has_figures(self) -> bool:
        """An edited tree has none, though it may have answers."""
        return bool(self.leaf_counts.any())

    def require_answers(self) -> None:
        if not (self.n_seen or self.is_empty):
            raise ValueError("some of the tree's leaves have no prediction; refit it first")

    @cached_property
    def estimates(self) -> Estimates | None:
        by_leaf = self.leaf_estimates
        alike = self.structure.leaf_mask.astype(np.float64)
        weights = self.counts if self.has_figures or not by_leaf else self._summed(alike)
        return by_leaf and from_leaves(self.structure, weights[:, 0], by_leaf)

    def require_classes(self, wanted: str) -> None:
        if self.leaf_estimates:
            raise ValueError(no_classes(wanted))

    @cached_property
    def counts(self) -> Floats:
        """The weight of each class in each node."""
        return self._summed(self.leaf_counts)

    @cached_property
    def row_counts(self) -> Floats:
        """The rows of each class in each node."""
        return self.counts if self.leaf_rows is None else self._summed(self.leaf_rows)

    @property
    def knows_rows(self) -> bool:
        """Whether `row_counts` is sure to be free of weights. Only the default learner's are."""
        return self.objective is not None

    @cached_property
    def is_weighted(self) -> bool:
        return not np.array_equal(self.counts, self.row_counts)

    @cached_property
    def usual_class(self) -> int | None:
        """The majority class, if classes are imbalanced or the tree scores one of two."""
        totals = self.row_counts[0]
        if np.count_nonzero(totals) < 2:
            return None
        is_scorer = self.objective == "log_loss" and len(totals) == 2
        return (
            int(totals.argmax()) if is_scorer or totals.max() >= DOMINANT * totals.sum() else None
        )

    def class_of_interest(self, leaf: int) -> int:
        """The class whose rate describes a leaf: its answer, unless that is the usual class."""
        if self.codes[leaf] != self.usual_class:
            return int(self.codes[leaf])
        others = (code for code in range(len(self.classes)) if code != self.usual_class)
        return max(others, key=lambda code: (self.row_counts[leaf, code], self.row_counts[0, code]))

    def code_of(self, label: object) -> int:
        self.require_classes("a class's probability (proba_of)")
        self.require_answers()
        if (code := find_label(label, self.classes)) is None:
            raise ValueError(f"the tree has no class {show(label)}; it has {show(self.classes)}")
        return code

    def _summed(self, by_leaf: Floats) -> Floats:
        counts = by_leaf.copy()
        for child, parent in reversed(self.structure.parents.items()):
            counts[parent] += counts[child]
        return counts

    @property
    def codes(self) -> Longs:
        """Each node's prediction, as a position in `classes`."""
        return self._outputs[0]

    @property
    def probabilities(self) -> Floats:
        """Each node's probabilities, with the shape (n_nodes, n_classes)."""
        return self._outputs[1]

    def proba(self, node: int) -> list[float]:
        return self.probabilities[node].tolist()  # type: ignore[no-any-return]

    def prediction(self, node: int) -> Scalar | None:
        if not self.n_seen:
            self.require_answers()
            return None
        estimates = self.estimates
        return estimates.predictions.item(node) if estimates else self.classes[self.codes[node]]

    @cached_property
    def _outputs(self) -> tuple[Longs, Floats]:
        """Each node's class code and probabilities. A node with no rows takes its parent's."""
        counts = self.counts.copy()
        codes, probabilities = np.zeros(len(counts), np.int64), np.zeros(counts.shape)
        if self.has_figures:
            for node in np.flatnonzero(~counts.any(axis=1)).tolist():
                counts[node] = counts[self.structure.parents[node]]
            codes = counts.argmax(axis=1)
            probabilities = np.array([shares(row) for row in counts.tolist()])
        if self.stated and self.n_seen:
            leaves = self.structure.leaves
            codes[leaves], probabilities[leaves] = (outputs[leaves] for outputs in self.stated)
        return codes, probabilities


def no_classes(wanted: str) -> str:
    return f"a regression tree predicts numbers and has no classes, so it does not offer {wanted}"


def tree_of_table(
    structure: Structure, classes: tuple[Scalar, ...], leaf_counts: Floats
) -> FlatTree:
    """A tree that has no stream to be tested on, so it is scored on its training rows."""
    hits, sizes = leaf_counts.max(axis=1), leaf_counts.sum(axis=1)
    scores = np.column_stack([hits, sizes - hits])
    mean, variance = uncompiled(beta_moments)(*scores.sum(axis=0).tolist())
    history = (1, int(sizes.sum()), 0.0, False)
    return FlatTree(structure, classes, leaf_counts, scores, *history, (mean, variance**0.5))


def shares(counts: list[float]) -> list[float]:
    total = sum(counts)
    return [count / total for count in counts]
