"""A tree's tests, with every figure from other rows. Outputs are worked out as a learner's are."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tsdt_stream._core.jit import Floats, Ints, record, uncompiled
from tsdt_stream._core.posterior import beta_moments
from tsdt_stream._data.scalars import show
from tsdt_stream._data.schema import Schema, TargetSchema
from tsdt_stream._loss.losses import NAMES
from tsdt_stream._loss.objective import ACCURACY, LOG_LOSS, SQUARED_ERROR
from tsdt_stream._tree.figures.costs import costs_by_class
from tsdt_stream._tree.figures.counts import Counts, new_counts, recount
from tsdt_stream._tree.figures.moments import estimates_of, fill_means, new_means, refresh_means
from tsdt_stream._tree.figures.rates import new_rates, refresh_rates
from tsdt_stream._tree.flat import FlatTree
from tsdt_stream._tree.order import ordered_leaves
from tsdt_stream._tree.sample import Sample
from tsdt_stream._tree.structure import as_ranked

_COST = record([("cost", np.float64)])


def refit(tree: FlatTree, sample: Sample) -> FlatTree:
    (leaf_ids, y, weights, classes, _), places = sample, np.arange(len(sample.y))
    counts = new_counts(tree.structure, len(classes) or 1, _pairs(tree, sample))
    labels = y.astype(np.int32) if classes else np.zeros(len(y), np.int32)
    recount(counts, places, leaf_ids, labels, weights, labels[:0])
    counted = replace(
        tree,
        classes=classes,
        leaf_counts=counts.weights.copy(),
        leaf_rows=counts.rows.copy(),
        scores=np.zeros((len(counts.sizes), 2)),
        n_seen=len(y),
        optimal=False,
        difference=None,
        is_vouched_for=True,
    )
    if classes:
        _warn_of_lost_costs(tree)
        return _with_rates(counted, counts)
    fill_means(counts, means := new_means(counts), places, leaf_ids, y, weights)
    refresh_means(counts, means)
    estimates = estimates_of(counts, means)
    return replace(counted, objective=NAMES[SQUARED_ERROR], leaf_estimates=estimates)


def surprises(given: FlatTree, fitted: FlatTree) -> Iterator[str]:
    """What the person who wrote or edited a tree may not expect of its refit."""
    rules, leaves = fitted.structure.rules, fitted.structure.leaves
    if given.has_figures:
        return
    if empty := sorted(rules.item(leaf) for leaf in leaves if not fitted.row_counts[leaf].any()):
        yield f"no row comes to rule(s) {show(empty)[1:-1]}; check the spelling of their tests"
    changed = (leaf for leaf in leaves if given.prediction(leaf) != fitted.prediction(leaf))
    if given.n_seen and given.classes and (numbers := sorted(map(rules.item, changed))):
        yield (
            f"rule(s) {show(numbers)[1:-1]} now have another answer than the JSON gave, since a "
            "refit takes each answer from the rows; class_costs can sway them"
        )


def _pairs(tree: FlatTree, sample: Sample) -> Ints:
    """The leaves that must stay in order."""
    if tree.monotone and len(sample.classes) > 2:
        raise ValueError("the tree is monotone, which needs two classes, and the rows have more")
    schema = (Schema if sample.classes else TargetSchema)(monotone=tree.monotone)
    schema.set_features((name, None) for name in tree.monotone)
    schema.set_classes(sample.classes)
    pairs = ordered_leaves(as_ranked(tree.structure), schema.directions())
    return np.array(pairs, np.int32).reshape(-1, 2)


def _with_rates(tree: FlatTree, counts: Counts) -> FlatTree:
    costs = costs_by_class(tree.class_costs, tree.classes, tree.counts[0])
    loss, rates = LOG_LOSS if tree.objective == NAMES[LOG_LOSS] else ACCURACY, new_rates(counts)
    refresh_rates(counts, rates, costs.view(_COST), loss)
    tree = replace(tree, stated=(rates.answers, rates.proba), objective=NAMES[loss])
    return with_left_out_scores(tree, costs)


def with_left_out_scores(tree: FlatTree, costs: Floats) -> FlatTree:
    """With the hits and misses that it has if each row is answered by its leaf's other rows."""
    worths, rows = tree.leaf_counts * costs, tree.row_counts * tree.structure.leaf_mask
    ordered = np.sort(np.pad(worths, ((0, 0), (1, 0))), axis=1)
    rivals = np.where(worths == ordered[:, -1:], ordered[:, -2:-1], ordered[:, -1:])
    lead = worths - worths / rows.clip(1) - rivals
    hits = (rows * (1 + np.sign(lead)) / 2).sum(axis=1)  # A tie is half a hit.
    scores = np.column_stack([hits, rows.sum(axis=1) - hits])
    mean, variance = uncompiled(beta_moments)(*scores.sum(axis=0).tolist())
    return replace(tree, scores=scores, accuracy=(mean, math.sqrt(variance)))


def _warn_of_lost_costs(tree: FlatTree) -> None:
    leaves = tree.structure.leaves
    if tree.has_figures and tree.classes and not (tree.class_costs or tree.monotone):
        counts = tree.counts[leaves]
        if np.any(counts[np.arange(len(leaves)), tree.codes[leaves]] < counts.max(axis=1) / 2):
            warnings.warn(
                "some leaves do not answer with their commonest class, as if by costs that the "
                "tree's JSON does not state; to keep such answers, add `class_costs` to it",
                stacklevel=4,
            )
