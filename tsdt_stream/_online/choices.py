"""Trees to serve in place of the learner's: a person's own, and those that are about as good."""

import copy
import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tsdt_stream._core.jit import Ints
from tsdt_stream._data.window import Rows
from tsdt_stream._online.grower import Grower
from tsdt_stream._online.learner import OnlineLearner
from tsdt_stream._online.long_search import LongSearch
from tsdt_stream._online.written import check_constraints, in_schema, make_room
from tsdt_stream._search.variants import variants
from tsdt_stream._tree.exports.conditions import conditions_of
from tsdt_stream._tree.flat import Difference, FlatTree
from tsdt_stream._tree.judging import Judge, Routed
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
    judge = judge_of(learner)
    chosen = [judge.route(served._flat)]
    if n_trees > 1 and learner.structure.splits:
        search, work = LongSearch(grower, rows, learner.n_seen).open(learner.parameters.effort)
        for nodes in variants(search, n_trees, int(min(work, _MOST_WORK) * (n_trees - 1) / 3)):
            structure = Structure(grower.nodes_of(nodes, rows))
            tried = judge.route(_counted(learner, grower, structure, rows))
            if len(chosen) < n_trees and all(_differs(tried, other) for other in chosen):
                chosen.append(tried)
    first = Alternative(served, judge.metric, judge.score(chosen[0]), 0.0, 0.0)
    return [first, *(_beside(judge, chosen[0], other) for other in chosen[1:])]


def judge_of(learner: OnlineLearner) -> Judge:
    """On the rows that the served tree's figures are of."""
    rows = learner.window.rows(0).latest(learner.n_counted)
    return Judge(learner.schema, rows, learner.tree()._flat)


def _differs(tried: Routed, other: Routed) -> bool:
    """The same answers from more tests, as under a needless first split, are no choice."""
    own, others = tried.tree.structure, other.tree.structure
    firsts = {split and split.feature for split in (own.nodes[0], others.nodes[0])}
    if len(firsts) == 1 and own.features.keys() == others.features.keys():
        return False
    if len(own.leaves) <= len(others.leaves) or others.features.keys() - own.features.keys():
        return True
    return bool(np.mean(_answers(*tried) != _answers(*other)) > _LEAST_DIFFERING)


def _answers(tree: FlatTree, leaf_ids: Ints) -> Any:
    """Numbers and risks are taken to differ if they lie on different sides of the mean."""
    if tree.estimates:
        return (tree.estimates.predictions > tree.estimates.means[0])[leaf_ids]
    if (usual := tree.usual_class) is not None:
        return (tree.probabilities[:, usual] > tree.probabilities[0, usual])[leaf_ids]
    return tree.codes[leaf_ids]


def _beside(judge: Judge, served: Routed, other: Routed) -> Alternative:
    (mean, std), tree = judge.step(judge.metric, served, other), other.tree
    if not tree.estimates:  # Only the served tree has been tried on rows that it had not seen.
        (own, own_std), step = served.tree.accuracy, judge.step("accuracy", served, other)
        accuracy = min(max(own + step[0], 0.0), 1.0), math.hypot(own_std, step[1])
        tree = replace(tree, accuracy=accuracy)
    difference = Difference(judge.metric, judge.score(served) + mean, mean, std)
    return Alternative(Tree(replace(tree, difference=difference)), *difference)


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
