"""A model together with its file: readers see nothing of a write until it is on disk."""

import io
import logging
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import timedelta
from reprlib import repr as show
from typing import Any, Self

from pydantic_core import from_json

from tsdt_service._disk.faults import reading, writing
from tsdt_service._disk.folder import Folder
from tsdt_service._disk.model_file import ModelFile
from tsdt_service._disk.snapshot import Snapshot, restore_snapshot, take_snapshot
from tsdt_service._errors import (
    ConflictError,
    NotFoundError,
    RefusalError,
    no_release,
    no_version,
    not_found,
)
from tsdt_service._messages import Decision, Description, EventId, Receipt, ReleaseItem
from tsdt_service._model.entries import Entry
from tsdt_service._model.model import HostedModel
from tsdt_service._model.recorder import ChangeEvent
from tsdt_service._model.trial import Release, Trial
from tsdt_service._model.view import View
from tsdt_service._parameters import stored_parameters
from tsdt_stream import Tree
from tsdt_stream._engine import RootSplit

Outcome = Receipt | RefusalError | None

_log = logging.getLogger("tsdt")
# A snapshot is due once the log is this many times its size, which keeps its cost per event flat.
_LOG_PER_SNAPSHOT, _SHORTEST_LOG = 8, 2**20
_FIXED_BYTES = 320 * 1024  # SQLite's connection and cache, the recent scores, the tree


class DurableModel:
    """Used by one thread at a time. After any error, it must be closed and opened again."""

    def __init__(self, folder: Folder, model: HostedModel) -> None:
        """A model that has no file yet."""
        self._folder, self._model = folder, model
        self.view = model.view()
        self.file: ModelFile | None = None
        self._log_bytes, self._snapshot_at = 0, _SHORTEST_LOG
        self._rivals: tuple[int, list[RootSplit]] = 0, []  # with the rows seen by then

    @classmethod
    def open(cls, folder: Folder, name: str) -> Self:
        with reading(name):
            file = ModelFile(folder.file_of(name))
            try:
                snapshot = file.read_snapshot()
                model, log_bytes = restore_snapshot(name, snapshot), 0
                for entry in file.read_log():
                    model.apply(entry)
                    log_bytes += len(entry.body.data)
                self = cls(folder, model)
            except BaseException:
                file.close()
                raise
        model.recorder.take_changes()  # the history has them already
        model.take_additions()
        self.file, self._log_bytes, self._snapshot_at = file, log_bytes, _allowance(snapshot)
        return self

    @property
    def n_bytes(self) -> int:
        return _FIXED_BYTES + self._model.n_bytes

    @property
    def is_snapshot_due(self) -> bool:
        return self._log_bytes >= self._snapshot_at

    def rivals(self) -> list[RootSplit]:
        """They take a search, so however many readers ask, it runs once for each state."""
        if self._rivals[0] != self.view.tree.n_seen:
            self._rivals = self.view.tree.n_seen, self._model.engine.root_splits()
        return self._rivals[1]

    def commit(self, entries: Sequence[Entry]) -> list[Outcome]:
        """Apply writes in order, and log those that were not refused, in one transaction."""
        model = self._model
        start = self.file or take_snapshot(model)  # a new model's file begins with it empty
        outcomes: list[Outcome] = []
        accepted: list[Entry] = []
        for entry in entries:
            try:
                if entry.kind == "labels" and not (self.file or accepted):
                    raise not_found(model.name)  # it was deleted while they waited
                logged = entry.without(model.excluded)
                outcomes.append(model.apply(logged))
                accepted.append(logged)
            except RefusalError as refusal:
                outcomes.append(refusal)
        if accepted:
            view, changes = model.view(), model.recorder.take_changes()
            with writing(model.name):
                file = start if isinstance(start, ModelFile) else self._create(start)
                file.decisions.drop_before(accepted[0].time - model.parameters.decision_seconds)
                file.append(accepted, changes, model.take_additions(), self.view)
            self.view = view
            self._log_bytes += sum(len(entry.body.data) for entry in accepted)
            _report(model.name, changes)
        return outcomes

    def create(self) -> None:
        with writing(self._model.name):
            self._create(take_snapshot(self._model))

    def snapshot(self) -> None:
        """Trim the log. If that fails, nothing is lost, so the model carries on."""
        if self.file is None or not self._log_bytes:
            return
        snapshot = take_snapshot(self._model)
        with suppress(RefusalError), writing(self._model.name):
            self.file.replace_snapshot(snapshot)
            self._log_bytes = 0
        self._snapshot_at = self._log_bytes + _allowance(snapshot)

    def freeze(self, version: int | None, note: str | None, time: float) -> ReleaseItem:
        name, view = self._model.name, self.view
        if not view.tree.n_seen:
            raise ConflictError(f"{name!r} has learnt nothing, so it has no tree to release")
        document: bytes | None = view.tree_json
        if version is not None and version != view.tree.version:
            with reading(name):
                document = self._stored.read_tree(version)
        if document is None:
            raise no_version(name, version or 0)
        with writing(name):
            return self._stored.releases.add(document, note, time)

    def serve(self, number: int | None, time: float) -> None:
        """It ends in a snapshot, so that no log is ever replayed under another release."""
        model, current, trial = self._model, self.view.release, None
        if number == (current.number if current else None):
            return
        if number is not None:
            with reading(model.name):
                document = self._stored.releases.read_tree(number)
            if document is None:
                raise no_release(model.name, number)
            trial = Trial(Release(number, Tree.from_dict(document)))
        model.serve(trial)
        snapshot = take_snapshot(model)
        with writing(model.name):
            self._stored.switch(snapshot, number, time)
        self._go_on_from(snapshot)
        _log.info("serving changed", extra={"model": model.name, "release": number})

    def patch(self, given: dict[str, Any], time: float) -> View:
        parameters = self._model.parameters.patched(given)
        if parameters == self._model.parameters:
            return self.view
        self._model = model = self._model.with_parameters(parameters, time)
        snapshot = take_snapshot(model)
        with writing(model.name):
            self._stored.retune(snapshot, model.recorder.take_changes(), self.view)
        self._go_on_from(snapshot)
        _log.info("parameters changed", extra={"model": model.name})
        return self.view

    def decision(self, ids: Sequence[EventId], offset: int, now: float) -> Decision:
        """The one that has any of these ids, which are all spelt alike."""
        seconds, decisions = self._model.parameters.decision_seconds, self._stored.decisions
        with reading(self._model.name):
            found = list(filter(None, (decisions.find(i, now - seconds, offset) for i in ids)))
        if not found:
            raise NotFoundError(
                f"no decision has the id {show(ids[0])}: none was recorded, or it has expired, "
                f"as each does after {timedelta(seconds=seconds)} (decision_seconds)"
            )
        if len(found) > 1:
            raise ConflictError("a string and an integer have this id; add ?type=string or integer")
        return found[0]

    def saved(self) -> bytes:
        self._model.engine.dump(file := io.BytesIO())
        return file.getvalue()

    def close(self) -> None:
        if self.file:
            self.file.close()

    @property
    def _stored(self) -> ModelFile:
        if self.file is None:
            raise not_found(self._model.name)
        return self.file

    def _go_on_from(self, snapshot: Snapshot) -> None:
        self.view, self._rivals = self._model.view(), (0, [])
        self._log_bytes, self._snapshot_at = 0, _allowance(snapshot)

    def _create(self, origin: Snapshot) -> ModelFile:
        name = self._model.name
        self._folder.create(name, origin)
        self.file = ModelFile(self._folder.file_of(name))
        _log.info("model created", extra={"model": name})
        return self.file


def read_description(folder: Folder, name: str) -> Description | None:
    """A model's description, if it can be had without a replay."""
    with reading(name), closing(ModelFile(folder.file_of(name))) as file:
        stored = file.read_description()
        if stored is None:
            return None
        description: Description = from_json(stored)
        if not description.keys() >= Description.__required_keys__:  # An older release wrote it.
            return None
        parameters = stored_parameters(description["parameters"])
        return description | {"name": name, "parameters": parameters}


def _allowance(snapshot: Snapshot) -> int:
    """The bytes of log that may follow it."""
    return _SHORTEST_LOG + _LOG_PER_SNAPSHOT * sum(map(len, snapshot))


def _report(name: str, changes: Sequence[ChangeEvent]) -> None:
    for change, _, tree in changes:
        if change != "structure":
            _log.info(change.replace("_", " "), extra={"model": name, "n_seen": tree.n_seen})
