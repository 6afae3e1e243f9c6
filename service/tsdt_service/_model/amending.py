"""Changes to a model other than learning. Each is whole or, after a `RefusalError`, not made."""

from collections.abc import Sequence
from dataclasses import replace
from reprlib import repr as show
from typing import Any

import numpy as np

from tsdt_service._api.errors import BadInputError, ConflictError, as_bad_input
from tsdt_service._api.messages import Amendment, EventId
from tsdt_service._api.parameters import Parameters
from tsdt_service._model.keys import ABSENT, keys_of
from tsdt_service._model.ledger import ERASED, NO_CONTENT, UNLEARNT, UNTRACED
from tsdt_service._model.model import HostedModel
from tsdt_service._model.trial import Trial
from tsdt_stream._core.jit import Longs
from tsdt_stream._data.digests import OF_LABEL
from tsdt_stream._engine import Engine
from tsdt_stream._metrics.curve import Curve
from tsdt_stream._metrics.error_board import RECENT, ErrorBoard
from tsdt_stream._metrics.scoreboard import Board, board_for

_CONSTRAINTS = ("exclude", "monotone", "max_leaves", "max_depth", "min_leaf_rows", "fixed_splits")
_TELLING_SHARE = 0.01  # of a trial's events. More wrong ones than this may have decided it.


def retune(model: HostedModel, parameters: Parameters) -> None:
    before, wanted = model.parameters.of_learner, parameters.of_learner
    if changes := {name: value for name, value in wanted.items() if value != before[name]}:
        with as_bad_input():
            model.swap_engine(model.engine.retuned(changes))
    _use_parameters(model, parameters)


def replace_learner(model: HostedModel, uploaded: HostedModel) -> tuple[int, list[str]]:
    """Return the number of events whose numbers still hold, and warnings of what has changed."""
    old, engine, before = model.engine, uploaded.engine, model.parameters
    if before.task != engine.task:
        raise ConflictError(f"the model's task is {before.task}, and the file's is {engine.task}")
    n_shared = old.count_shared_events(engine)  # The file may have been pulled from this model.
    erased = set(model.ledger.erased_events().tolist())
    while n_shared and n_shared < engine.n_seen and n_shared + 1 in erased:
        n_shared += 1  # An erased row is not there to be compared.
    model.ledger.untrace(n_shared)
    if len(back := np.intersect1d(engine.held_events(), model.ledger.erased_events())):
        engine = engine.revised(back, {})
    model.sources.untrace(n_shared)
    model.n_foreign += engine.n_seen - old.n_seen
    engine.number_tree(max(engine.tree.version, old.tree.version + 1))
    model.swap_engine(engine)
    _restart_scores(model)
    own = {name: getattr(before, name) for name in Parameters.OF_SERVICE}
    _use_parameters(model, uploaded.parameters.model_copy(update=own))
    model.amendments.append({"change": "replacement"})
    was, now = before.of_learner, model.parameters.of_learner
    warnings = [
        f"{name} was {show(was[name])}, and is now the file's, {show(now[name])}"
        for name in _CONSTRAINTS
        if was.get(name) not in (None, now[name])
    ]
    if len(back):
        warnings.append(
            f"{len(back):,} of the file's rows have been erased, so its tree is grown anew"
        )
    return n_shared, warnings


def erase_ids(model: HostedModel, ids: Sequence[EventId], n_decisions: int) -> tuple[int, int]:
    """Return the number of rows erased, and that of the ids whose rows cannot be traced."""
    keys, ledger, held = np.unique(keys_of(ids)), model.ledger, model.engine.held_events()
    digests, events = np.full(len(keys), NO_CONTENT, np.uint64), np.full(len(keys), UNLEARNT)
    if (places := ledger.find(keys)) is not None:
        is_known = places != ABSENT
        digests[is_known] = ledger.digests[places[is_known]]
        events[is_known] = ledger.events[places[is_known]]
    erased = np.intersect1d(held, events)
    if (events > ERASED).any():
        record: Amendment = {"change": "erasure", "n_rows": len(erased), "n_decisions": n_decisions}
        # A row that has left the window may have left its values in a vocabulary.
        _erase(model, erased, record, is_forced=len(held) < model.engine.n_seen)
        ledger.note(keys, digests, np.where(events > ERASED, ERASED - events.clip(0), events))
    return len(erased), int(np.count_nonzero(events == UNTRACED))


def erase_events(model: HostedModel, first: int, last: int) -> int:
    """Return the number of rows erased. Their ids are forgotten, so that they can be sent again."""
    if not first <= last or first > model.engine.n_seen:
        raise BadInputError(
            f"events must be [first, last], and those of {model.name!r} are numbered from 1 to "
            f"{model.engine.n_seen:,}"
        )
    held, last = model.engine.held_events(), min(last, model.engine.n_seen)
    erased = held[(first <= held) & (held <= last)]
    record: Amendment = {"change": "erasure", "n_rows": len(erased), "events": (first, last)}
    _erase(model, erased, record, is_forced=False)
    model.ledger.forget((first <= model.ledger.events) & (model.ledger.events <= last))
    model.sources.take_back(first, last)
    return len(erased)


def take_revision(model: HostedModel, engine: Engine, events: Longs, record: Amendment) -> None:
    """Go on with a learner from which these events' rows are gone, or in which they are mended."""
    has_same_classes = engine.classes[: len(model.engine.classes)] == model.engine.classes
    model.swap_engine(engine)
    model.amendments.append(record)
    if not has_same_classes:
        _restart_scores(model)
    model.records = {
        number: record
        for number, record in model.records.items()
        if not _may_have_decided(events, *record.events)
    }
    if model.trial and _may_have_decided(events, model.served_since, engine.n_seen):
        model.serve(Trial(model.trial.release))
    recorders = model.recorder, *(model.trial.recorders if model.trial else ())
    for recorder in recorders if (events > engine.n_seen - RECENT).any() else ():
        recorder.start_from(_without_targets(recorder.scoreboard(len(engine.classes)).board))


def _may_have_decided(wrong: Longs, start: int, stop: int) -> bool:
    return len(wrong[(start < wrong) & (wrong <= stop)]) > _TELLING_SHARE * (stop - start)


def _erase(model: HostedModel, events: Longs, record: Amendment, *, is_forced: bool) -> None:
    with as_bad_input():
        engine = model.engine.revised(events, {}, is_forced=is_forced)
    take_revision(model, engine, events, record)


def _without_targets(board: Board) -> Any:
    """A regression's recent scores hold the rows' own targets."""
    return replace(board, recent=board.recent[:0]) if isinstance(board, ErrorBoard) else board


def _restart_scores(model: HostedModel) -> None:
    model.recorder.start_from(board_for(model.engine.task)(curve=Curve(model.engine.n_seen)))
    model.serve(model.trial and Trial(model.trial.release))


def _use_parameters(model: HostedModel, parameters: Parameters) -> None:
    def differ(*names: str) -> bool:
        return any(
            getattr(parameters, n, None) != getattr(model.parameters, n, None) for n in names
        )

    if differ("exclude", "time_attributes"):  # A retry's values would now be read another way.
        model.ledger.digests[:] &= np.uint64(OF_LABEL)
    if differ("pending_seconds", "max_pending"):
        model.n_excused = model.backlog.n_expired
    model.parameters = parameters
    model.n_changes += 1
    model.skip_warnings()
