"""Runs blocking jobs in threads, so that long ones share the cores and can be stopped."""

import asyncio
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from tsdt_service._api.errors import RefusalError
from tsdt_stream._core.pauses import at_each_pause

_TURN_SECONDS = 0.05
# Jobs that run Python share one interpreter with the requests, however many cores there are.
_MOST_CORES = 4

_Result = TypeVar("_Result")


class Permit:
    """Lets jobs run until `refusal` is set. Each job then raises that at its next pause."""

    refusal: RefusalError | None = None

    def check(self) -> None:
        if self.refusal:
            raise self.refusal.with_traceback(None)


class _Withdrawn(BaseException):
    """Ends a job. As a `BaseException`, it passes every handler of bad input."""


class _Cores:
    """A semaphore that serves threads in their order of arrival."""

    def __init__(self, n_cores: int) -> None:
        self._n_free, self._lock = n_cores, threading.Lock()
        self._line: deque[threading.Event] = deque()

    def take(self) -> None:
        with self._lock:
            if self._n_free:
                self._n_free -= 1
                return
            self._line.append(granted := threading.Event())
        granted.wait()

    def give_back(self) -> None:
        with self._lock:
            if self._line:
                self._line.popleft().set()
            else:
                self._n_free += 1


class Pacer:
    """A job has its first turn at once. Later turns wait for a core, and one is kept free."""

    def __init__(self, most_jobs: int) -> None:
        self._threads = ThreadPoolExecutor(most_jobs, "job")  # Threads start only as needed.
        self._cores = _Cores(min(max((os.cpu_count() or 1) - 1, 1), _MOST_CORES))
        self._running: set[asyncio.Future[Any]] = set()
        self._last_asker: object = None

    def start(self, job: Callable[[], _Result], permit: Permit) -> asyncio.Future[_Result]:
        running = asyncio.get_running_loop().run_in_executor(self._threads, self._run, job, permit)
        self._running.add(running)
        running.add_done_callback(self._running.discard)
        return running

    def is_alone(self, asker: object) -> bool:
        """Whether no job runs, and the previous call came from the same asker."""
        last, self._last_asker = self._last_asker, asker
        return last is asker and not self._running

    def close(self) -> None:
        self._threads.shutdown(wait=False)

    def _run(self, job: Callable[[], _Result], permit: Permit) -> _Result:
        turn_ends, has_core = time.monotonic() + _TURN_SECONDS, False

        def pause() -> None:
            nonlocal turn_ends, has_core
            if time.monotonic() >= turn_ends and not permit.refusal:
                if has_core:
                    self._cores.give_back()
                self._cores.take()
                turn_ends, has_core = time.monotonic() + _TURN_SECONDS, True
            if permit.refusal:
                raise _Withdrawn

        permit.check()
        try:
            with at_each_pause(pause):
                return job()
        except _Withdrawn:
            permit.check()
            raise
        finally:
            if has_core:
                self._cores.give_back()
