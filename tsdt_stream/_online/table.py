"""A table's search, which is far longer than a round's, and the learner that goes on from it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from tsdt_stream._core.limits import MAX_FEATURES
from tsdt_stream._data.batch import CheckedBatch
from tsdt_stream._data.checker import Checker
from tsdt_stream._data.chunks import pack
from tsdt_stream._data.columns import Coded
from tsdt_stream._data.frames import read_batch
from tsdt_stream._data.tables import Table, encode_table
from tsdt_stream._data.values import Values
from tsdt_stream._data.window import Rows, Window, stretches
from tsdt_stream._loss.objective import LOG_LOSS
from tsdt_stream._online.budget import size_for
from tsdt_stream._online.grower import Grower
from tsdt_stream._online.learner import OnlineLearner
from tsdt_stream._online.leaves.base import CountedTree
from tsdt_stream._online.long_search import LongSearch
from tsdt_stream._online.loss_choice import is_dominated, removes_little
from tsdt_stream._online.parameters import (
    ClassifierParameters,
    OnlineParameters,
    RegressorParameters,
)
from tsdt_stream._search.search import THOROUGH, Style
from tsdt_stream._tree.tree import Tree

Frontier = dict[int, Tree]  # the best tree found of each number of leaves


def fit_table(
    frame: nw.DataFrame[Any],
    labels: Any,
    classes: Sequence[Any] | None,
    weights: Any,
    given: dict[str, Any],
    style: Style = THOROUGH,
) -> tuple[OnlineLearner, Frontier]:
    """A learner that holds all the rows, and serves their tree.

    `labels` index `classes` or, if that is None, are a regression's targets.
    """
    n_rows, n_features = frame.shape
    parameters = (RegressorParameters if classes is None else ClassifierParameters)(
        **given,
        window_size=max(OnlineParameters.window_size, n_rows),
        max_size=max(OnlineParameters.max_size, size_for(n_rows, n_features)),
    )
    learner = OnlineLearner(parameters)
    grower, schema, checker = learner.grower, learner.schema, Checker(learner.schema)
    if (n_used := len(set(frame.columns) - schema.excluded)) > MAX_FEATURES:
        raise ValueError(f"X has {n_used:,} features, and the limit is {MAX_FEATURES:,}; use fewer")
    batch = read_batch(frame, labels, weights, schema.is_wanted)
    if classes is not None:
        batch = batch._replace(y=Coded(classes, np.asarray(labels)))
        for label in list(map(checker.check_label, classes)):
            schema.add_class(label)
            grower.add_class()
    seed, may_merge = int(grower.planner.random[0]) % 2**32, parameters.min_leaf_rows == 1
    table = encode_table(CheckedBatch(batch, schema), schema, seed, may_merge=may_merge)
    n_rows = len(table.labels)
    rows = Rows(Values.of(table.values), table.labels, table.weights, np.zeros(n_rows, np.int64))
    if classes is None:
        rows = replace(rows, labels=np.zeros(n_rows, np.int32), targets=table.labels)
    trees: list[CountedTree] = []
    for _ in losses_to_try(learner, rows):
        grower.serve_a_leaf(None)
        _rehearse(grower, rows)
        trees = LongSearch(grower, rows, n_rows, style).run(parameters.effort)
    learner.go_on_from(_as_window(table, rows))
    for tree in (*trees, grower.served) if table.unmerged else ():
        tree.recount_rows(learner.rows())
    return learner, _by_size(learner, trees)


def losses_to_try(learner: OnlineLearner, rows: Rows) -> Iterator[int]:
    """Set each loss in turn. Under "auto", log loss follows if the tree found tells little."""
    parameters, grower = learner.parameters, learner.grower
    loss = LOG_LOSS if parameters._chooses_loss and is_dominated(rows) else parameters._first_loss
    for _ in range(2):
        learner.use_loss(loss)
        yield loss
        may_switch = parameters._chooses_loss and loss != LOG_LOSS
        if not (may_switch and removes_little(grower.served, grower.monitor.costs)):
            return
        loss = LOG_LOSS


def conclude(learner: OnlineLearner, with_frontier: bool) -> Frontier:
    """Search the rows that a stream has left as a table, and serve the best tree found."""
    grower, effort = learner.grower, learner.parameters.effort
    if not learner.n_seen:
        return {}
    search = LongSearch(grower, learner.rows(), learner.n_seen)
    trees = search.run(effort, is_brief=True, with_frontier=with_frontier)
    learner.on_served()
    return _by_size(learner, trees)


def _rehearse(grower: Grower, rows: Rows) -> None:
    """Fill in the rows' `misses`, as a stream would: a tree of some rows predicts as many more.

    The objective's guard against noise, and the tree's stated accuracy, both rest on these.
    """
    n_rows = len(rows.labels)
    for shift in range(min(n_rows.bit_length() - 1, 3), 0, -1):
        size = n_rows >> shift
        known, unseen = rows.part(0, size), rows.part(size, n_rows >> shift - 1)
        grower.planner.renew_bins(known, grower.served, [grower.served.structure], 0, sampled=True)
        grower.run_round(known, size, 0, exact=False)
        if not known.misses[-1]:  # The first rows had no tree before them, so this one stands in.
            known.misses[1:] = np.cumsum(grower.served.is_miss(known)[1:])
        unseen.misses[:] = known.misses[-1] + np.cumsum(grower.served.is_miss(unseen))


def _as_window(table: Table, rows: Rows) -> Window:
    """A window of the table's rows as they were given, with no copies merged."""
    values, (labels, weights, misses, targets, _) = table.values, rows.outcomes
    if table.unmerged:
        places, weights = table.unmerged
        values, labels = values[places], labels[places]
        targets = targets[places] if len(targets) else targets
        misses = np.cumsum(np.diff(misses, prepend=0)[places])
    chunks = [pack(values[start:stop]) for start, stop in stretches(0, len(values))]
    outcomes = labels, weights, misses, targets, np.zeros(len(labels), np.int32)
    return Window.of(chunks, outcomes, len(values), values.shape[1])


def _by_size(learner: OnlineLearner, trees: list[CountedTree]) -> Frontier:
    best = learner.tree()
    sized = {len(tree.structure.leaves): tree for tree in trees}
    smaller = sorted(size for size in sized if size < best.n_leaves)
    frontier = {size: learner.grower.tree(learner.n_seen, sized[size]) for size in smaller}
    return frontier | {best.n_leaves: best}
