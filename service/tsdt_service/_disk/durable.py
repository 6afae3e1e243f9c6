"""A model together with its file: readers see nothing of a write until it is on disk."""

import io
import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from time import monotonic, thread_time
from typing import Any, Self

from pydantic_core import from_json

from tsdt_service._api.errors import (
    BadInputError,
    ConflictError,
    RefusalError,
    no_release,
    no_version,
    not_found,
)
from tsdt_service._api.messages import Description, Receipt, ReleaseItem
from tsdt_service._api.parameters import PARAMETERS
from tsdt_service._disk.faults import on_disk, rebuilding
from tsdt_service._disk.folder import Folder
from tsdt_service._disk.log_cost import LogCost
from tsdt_service._disk.model_file import ModelFile
from tsdt_service._disk.snapshot import Snapshot, restore_snapshot, take_snapshot
from tsdt_service._disk.state_migrations import upgraded_parameters
from tsdt_service._model.entries import Entry
from tsdt_service._model.model import HostedModel
from tsdt_service._model.trial import Release, Trial
from tsdt_service._model.view import View
from tsdt_stream import Tree
from tsdt_stream._core.pauses import pause

Outcome = Receipt | RefusalError | None

_logger = logging.getLogger("tsdt")
_ROUTINE_ROWS = 64  # This many rows take about a millisecond to learn.
_BRIEF_STAY_SECONDS, _RECOUNT_SECONDS = 60, 0.005
_FIXED_BYTES = 320 * 1024  # SQLite's connection and cache, the recent scores, the tree


class DurableModel:
    """Used by one thread at a time. After any error, the model must be closed and reopened."""

    def __init__(self, folder: Folder, model: HostedModel) -> None:
        """Wrap a model that has no file yet."""
        self._folder, self._model = folder, model
        self.view = model.view()
        self.file: ModelFile | None = None
        self.n_writing = 0  # the bytes of the latest write, which may have failed
        self._log = LogCost()
        self._counted: tuple[LogCost | None, float, int] = None, 0.0, 0
        self._loaded_at, self._load_seconds = -math.inf, 0.0

    @classmethod
    def open(cls, folder: Folder, name: str) -> Self:
        started = thread_time()
        with on_disk(name):
            file = ModelFile(folder.file_of(name))
        try:
            with on_disk(name):
                snapshot = file.read_snapshot()
            with rebuilding(name):
                model, log = restore_snapshot(name, snapshot), LogCost(snapshot)
                restored = thread_time()
                try:
                    log.n_bytes = _replay(model, file, markers_decide=False)
                except BadInputError:  # Only an earlier release can have logged such a write.
                    model = restore_snapshot(name, snapshot)
                    log.n_bytes = _replay(model, file, markers_decide=True)
                log.seconds = thread_time() - restored
                self = cls(folder, model)
        except BaseException:
            file.close()
            raise
        if file.refusal:
            file.close()  # While a read-only file is open, SQLite lets no other connection write.
        model.recorder.take_changes()  # The history has the replayed changes already.
        model.take_additions()
        self.file, self._log = file, log
        self._loaded_at, self._load_seconds = monotonic(), restored - started
        return self

    @property
    def n_bytes(self) -> int:
        """The model's memory. A count costs as much as several events, so the last is reused."""
        log, seconds, n_bytes = self._counted
        if log is not self._log or self._log.seconds - seconds > _RECOUNT_SECONDS:
            n_bytes = _FIXED_BYTES + self._model.n_bytes
            self._counted = self._log, self._log.seconds, n_bytes
        return n_bytes

    @property
    def is_read_only(self) -> bool:
        return self.file is not None and self.file.refusal is not None

    @property
    def has_log(self) -> bool:
        return self._log.n_bytes > 0

    @property
    def is_snapshot_due(self) -> bool:
        return self._log.is_snapshot_due

    @property
    def may_leave_its_log(self) -> bool:
        """Skip the snapshot on eviction if the model was just loaded, and a replay is cheap."""
        is_brief = monotonic() - self._loaded_at < _BRIEF_STAY_SECONDS
        return is_brief and self._log.adds_little_to(self._load_seconds)

    def require_writable(self) -> None:
        if self.file and self.file.refusal:
            with on_disk(self._model.name):
                raise self.file.refusal

    def is_routine(self, entries: Sequence[Entry]) -> bool:
        """Whether the entries are a few parsed events that bring on no search or snapshot."""
        xs, ys = list[Any](), list[Any]()
        for entry in entries:
            if (rows := entry.parsed_rows) is None or len(ys) + len(rows.y) > _ROUTINE_ROWS:
                return False
            xs, ys = xs + rows.xs, ys + rows.y
        is_light = self._log.is_light and not self.is_read_only
        return is_light and self._model.engine.is_routine(xs, ys)

    def commit(self, entries: Sequence[Entry]) -> list[Outcome]:
        """Apply writes in order, and keep those that were not refused, in one transaction."""
        model, started = self._model, thread_time()
        start = self.file or take_snapshot(model)  # A new file begins with the empty model.
        outcomes: list[Outcome] = []
        accepted: list[Entry] = []
        for entry in entries:
            try:
                if entry.kind == "labels" and not (self.file or accepted):
                    raise not_found(model.name)  # The model was deleted while the labels waited.
                logged = entry.without(model.excluded)
                outcomes.append(model.apply(logged))
                accepted.append(logged)
            except RefusalError as refusal:
                outcomes.append(refusal)
        if accepted:
            view = model.view()
            self._log.seconds += thread_time() - started
            self._keep(accepted, start)
            self.view = view
        return outcomes

    def _keep(self, entries: Sequence[Entry], start: ModelFile | Snapshot) -> None:
        model = self._model
        changes, additions = model.recorder.take_changes(), model.take_additions()
        self.n_writing = sum(len(entry.body.data) for entry in entries)
        snapshot = self._take_snapshot() if self._log.is_too_heavy else None
        pause()  # the last point at which the writes can be withdrawn
        with on_disk(model.name):
            file = start if isinstance(start, ModelFile) else self._create(start)
            file.decisions.drop_before(entries[0].time - model.parameters.decision_seconds)
            # A lone append is one statement, and so a transaction by itself.
            with file.transaction() if snapshot or changes or additions else nullcontext():
                if snapshot:
                    file.replace_snapshot(snapshot)
                    self._log = LogCost(snapshot)
                else:
                    file.append(entries)
                    self._log.n_bytes += self.n_writing
                file.decisions.add(additions)
                file.extend_history(changes, self.view)
        for change, _, tree in changes:
            if change != "structure":
                facts = {"model": model.name, "n_seen": tree.n_seen}
                _logger.info(change.replace("_", " "), extra=facts)

    def create(self) -> None:
        with on_disk(self._model.name):
            self._create(take_snapshot(self._model))

    def snapshot(self) -> None:
        """Trim the log. If that fails, nothing is lost, so the model carries on."""
        if self.file is None or self.is_read_only or not self.has_log:
            return
        snapshot = take_snapshot(self._model)
        self._log.postpone(snapshot)  # in case it fails
        with suppress(RefusalError), on_disk(self._model.name):
            with self.file.transaction():
                self.file.replace_snapshot(snapshot)
            self._log = LogCost(snapshot)

    def freeze(self, version: int | None, note: str | None, time: float) -> ReleaseItem:
        name, view = self._model.name, self.view
        if not view.tree.n_seen:
            raise ConflictError(f"{name!r} has learnt nothing, so it has no tree to release")
        version = view.tree.version if version is None else version
        with on_disk(name):
            is_latest = version == view.tree.version
            document = view.tree_json if is_latest else self._stored.read_tree(version)
            if document is None:
                raise no_version(name, version)
            return self._stored.releases.add(document, note, time)

    def serve(self, number: int | None, time: float) -> None:
        model, current, trial = self._model, self.view.release, None
        if number == (current.number if current else None):
            return
        if number is not None:
            with on_disk(model.name):
                document = self._stored.releases.read_tree(number)
            if document is None:
                raise no_release(model.name, number)
            trial = Trial(Release(number, Tree.from_dict(document)))
        model.serve(trial)
        model.served_since = model.engine.n_seen
        with self._changing() as file:
            file.releases.note_served(number, time)
        _logger.info("serving changed", extra={"model": model.name, "release": number})

    def patch(self, given: dict[str, Any], time: float) -> View:
        parameters = self._model.parameters.patched(given)
        if parameters == self._model.parameters:
            return self.view
        self._model = model = self._model.with_parameters(parameters, time)
        with self._changing() as file:
            file.extend_history(model.recorder.take_changes(), self.view)
        _logger.info("parameters changed", extra={"model": model.name})
        return self.view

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

    @contextmanager
    def _changing(self) -> Iterator[ModelFile]:
        """Commit with a snapshot, so that no log is replayed under other parameters or releases."""
        snapshot = self._take_snapshot()
        pause()
        with on_disk(self._model.name), self._stored.transaction():
            self._stored.replace_snapshot(snapshot)
            yield self._stored
        self.view, self._log = self._model.view(), LogCost(snapshot)

    def _take_snapshot(self) -> Snapshot:
        snapshot = take_snapshot(self._model)
        self.n_writing = snapshot.n_bytes
        return snapshot

    def _create(self, origin: Snapshot) -> ModelFile:
        name = self._model.name
        self._folder.create(name, origin)
        self.file = ModelFile(self._folder.file_of(name))
        _logger.info("model created", extra={"model": name})
        return self.file


def read_description(name: str, file: ModelFile) -> Description | None:
    """The snapshot's description, marked `recovering` if only loading the model can renew it."""
    stored, has_log = file.read_description()
    try:
        description: Description = from_json(stored)
        is_older = not description.keys() >= Description.__required_keys__
        parameters = PARAMETERS.validate_python(upgraded_parameters(description["parameters"]))
        description |= {"name": name, "parameters": parameters}
    except (ValueError, TypeError, LookupError, AttributeError):
        return None  # No checksum has been tested, so loading must say what is wrong.
    return description | {"recovering": True} if has_log or is_older else description


def _replay(model: HostedModel, file: ModelFile, *, markers_decide: bool) -> int:
    """Apply the log, and return its size in bytes."""
    model.engine.let_markers_decide(is_on=markers_decide)
    n_bytes = 0
    for entry in _logged(model.name, file):
        model.apply(entry)
        n_bytes += len(entry.body.data)
    model.engine.let_markers_decide(is_on=False)
    return n_bytes


def _logged(name: str, file: ModelFile) -> Iterator[Entry]:
    with on_disk(name):
        yield from file.read_log()
