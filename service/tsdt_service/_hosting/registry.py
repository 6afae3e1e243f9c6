"""The models by name, and which of them are in memory."""

import asyncio
import resource
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypeVar

from tsdt_service._api import limits
from tsdt_service._api.errors import ConflictError, RefusalError, not_found, stopping
from tsdt_service._api.messages import Damaged, Decision, Description, EventId, Receipt
from tsdt_service._clock import Clock, Reading
from tsdt_service._disk.durable import DurableModel, Write
from tsdt_service._disk.folder import Folder
from tsdt_service._disk.model_file import ModelFile
from tsdt_service._hosting.handle import ModelHandle
from tsdt_service._hosting.memory import MemoryBudget
from tsdt_service._hosting.pacing import Pacer, Permit
from tsdt_service._hosting.read_trees import ReadTrees
from tsdt_service._hosting.writer import Writer
from tsdt_service._model.entries import Entry
from tsdt_service._model.view import View

_FILES_PER_MODEL = 6  # SQLite's three, and as many again for connections
_MOST_PREDICTING = 64  # threads, beside a writer's and a reader's for each model
# A body is parsed on the loop if its parsed size, and that of the waiting bodies, are within these.
_QUICK_BYTES, _QUICK_WAITING_BYTES = 2**22, 2**22
_N_RETIRING = 4  # models at once
_IDLE_SWEEP_SECONDS = 600  # A model on disk is loaded for a sweep at most this often.

_Result = TypeVar("_Result")


class Registry:
    """Used only on the event loop, unless a method says otherwise."""

    def __init__(
        self,
        folder: Folder,
        *,
        max_models: int,
        memory_budget: float,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._folder, self.now = folder, clock
        self.clock = Clock(folder.path / "clock", folder.last_write(), clock)
        self.read_trees = ReadTrees()
        self._max_models, self._max_bytes = max_models, memory_budget * 2**20
        self._max_loaded = resource.getrlimit(resource.RLIMIT_NOFILE)[0] // _FILES_PER_MODEL
        self._pacer, self.permit = Pacer(2 * max_models + _MOST_PREDICTING), Permit()
        self.bodies = MemoryBudget(limits.BUDGET_FOR_BODIES, "requests that arrive or wait")
        self.parsed = MemoryBudget(limits.BUDGET_FOR_PARSED, "the writes in hand")
        self.answers = MemoryBudget(limits.BUDGET_FOR_ANSWERS, "the predictions in hand")
        self.uploads = MemoryBudget(limits.BUDGET_FOR_UPLOADS, "uploads")
        self._writers = {name: self._new_writer(name) for name in folder.names()}
        self._surveyed, self._recovered = asyncio.Event(), asyncio.Event()
        self.loaded: OrderedDict[str, int] = OrderedDict()  # bytes by name, idlest first
        self.loaded_bytes = self.n_unloads = 0
        self._unloading: asyncio.Task[None] | None = None
        self.upload_turn = asyncio.Lock()  # Each upload may take much memory as it is loaded.

    async def recover(self) -> None:
        """Find out what each file holds, replay the logs that a crash left, and check the rest."""
        await self._for_each(ModelHandle.survey, lambda handle: handle.listing is None)
        self._surveyed.set()
        await self._for_each(ModelHandle.recover, lambda handle: handle.has_log and not handle.view)
        await self._for_each(ModelHandle.verify, lambda handle: not (handle.has_log or handle.view))
        self._recovered.set()

    def save_clock(self) -> None:
        """A folder with no model has nothing that ages. Any thread may call this."""
        self.clock.save() if self._writers else self.clock.read()

    async def sweep(self) -> None:
        """Delete what has expired in models that get no writes."""
        now = self.clock.read().earliest

        def is_due(handle: ModelHandle) -> bool:
            return handle.next_sweep + (0 if handle.view else _IDLE_SWEEP_SECONDS) < now

        await self._for_each(ModelHandle.sweep, is_due)

    async def recovered(self, patience: float) -> None:
        """Wait until every model can be listed, and for at most these seconds for the rest."""
        await self._surveyed.wait()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._recovered.wait(), patience)

    def interrupt(self) -> None:
        """Refuse all work, from now on. Refused work has changed nothing."""
        self.permit.refusal = stopping()
        for writer in self._writers.values():
            writer.interrupt(self.permit.refusal)

    async def close(self, patience: float) -> None:
        """Take snapshots for at most these seconds. Any log that is left loses nothing."""
        self.interrupt()
        writers = self._writers.values()
        left = [w for w in writers if w.handle.view]  # first, since the others need loading
        left += [w for w in writers if w.handle.has_log and not w.handle.view]

        async def retire() -> None:
            while left:
                writer = left.pop(0)
                with suppress(RefusalError):
                    await writer.run(writer.handle.retire)

        with suppress(TimeoutError):
            await asyncio.wait_for(
                asyncio.gather(*(retire() for _ in range(_N_RETIRING))), patience
            )
        self.interrupt()
        self._pacer.close()

    async def run(self, job: Callable[[], _Result]) -> _Result:
        """Run a job that changes no model in a thread."""
        return await self._pacer.start(job, self.permit)

    def listings(self) -> list[Description | Damaged]:
        """All the models' listings, by name. Any thread may call this."""
        listings = (writer.handle.listing for _, writer in sorted(self._writers.copy().items()))
        return [listing for listing in listings if listing]

    async def view(self, name: str) -> View:
        with self._holding(name) as writer:
            if not writer.handle.exists:  # A reader must not wait for a long first write.
                raise not_found(name)
            return writer.handle.view or await writer.run(writer.handle.load)

    async def call(
        self, name: str, method: Callable[[ModelHandle], _Result], *, may_create: bool = False
    ) -> _Result:
        """Run a method of the model's handle in a thread, in turn with the model's writes."""
        with self._holding(name, may_create=may_create) as writer:
            return await writer.run(lambda: method(writer.handle))

    async def call_soon(
        self, name: str, method: Callable[[ModelHandle], _Result], seconds: float
    ) -> _Result | None:
        """As `call`, but None if other work keeps the model for so long."""
        with self._holding(name) as writer:
            return await writer.run_soon(lambda: method(writer.handle), seconds)

    async def change(
        self, name: str, method: Callable[[DurableModel, Reading], _Result]
    ) -> _Result:
        """Run a method that changes the model, and pass it the time at which its turn came."""
        return await self.call(name, lambda handle: handle.change(method))

    async def decision(self, name: str, ids: Sequence[EventId], offset: int) -> Decision:
        seconds = (await self.view(name)).facts["parameters"].decision_seconds
        now = self.clock.read().earliest
        return await self.read(name, lambda f: f.decisions.find_one(ids, now, seconds, offset))

    async def read(self, name: str, query: Callable[[ModelFile], _Result]) -> _Result:
        await self.view(name)
        with self._holding(name) as writer:
            return await writer.read(query)

    async def delete(self, name: str) -> None:
        with self._holding(name) as writer:
            await writer.delete()

    async def learn(self, name: str, entry: Entry) -> Receipt | None:
        is_quick = entry.parsed_bytes <= _QUICK_BYTES and entry.n_bytes <= 2 * len(entry.body.data)
        if is_quick and self.bodies.n_bytes <= _QUICK_WAITING_BYTES:
            entry.prepare()  # now, while the writer's thread may be waiting for the disk
        return await self.write(name, entry)

    async def write(self, name: str, write: Write) -> Receipt | None:
        is_label = isinstance(write, Entry) and write.kind == "labels"
        with self._holding(name, may_create=not is_label) as writer:
            return await writer.write(write)

    async def _for_each(
        self, job: Callable[[ModelHandle], None], is_due: Callable[[ModelHandle], bool]
    ) -> None:
        for name in sorted(self._writers):
            if name in self._writers and is_due(self._writers[name].handle):
                # One model's failure must not delay the others. That model's requests report it.
                with suppress(Exception):
                    await self.call(name, job)
                    if self._unloading:
                        await self._unloading

    @contextmanager
    def _holding(self, name: str, *, may_create: bool = False) -> Iterator[Writer]:
        """A name's writer, which is neither unloaded nor forgotten meanwhile."""
        self.permit.check()
        if name not in self._writers:
            if not may_create:
                raise not_found(name)
            if len(self._writers) >= self._max_models:
                raise ConflictError(f"the server has its limit of {self._max_models:,} models")
            self._writers[name] = self._new_writer(name)
        writer = self._writers[name]
        writer.n_users += 1
        try:
            yield writer
        finally:
            writer.n_users -= 1
            self._account_for(writer.handle)
            if not (writer.n_users or writer.handle.exists):
                del self._writers[name]

    def _new_writer(self, name: str) -> Writer:
        return Writer(ModelHandle(name, self._folder, self.clock), self._pacer, self.parsed)

    def _account_for(self, handle: ModelHandle) -> None:
        n_bytes = handle.n_bytes
        self.loaded_bytes += n_bytes - self.loaded.pop(handle.name, 0)
        if n_bytes:
            self.loaded[handle.name] = n_bytes
        if self._is_over_budget and not self._unloading:
            self._unloading = asyncio.create_task(self._unload_idlest())

    @property
    def _is_over_budget(self) -> bool:
        """One model may always stay in memory, or each request would have to load it."""
        n_loaded = len(self.loaded)
        return n_loaded > 1 and (self.loaded_bytes > self._max_bytes or n_loaded > self._max_loaded)

    async def _unload_idlest(self) -> None:
        try:
            while self._is_over_budget and not self.permit.refusal:
                idle = (name for name in self.loaded if not self._writers[name].n_users)
                if (name := next(idle, None)) is None:
                    return
                with suppress(RefusalError):
                    await self.call(name, ModelHandle.unload)
                self.n_unloads += 1
        finally:
            self._unloading = None
