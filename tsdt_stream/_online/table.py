"""A table's search, which is far longer than a round's, and the learner that goes on from it."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from tsdt_stream._core.jit import Ints, Longs
from tsdt_stream._core.limits import MAX_FEATURES
from tsdt_stream._data.batch import Batch, CheckedBatch
from tsdt_stream._data.checker import Checker, check_weights
from tsdt_stream._data.chunks import pack
from tsdt_stream._data.columns import Coded
from tsdt_stream._data.frames import read_batch
from tsdt_stream._data.schema import Schema
from tsdt_stream._data.tables import Cases, Table, after, arrange, encode_table, most_rows_for
from tsdt_stream._data.values import Values
from tsdt_stream._data.window import Rows, Window, stretches
from tsdt_stream._loss.objective import LOG_LOSS
from tsdt_stream._metrics.held_out import Fold, HeldOut, choose_folds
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

_LARGE_TABLE = 2**18  # rows. A fifth more of them only refines the tree that the rest gave.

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
    kind = RegressorParameters if classes is None else ClassifierParameters
    roomy = kind(**given, window_size=10**9)
    schema = OnlineLearner(roomy).schema
    if (n_used := sum(map(schema.is_wanted, frame.columns))) > MAX_FEATURES:
        raise ValueError(f"X has {n_used:,} features, and the limit is {MAX_FEATURES:,}; use fewer")
    batch = read_batch(frame, labels, weights, schema.is_wanted)
    if classes is not None:
        batch = batch._replace(y=Coded(classes, np.asarray(labels)))
        for label in list(map(Checker(schema).check_label, classes)):
            schema.add_class(label)
    cases = encode_table(CheckedBatch(batch, schema), schema)
    learner, table = _set_up(roomy, OnlineParameters.window_size, schema, cases)
    rows = _as_rows(table.cases, schema)
    _require_rows(learner, rows)
    return learner, _finish(learner, table, rows, _search(learner, rows, style))


def fit_scored_table(
    earlier: OnlineLearner,
    batch: Batch,
    sizes: Ints,
    days: Longs | None,
    on_progress: Callable[[float], None],
    *,
    with_frontier: bool,
) -> tuple[OnlineLearner, Frontier, HeldOut | None]:
    """As `fit_table`, for a learner's rows and these. The search is first tried on unseen rows.

    Each new row stands for `sizes` of a larger table. A day's rows are held out together.
    """
    schema, parameters = copy.deepcopy(earlier.schema), earlier.parameters
    checked, has_weight = CheckedBatch(batch, schema), check_weights(batch.weights) > 0
    if not len(checked):
        raise ValueError("every weight is zero, so there is nothing to learn")
    for label in sorted(checked.new_classes(), key=lambda label: (isinstance(label, str), label)):
        schema.add_class(label)
    cases = encode_table(
        checked, schema, sizes[has_weight], days if days is None else days[has_weight]
    )
    cases = after(earlier.rows(), cases) if earlier.n_seen else cases
    learner, table = _set_up(parameters, parameters.window_size, schema, cases)
    del checked, cases
    rows, folds, twin = _as_rows(table.cases, schema), [], learner
    _require_rows(learner, rows)
    for is_held in (turns := choose_folds(table.groups, rows.labels)):
        twin, places = OnlineLearner(learner.parameters, schema), np.flatnonzero(is_held)
        known = _as_rows(table.cases.take(np.flatnonzero(~is_held)), schema)
        _search(twin, known, THOROUGH, with_frontier=False)
        leaf_ids = twin.grower.served.route(rows)[places]
        folds.append(Fold(twin.grower.tree(len(known))._flat, places, leaf_ids))
        on_progress(len(folds) / (len(turns) + 1))
    is_large = len(rows) >= _LARGE_TABLE and len(turns) == 1
    trees = (
        _refine(learner, twin, rows, with_frontier)
        if is_large
        else _search(learner, rows, THOROUGH)
    )
    held = _stated(learner.grower, rows, folds, table.groups) if folds else None
    return learner, _finish(learner, table, rows, trees), held


def _stated(grower: Grower, rows: Rows, folds: list[Fold], groups: Longs) -> HeldOut:
    """Give the served tree the accuracy of the folds."""
    places = np.concatenate([fold.places for fold in folds])
    final = Fold(grower.tree(len(rows))._flat, places, grower.served.route(rows)[places])
    held = HeldOut(folds, final, rows.y, rows.sizes, groups)
    if not final.tree.estimates:
        hits, std = held.hits()
        grower.state_accuracy(final.leaf_ids, hits, rows.sizes[places], std)
    return held


def _set_up(
    parameters: OnlineParameters, least_window: int, schema: Schema, cases: Cases
) -> tuple[OnlineLearner, Table]:
    """A learner with room for all the rows, and their table."""
    n_rows = most_rows_for(cases.weights)
    size = max(parameters.max_size, size_for(n_rows, len(schema.columns)))
    parameters = replace(parameters, window_size=max(least_window, n_rows), max_size=size)
    learner = OnlineLearner(parameters, schema)
    learner.foresee_search()
    seed, may_merge = int(learner.grower.planner.random[0]) % 2**32, parameters.min_leaf_rows == 1
    return learner, arrange(cases, seed, is_regression=schema.is_regression, may_merge=may_merge)


def _as_rows(cases: Cases, schema: Schema) -> Rows:
    values, labels, weights, sizes, _ = cases
    rows = Rows(
        Values.of(values), labels, weights, np.zeros(len(labels), np.int64), merged=sizes - 1
    )
    if schema.is_regression:
        return replace(rows, labels=np.zeros(len(labels), np.int32), targets=labels)
    return rows


def _require_rows(learner: OnlineLearner, rows: Rows) -> None:
    top, least = learner.grower.planner.top, learner.parameters.min_leaf_rows
    if top and least > 1 and (shortfall := top.shortfall(rows, least)):
        raise ValueError(shortfall)


def _search(learner: OnlineLearner, rows: Rows, style: Style, **options: bool) -> list[CountedTree]:
    grower, effort, trees = learner.grower, learner.parameters.effort, []
    for _ in losses_to_try(learner, rows):
        grower.serve_a_leaf(None)
        _rehearse(grower, rows)
        trees = LongSearch(grower, rows, len(rows), style).run(effort, **options)
    return trees


def _refine(
    learner: OnlineLearner, twin: OnlineLearner, rows: Rows, with_frontier: bool
) -> list[CountedTree]:
    """Go on, with all the rows, from the tree that a twin has found for most of them."""
    grower = learner.grower
    learner.use_loss(twin.choice.loss)
    grower.take_tree(twin.grower.served.structure, rows)
    rows.misses[:] = np.cumsum(grower.served.is_miss(rows))
    grower.number_tree(twin.grower.version)
    search = LongSearch(grower, rows, len(rows))
    return search.run(learner.parameters.effort, is_brief=True, with_frontier=with_frontier)


def _finish(learner: OnlineLearner, table: Table, rows: Rows, trees: list[CountedTree]) -> Frontier:
    learner.go_on_from(_as_window(table, rows))
    for tree in (*trees, learner.grower.served) if table.unmerged else ():
        tree.recount_rows(learner.rows())
    return _by_size(learner, trees)


def start_from_table(learner: OnlineLearner, window: Window) -> None:
    """Give an empty learner these rows, and their tree after a brief search."""
    _search(learner, window.rows(0), THOROUGH, is_brief=True, with_frontier=False)
    learner.go_on_from(window)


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
    values, (labels, weights, misses, targets, merged) = table.cases.values, rows.outcomes
    if table.unmerged:
        places, weights = table.unmerged
        values, labels, merged = values[places], labels[places], merged[places]
        targets = targets[places] if len(targets) else targets
        misses = np.cumsum(np.diff(misses, prepend=0)[places])
    chunks = [pack(values[start:stop]) for start, stop in stretches(0, len(values))]
    outcomes = labels, weights, misses, targets, merged
    return Window.of(chunks, outcomes, len(values), values.shape[1])


def _by_size(learner: OnlineLearner, trees: list[CountedTree]) -> Frontier:
    best = learner.tree()
    sized = {len(tree.structure.leaves): tree for tree in trees}
    smaller = sorted(size for size in sized if size < best.n_leaves)
    frontier = {size: learner.grower.tree(learner.n_seen, sized[size]) for size in smaller}
    return frontier | {best.n_leaves: best}
