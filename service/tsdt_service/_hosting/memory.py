"""Bounds on the memory that requests take, from a body's first byte to its answer."""

import asyncio
import time
from collections.abc import Callable
from typing import Self

from tsdt_service._api.errors import BusyError
from tsdt_service._hosting.pacing import Permit

# Small claims may go a little past the limit, so that large ones cannot shut them out.
_SMALL_SHARE, _RESERVE = 1 / 64, 1.25
_MOST_WAIT_SECONDS, _POLL_SECONDS = 30, 0.02


class MemoryBudget:
    """The bytes that one kind of work may take. Used only on the event loop."""

    def __init__(self, limit: int, contents: str) -> None:
        self.limit, self.n_bytes = limit, 0
        self.refusal = f"{contents} fill the server's {limit >> 20:,} MiB for them"
        # For each claim that may be given up, a call that gives it up if its client has stalled.
        self.evictions: dict[Claim, Callable[[], None]] = {}

    def fits(self, n_more: int, n_in_all: int) -> bool:
        is_small = n_in_all <= self.limit * _SMALL_SHARE
        return self.n_bytes + n_more <= self.limit * (_RESERVE if is_small else 1)


class Claim:
    """One request's part of a budget, which is free again at the end of a `with`."""

    def __init__(self, budget: MemoryBudget) -> None:
        self.budget, self.n_bytes = budget, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def release(self) -> None:
        self.budget.n_bytes -= self.n_bytes
        self.n_bytes = 0

    def take(self, n_bytes: int) -> None:
        """Take more, from stalled clients if need be, or else refuse."""
        budget = self.budget
        if not budget.fits(n_bytes, self.n_bytes + n_bytes):
            for claim, evict in list(budget.evictions.items()):
                if claim is not self and not budget.fits(n_bytes, self.n_bytes + n_bytes):
                    evict()
            if not budget.fits(n_bytes, self.n_bytes + n_bytes):
                raise BusyError(budget.refusal)
        budget.n_bytes += n_bytes
        self.n_bytes += n_bytes

    async def wait_for(self, n_bytes: int, permit: Permit) -> None:
        """As `take`, but wait for memory first. A claim is capped at the whole budget."""
        n_bytes = min(n_bytes, self.budget.limit - self.n_bytes)
        deadline = time.monotonic() + _MOST_WAIT_SECONDS
        while not self.budget.fits(n_bytes, self.n_bytes + n_bytes) and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
            permit.check()
        self.take(n_bytes)
