"""`tsdt demo`: a real stream, learnt through the real service."""

import socket
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
from rich.progress import track
from river import datasets

from tsdt_cli.commands.terminal import output
from tsdt_service._config import Config
from tsdt_service._server import prepared_server

_BATCH = 10
_MODEL = "/v1/models/phishing"


def run_demo() -> None:
    events = [{"x": x, "y": "phishing" if y else "safe"} for x, y in datasets.Phishing()]
    with _local_service() as client:
        output.print(f"Dashboard: {client.base_url.join('/')}")
        with output.status("Compiling the kernels (slow only the first time)"):
            while (status := client.get("/health/ready").json()["status"]) == "starting":
                time.sleep(0.1)
        if status != "ready":
            raise SystemExit("The kernels could not be compiled.")
        title = f"Posting {len(events):,} web pages from River's Phishing data"
        for start in track(range(0, len(events), _BATCH), title, console=output):
            client.post(f"{_MODEL}/events", json=events[start : start + _BATCH]).raise_for_status()
        tree = client.get(f"{_MODEL}/tree", params={"format": "text"}).raise_for_status().text
        model = client.get(_MODEL).raise_for_status().json()
        accuracy = model["accuracy"]
        output.print(f"\n{tree}")
        output.print(f"Test-then-train accuracy: {accuracy:.1%}, with {model['n_leaves']} leaves")
        if sys.stdin.isatty() and sys.stdout.isatty():
            with suppress(KeyboardInterrupt):
                output.print(f"\nSee it at {client.base_url.join('/')} (Ctrl+C stops the server)")
                threading.Event().wait()


@contextmanager
def _local_service() -> Iterator[httpx2.Client]:
    with (
        tempfile.TemporaryDirectory() as folder,
        prepared_server(Config(data_dir=Path(folder))) as server,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        # Accepted connections inherit NODELAY, without which each answer waits for a delayed ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx2.Client(base_url=url, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()
