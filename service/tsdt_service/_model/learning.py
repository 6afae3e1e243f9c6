"""Applies events and labels to a model: all of a write or, after a `RefusalError`, none of it."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple, cast

import numpy as np

from tsdt_service._api.errors import BadInputError, NotFoundError, as_bad_input
from tsdt_service._api.limits import ROW_LIMITS
from tsdt_service._api.messages import LabelReceipt, Receipt, Remembered
from tsdt_service._model.amending import take_revision
from tsdt_service._model.decisions import Labelled
from tsdt_service._model.entries import Entry, withheld_rows
from tsdt_service._model.keys import ABSENT, NO_KEY
from tsdt_service._model.ledger import NO_CONTENT, UNLEARNT, UNTRACED
from tsdt_service._model.model import HostedModel
from tsdt_service._model.scoring import catch_up, score
from tsdt_service._model.sifting import Sifted, conflict, sift
from tsdt_stream import InvalidRowError
from tsdt_stream._core.jit import Longs, Words
from tsdt_stream._data.batch import Batch, CheckedBatch, SingleRows
from tsdt_stream._data.columns import as_list
from tsdt_stream._data.digests import OF_LABEL, OF_VALUES, digest_rows
from tsdt_stream._data.scalars import clean_label, clean_weight
from tsdt_stream._data.schema import Declared
from tsdt_stream._engine import Correction, Engine


class Applied(NamedTuple):
    receipt: Receipt
    labelled: list[Labelled]  # for the record of decisions
    has_effect: bool  # A write of nothing but repeats needs no place in the log.


def apply(model: HostedModel, entry: Entry) -> Applied:
    model.recorder.time, n_before = entry.time, model.engine.n_seen
    is_repeat = entry.span is not None and model.sources.is_repeat(entry.span)
    if entry.kind == "labels":
        applied = _apply_labels(model, entry)
    else:
        applied = _apply_events(model, entry, is_repeat=is_repeat)
    if entry.span and not is_repeat:
        model.sources.extend(entry.span, n_before + 1, model.engine.n_seen)
        applied = applied._replace(has_effect=True)
    if applied.receipt["accepted"]:
        model.last_event = entry.time
        if model.ledger.is_crowded:
            model.ledger.forget_old(model.engine.held_events())
    _add_warnings(model, applied.receipt)
    return applied


def finish(model: HostedModel, last: Receipt) -> None:
    """End a run of writes. The last one's receipt tells what scoring their lone events shows."""
    if model.trial and model.trial.unscored:
        catch_up(model)
        _add_warnings(model, last)


def _add_warnings(model: HostedModel, receipt: Receipt) -> None:
    if warnings := model.new_warnings():
        receipt["warnings"] = receipt.get("warnings", []) + warnings


def _apply_events(model: HostedModel, entry: Entry, *, is_repeat: bool) -> Applied:
    """An event under a waiting prediction's id is that prediction's label."""
    (ids, rows), keys = entry.events(), entry.keys
    # Nested rows are opened once, for the digests and the learner.
    if isinstance(rows, SingleRows):
        rows = rows._replace(xs=withheld_rows(rows.xs, (), range(len(ids))))
    digests = _digests(model, rows) if ids.count(None) < len(ids) else keys
    sifted = sift(ids, keys, digests, model.ledger, entry.on_conflict)
    return _take(model, entry, rows, digests, sifted._replace(new=[]) if is_repeat else sifted)


def _apply_labels(model: HostedModel, entry: Entry) -> Applied:
    labels, ids, (waiting, recorded) = entry.parse(), entry.ids, entry.earlier
    xs = [waiting[each]["x"] if each in waiting else None for each in ids]
    rows = SingleRows([x or {} for x in xs], [a.y for a in labels], [a.w for a in labels])
    has_row, digests = np.array([x is not None for x in xs], np.bool_), _digests(model, rows)
    digests[~has_row] &= np.uint64(OF_LABEL)
    is_traced = has_row
    if (places := model.ledger.find(entry.keys)) is not None:
        is_traced, is_known = has_row | (places != ABSENT), ~has_row & (places != ABSENT)
        digests[is_known] |= model.ledger.digests[places[is_known]] & np.uint64(OF_VALUES)
    keys = np.where(is_traced, entry.keys, np.uint64(NO_KEY))
    new, corrected = sift(ids, keys, digests, model.ledger, entry.on_conflict)
    unknown = []
    for at in (at for at in new if not has_row[at]):
        # The ledger has let this id go, but the record of decisions may still have its label.
        if ids[at] not in recorded:
            unknown.append(ids[at])
        elif recorded[ids[at]] != labels[at].y:
            if entry.on_conflict != "correct":
                raise conflict(ids[at], at)
            corrected[at] = UNTRACED
    if unknown and not entry.body.is_batch:
        raise NotFoundError(f"no prediction has the id {unknown[0]!r}; it may have expired")
    # The stream's order is that of the predictions. Labels may be sorted by outcome.
    turns = dict(zip(waiting, range(len(waiting)), strict=True))
    new = sorted((at for at in new if has_row[at]), key=lambda at: turns[ids[at]])
    fitting_part = model.engine.checker().fitting_part
    for at in (*new, *corrected):
        rows.xs[at] = fitting_part(x) if (x := xs[at]) and labels[at].w else x
    applied = _take(model, entry, rows, digests, Sifted(new, corrected))
    applied.receipt["duplicates"] -= len(unknown)
    cast(LabelReceipt, applied.receipt)["unknown"] = list(dict.fromkeys(unknown))
    if unknown:
        applied.receipt["warnings"] = [
            f"{len(unknown):,} label(s) were not learnt: no prediction with their id is waiting"
        ]
    return applied


def _digests(model: HostedModel, rows: Batch | SingleRows) -> Words:
    try:
        return digest_rows(rows, model.engine.times)
    except InvalidRowError as error:
        raise BadInputError(error.cause, error.position) from None


def _take(
    model: HostedModel, entry: Entry, rows: Batch | SingleRows, digests: Words, sifted: Sifted
) -> Applied:
    """Correct some of the rows, learn others, and put both kinds in the ledger."""
    (new, corrected), ids, keys, waiting = sifted, entry.ids, entry.keys, entry.earlier.waiting
    is_whole = new == range(len(ids))
    if entry.on_conflict == "skip":
        digests = np.full_like(digests, NO_CONTENT)
    learnt = rows if is_whole else rows.take(np.array(new, np.int64))
    if corrected:
        _correct(model, rows, learnt, sifted)
    events = _learn(model, learnt, new, [waiting.get(ids[at]) for at in new] if waiting else ())
    if is_whole:
        model.ledger.append(keys, digests, events)
    else:
        taken, events = [*new, *corrected], np.array([*events, *corrected.values()], np.int64)
        model.ledger.note(keys[taken], digests[taken], events)
    labelled = []
    if waiting or corrected:
        ys = as_list(rows.y)
        for at, event in zip((*new, *corrected), events.tolist(), strict=True):
            if ids[at] in waiting or at in corrected:
                labelled.append(Labelled(ids[at], clean_label(ys[at]), event))
    n_repeated = len(ids) - len(new) - len(corrected)
    receipt = Receipt(accepted=len(new), duplicates=n_repeated, n_seen=model.engine.n_seen)
    if entry.on_conflict == "correct":
        receipt["corrected"] = len(corrected)
    return Applied(receipt, labelled, bool(new or corrected))


def _correct(
    model: HostedModel, rows: Batch | SingleRows, learnt: Batch | SingleRows, sifted: Sifted
) -> None:
    """The rows that are to be `learnt` next are checked too, so that no refusal can follow."""
    new, corrected = sifted
    catch_up(model)
    replacing = rows.take(np.array(list(corrected), np.int64))
    declared = _check(model.engine, replacing, list(corrected))
    corrections = {
        event: Correction(x, y, w, declared)
        for event, x, y, w in zip(corrected.values(), *replacing.by_row(), strict=True)
    }
    held = np.intersect1d(model.engine.held_events(), list(corrections))
    with as_bad_input():
        engine = model.engine.revised(np.empty(0, np.int64), corrections)
    _check(engine, learnt, new)
    take_revision(model, engine, held, {"change": "correction", "n_rows": len(corrected)})


def _check(engine: Engine, rows: Batch | SingleRows, positions: Sequence[int]) -> Declared:
    """Return what the rows' columns tell beyond their values, such as an order of categories."""
    checker = engine.checker(ROW_LIMITS)
    if isinstance(rows, Batch) and positions:
        try:
            return CheckedBatch(rows, checker.schema, ROW_LIMITS).declared
        except InvalidRowError as error:
            raise BadInputError(error.cause, positions[error.position or 0]) from None
    for position, x, y, w in zip(positions, *rows.by_row(), strict=True):
        try:
            clean_weight(w)
            checker.check_row(x or {})
            checker.check_label(y)
        except InvalidRowError as error:
            raise BadInputError(error.cause, position) from None
    return Declared()


def _learn(
    model: HostedModel,
    rows: Batch | SingleRows,
    positions: Sequence[int],
    made: Sequence[Remembered | None],
) -> Longs:
    """Learn rows, which stood at `positions` in their request. Return their events' numbers.

    `made` has each one's earlier prediction, or is empty if none has any.
    """
    engine, delays, n_before = model.engine, model.delays, model.engine.n_seen
    if made := made and list(compress(made, as_list(rows.weights))):
        numbered, shift = enumerate(made, n_before), model.n_foreign
        pairs = [(n, p["n_seen"] + shift) for n, p in numbered if p and "n_seen" in p]
        delays, figures = delays.plus(pairs)
        if figures:
            engine.expect_delays(figures)
    try:
        engine.learn_many(rows, ROW_LIMITS)
    except InvalidRowError as error:
        engine.expect_delays(())
        raise BadInputError(error.cause, positions[error.position or 0]) from None
    model.delays = delays
    if made or (model.trial and engine.n_seen > n_before):
        score(model, rows, made)
    if engine.n_seen - n_before == len(positions):
        return np.arange(n_before + 1, engine.n_seen + 1)
    has_weight: Any = np.array(as_list(rows.weights)) > 0
    return np.where(has_weight, n_before + has_weight.cumsum(), UNLEARNT)
