"""What ordinary clients and proxies expect of any server: HEAD, a prefix, a trailing slash."""

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class PathMiddleware:
    """Gives the routes each request in its one plain form. No answer names a host or a prefix."""

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app, self._prefix = app, f"/{prefix.strip('/')}".rstrip("/")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            given = path = scope["path"]
            if self._prefix and f"{path}/".startswith(f"{self._prefix}/"):
                path = path.removeprefix(self._prefix)
            # The two pages link to their files by relative paths, so a page's path must be exact.
            if not path:
                app = RedirectResponse(f".{given[given.rindex('/') :]}/")
            elif path == "/docs/":
                app = RedirectResponse("../docs")
            # An escaped slash is part of an id, and stays.
            raw = scope.get("raw_path") or given.encode()
            path = path[: len(path) - len(raw) + len(raw.rstrip(b"/"))] or "/"
            if scope["method"] == "HEAD":  # The server leaves the body out, by the original scope.
                scope = {**scope, "method": "GET"}
            scope["path"] = path
        await app(scope, receive, send)
