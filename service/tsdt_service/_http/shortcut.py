"""Calls the routes that take rows directly, past FastAPI's routing and its dependencies.

Routing costs more than learning an event. The routes are still FastAPI's, which documents them
and answers any request that does not match here.
"""

import re
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from tsdt_service._api.limits import MAX_NAME, NAME_PATTERN
from tsdt_service._http import learning

_ENDPOINTS: dict[str, Callable[[Request, str], Awaitable[Response]]] = {
    "events": learning.learn_events,
    "predict": learning.predict,
    "labels": learning.learn_labels,
}
_PATH = re.compile(f"/v1/models/({NAME_PATTERN.strip('^$')})/({'|'.join(_ENDPOINTS)})")


class Shortcut:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = _PATH.fullmatch(scope["path"]) if scope.get("method") == "POST" else None
        if found is None or len(found[1]) > MAX_NAME or scope["query_string"]:
            await self._app(scope, receive, send)
            return
        name, endpoint = found[1], _ENDPOINTS[found[2]]
        scope.update(app=self._app, endpoint=endpoint, path_params={"name": name})
        response = await endpoint(Request(scope, receive), name)
        await response(scope, receive, send)
