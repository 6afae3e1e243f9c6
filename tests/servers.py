"""The real `tsdt serve`, in a process of its own on loopback."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import httpx2


@contextmanager
def serving(folder, *flags):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "tsdt_service", "serve", "--port", str(port), *flags]
    address = f"127.0.0.1:{port}"
    with (
        subprocess.Popen(command, cwd=folder) as process,
        httpx2.Client(base_url=f"http://{address}", trust_env=False, timeout=60) as client,
    ):
        try:
            _wait_until_ready(process, client)
            yield SimpleNamespace(process=process, client=client, address=address)
        finally:
            process.kill()


def _wait_until_ready(process, client):
    deadline = time.monotonic() + 300
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx2.TransportError):
            if client.get("/health/ready").is_success:
                return
        time.sleep(0.05)
    raise RuntimeError("the server did not become ready")
