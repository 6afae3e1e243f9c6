"""The time by which predictions and decisions age. A wrong reading of the clock cannot move it."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from tsdt_stream._core.files import replacing

# A step of the clock is believed at once up to this size, and otherwise once it has lasted as long.
DOUBT_SECONDS = 3600.0


class Reading(NamedTuple):
    wall: float  # what the machine's clock says, in seconds since 1970
    trusted: float

    @property
    def earliest(self) -> float:
        """What has expired by this time has expired by either."""
        return min(self)

    @property
    def latest(self) -> float:
        """What is stamped with this time is no younger by either."""
        return max(self)


class _State(NamedTuple):
    trusted: float
    step: float = 0.0  # the least by which the machine's clock has differed, while it has
    n_seconds: float = 0.0  # for which it has


class Clock:
    """Runs with the process. A stop is a step like any other, so the state is kept in a file."""

    def __init__(
        self,
        path: Path,
        last_write: float | None,
        wall: Callable[[], float] = time.time,
        steady: Callable[[], float] = time.monotonic,
    ) -> None:
        """`last_write` stands in for the file in a folder that has none, such as a backup."""
        self._path, self._wall, self._steady = path, wall, steady
        self._state, self._tick = _State(last_write or wall()), steady()
        self._lock = threading.Lock()
        with suppress(OSError, msgspec.DecodeError):
            self._state = msgspec.json.decode(path.read_bytes(), type=_State)

    def read(self) -> Reading:
        with self._lock:
            wall, tick, (trusted, step, n_seconds) = self._wall(), self._steady(), self._state
            passed, self._tick = tick - self._tick, tick
            trusted += passed
            if abs(gap := wall - trusted) <= DOUBT_SECONDS:
                self._state = _State(wall)
            elif gap * step <= 0:
                self._state = _State(trusted, gap)
            elif n_seconds + passed < DOUBT_SECONDS:
                self._state = _State(trusted, min(gap, step, key=abs), n_seconds + passed)
            else:
                self._state = _State(trusted + min(gap, step, key=abs))
            return Reading(wall, self._state.trusted)

    def save(self) -> None:
        """If the disk is full, the next start only takes a longer step."""
        self.read()
        with suppress(OSError), replacing(self._path) as file:
            file.write(msgspec.json.encode(self._state))
