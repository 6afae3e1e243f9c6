"""Kills the server again and again under concurrent writers, and checks that nothing is lost.

Sixteen clients share one model. Each labels its events with its own number, so the root's counts
say exactly how many of each client's events were learnt. Four more clients have a model each, of
classes or of numbers, to which they send JSON or Arrow, predictions and late labels. Theirs must
end equal to those of a server never killed.
One more uploads models, changes their parameters, and makes and serves releases. Another corrects,
erases, replaces and deletes.
"""

import json
import random
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import httpx2
import pyarrow as pa
import typer

from benchmarks.report import with_progress
from loadtests.approver import Approver
from loadtests.eraser import Eraser
from loadtests.servers import Server, connect, forked
from tsdt_stream.client._arrow import MEDIA_TYPE, encode_table

_N_SHARING, _BATCH = 16, 20
_KILLS_PER_FOLDER = 50  # The shared model forgets nothing, so it cannot go on for ever.
# No window may turn and no row be set aside, or the counts would forget.
_COUNTING = {"window_size": 10**9, "max_size": 1024, "detect_drift": False}
_PADDING = " " * 4000  # lengthens the log, so that snapshots are frequent


@dataclass
class Client:
    model: str
    request: Callable[[int], tuple[str, Any]]  # the route and body of each step
    parameters: dict[str, Any]
    is_arrow: bool = False
    n_acknowledged: int = 0

    def step(self, http: httpx2.Client) -> None:
        """A step that gets no answer is sent again, with the same ids, by the next call."""
        route, body = self.request(self.n_acknowledged)
        content, media_type = (json.dumps(body) + _PADDING).encode(), "application/json"
        if self.is_arrow and route == "events":
            content, media_type = encode_table(pa.Table.from_pylist(body)), MEDIA_TYPE
        url = f"/v1/models/{self.model}"
        if not self.n_acknowledged:
            http.put(url, json=self.parameters).raise_for_status()
        http.post(
            f"{url}/{route}", content=content, headers={"content-type": media_type}
        ).raise_for_status()
        self.n_acknowledged += 1


def _run_until_killed(step: Callable[[httpx2.Client], None], address: str) -> None:
    with connect(address) as http:
        try:
            while True:
                step(http)
        except httpx2.TransportError:
            return


def _shared_step(client: int, step: int) -> tuple[str, Any]:
    return "events", [{"x": {}, "y": client, "id": f"{client}-{step}-{i}"} for i in range(_BATCH)]


def _lone_step(client: int, task: str, step: int) -> tuple[str, Any]:
    """Events with a drift now and then, predictions, and labels for half of those, in turn."""
    turn, kind = divmod(step, 3)
    rng = random.Random(f"{client}-{turn}-{kind > 0}")
    xs: list[Any] = [{"a": rng.random(), "b": rng.choice("pqr")} for _ in range(_BATCH)]
    ys: list[Any] = [
        (x["a"] > 0.5) ^ (x["b"] == "p") ^ (turn % 60 < 30) ^ (rng.random() < 0.1) for x in xs
    ]
    if task == "regression":
        ys = [y + x["a"] for x, y in zip(xs, ys, strict=True)]
    rows = [{"id": f"{turn}-{kind > 0}-{i}", "x": xs[i], "y": ys[i]} for i in range(_BATCH)]
    if kind == 1:
        return "predict", [{"id": row["id"], "x": row["x"]} for row in rows]
    if kind == 2:
        return "labels", [{"id": row["id"], "y": row["y"]} for row in rows[::2]]
    return "events", rows


def crash_test(kills: int = 50) -> None:
    turns = [min(_KILLS_PER_FOLDER, kills - done) for done in range(0, kills, _KILLS_PER_FOLDER)]
    n_requests = sum(map(_kill_and_check, with_progress(turns, "Killing")))
    print(f"{kills:,} kills, {n_requests:,} acknowledged requests: none lost, none doubled")


def _kill_and_check(kills: int) -> int:
    sharing = [Client("shared", partial(_shared_step, n), _COUNTING) for n in range(_N_SHARING)]
    kinds = enumerate(product(("classification", "regression"), (False, True)))
    alone = [
        Client(f"alone{n}", partial(_lone_step, n, task), {"task": task}, is_arrow)
        for n, (task, is_arrow) in kinds
    ]
    clients, approver = sharing + alone, Approver()
    with tempfile.TemporaryDirectory() as killed, tempfile.TemporaryDirectory() as unbroken:
        eraser = Eraser(Path(killed, "data"))
        for _ in range(kills):
            with forked(Path(killed)) as server, ThreadPoolExecutor(len(clients) + 2) as pool:
                _check_counts(server, sharing, in_flight=_BATCH)
                approver.check(server.client)
                eraser.check(server.client)
                steps = [approver.step, eraser.step, *(client.step for client in clients)]
                runs = [pool.submit(_run_until_killed, step, server.address) for step in steps]
                time.sleep(random.uniform(0.3, 1.5))
                server.process.kill()
            for run in runs:
                run.result()
            eraser.check_bytes()
        with forked(Path(killed)) as server, forked(Path(unbroken)) as reference:
            _check_counts(server, sharing, in_flight=_BATCH)
            approver.check(server.client)
            eraser.check(server.client)
            for client in clients:
                client.step(server.client)
            _check_counts(server, sharing, in_flight=0)
            for client in alone:
                _check_equal(client, server, reference)
    return sum(client.n_acknowledged for client in clients)


def _check_counts(server: Server, clients: list[Client], in_flight: int) -> None:
    server.client.put("/v1/models/shared", json=_COUNTING).raise_for_status()
    tree = server.client.get("/v1/models/shared/tree").json()
    counts = dict(zip(tree["classes"], tree["root"]["counts"], strict=True)) if tree["root"] else {}
    for number, client in enumerate(clients):
        excess = counts.get(number, 0) - client.n_acknowledged * _BATCH
        if excess not in (0, in_flight):
            raise SystemExit(f"client {number} has {excess:+} events in the model")


def _check_equal(client: Client, server: Server, reference: Server) -> None:
    again = replace(client, n_acknowledged=0)
    while again.n_acknowledged < client.n_acknowledged:
        again.step(reference.client)
    for part in ("", "/tree", "/metrics", "/history"):
        path = f"/v1/models/{client.model}{part}"
        ours, theirs = (
            json.loads(side.client.get(path).raise_for_status().text, object_hook=_timeless)
            for side in (server, reference)
        )
        if ours != theirs:
            raise SystemExit(f"{path} differs from that of an unbroken run")


def _timeless(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key != "time"}


if __name__ == "__main__":
    typer.run(crash_test)
