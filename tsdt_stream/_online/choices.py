"""Trees to serve in place of the learner's: a person's own, and those that are about as good."""

import copy
import math
from dataclasses import replace
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from tsdt_stream._core.jit import Floats, Ints
from tsdt_stream._data.window import Rows
from tsdt_stream._loss.losses import NAMES
from tsdt_stream._loss.objective import LOG_LOSS
from tsdt_stream._online.grower import Grower
from tsdt_stream._online.learner import OnlineLearner
from tsdt_stream._online.long_search import LongSearch
from tsdt_stream._online.written import check_constraints, in_schema, make_room
from tsdt_stream._scores.classes import log_losses
from tsdt_stream._search.variants import variants
from tsdt_stream._tree.exports.rules import conditions_of
from tsdt_stream._tree.flat import Difference, FlatTree
from tsdt_stream._tree.refit import with_left_out_scores
from tsdt_stream._tree.structure import Structure
from tsdt_stream._tree.tree import Tree

MOST_ALTERNATIVES = 20
_MOST_WORK = 1e9  # for five trees, at an effort of 1. It takes a second or two.
_LEAST_DIFFERING = 0.01  # of the rows
_SUBJECT = "the tree"


class Alternative(NamedTuple):
    """A tree, its score on the rows held, and the posterior of that less the served tree's."""

    tree: Tree
    metric: str
    score: float
    mean: float
    std: float


def own_tree(learner: OnlineLearner, tests: Structure) -> Tree:
    """These tests, with the figures of the rows held. Raises if they break a constraint."""
    parameters, rows, grower = learner.parameters, learner.rows(), _twin(learner)
    check_constraints(_SUBJECT, tests, parameters)
    make_room(_SUBJECT, tests, grower.schema, may_add_features=False)
    structure, top = in_schema(tests, grower.schema), grower.planner.top
    if top and not top.begins(structure):
        raise ValueError(f"{_SUBJECT} does not begin with the tests in fixed_splits")
    tree = _counted(learner, grower, structure, rows)
    for leaf in structure.leaves if structure.splits and parameters.min_leaf_rows > 1 else ():
        if (n_rows := tree.row_counts[leaf].sum()) < parameters.min_leaf_rows:
            raise ValueError(
                f"{_SUBJECT} has {n_rows:,.0f} row(s) where "
                f"{' and '.join(conditions_of(tree.structure, leaf))}, and min_leaf_rows is "
                f"{parameters.min_leaf_rows:,}"
            )
    return Tree(tree)


def alternatives(learner: OnlineLearner, n_trees: int) -> list[Alternative]:
    """The served tree, and the best others that differ in their first feature or their features."""
    if type(n_trees) is not int or not 1 <= n_trees <= MOST_ALTERNATIVES:
        raise ValueError(f"n must be a whole number from 1 to {MOST_ALTERNATIVES}, not {n_trees!r}")
    if not learner.n_seen:
        return []
    served, rows, grower = learner.tree(), learner.rows(), _twin(learner)
    judged = rows.latest(learner.length.n_counted)
    chosen = [_Tried(served._flat, grower.served.route(judged))]
    if n_trees > 1 and learner.structure.splits:
        search, work = LongSearch(grower, rows, learner.n_seen).open(learner.parameters.effort)
        for nodes in variants(search, n_trees, int(min(work, _MOST_WORK) * (n_trees - 1) / 3)):
            structure = Structure(grower.nodes_of(nodes, rows))
            tree = _counted(learner, grower, structure, rows)
            tried = _Tried(tree, grower.uncounted(structure).route(judged))
            if len(chosen) < n_trees and all(map(tried.differs_from, chosen)):
                chosen.append(tried)
    judge = _Judge(*chosen[0], judged)
    first = Alternative(served, judge.metric, judge.score, 0.0, 0.0)
    return [first, *starmap(judge.beside, chosen[1:])]


class _Tried(NamedTuple):
    tree: FlatTree
    leaf_ids: Ints

    def differs_from(self, other: "_Tried") -> bool:
        """The same answers from more tests, as under a needless first split, are no choice."""
        own, others = self.tree.structure, other.tree.structure
        firsts = {split and split.feature for split in (own.nodes[0], others.nodes[0])}
        if len(firsts) == 1 and own.features.keys() == others.features.keys():
            return False
        if len(own.leaves) <= len(others.leaves) or others.features.keys() - own.features.keys():
            return True
        return bool(np.mean(self._answers() != other._answers()) > _LEAST_DIFFERING)

    def _answers(self) -> Any:
        """Numbers and risks are taken to differ if they lie on different sides of the mean."""
        tree = self.tree
        if tree.estimates:
            return (tree.estimates.predictions > tree.estimates.means[0])[self.leaf_ids]
        if (usual := tree.usual_class) is not None:
            return (tree.probabilities[:, usual] > tree.probabilities[0, usual])[self.leaf_ids]
        return tree.codes[self.leaf_ids]


class _Judge:
    """Sets trees beside the served one, row by row."""

    def __init__(self, served: FlatTree, leaf_ids: Ints, rows: Rows) -> None:
        self._served, self._leaf_ids, self._rows = served, leaf_ids, rows
        self._shares = rows.weights / rows.weights.sum()
        has_odds = served.class_costs or served.objective == NAMES[LOG_LOSS]
        self.metric = "r2" if served.estimates else "log_loss" if has_odds else "accuracy"
        self.score = float(self._shares @ self._terms(self.metric, served, leaf_ids))

    def beside(self, tree: FlatTree, leaf_ids: Ints) -> Alternative:
        mean, std = self._difference(self.metric, tree, leaf_ids)
        if not tree.estimates:  # Only the served tree has been tried on rows that it had not seen.
            (own, own_std), step = (
                self._served.accuracy,
                self._difference("accuracy", tree, leaf_ids),
            )
            accuracy = min(max(own + step[0], 0.0), 1.0), math.hypot(own_std, step[1])
            tree = replace(tree, accuracy=accuracy)
        tree = replace(tree, difference=Difference(self.metric, self.score + mean, mean, std))
        return Alternative(Tree(tree), self.metric, self.score + mean, mean, std)

    def _difference(self, metric: str, tree: FlatTree, leaf_ids: Ints) -> tuple[float, float]:
        """The mean and standard deviation of its posterior, by Rubin's Bayesian bootstrap."""
        steps = self._terms(metric, tree, leaf_ids) - self._terms(
            metric, self._served, self._leaf_ids
        )
        mean = float(self._shares @ steps)
        return mean, float(np.linalg.norm(self._shares * (steps - mean)))

    def _terms(self, metric: str, tree: FlatTree, leaf_ids: Ints) -> Floats:
        """What each row would make the score, if all were like it."""
        y = self._rows.y
        if tree.estimates:
            variance = self._shares @ (y - self._shares @ y) ** 2
            return np.asarray(1 - (y - tree.estimates.predictions[leaf_ids]) ** 2 / (variance or 1))
        if metric == "accuracy":
            return np.asarray(tree.codes[leaf_ids] == y, np.float64)
        return log_losses(tree.probabilities[leaf_ids, y])


def _twin(learner: OnlineLearner) -> Grower:
    """A grower with the same tree, whose work leaves the learner as it is."""
    own = learner.grower
    twin = Grower(learner.parameters, learner.budget, copy.deepcopy(learner.schema))
    twin.served, twin.monitor, twin.version = own.served, copy.deepcopy(own.monitor), own.version
    twin.planner.random = own.planner.random.copy()
    twin.planner.use_bins(own.planner.index.bins)
    twin.planner.warm_start = own.planner.warm_start
    return twin


def _counted(learner: OnlineLearner, grower: Grower, structure: Structure, rows: Rows) -> FlatTree:
    counted = grower.counted(structure, rows, learner.length.n_counted)
    tree = grower.tree(learner.n_seen + learner.window.n_skipped, counted)._flat
    if tree.structure.nodes != learner.structure.written.nodes:
        tree = replace(tree, version=0)  # It is none of the learner's.
    return tree if tree.estimates else with_left_out_scores(tree, grower.monitor.costs)
