"""Kills the server again and again under concurrent writers, and checks that nothing is lost.

Sixteen clients share one model. Each labels its events with its own number, so the root's counts
say exactly how many of each client's events were learnt. Two more clients have a model each, and
send predictions and late labels too. Theirs must end equal to those of a server never killed.
One more uploads models, changes their parameters, and makes and serves releases.
"""

import json
import random
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
import typer

from benchmarks.report import with_progress
from loadtests.approver import Approver
from loadtests.servers import Server, serving

_N_SHARING, _N_ALONE, _BATCH = 16, 2, 20
_PADDING = " " * 4000  # lengthens the log, so that snapshots are frequent


@dataclass
class Client:
    model: str
    request: Callable[[int], tuple[str, Any]]  # the route and body of each step
    n_acknowledged: int = 0

    def step(self, http: httpx2.Client) -> None:
        """A step that gets no answer is sent again, with the same ids, by the next call."""
        route, body = self.request(self.n_acknowledged)
        content, headers = json.dumps(body) + _PADDING, {"content-type": "application/json"}
        url = f"/v1/models/{self.model}/{route}"
        http.post(url, content=content, headers=headers).raise_for_status()
        self.n_acknowledged += 1


def _run_until_killed(step: Callable[[httpx2.Client], None], address: str) -> None:
    with httpx2.Client(base_url=f"http://{address}", trust_env=False, timeout=60) as http:
        try:
            while True:
                step(http)
        except httpx2.TransportError:
            return


def _shared_step(client: int, step: int) -> tuple[str, Any]:
    return "events", [{"x": {}, "y": client, "id": f"{client}-{step}-{i}"} for i in range(_BATCH)]


def _lone_step(client: int, step: int) -> tuple[str, Any]:
    """Events with a drift now and then, predictions, and labels for half of those, in turn."""
    turn, kind = divmod(step, 3)
    rng = random.Random(f"{client}-{turn}-{kind > 0}")
    xs: list[Any] = [{"a": rng.random(), "b": rng.choice("pqr")} for _ in range(_BATCH)]
    ys = [(x["a"] > 0.5) ^ (x["b"] == "p") ^ (turn % 60 < 30) ^ (rng.random() < 0.1) for x in xs]
    rows = [{"id": f"{turn}-{kind > 0}-{i}", "x": xs[i], "y": ys[i]} for i in range(_BATCH)]
    if kind == 1:
        return "predict", [{"id": row["id"], "x": row["x"]} for row in rows]
    if kind == 2:
        return "labels", [{"id": row["id"], "y": row["y"]} for row in rows[::2]]
    return "events", rows


def crash_test(kills: int = 50) -> None:
    sharing = [Client("shared", partial(_shared_step, n)) for n in range(_N_SHARING)]
    alone = [Client(f"alone{n}", partial(_lone_step, n)) for n in range(_N_ALONE)]
    clients, approver = sharing + alone, Approver()
    with tempfile.TemporaryDirectory() as killed, tempfile.TemporaryDirectory() as unbroken:
        for _ in with_progress(range(kills), "Killing"):
            with serving(Path(killed)) as server, ThreadPoolExecutor(len(clients) + 1) as pool:
                _check_counts(server, sharing, in_flight=_BATCH)
                approver.check(server.client)
                steps = [approver.step, *(client.step for client in clients)]
                runs = [pool.submit(_run_until_killed, step, server.address) for step in steps]
                time.sleep(random.uniform(0.3, 1.5))
                server.process.kill()
            for run in runs:
                run.result()
        with serving(Path(killed)) as server, serving(Path(unbroken)) as reference:
            _check_counts(server, sharing, in_flight=_BATCH)
            approver.check(server.client)
            for client in clients:
                client.step(server.client)
            _check_counts(server, sharing, in_flight=0)
            for client in alone:
                _check_equal(client, server, reference)
    n_requests = sum(client.n_acknowledged for client in clients)
    print(f"{kills} kills, {n_requests:,} acknowledged requests: none lost, none doubled")


def _check_counts(server: Server, clients: list[Client], in_flight: int) -> None:
    # No window may turn and no row be set aside, or the counts would forget.
    parameters = {"window_size": 10**9, "max_size": 1024, "detect_drift": False}
    server.client.put("/v1/models/shared", json=parameters).raise_for_status()
    tree = server.client.get("/v1/models/shared/tree").json()
    counts = dict(zip(tree["classes"], tree["root"]["counts"], strict=True)) if tree["root"] else {}
    for number, client in enumerate(clients):
        excess = counts.get(number, 0) - client.n_acknowledged * _BATCH
        if excess not in (0, in_flight):
            raise SystemExit(f"client {number} has {excess:+} events in the model")


def _check_equal(client: Client, server: Server, reference: Server) -> None:
    again = Client(client.model, client.request)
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
