"""Answers: JSON, and one shape for every refusal."""

import asyncio
from collections.abc import Awaitable
from typing import Any

import pydantic_core
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tsdt_service._api.errors import BadInputError, RefusalError, stopping
from tsdt_service._api.messages import Problem

REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Refused. Nothing has changed."},
    "5XX": {"model": Problem, "description": "The disk or the model failed, or it is stopping."},
}


def json_response(content: Any, status: int = 200) -> Response:
    return Response(pydantic_core.to_json(content), status, media_type="application/json")


async def refuse(_request: Request, error: RefusalError) -> Response:
    problem: Problem = {"detail": str(error)}
    if error.position is not None:
        problem["position"] = error.position
    response = json_response(problem, error.status)
    response.headers.update(dict(error.headers))
    return response


async def refuse_invalid(request: Request, invalid: RequestValidationError) -> Response:
    error = invalid.errors()[0]
    place = ".".join(map(str, error["loc"][1:])) or error["loc"][0]
    return await refuse(request, BadInputError(f"{place}: {error['msg']}"))


class RefusalMiddleware:
    """Answers the refusals that arise outside FastAPI, and the requests that a stop cancels."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = False

        def note_beginning(message: Message) -> Awaitable[None]:
            nonlocal has_begun
            has_begun = True
            return send(message)

        try:
            await self._app(scope, receive, note_beginning)
            return
        except (RefusalError, asyncio.CancelledError) as error:
            if has_begun or scope["type"] != "http":
                raise
            # The error gets no other name, since its traceback would keep the body in memory.
            response = await refuse(
                Request(scope), error if isinstance(error, RefusalError) else stopping()
            )
        await response(scope, receive, send)
