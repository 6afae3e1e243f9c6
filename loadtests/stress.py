"""Gives a server on loopback the worst that its limits allow, and holds it to what the docs say."""

import json
import resource
import select
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from typing import Annotated, NamedTuple

import httpx2
import typer

from benchmarks.report import print_table, with_progress
from loadtests.heavy import post, sparse, start_long_search, wide
from loadtests.servers import Server, serving
from loadtests.watching import resident_mib, timed, watching

_BATCH = 2000
_PROMPT_MS = 500  # for any one request of a bystander
_PROCESS_MIB, _BUDGET_MIB, _IN_USE_MIB = 400, 512, 256  # as in docs/operations.md


class Figure(NamedTuple):
    measure: str
    found: float
    most: float


Figures = Iterator[Figure]


def stalled_uploads(folder: Path) -> Figures:
    """60 bodies stop one byte short of 15 MiB."""
    size = 15 * 2**20
    head = (
        b"POST /v1/models/m/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % size
    )
    with serving(folder) as server, ExitStack() as sockets:
        before, (host, port) = resident_mib(server), server.address.split(":")
        stalled = [
            sockets.enter_context(socket.create_connection((host, int(port)))) for _ in range(60)
        ]
        with watching(server) as seen:
            for connection in stalled:
                with suppress(ConnectionError):
                    connection.sendall(head + b" " * (size - 1))
            time.sleep(1.5)
            post(server, "other", wide(5000, 100) + b" " * 2**23).raise_for_status()
            _, seconds = timed(lambda: [select.select([each], [], [], 60) for each in stalled])
        _expect({each.recv(12)[-3:] for each in stalled}, {b"408", b"429"})
        yield Figure("growth at the peak, MiB", seen.peak_mib - before, 320 + _IN_USE_MIB)
        yield Figure("all answered after, s", seconds, 21)


def too_many_predictions(folder: Path) -> Figures:
    """16 MiB of 1.8 million empty rows, one with a NaN."""
    body = b'[{"x":{"a":NaN}}' + b',{"x":{}}' * 1_800_000 + b"]"
    with serving(folder) as server:
        before = resident_mib(server)
        with watching(server) as seen:
            refusal, seconds = timed(partial(post, server, "bystander", body, "predict"))
        _expect(refusal.status_code, 413)
        yield Figure("refused after, ms", 1000 * seconds, _PROMPT_MS)
        yield Figure("growth at the peak, MiB", seen.peak_mib - before, 64)


def largest_requests(folder: Path) -> Figures:
    """100,000 predictions with ids; then 100,000 sparse events."""
    queries = [{"x": event["x"], "id": at} for at, event in enumerate(json.loads(wide(100_000, 9)))]
    bodies = json.dumps(queries).encode(), sparse(100_000, 300)
    with serving(folder) as server:
        post(server, "m", wide(20_000, 9)).raise_for_status()
        before = resident_mib(server)
        with watching(server) as seen:
            post(server, "m", bodies[0], "predict").raise_for_status()
            post(server, "words", bodies[1]).raise_for_status()
        yield Figure("a bystander's longest wait, ms", seen.longest_ms, _PROMPT_MS)
        yield Figure("growth at the peak, MiB", seen.peak_mib - before, 512 + _IN_USE_MIB)


def long_searches(folder: Path) -> Figures:
    """Four models with an effort of 1,000 each get 10,000 events of 100 features."""
    with serving(folder) as server, ThreadPoolExecutor() as pool:
        writes = [start_long_search(server, pool, f"m{number}") for number in range(4)]
        with watching(server) as seen:
            time.sleep(10)
        yield Figure("a bystander's longest wait, ms", seen.longest_ms, _PROMPT_MS)
        yield Figure("history, ms", _ms(server, "GET", "/v1/models/m0/history"), _PROMPT_MS)
        yield Figure("DELETE, ms", _ms(server, "DELETE", "/v1/models/m0"), 1000 + 2 * _PROMPT_MS)
        _expect(writes[0].result().status_code, 409)
        yield _stop(server, writes[1:])


def text_and_a_stop(folder: Path) -> Figures:
    """100,000 events of 20,000 words in one batch, and SIGTERM."""
    with serving(folder) as server, ThreadPoolExecutor() as pool:
        write = pool.submit(post, server, "m", sparse(100_000, 20_000))
        with watching(server) as seen:
            time.sleep(5)
        yield Figure("a bystander's longest wait, ms", seen.longest_ms, _PROMPT_MS)
        yield _stop(server, [write])


def models_that_do_not_fit(folder: Path) -> Figures:
    """Two models of 500 features, with room for one, are written in turn."""
    with serving(folder, "--memory-budget", "10") as server:
        for model in "ab":
            for seed in range(4):
                post(server, model, wide(2000, 500, seed)).raise_for_status()
        process, event = server.process, wide(1, 500)
        times: list[float] = []
        for turn in range(50):
            if turn == 10:
                written = process.io_counters().write_chars
            times.append(
                timed(lambda: post(server, "ab"[len(times) % 2], event).raise_for_status())[1]
            )
        time.sleep(1)
        per_event = (process.io_counters().write_chars - written) / 40 / 2**20
        _expect("tsdt_models_loaded 1.0" in server.client.get("/metrics").text, True)
        yield Figure("written for each event, MiB", per_event, 1)
        yield Figure("an event, ms", 1000 * median(times), _PROMPT_MS)


def sparse_models(folder: Path) -> Figures:
    """Twelve, under the default budget."""
    with serving(folder) as server:
        with watching(server) as seen:
            for number in range(12):
                for seed in range(3):
                    post(server, f"m{number}", sparse(2000, seed=seed)).raise_for_status()
        time.sleep(3)
        yield Figure("idle, MiB", resident_mib(server), _PROCESS_MIB + _BUDGET_MIB)
        yield Figure("at the peak, MiB", seen.peak_mib, _PROCESS_MIB + _BUDGET_MIB + _IN_USE_MIB)


def sparse_and_a_kill(folder: Path) -> Figures:
    """Sparse events for 20 s, and a kill. Then the disk is full."""
    with serving(folder) as server:
        deadline, seed = time.monotonic() + 20, 0
        while time.monotonic() < deadline:
            n_seen = post(server, "m", sparse(200, seed=(seed := seed + 1))).json()["n_seen"]
    start = time.perf_counter()
    with serving(folder) as server:
        yield Figure("the list of models, ms", _ms(server, "GET", "/v1/models"), 1000 + _PROMPT_MS)
        _expect(server.client.get("/v1/models/m").json()["n_seen"], n_seen)
        yield Figure("back after, s", time.perf_counter() - start, 10)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        refusals = [timed(partial(post, server, "m", sparse(200))) for _ in range(20)]
        _expect({refusal.status_code for refusal, _ in refusals}, {503})
        yield Figure("a refusal, ms", 1000 * median(seconds for _, seconds in refusals), 50)
        yield Figure("history, ms", _ms(server, "GET", "/v1/models/m/history"), _PROMPT_MS)


def an_open_dashboard(folder: Path) -> Figures:
    """It polls a model of 500 features, which learns between the polls."""
    with serving(folder) as server:
        post(server, "m", wide(2500, 500)).raise_for_status()
        times = []
        for seed in range(20):
            post(server, "m", wide(1, 500, seed)).raise_for_status()
            times.append(_ms(server, "GET", "/_dashboard/models/m"))
        yield Figure("a poll, ms", median(times), 50)


def _predict(server: Server, model: str, ids: range) -> None:
    rows = [event["x"] for event in json.loads(wide(_BATCH, 9))]
    for first in range(ids.start, ids.stop, _BATCH):
        queries = [{"x": x, "id": f"visit-{at}"} for at, x in enumerate(rows, first)]
        post(server, model, json.dumps(queries).encode(), "predict").raise_for_status()


def _label(server: Server, model: str, ids: range) -> int:
    """Return the number of labels learnt."""
    n_learnt, labels = 0, [event["y"] for event in json.loads(wide(_BATCH, 9))]
    for first in range(ids.start, ids.stop, _BATCH):
        body = json.dumps([{"id": f"visit-{at}", "y": y} for at, y in enumerate(labels, first)])
        n_learnt += post(server, model, body.encode(), "labels").json()["accepted"]
    return n_learnt


def late_labels(folder: Path) -> Figures:
    """Two million predictions wait, and then all get their labels."""
    ids = range(2_000_000)
    with serving(folder) as server:
        post(server, "m", wide(2000, 9)).raise_for_status()
        with watching(server) as seen:
            _, seconds = timed(partial(_predict, server, "m", ids))
            n_learnt, more_seconds = timed(partial(_label, server, "m", ids))
        yield Figure("labels not learnt", len(ids) - n_learnt, 0)
        yield Figure("at the peak, MiB", seen.peak_mib, _PROCESS_MIB + _IN_USE_MIB)
        yield Figure("a prediction, µs", 1e6 * seconds / len(ids), 1000)
        yield Figure("a label, µs", 1e6 * more_seconds / len(ids), 1000)


def erasing_one_id(folder: Path) -> Figures:
    """Models of 100,000 and of a million decisions, whose last 70,000 have had their labels."""
    sizes = {"small": 100_000, "large": 1_000_000}
    times: dict[str, list[float]] = {model: [] for model in sizes}
    with serving(folder) as server:
        for model, size in sizes.items():
            _predict(server, model, range(size))
            _label(server, model, range(size - 70_000, size))
        for turn, (model, size) in product(range(1, 8), sizes.items()):
            body = json.dumps({"ids": [f"visit-{size - 999 * turn}"]}).encode()
            erased, seconds = timed(partial(post, server, model, body, "erase"))
            _expect(erased.json(), {"rows": 1, "decisions": 1})
            times[model].append(1000 * seconds)
    small, large = map(median, times.values())
    yield Figure("of 100,000, ms", small, 5000)
    yield Figure("of a million, ms", large, round(1.5 * small))


_CASES: list[Callable[[Path], Figures]] = [
    stalled_uploads, too_many_predictions, largest_requests, long_searches, text_and_a_stop,
    models_that_do_not_fit, sparse_models, sparse_and_a_kill, an_open_dashboard, late_labels,
    erasing_one_id,
]  # fmt: skip


def _ms(server: Server, method: str, path: str) -> float:
    return 1000 * timed(lambda: server.client.request(method, path).raise_for_status())[1]


def _stop(server: Server, writes: list[Future[httpx2.Response]]) -> Figure:
    server.process.terminate()
    _, seconds = timed(partial(server.process.wait, 60))
    _expect({write.result().status_code for write in writes}, {503})
    return Figure("SIGTERM to the end, s", seconds, 30)


def _expect(found: object, expected: object) -> None:
    if found != expected:
        raise SystemExit(f"expected {expected}, but found {found}")


def stress(
    only: Annotated[list[str] | None, typer.Argument(help="Cases, by name.")] = None,
) -> None:
    figures = []
    for case in with_progress([c for c in _CASES if not only or c.__name__ in only], "Stressing"):
        with tempfile.TemporaryDirectory() as folder:
            figures += [(case.__name__.replace("_", " "), each) for each in case(Path(folder))]
    rows = [[name, f.measure, f"{f.found:,.1f}", f"{f.most:,}"] for name, f in figures]
    print_table(["case", "measure", "found", "at most"], rows)
    if missed := [f"{name}: {f.measure}" for name, f in figures if f.found > f.most]:
        raise SystemExit("past its bound: " + "; ".join(missed))


if __name__ == "__main__":
    typer.run(stress)
