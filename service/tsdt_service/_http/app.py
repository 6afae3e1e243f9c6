"""Puts the service together."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError

from tsdt_service._errors import RefusalError
from tsdt_service._http import health, models
from tsdt_service._http.responses import refuse, refuse_invalid
from tsdt_service._registry import Registry
from tsdt_stream._warm_up import compile_kernels


def create_app(registry: Registry, warm_up: Callable[[], None] = compile_kernels) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.compilation = asyncio.create_task(asyncio.to_thread(warm_up))
        yield
        await app.state.compilation

    app = FastAPI(
        title="tsdt-stream",
        summary="Post labelled events; get back the smallest accurate decision tree.",
        version=version("tsdt-stream"),
        lifespan=lifespan,
        redoc_url=None,
        exception_handlers={RefusalError: refuse, RequestValidationError: refuse_invalid},
    )
    app.state.registry = registry
    app.include_router(models.router)
    app.include_router(health.router)
    return app
