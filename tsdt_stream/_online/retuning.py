"""Brings a learner's state into line with parameters that have changed under it."""

from collections.abc import Collection

from tsdt_stream._data.recoding import drop_excluded
from tsdt_stream._online.constraints import check_apart
from tsdt_stream._online.label_shift import NO_TRACKER
from tsdt_stream._online.learner import OnlineLearner
from tsdt_stream._online.memory import Memory
from tsdt_stream._online.objective import LossChoice, loss_for_table
from tsdt_stream._online.table import conclude

FIXED = ("seed", "nominal_attributes")  # The rows held and the random state depend on these.
_OF_LATER_ROUNDS = {"effort", "detect_drift"}  # These have no quarrel with the tree in service.


def retune(learner: OnlineLearner, changed: Collection[str]) -> None:
    """The learner has its new parameters already. After an error it is of no further use."""
    schema, grower = learner.schema, learner.grower
    check_apart(schema.monotone, schema.vocabularies, "is a category")
    if schema.monotone and len(schema.classes) > 2:
        raise ValueError(f"monotone applies to two classes, and there are {len(schema.classes)}")
    if not learner.parameters.detect_drift:
        learner.memory = Memory(next_test=learner.memory.next_test)
        grower.monitor.shift["served"] = NO_TRACKER
    grower.monitor.tally["raises_alarms"] = not learner.memory.is_short
    if not learner.n_seen:
        grower.monitor.tally["loss"] = learner.choice.loss = learner.parameters._first_loss
    elif not _OF_LATER_ROUNDS.issuperset(changed):
        _choose_tree_anew(learner, changed)


def _choose_tree_anew(learner: OnlineLearner, changed: Collection[str]) -> None:
    schema, window, grower = learner.schema, learner.window, learner.grower
    nodes, version = learner.structure.nodes, grower.version
    window.advance(0, learner.budget.max_rows(len(schema.columns)))
    drop_excluded(schema, window)
    learner.limits_met -= {"max_size"}
    if "objective" in changed or "caution" in changed:
        learner.choice = LossChoice(loss_for_table(learner.parameters, learner.rows()))
    learner.search_from_a_leaf()
    conclude(learner, with_frontier=False)
    grower.version = version + (learner.structure.nodes != nodes)
