"""Brings a learner's state into line with parameters that have changed under it."""

import copy
from collections.abc import Collection

from tsdt_stream._data.recoding import drop_excluded
from tsdt_stream._online.constraints import check_apart
from tsdt_stream._online.drift.ladder import ALL
from tsdt_stream._online.learner import OnlineLearner
from tsdt_stream._online.parameters import OnlineParameters
from tsdt_stream._online.table import conclude, losses_to_try
from tsdt_stream._online.written import make_room

FIXED = ("seed", "nominal_attributes")  # The rows held and the random state depend on these.
_OF_LATER_ROUNDS = {"effort", "detect_drift", "label_delay"}  # Changing these needs no refit.


def check_fit(learner: OnlineLearner, parameters: OnlineParameters) -> None:
    """Refuse fixed splits that do not suit the features that a learner has met."""
    schema = copy.deepcopy(learner.schema)
    make_room("fixed_splits", parameters._fixed, schema, may_add_features=not learner.n_seen)


def retune(learner: OnlineLearner, changed: Collection[str]) -> None:
    """The learner has its new parameters already. After an error it is of no further use."""
    schema, grower = learner.schema, learner.grower
    check_apart(schema.monotone, schema.vocabularies, "is a category")
    if schema.monotone and len(schema.classes) > 2:
        raise ValueError(f"monotone applies to two classes, and there are {len(schema.classes)}")
    if all(map(schema.may_have_column, schema.columns)):
        changed = set(changed) - {"time_attributes"}
    was_limited = learner.length.rung != ALL
    if "detect_drift" in changed or "label_delay" in changed:
        learner.length.judge_anew(learner.n_seen)
        grower.count_latest(learner.length.n_counted)
    if not learner.n_seen:
        learner.use_loss(learner.parameters._first_loss)
        learner.schedule.no_later_than(1 if learner.parameters.fixed_splits else 2)
    elif not _OF_LATER_ROUNDS.issuperset(changed) or (was_limited and learner.length.rung == ALL):
        _choose_tree_anew(learner, changed)


def _choose_tree_anew(learner: OnlineLearner, changed: Collection[str]) -> None:
    schema, window, grower = learner.schema, learner.window, learner.grower
    nodes, version = learner.structure.nodes, grower.version
    window.advance(0, learner.budget.max_rows(len(schema.columns)))
    is_free = "fixed_splits" not in changed
    learner.length.forget_trees(
        {name for name in schema.columns if not (is_free and schema.may_have_column(name))}
    )
    drop_excluded(schema, window)
    learner.forget_size_limit()
    is_open = "objective" in changed or "caution" in changed
    for _ in losses_to_try(learner, learner.rows()) if is_open else [grower.monitor.loss]:
        learner.search_from_a_leaf()
        conclude(learner, with_frontier=False)
    grower.number_tree(version + (learner.structure.nodes != nodes))
