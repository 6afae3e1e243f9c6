"""Real servers, each in a process of its own on loopback."""

import multiprocessing
import socket
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, redirect_stderr, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2
import psutil

_START_SECONDS = 300  # the kernels may need compiling


@dataclass(frozen=True)
class Server:
    process: psutil.Process
    client: httpx2.Client
    address: str


def connect(address: str) -> httpx2.Client:
    """There is no TLS here, and loading its certificates would take longer than most tests."""
    return httpx2.Client(base_url=f"http://{address}", trust_env=False, timeout=60, verify=False)


def serving(folder: Path, *flags: str) -> AbstractContextManager[Server]:
    """`tsdt serve`, with its models in `folder`/data and its log in `folder`/log."""
    return running(folder, ["tsdt_cli", "serve", "--data-dir", str(folder / "data"), *flags])


@contextmanager
def running(
    folder: Path, module_and_flags: Sequence[str], port: int | None = None
) -> Iterator[Server]:
    """A server that is ready. It is killed on the way out."""
    port = port or free_port()
    command = [sys.executable, "-m", *module_and_flags, "--port", str(port)]
    with (folder / "log").open("ab") as log, psutil.Popen(command, stderr=log) as process:
        yield from _once_ready(process, port, folder)


@contextmanager
def forked(folder: Path, port: int | None = None) -> Iterator[Server]:
    """As `serving`, in a tenth of the time: its parent has done the imports."""
    context, port = multiprocessing.get_context("forkserver"), port or free_port()
    context.set_forkserver_preload(["loadtests.warm"])
    child = context.Process(target=_serve, args=(folder, port))
    child.start()
    try:
        yield from _once_ready(psutil.Process(child.pid), port, folder)
    finally:
        child.join()


def _serve(folder: Path, port: int) -> None:
    from tsdt_cli.commands import app  # noqa: PLC0415 (slow to import)

    with (folder / "log").open("a") as log, redirect_stderr(log):
        app(["serve", "--data-dir", str(folder / "data"), "--port", str(port)])


def _once_ready(process: psutil.Process, port: int, folder: Path) -> Iterator[Server]:
    address, deadline = f"127.0.0.1:{port}", time.monotonic() + _START_SECONDS
    try:
        with connect(address) as client:
            while not _is_ready(client):
                has_ended = not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
                if has_ended or time.monotonic() > deadline:
                    raise RuntimeError(f"the server did not start:\n{(folder / 'log').read_text()}")
                time.sleep(0.05)
            yield Server(process, client, address)
    finally:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _is_ready(client: httpx2.Client) -> bool:
    with suppress(httpx2.TransportError):
        return client.get("/health/ready").is_success
    return False
