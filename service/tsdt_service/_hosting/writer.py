"""A model's one writer. Writes that arrive during a commit wait, and share the next one."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from tsdt_service._api.errors import BusyError, ConflictError, RefusalError
from tsdt_service._api.messages import Receipt
from tsdt_service._disk.durable import Write
from tsdt_service._disk.model_file import ModelFile
from tsdt_service._hosting.handle import ModelHandle
from tsdt_service._hosting.memory import Claim, MemoryBudget
from tsdt_service._hosting.pacing import Pacer, Permit

MAX_QUEUED, MAX_QUEUED_BYTES = 1024, 64 * 2**20
# A group's size bounds the wait of its first write, and stays within SQLite's 999 parameters.
_MAX_GROUP, _MAX_GROUP_BYTES = 128, 2**20
_DELETE_PATIENCE_SECONDS = 1

_Result = TypeVar("_Result")
_Waiting = tuple[Write, asyncio.Future[Any]]


class Writer:
    """Gives a handle's methods their turns in a thread. Used only on the event loop."""

    def __init__(self, handle: ModelHandle, pacer: Pacer, parsed: MemoryBudget) -> None:
        self.handle = handle
        self.n_users = 0  # requests that hold this writer
        self._pacer, self._parsed, self._permit = pacer, parsed, Permit()
        self._turn, self._reading_turn = asyncio.Lock(), asyncio.Lock()
        self._queue: deque[_Waiting] = deque()
        self._queued_bytes = 0
        self._draining: asyncio.Task[None] | None = None

    async def write(self, write: Write) -> Receipt | None:
        """Return once the write is on disk."""
        if len(self._queue) >= MAX_QUEUED or self._queued_bytes >= MAX_QUEUED_BYTES:
            raise BusyError(f"too many writes are waiting for {self.handle.name!r}")
        done: asyncio.Future[Receipt | None] = asyncio.get_running_loop().create_future()
        self._queue.append((write, done))
        self._queued_bytes += write.n_bytes
        self._draining = self._draining or asyncio.create_task(self._drain())
        return await done

    async def run(self, job: Callable[[], _Result]) -> _Result:
        return await self._in_turn(self._turn, job, self._permit)

    async def run_soon(self, job: Callable[[], _Result], seconds: float) -> _Result | None:
        """None if the job's turn does not come in time."""
        try:
            await asyncio.wait_for(self._turn.acquire(), seconds)
        except TimeoutError:
            return None
        return await self._holding(self._turn, job, self._permit)

    async def read(self, query: Callable[[ModelFile], _Result]) -> _Result:
        """Query the file through a separate connection, which never waits for a write."""
        return await self._in_turn(self._reading_turn, partial(self.handle.read, query), Permit())

    async def delete(self) -> None:
        """Delete the model. Work that delays this is stopped, since its result would be lost."""
        refusal = ConflictError(f"{self.handle.name!r} was deleted while this request waited")
        permit = self._permit
        timer = asyncio.get_running_loop().call_later(
            _DELETE_PATIENCE_SECONDS, self.interrupt, refusal
        )
        async with self._turn:
            timer.cancel()
            # If the timer stopped the write that would have made the model, nothing is left to do.
            if permit.refusal is not refusal or self.handle.exists:
                await self._in_turn(self._reading_turn, self.handle.delete, Permit())

    def interrupt(self, refusal: RefusalError) -> None:
        """Refuse the job that runs, at its next pause, and all that wait."""
        self._permit.refusal, self._permit = refusal, Permit()
        while self._queue:
            group = self._take_group()
            _answer(group, [refusal] * len(group))

    async def _in_turn(
        self, turn: asyncio.Lock, job: Callable[[], _Result], permit: Permit
    ) -> _Result:
        await turn.acquire()
        return await self._holding(turn, job, permit)

    async def _holding(
        self, turn: asyncio.Lock, job: Callable[[], _Result], permit: Permit
    ) -> _Result:
        running = self._pacer.start(job, permit)
        # The turn ends with the job, even if whoever asked for it is cancelled first.
        running.add_done_callback(lambda _: turn.release())
        return await asyncio.shield(running)

    async def _drain(self) -> None:
        try:
            while self._queue:
                await self._let_group_fill()
                if group := self._take_group():
                    _answer(group, await self._commit([write for write, _ in group]))
                if self.handle.is_snapshot_due:
                    # A failure must not strand the queue, and the log still holds everything.
                    await asyncio.gather(self.run(self.handle.snapshot), return_exceptions=True)
        finally:
            self._draining = None

    async def _let_group_fill(self) -> None:
        """Go round the loop while that brings more writes: each commit has a fixed cost."""
        n_queued = 0
        while n_queued < len(self._queue) < _MAX_GROUP and self._queued_bytes < _MAX_GROUP_BYTES:
            n_queued = len(self._queue)
            for _ in range(2):  # one turn reads a request, and the next runs its route
                await asyncio.sleep(0)

    def _take_group(self) -> list[_Waiting]:
        group: list[_Waiting] = []
        n_bytes = 0
        while self._queue and len(group) < _MAX_GROUP and n_bytes < _MAX_GROUP_BYTES:
            group.append(self._queue.popleft())
            n_bytes += group[-1][0].n_bytes
        self._queued_bytes -= n_bytes
        return group

    async def _commit(self, writes: Sequence[Write]) -> Sequence[Any]:
        handle, permit = self.handle, self._permit
        try:
            # Handing a few events to a thread costs more than learning and syncing them.
            if self._pacer.is_alone(self) and not self._turn.locked() and handle.is_quick(writes):
                return handle.commit(writes)
            if handle.view is None and handle.exists:  # Readers need not wait for the commit too.
                await self._in_turn(self._turn, handle.load, permit)
            with Claim(self._parsed) as claim:
                await claim.wait_for(sum(write.parsed_bytes for write in writes), permit)
                return await self._in_turn(self._turn, partial(handle.commit, writes), permit)
        except Exception as error:
            return [error] * len(writes)


def _answer(group: Sequence[_Waiting], outcomes: Sequence[Any]) -> None:
    for (_, future), outcome in zip(group, outcomes, strict=True):
        if not future.cancelled():
            settle = future.set_exception if isinstance(outcome, Exception) else future.set_result
            settle(outcome)
