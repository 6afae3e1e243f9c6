"""What other clients and the machine see of a server while something is done to it."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from loadtests.servers import Server, connect

_BYSTANDER = "/v1/models/bystander"
_EVENT = {"x": {"a": 1}, "y": True}
_REQUESTS = {
    "probe": ("GET", "/health/live", None),
    "predict": ("POST", f"{_BYSTANDER}/predict", {"x": _EVENT["x"]}),
    "event": ("POST", f"{_BYSTANDER}/events", _EVENT),
}
_Result = TypeVar("_Result")


@dataclass
class Seen:
    seconds: dict[str, list[float]] = field(default_factory=lambda: {k: [] for k in _REQUESTS})
    peak_mib: float = 0.0

    def p99_ms(self, request: str) -> float:
        return 1000 * float(np.quantile(self.seconds[request], 0.99))

    @property
    def longest_ms(self) -> float:
        return 1000 * max(map(max, self.seconds.values()))


@contextmanager
def watching(server: Server) -> Iterator[Seen]:
    """A bystander probes, predicts and writes to a model of its own. None of that may fail."""
    seen, done = Seen(), threading.Event()
    server.client.post(f"{_BYSTANDER}/events", json=_EVENT).raise_for_status()

    def watch() -> None:
        with connect(server.address) as http:
            while True:
                for name, (method, path, body) in _REQUESTS.items():
                    start = time.perf_counter()
                    http.request(method, path, json=body).raise_for_status()
                    seen.seconds[name].append(time.perf_counter() - start)
                seen.peak_mib = max(seen.peak_mib, resident_mib(server))
                if done.wait(0.01):
                    return

    with ThreadPoolExecutor(1) as pool:
        bystander = pool.submit(watch)
        try:
            yield seen
        finally:
            done.set()
        bystander.result()


def resident_mib(server: Server) -> float:
    return server.process.memory_info().rss / 2**20


def timed(action: Callable[[], _Result]) -> tuple[_Result, float]:
    start = time.perf_counter()
    return action(), time.perf_counter() - start
