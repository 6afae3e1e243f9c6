"""Real servers, each in a process of its own on loopback."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2

_START_SECONDS = 300  # the kernels may need compiling


@dataclass(frozen=True)
class Server:
    process: "subprocess.Popen[bytes]"
    client: httpx2.Client
    address: str


def serving(folder: Path, *flags: str) -> AbstractContextManager[Server]:
    """`tsdt serve`, with its models in `folder`/data and its log in `folder`/log."""
    return running(folder, ["tsdt_service", "serve", "--data-dir", str(folder / "data"), *flags])


@contextmanager
def running(folder: Path, module_and_flags: Sequence[str]) -> Iterator[Server]:
    """A server that is ready. It is killed on the way out."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", *module_and_flags, "--port", str(port)]
    address = f"127.0.0.1:{port}"
    with (
        (folder / "log").open("ab") as log,
        subprocess.Popen(command, stderr=log) as process,
        httpx2.Client(base_url=f"http://{address}", trust_env=False, timeout=60) as client,
    ):
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_ready(client):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"the server did not start:\n{(folder / 'log').read_text()}")
                time.sleep(0.05)
            yield Server(process, client, address)
        finally:
            process.kill()


def _is_ready(client: httpx2.Client) -> bool:
    with suppress(httpx2.TransportError):
        return client.get("/health/ready").is_success
    return False
