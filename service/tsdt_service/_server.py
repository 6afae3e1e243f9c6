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

import pyarrow as pa
import uvicorn

from tsdt_service._api.limits import CANCEL_SECONDS, EXIT_SECONDS
from tsdt_service._api.parameters import DEFAULT_PARAMETERS
from tsdt_service._bodies.parsing import Body
from tsdt_service._config import Config
from tsdt_service._disk.folder import Folder
from tsdt_service._disk.key_filter import KeyFilter
from tsdt_service._http.app import create_app
from tsdt_service._http.protocol import Protocol
from tsdt_service._model.entries import Entry
from tsdt_service._model.learning import apply
from tsdt_service._model.model import HostedModel
from tsdt_stream._data.batch import Batch
from tsdt_stream._data.digests import digest_rows
from tsdt_stream._engine import compile_kernels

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


def warm_up() -> None:
    compile_kernels()
    _compile_own_kernels()
    pa.array([0]).to_numpy()  # Arrow imports pandas when it is first used.
    gc.collect()
    gc.freeze()  # Otherwise each full collection would walk all of the compiler's objects.


def _compile_own_kernels() -> None:
    model = HostedModel.new("warming", DEFAULT_PARAMETERS)
    entry = Entry("events", 0.0, Body(b'[{"x": {"a": 1}, "y": 1, "id": 1}, {"x": {}, "y": 1}]'))
    apply(model, entry)
    digest_rows(Batch({"a": [1]}, [1], [1]))
    KeyFilter(entry.keys).may_have(entry.keys)


def _tune_process() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(_OPEN_FILES, hard)), hard))
    sys.setswitchinterval(_SWITCH_SECONDS)
    # A batch is thousands of short-lived dicts, and a collection stops every request.
    gc.set_threshold(20_000)
