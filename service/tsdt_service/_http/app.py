"""Puts the service together."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.types import ASGIApp

from tsdt_service._api.errors import RefusalError
from tsdt_service._api.limits import GRACE_SECONDS, SNAPSHOT_SECONDS
from tsdt_service._config import Config
from tsdt_service._disk.folder import Folder
from tsdt_service._hosting.allocator import release_freed_memory
from tsdt_service._hosting.registry import Registry
from tsdt_service._http import (
    approval,
    dashboard_content,
    dashboard_trees,
    erasing,
    files,
    health,
    learning,
    models,
    monitoring,
    pages,
    trees,
)
from tsdt_service._http.access import AuthenticationMiddleware, describe_tokens
from tsdt_service._http.origins import OriginMiddleware
from tsdt_service._http.paths import PathMiddleware
from tsdt_service._http.responses import RefusalMiddleware, refuse, refuse_invalid
from tsdt_service._http.shortcut import Shortcut

_TIDY_SECONDS, _CLOCK_SECONDS = 1, 60
_READY_PATIENCE_SECONDS = 2  # for replays; later, a request waits only for its model's replay


def create_app(
    config: Config,
    warm_up: Callable[[], object],
    clock: Callable[[], float] = time.time,
    stopping: asyncio.Event | None = None,
) -> ASGIApp:
    """The caller holds the data folder's lock, and sets `stopping` when a stop begins."""
    registry = Registry(
        Folder(config.data_dir),
        max_models=config.max_models,
        memory_budget=config.memory_budget,
        clock=clock,
    )

    async def start() -> None:
        await asyncio.to_thread(warm_up)
        await registry.recovered(_READY_PATIENCE_SECONDS)

    async def interrupt_when_due() -> None:
        await (stopping or asyncio.Event()).wait()
        await asyncio.sleep(GRACE_SECONDS)
        registry.interrupt()

    async def tidy() -> None:
        while True:
            await asyncio.sleep(_TIDY_SECONDS)
            await asyncio.to_thread(release_freed_memory)

    async def sweep() -> None:
        while True:
            await asyncio.sleep(_TIDY_SECONDS)
            await registry.sweep()

    async def keep_time() -> None:
        while True:
            await asyncio.to_thread(registry.save_clock)
            await asyncio.sleep(_CLOCK_SECONDS)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Registry]]:
        chores = start(), registry.recover(), tidy(), sweep(), keep_time(), interrupt_when_due()
        tasks = list(map(asyncio.create_task, chores))
        app.state.starting = tasks[0]
        yield {"registry": registry}
        for task in tasks:
            task.cancel()
        await registry.close(SNAPSHOT_SECONDS)
        registry.save_clock()

    app = FastAPI(
        title="tsdt-stream",
        summary="Post labelled events; get back the smallest accurate decision tree.",
        version=version("tsdt-stream"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        servers=[{"url": "."}],  # relative, so that it holds behind any proxy
        exception_handlers={RefusalError: refuse, RequestValidationError: refuse_invalid},
    )
    app.state.monitor = monitoring.Monitor(registry)
    api = learning, erasing, trees, approval, files, models, health, monitoring
    for routes in (*api, pages, dashboard_content, dashboard_trees):
        app.include_router(routes.router)
    # These layers wrap FastAPI, so that the shortcut skips FastAPI's middleware too.
    served: ASGIApp = Shortcut(app)
    if config.write_token:
        served = AuthenticationMiddleware(served, config)
        describe_tokens(app)
    else:
        served = OriginMiddleware(served, config)
    served = monitoring.Observer(RefusalMiddleware(served), app.state.monitor)
    return PathMiddleware(served, config.prefix)
