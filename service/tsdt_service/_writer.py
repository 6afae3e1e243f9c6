"""A model's one writer. Writes that arrive during a commit wait, and share the next one."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, TypeVar, TypeVarTuple

from tsdt_service._errors import BusyError
from tsdt_service._handle import ModelHandle
from tsdt_service._messages import Receipt
from tsdt_service._model.entries import Entry

MAX_QUEUED, MAX_QUEUED_BYTES = 1024, 64 * 2**20
# Bounds the wait of a group's first write, and stays within SQLite's 999 parameters.
_MAX_GROUP, _MAX_GROUP_BYTES = 128, 2**20
_SMALL_BYTES = 2**16  # a larger group is worth its commit already

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")
_Waiting = tuple[Entry, asyncio.Future[Any]]


class Writer:
    """Lives on the event loop, and gives its handle's methods their turns in a thread."""

    def __init__(self, handle: ModelHandle, threads: Executor) -> None:
        self.handle = handle
        self.n_users = 0  # requests that hold this writer
        self._threads = threads
        self._turn = asyncio.Lock()
        self._queue: deque[_Waiting] = deque()
        self._queued_bytes = 0
        self._draining: asyncio.Task[None] | None = None

    async def write(self, entry: Entry) -> Receipt | None:
        """Return once the write is on disk."""
        if len(self._queue) >= MAX_QUEUED or self._queued_bytes >= MAX_QUEUED_BYTES:
            raise BusyError(f"too many writes are waiting for {self.handle.name!r}")
        if self._queued_bytes + len(entry.body.data) < _MAX_GROUP_BYTES:
            entry.parse()  # now, while the thread may be waiting for the disk
        done: asyncio.Future[Receipt | None] = asyncio.get_running_loop().create_future()
        self._queue.append((entry, done))
        self._queued_bytes += len(entry.body.data)
        self._draining = self._draining or asyncio.create_task(self._drain())
        return await done

    async def run(self, job: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
        await self._turn.acquire()
        running = asyncio.get_running_loop().run_in_executor(self._threads, job, *arguments)
        # The turn ends with the job, even if whoever asked for it is cancelled first.
        running.add_done_callback(lambda _: self._turn.release())
        return await asyncio.shield(running)

    async def _drain(self) -> None:
        try:
            while self._queue:
                await self._let_group_fill()
                await self._commit(self._take_group())
                if self.handle.is_snapshot_due:
                    # A failure must not strand the queue, and the log still holds everything.
                    await asyncio.gather(self.run(self.handle.snapshot), return_exceptions=True)
        finally:
            self._draining = None

    async def _let_group_fill(self) -> None:
        """Go round the loop while that brings more writes: each commit has a fixed cost."""
        n_queued = 0
        while n_queued < len(self._queue) < _MAX_GROUP and self._queued_bytes < _SMALL_BYTES:
            n_queued = len(self._queue)
            for _ in range(2):  # one turn reads a request, and the next runs its route
                await asyncio.sleep(0)

    def _take_group(self) -> list[_Waiting]:
        group: list[_Waiting] = []
        n_bytes = 0
        while self._queue and len(group) < _MAX_GROUP and n_bytes < _MAX_GROUP_BYTES:
            group.append(self._queue.popleft())
            n_bytes += len(group[-1][0].body.data)
        self._queued_bytes -= n_bytes
        return group

    async def _commit(self, group: list[_Waiting]) -> None:
        entries, futures = zip(*group, strict=True)
        try:
            outcomes: list[Any] = await self.run(self.handle.commit, entries)
        except Exception as error:
            outcomes = [error] * len(entries)
        for future, outcome in zip(futures, outcomes, strict=True):
            if not future.cancelled():
                settle = (
                    future.set_exception if isinstance(outcome, Exception) else future.set_result
                )
                settle(outcome)
