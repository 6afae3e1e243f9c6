"""A model together with its file: readers see nothing of a write until it is on disk."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from time import monotonic, thread_time
from typing import Any, Self, cast

from pydantic_core import from_json

from tsdt_service._api.errors import BadInputError, RefusalError, StorageError, not_found
from tsdt_service._api.messages import Description, Receipt
from tsdt_service._api.parameters import PARAMETERS
from tsdt_service._clock import Reading
from tsdt_service._disk.faults import on_disk, rebuilding
from tsdt_service._disk.folder import Folder
from tsdt_service._disk.log_cost import LogCost
from tsdt_service._disk.model_file import ModelFile
from tsdt_service._disk.snapshot import Snapshot, restore_snapshot, take_snapshot
from tsdt_service._disk.state_migrations import upgraded_parameters
from tsdt_service._model.answers import Answers, decide
from tsdt_service._model.decisions import Earlier, Labelled
from tsdt_service._model.entries import Entry, withheld
from tsdt_service._model.learning import apply, finish
from tsdt_service._model.model import HostedModel
from tsdt_stream._core.pauses import pause

Write = Entry | Answers
Outcome = Receipt | RefusalError | None

_logger = logging.getLogger("tsdt")
_ROUTINE_ROWS = 64  # This many rows take about a millisecond to learn.
_BRIEF_STAY_SECONDS, _RECOUNT_SECONDS = 60, 0.005
_FIXED_BYTES = 448 * 1024  # SQLite's connection and cache, the recent scores, the tree
# How long emptying the WAL waits for readers: in passing, and before an erasure is acknowledged.
_BRIEF_PATIENCE, _PATIENCE_SECONDS = 0.05, 20


class DurableModel:
    """Used by one thread at a time. After any error, the model must be closed and reopened."""

    def __init__(self, folder: Folder, model: HostedModel) -> None:
        """Wrap a model that has no file yet."""
        self._folder, self.model = folder, model
        self.view = model.view()
        self.file: ModelFile | None = None
        self.n_writing = 0  # the bytes of the latest write, which may have failed
        self._log, self._described = LogCost(), model.backlog  # as the snapshot has it
        self._counted: tuple[LogCost | None, float, int] = None, 0.0, 0
        self._loaded_at, self._load_seconds = -math.inf, 0.0
        self._sweep_due = math.inf
        self._has_stale_wal = False  # with values that have been deleted
        self._has_erased_rows = False  # in a write in hand, whose body the log must not have

    @classmethod
    def open(cls, folder: Folder, name: str) -> Self:
        started = thread_time()
        with on_disk(name):
            file = ModelFile(folder.file_of(name))
        try:
            with on_disk(name):
                snapshot, retention = file.read_snapshot(), file.decisions.retention
                backlog = retention.backlog
            with rebuilding(name):
                model, log = restore_snapshot(name, snapshot), LogCost(snapshot)
                restored, described = thread_time(), model.backlog
                try:
                    log.n_bytes = _replay(model, file, markers_decide=False)
                except BadInputError:  # Only an earlier release can have logged such a write.
                    model = restore_snapshot(name, snapshot)
                    log.n_bytes = _replay(model, file, markers_decide=True)
                log.seconds, model.backlog = thread_time() - restored, backlog
                self = cls(folder, model)
            with on_disk(name):
                self._sweep_due = retention.next_sweep(model.parameters)
        except BaseException:
            file.close()
            raise
        if file.refusal:
            file.close()  # While a read-only file is open, SQLite lets no other connection write.
        model.recorder.take_changes()  # The history has the replayed changes already.
        self.file, self._log, self._described = file, log, described
        self._loaded_at, self._load_seconds = monotonic(), thread_time() - started - log.seconds
        self._has_stale_wal = self.has_log  # A kill may have come before the WAL was emptied.
        return self

    @property
    def n_bytes(self) -> int:
        """The model's memory. A count costs as much as several events, so the last is reused."""
        log, seconds, n_bytes = self._counted
        if log is not self._log or self._log.seconds - seconds > _RECOUNT_SECONDS:
            n_bytes = _FIXED_BYTES + self.model.n_bytes
            self._counted = self._log, self._log.seconds, n_bytes
        return n_bytes + (self.file.decisions.n_bytes if self.file else 0)

    @property
    def is_read_only(self) -> bool:
        return self.file is not None and self.file.refusal is not None

    @property
    def has_log(self) -> bool:
        """Whether the snapshot is behind."""
        return self._log.n_bytes > 0 or self._described != self.model.backlog

    @property
    def is_snapshot_due(self) -> bool:
        return self._log.is_snapshot_due

    @property
    def may_leave_its_log(self) -> bool:
        """Skip the snapshot on eviction if the model was just loaded, and a replay is cheap."""
        is_brief = monotonic() - self._loaded_at < _BRIEF_STAY_SECONDS
        return is_brief and self._log.adds_little_to(self._load_seconds)

    @property
    def next_sweep(self) -> float:
        """The time from which a commit, even of no writes, has something to delete."""
        if self.file is None or self.is_read_only:
            return math.inf
        return -math.inf if self._has_stale_wal else self._sweep_due

    @property
    def stored(self) -> ModelFile:
        if self.file is None:
            raise not_found(self.model.name)
        return self.file

    def require_writable(self) -> None:
        if self.file and self.file.refusal:
            with on_disk(self.model.name):
                raise self.file.refusal

    def is_routine(self, writes: Sequence[Write]) -> bool:
        """Whether the writes are a few parsed events that bring on no search or snapshot."""
        xs, ys = list[Any](), list[Any]()
        for write in writes:
            is_plain = isinstance(write, Entry) and write.on_conflict == "refuse"
            rows = write.parsed_rows if isinstance(write, Entry) and is_plain else None
            if rows is None or len(ys) + len(rows.y) > _ROUTINE_ROWS:
                return False
            if len(rows.y) > 1 and self.model.ledger.has_erased(cast(Entry, write).keys):
                return False
            xs, ys = xs + rows.xs, ys + rows.y
        is_light = self._log.is_light and self.file is not None and not self.is_read_only
        needs_filter = self.model.backlog.n_pending and not self.stored.decisions.is_filter_ready
        return is_light and not needs_filter and self.model.engine.is_routine(xs, ys)

    def commit(self, writes: Sequence[Write], now: Reading) -> list[Outcome]:
        """Apply writes in order, and keep those that were not refused, in one transaction."""
        model, started = self.model, thread_time()
        origin = None if self.file else take_snapshot(model)  # A new file begins empty.
        outcomes: list[Outcome] = []
        logged: list[Entry] = []
        self.n_writing = sum(write.n_bytes for write in writes)
        with on_disk(model.name):
            self._sweep(now)
            for write in writes:
                try:
                    outcomes.append(self._take(write, now, origin, logged))
                except RefusalError as refusal:
                    outcomes.append(refusal)
            if receipts := [outcome for outcome in outcomes if isinstance(outcome, dict)]:
                finish(model, receipts[-1])
            if self.file:
                self._log.seconds += (thread_time() - started) * bool(logged)
                self._keep(logged, now.wall)
        return outcomes

    def create(self) -> None:
        with on_disk(self.model.name):
            self._create(take_snapshot(self.model))

    def snapshot(self) -> None:
        """Trim the log. If that fails, nothing is lost, so the model carries on."""
        if self.file is None or self.is_read_only or not self.has_log:
            return
        snapshot = take_snapshot(self.model)
        self._log.postpone(snapshot)  # in case it fails
        with suppress(RefusalError), on_disk(self.model.name):
            with self.file.transaction():
                self.file.replace_snapshot(snapshot)
            self._log, self._described = LogCost(snapshot), self.model.backlog

    @contextmanager
    def changing(self, now: Reading, *, is_erasing: bool = False) -> Iterator[ModelFile]:
        """Commit a change other than learning, with a snapshot, so that no log is replayed over it.

        A refusal must come before the model is changed.
        """
        self.model.recorder.time = now.wall
        with on_disk(self.model.name):
            with (file := self.stored).transaction():
                yield file
                file.decisions.retention.limit_waiting(self.model.parameters.max_pending)
                self._has_stale_wal |= is_erasing
                self._keep([], now.wall, with_snapshot=True)
            if is_erasing and self._has_stale_wal and not file.empty_wal(_PATIENCE_SECONDS):
                raise StorageError(
                    "the change is made, but a reader, such as a backup, keeps the old values in "
                    "the WAL; send the request again"
                )

    def close(self) -> None:
        if self.file:
            self.file.close()

    def _sweep(self, now: Reading) -> None:
        if self.file is None:
            return
        retention = self.file.decisions.retention
        if retention.may_be_ahead_of(now.latest):
            self.file.transaction()
            retention.bring_back_to(now.latest)
        if retention.next_sweep(self.model.parameters) < now.earliest:
            self.file.transaction()
            self._has_stale_wal |= retention.sweep(self.model.parameters, now.earliest)
            self.model.backlog = retention.backlog

    def _take(
        self, write: Write, now: Reading, origin: Snapshot | None, logged: list[Entry]
    ) -> Receipt | None:
        """Apply a write, and add to the record of decisions. The first write creates the file."""
        model = self.model
        if isinstance(write, Answers):
            decided, receipt, labelled = decide(model, write), None, list[Labelled]()
        elif write.kind == "labels" and not self.file:
            raise not_found(model.name)  # The model was deleted while the labels waited.
        else:
            entry = write.without(model.excluded)
            entry.earlier = self._earlier(entry, now)
            decided, (receipt, labelled, has_effect) = [], apply(model, entry)
            if has_effect:
                logged.append(entry)
                if receipt["duplicates"] and model.ledger.has_erased(entry.keys):
                    self._has_erased_rows = True
        file = self._create(origin) if origin and not self.file else self.stored
        if decided or labelled:
            file.transaction()
            file.decisions.add(decided, now.latest) if decided else file.decisions.label(labelled)
            file.decisions.retention.limit_waiting(model.parameters.max_pending)
        return receipt

    def _earlier(self, entry: Entry, now: Reading) -> Earlier:
        if not self.file:
            return Earlier()
        decisions, ids, model = self.file.decisions, entry.ids, self.model
        if entry.kind != "labels":
            may_wait = decisions.retention.backlog.n_pending and ids.count(None) < len(ids)
            if not (may_wait and (ids := decisions.that_may_wait(ids, entry.keys))):
                return Earlier()
        earlier = decisions.earlier(ids, now.earliest - model.parameters.pending_seconds)
        for made in earlier.waiting.values() if model.excluded else ():
            made["x"] = withheld(made["x"], model.excluded)  # It may predate the exclusion.
        return earlier

    def _keep(self, entries: Sequence[Entry], time: float, *, with_snapshot: bool = False) -> None:
        """Commit all that the model has had since the last commit, and then publish it."""
        model, file = self.model, self.stored
        model.backlog = file.decisions.retention.backlog
        view, changes, snapshot = model.view(), model.recorder.take_changes(), None
        if with_snapshot or model.amendments or self._has_erased_rows or self._log.is_too_heavy:
            snapshot = take_snapshot(model)
            self.n_writing = snapshot.n_bytes
        pause()  # the last point at which the writes can be withdrawn
        if snapshot or changes:  # A lone append is one statement, and so a transaction by itself.
            file.transaction()
        if snapshot:
            file.replace_snapshot(snapshot)
            self._log, self._described = LogCost(snapshot), model.backlog
        elif entries:
            self._log.n_bytes += file.append(entries)
        file.history.note(model.amendments, time, view)
        file.history.extend(changes, self.view)
        file.commit()
        news = [(change, tree.n_seen) for change, _, tree in changes if change != "structure"]
        for change, n_seen in news + [(each["change"], view.n_seen) for each in model.amendments]:
            _logger.info(change.replace("_", " "), extra={"model": model.name, "n_seen": n_seen})
        self._has_stale_wal |= bool(model.amendments)
        self.view, model.amendments, self._has_erased_rows = view, [], False
        self._sweep_due = file.decisions.retention.next_sweep(model.parameters)
        if self._has_stale_wal:
            self._has_stale_wal = not file.empty_wal(_BRIEF_PATIENCE)

    def _create(self, origin: Snapshot) -> ModelFile:
        name = self.model.name
        self._folder.create(name, origin)
        self.file = ModelFile(self._folder.file_of(name))
        _logger.info("model created", extra={"model": name})
        return self.file


def read_description(name: str, file: ModelFile) -> tuple[Description | None, float]:
    """The snapshot's description, marked `recovering` if only loading the model can renew it.

    Also the time from which something in the file has expired.
    """
    (stored, has_log), retention = file.read_description(), file.decisions.retention
    try:
        description: Description = from_json(stored)
        has_log |= not description.keys() >= Description.__required_keys__
        has_log |= (description["n_pending"], description.get("n_expired")) != retention.backlog
        parameters = PARAMETERS.validate_python(upgraded_parameters(description["parameters"]))
        description |= {"name": name, "parameters": parameters}
    except (ValueError, TypeError, LookupError, AttributeError):
        return None, math.inf  # No checksum has been tested, so loading must say what is wrong.
    return description | {"recovering": True} if has_log else description, retention.next_sweep(
        parameters
    )


def _replay(model: HostedModel, file: ModelFile, *, markers_decide: bool) -> int:
    """Apply the log, and return its size in bytes."""
    model.engine.let_markers_decide(is_on=markers_decide)
    n_bytes, receipt = 0, None
    for kind, time, body, notes in _logged(model.name, file):
        receipt = apply(model, Entry.logged(kind, time, body, notes)).receipt
        n_bytes += len(body.data) + len(notes)
    model.engine.let_markers_decide(is_on=False)
    if receipt:
        finish(model, receipt)
    return n_bytes


def _logged(name: str, file: ModelFile) -> Iterator[Any]:
    with on_disk(name):
        yield from file.read_log()
