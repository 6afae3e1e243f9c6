"""What can be done to a stored model, other than to teach it. Each change is one commit."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic_core import to_json

from tsdt_service._api.errors import ConflictError, as_bad_input, no_release, no_version
from tsdt_service._api.messages import Erased, EventId, ReleaseItem
from tsdt_service._clock import Reading
from tsdt_service._disk.durable import DurableModel
from tsdt_service._disk.faults import on_disk
from tsdt_service._disk.model_file import ModelFile
from tsdt_service._model import amending
from tsdt_service._model.model import HostedModel
from tsdt_service._model.trial import Release, Trial
from tsdt_service._model.view import View
from tsdt_stream import Tree
from tsdt_stream._tree.refit import surprises

_logger = logging.getLogger("tsdt")


def freeze(
    durable: DurableModel, now: Reading, version: int | None, read: bytes | None, note: str | None
) -> ReleaseItem:
    """Freeze a version, by default the latest; or else the tree that was `read`.

    Given both, freeze what was read only if the version still gives its answers.
    """
    name, view = durable.model.name, durable.view
    with on_disk(name):
        if version is None or version == view.tree.version:
            document: bytes | None = view.tree_json
        else:
            document = durable.stored.history.read_tree(version)
        if version is not None and document is None:
            raise no_version(name, version)
        if version is not None and read and _answers(read) != _answers(document):
            raise ConflictError(
                f"an answer of version {version} has changed since it was last read; read it "
                "again, and send its ETag as If-Match"
            )
        if not (tree := Tree.from_dict(read or document or b"")).n_seen:
            raise ConflictError(f"{name!r} has learnt nothing, so it has no tree to release")
    return _add_release(durable, now, tree, read or document or b"", note)


def refitted(durable: DurableModel, tests: Any) -> Tree:
    """A person's own tests, with the figures of the rows held."""
    model = durable.model
    if not durable.view.tree.n_seen:
        raise ConflictError(f"{model.name!r} holds no row, so it cannot give the tree its figures")
    with as_bad_input():
        return model.engine.own_tree(tests)


def freeze_own(durable: DurableModel, now: Reading, tests: Any, note: str | None) -> ReleaseItem:
    tree = refitted(durable, tests)
    item, given = _add_release(durable, now, tree, to_json(tree.to_dict()), note), tree._flat
    with suppress(ValueError):  # Its tests have been read, and its figures need not be sound.
        given = Tree.from_dict(tests)._flat
    return item | {"warnings": found} if (found := [*surprises(given, tree._flat)]) else item


def _add_release(
    durable: DurableModel, now: Reading, tree: Tree, document: bytes, note: str | None
) -> ReleaseItem:
    with durable.changing(now) as file:
        item = file.releases.add(tree, document, note, now.wall)
        durable.model.note_release(item["release"], tree)
    return item


def _answers(document: Any) -> list[Any]:
    tree = Tree.from_dict(document)._flat
    return [tree.prediction(leaf) for leaf in tree.structure.leaves] if tree.n_seen else []


def serve(durable: DurableModel, now: Reading, number: int | None) -> None:
    model, current = durable.model, durable.view.release
    if number == (current.number if current else None):
        return
    with durable.changing(now) as file:
        trial = None
        if number is not None:
            if (document := file.releases.read_tree(number)) is None:
                raise no_release(model.name, number)
            trial = Trial(Release(number, Tree.from_dict(document)))
        if current and (record := durable.view.record()):
            model.records = model.records | {current.number: record}
        model.serve(trial)
        file.releases.note_served(number, now.wall)
    _logger.info("serving changed", extra={"model": model.name, "release": number})


def patch(durable: DurableModel, now: Reading, given: dict[str, Any]) -> View:
    model, before = durable.model, durable.model.excluded
    parameters = model.parameters.patched(given)
    # A repeated exclusion may be the retry of one that could not yet empty the WAL.
    if parameters != model.parameters or given.get("exclude"):
        with durable.changing(now, is_erasing=bool(given.get("exclude"))) as file:
            amending.retune(model, parameters)
            _withhold(file, model, before)
        _logger.info("parameters changed", extra={"model": model.name})
    return durable.view


def replace(durable: DurableModel, now: Reading, uploaded: HostedModel) -> list[str]:
    """Return warnings of the constraints that the new learner lacks."""
    model, before = durable.model, durable.model.excluded
    with durable.changing(now) as file:
        n_traced, warnings = amending.replace_learner(model, uploaded)
        file.decisions.untrace(n_traced)
        _withhold(file, model, before)
    return warnings


def _withhold(file: ModelFile, model: HostedModel, before: frozenset[str]) -> None:
    """A decision keeps its row as it was, unless the row would wait on after its end."""
    if model.excluded - before:
        waits_longer = model.parameters.pending_seconds > model.parameters.decision_seconds
        file.decisions.withhold(model.excluded, in_all=waits_longer)


def erase_ids(durable: DurableModel, now: Reading, ids: Sequence[EventId]) -> Erased:
    with durable.changing(now, is_erasing=True) as file:
        rows = file.decisions.rows_of(ids)
        n_rows, n_untraced = amending.erase_ids(durable.model, ids, len(rows))
        file.decisions.retention.delete(rows)
    erased = Erased(rows=n_rows, decisions=len(rows))
    if n_untraced:
        erased["warnings"] = [
            f"{n_untraced:,} id(s) came before the model was upgraded or replaced, so their rows "
            "cannot be found; if the learner may still hold them, erase them by event numbers"
        ]
    return erased


def erase_events(durable: DurableModel, now: Reading, first: int, last: int) -> Erased:
    with durable.changing(now, is_erasing=True) as file:
        n_rows = amending.erase_events(durable.model, first, last)
        file.decisions.unlabel(first, last, now.latest)
    return Erased(rows=n_rows, decisions=0)
