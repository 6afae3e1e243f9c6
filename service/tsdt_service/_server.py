"""The process: its lock, its limits, and uvicorn."""

import asyncio
import faulthandler
import gc
import resource
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

import uvicorn

from tsdt_service._api.limits import CANCEL_SECONDS, EXIT_SECONDS
from tsdt_service._config import Config
from tsdt_service._disk.folder import Folder
from tsdt_service._http.app import create_app
from tsdt_service._http.protocol import Protocol
from tsdt_service._warming import warm_up

_OPEN_FILES = 10_240  # as many as macOS allows
# How long a reader may wait for a writer's thread to give up the interpreter. Python's is 5 ms.
_SWITCH_SECONDS = 0.0002
# The side that sends must close an idle connection first, and a load balancer waits 60 seconds.
_KEEP_ALIVE_SECONDS = 75


class _Server(uvicorn.Server):
    def __init__(self, config: Config) -> None:
        self._stopping = asyncio.Event()
        super().__init__(
            uvicorn.Config(
                create_app(config, warm_up, stopping=self._stopping),
                config.host,
                config.port,
                http=Protocol,
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=_KEEP_ALIVE_SECONDS,
                timeout_graceful_shutdown=CANCEL_SECONDS,
            )
        )

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if not self.should_exit:
            # This timer needs no interpreter, and leaves each thread's place in the log.
            faulthandler.dump_traceback_later(EXIT_SECONDS, exit=True)
        super().handle_exit(sig, frame)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping.set()
        await super().shutdown(sockets)


@contextmanager
def prepared_server(config: Config) -> Iterator[uvicorn.Server]:
    """Raises `OSError` if the data folder cannot be used."""
    with Folder(config.data_dir).locked():
        _tune_process()
        yield _Server(config)


def _tune_process() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(_OPEN_FILES, hard)), hard))
    sys.setswitchinterval(_SWITCH_SECONDS)
    # A batch is thousands of short-lived dicts, and a collection stops every request.
    gc.set_threshold(20_000)
