"""The stages of a stop, and an answer for the requests that it cancels."""

import asyncio
from collections.abc import Awaitable

from fastapi import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tsdt_service._api.errors import stopping
from tsdt_service._http.responses import refuse

GRACE_SECONDS = 5  # Then work is interrupted.
CANCEL_SECONDS = GRACE_SECONDS + 2  # Then requests that have not noticed are cancelled.
SNAPSHOT_SECONDS = 18  # after those
EXIT_SECONDS = 28  # Then the process ends, whatever is left.


class AnswerIfCancelled:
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
        except asyncio.CancelledError:
            if has_begun or scope["type"] != "http":
                raise
            response = await refuse(Request(scope), stopping())
            await response(scope, receive, send)
