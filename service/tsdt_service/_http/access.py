"""Bearer tokens: one for reading, and one for everything."""

import secrets

from fastapi import FastAPI, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from tsdt_service._api.errors import ForbiddenError, UnauthorizedError
from tsdt_service._config import Config
from tsdt_service._http.origins import PROBES
from tsdt_service._http.pages import DOCS_PREFIX, STATIC_PREFIX

_OPEN_PATHS = PROBES | {"/", "/docs", "/openapi.json"}


class AuthenticationMiddleware:
    """Refuses a request before its body is read. A route is closed unless it is listed as open."""

    def __init__(self, app: ASGIApp, config: Config) -> None:
        self._app, self._config = app, config

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not _is_open(scope["path"]):
            self._admit(Request(scope))
        await self._app(scope, receive, send)

    def _admit(self, request: Request) -> None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        offered = token.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
        if _matches(offered, self._config.write_token):
            return
        if not _matches(offered, self._config.read_token):
            raise UnauthorizedError("send a valid token as `Authorization: Bearer TOKEN`")
        request.state.is_read_only = True
        is_prediction = request.method == "POST" and request.scope["path"].endswith("/predict")
        if request.method != "GET" and not is_prediction:
            require_write_access(request)


def may_write(request: Request) -> bool:
    return not getattr(request.state, "is_read_only", False)


def require_write_access(request: Request, cause: str = "this request changes a model") -> None:
    if not may_write(request):
        raise ForbiddenError(f"{cause}, so it needs the write token")


def describe_tokens(app: FastAPI) -> None:
    """Tell OpenAPI, and so the Authorize button of /docs, about the token."""
    document = app.openapi()
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["security"] = [] if path in _OPEN_PATHS else [{"token": []}]


def _is_open(path: str) -> bool:
    """The pages' files are open: they hold no data, and must load to ask for a token."""
    return path in _OPEN_PATHS or path.startswith((STATIC_PREFIX, DOCS_PREFIX))


def _matches(offered: bytes, token: str | None) -> bool:
    return bool(token and secrets.compare_digest(offered, token.encode()))
