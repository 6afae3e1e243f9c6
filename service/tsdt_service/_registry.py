"""The models by name, and which of them are in memory."""

import asyncio
import resource
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import IO, Any, TypeVar

from tsdt_service._disk.durable import DurableModel
from tsdt_service._disk.folder import Folder
from tsdt_service._disk.model_file import ModelFile
from tsdt_service._errors import BusyError, ConflictError, NotFoundError, not_found
from tsdt_service._handle import ModelHandle
from tsdt_service._messages import (
    Damaged,
    Decision,
    Description,
    EventId,
    Prediction,
    Receipt,
    ReleaseItem,
)
from tsdt_service._model.entries import Entry, Kind, predictions_entry
from tsdt_service._model.model import HostedModel
from tsdt_service._model.view import View
from tsdt_service._parameters import Parameters, default_parameters
from tsdt_service._parsing import Body
from tsdt_service._rows import Query
from tsdt_service._writer import Writer
from tsdt_stream._engine import RootSplit

MAX_WAITING_BYTES = 256 * 2**20  # of all models' writes together
# Far more than the cores, so that models in long rounds leave threads for the others.
_N_THREADS = 32
_FILES_PER_MODEL = 6  # SQLite's three, and as many again for connections
_QUICK_BATCH = 16  # predictions that are sooner made than handed to a thread

_Result = TypeVar("_Result")


class Registry:
    """Lives on the event loop."""

    def __init__(
        self,
        folder: Folder,
        *,
        max_models: int,
        memory_budget: float,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._folder, self._clock = folder, clock
        self._max_models, self._max_bytes = max_models, memory_budget * 2**20
        self._max_loaded = resource.getrlimit(resource.RLIMIT_NOFILE)[0] // _FILES_PER_MODEL
        self._threads = ThreadPoolExecutor(_N_THREADS, "writer")
        self._writers = {name: self._new_writer(name) for name in folder.names()}
        self._stored = set(self._writers)  # found at the start, and not yet surveyed
        self.loaded: OrderedDict[str, int] = OrderedDict()  # bytes by name, idlest first
        self.loaded_bytes = self.waiting_bytes = 0
        self._unloading: asyncio.Task[None] | None = None
        self._uploading = asyncio.Lock()

    @property
    def is_recovering(self) -> bool:
        return bool(self._stored)

    async def recover(self) -> None:
        """Find out what each model's file holds, and replay any log that a crash left."""
        for name in sorted(self._stored):
            with self._holding(name, may_create=True) as writer:
                await writer.run(writer.handle.survey)
                self._stored.discard(name)
            await self._settle()

    async def close(self) -> None:
        """Snapshot every model in memory, so that the next start has nothing to replay."""
        await self._settle()
        writers = list(self._writers.values())
        await asyncio.gather(*(w.run(w.handle.unload) for w in writers), return_exceptions=True)
        self._threads.shutdown()

    def listings(self) -> list[Description | Damaged]:
        """Any thread may call this."""
        listings = (writer.handle.listing for _, writer in sorted(self._writers.copy().items()))
        return [listing for listing in listings if listing]

    async def view(self, name: str) -> View:
        with self._holding(name) as writer:
            return writer.handle.view or await writer.run(writer.handle.load)

    async def rivals(self, name: str) -> tuple[View, list[RootSplit]]:
        return await self._call(name, lambda model: (model.view, model.rivals()))

    async def freeze(self, name: str, version: int | None, note: str | None) -> ReleaseItem:
        return await self._call(name, lambda model: model.freeze(version, note, self._clock()))

    async def serve(self, name: str, release: int | None) -> None:
        await self._call(name, lambda model: model.serve(release, self._clock()))

    async def patch(self, name: str, given: dict[str, Any]) -> View:
        return await self._call(name, lambda model: model.patch(given, self._clock()))

    async def decision(self, name: str, ids: Sequence[EventId], offset: int) -> Decision:
        return await self._call(name, lambda model: model.decision(ids, offset, self._clock()))

    async def saved(self, name: str) -> bytes:
        return await self._call(name, DurableModel.saved)

    async def read(self, name: str, query: Callable[[ModelFile], _Result]) -> _Result:
        with self._holding(name) as writer:
            return await writer.run(writer.handle.read, query)

    async def create(self, name: str, parameters: Parameters) -> tuple[View, bool]:
        with self._holding(name, may_create=True) as writer:
            return await writer.run(writer.handle.create, parameters)

    async def upload(self, name: str, file: IO[bytes]) -> View:
        async with self._uploading:  # one at a time, since each may take much memory
            with self._holding(name, may_create=True) as writer:
                return await writer.run(writer.handle.upload, file)

    async def delete(self, name: str) -> None:
        with self._holding(name) as writer:
            await writer.run(writer.handle.delete)

    async def learn(self, name: str, kind: Kind, body: Body) -> Receipt | None:
        return await self._write(name, Entry(kind, self._clock(), body))

    async def predict(self, name: str, queries: Sequence[Query]) -> list[Prediction]:
        """Predictions with ids are writes: they are on disk on return, and may create the model."""
        is_write = has_ids(queries)
        try:
            view = await self.view(name)
        except NotFoundError:
            if not is_write:
                raise
            view = HostedModel.new(name, default_parameters()).view()
        is_quick = len(queries) <= _QUICK_BATCH
        answers = (
            view.predict(queries) if is_quick else await asyncio.to_thread(view.predict, queries)
        )
        if is_write:
            await self._write(name, predictions_entry(queries, answers, self._clock()))
        return answers

    async def _call(self, name: str, method: Callable[[DurableModel], _Result]) -> _Result:
        with self._holding(name) as writer:
            return await writer.run(writer.handle.call, method)

    async def _write(self, name: str, entry: Entry) -> Receipt | None:
        if self.waiting_bytes >= MAX_WAITING_BYTES:
            raise BusyError("too many writes are waiting")
        with self._holding(name, may_create=entry.kind != "labels") as writer:
            self.waiting_bytes += len(entry.body.data)
            try:
                return await writer.write(entry)
            finally:
                self.waiting_bytes -= len(entry.body.data)

    @contextmanager
    def _holding(self, name: str, *, may_create: bool = False) -> Iterator[Writer]:
        """A name's writer, which is neither unloaded nor forgotten meanwhile."""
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
        return Writer(ModelHandle(name, self._folder), self._threads)

    def _account_for(self, handle: ModelHandle) -> None:
        n_bytes = handle.n_bytes
        self.loaded_bytes += n_bytes - self.loaded.pop(handle.name, 0)
        if n_bytes:
            self.loaded[handle.name] = n_bytes
        if self._is_over_budget and not self._unloading:
            self._unloading = asyncio.create_task(self._unload_idlest())

    @property
    def _is_over_budget(self) -> bool:
        """The model used last stays in any case, or each request would have to load it."""
        n_loaded = len(self.loaded)
        return n_loaded > 1 and (self.loaded_bytes > self._max_bytes or n_loaded > self._max_loaded)

    async def _unload_idlest(self) -> None:
        try:
            while self._is_over_budget:
                idle = (name for name in self.loaded if not self._writers[name].n_users)
                if (name := next(idle, None)) is None:
                    return
                with self._holding(name) as writer:
                    await writer.run(writer.handle.unload)
        finally:
            self._unloading = None

    async def _settle(self) -> None:
        if self._unloading:
            await self._unloading


def has_ids(queries: Sequence[Query]) -> bool:
    return any(query.id is not None for query in queries)
