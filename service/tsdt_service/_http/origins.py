"""Keeps other sites' pages away from a server that has no token.

A page can point its own name at this machine and then read, which shows in `Host`. It can also
post to any address without reading, which shows in `Sec-Fetch-Site` or `Origin`.
"""

from functools import lru_cache
from reprlib import Repr

from starlette.types import ASGIApp, Receive, Scope, Send

from tsdt_service._api.errors import ForbiddenError
from tsdt_service._config import Config, Site, site_of
from tsdt_stream._core.hosts import is_loopback

# A probe may name any host, and its answer holds no data.
PROBES = frozenset(["/health/live", "/health/ready"])
_READS = frozenset(["GET", "OPTIONS"])
_OWN_PAGES = (b"same-origin", b"none")
_brief = Repr()
_brief.maxstring = 300


class OriginMiddleware:
    """Refuses a request before its body is read."""

    def __init__(self, app: ASGIApp, config: Config) -> None:
        self._app, self._sites = app, config.allowed_sites
        self._names = {site.name for site in self._sites} | {config.host.lower()}
        self._check_host = lru_cache(64)(self._require_own_host)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] not in PROBES:
            headers = dict(scope["headers"])
            if host := headers.get(b"host", b""):  # A browser always sends one.
                self._check_host(host, (scope.get("server") or [""])[0])
            origin, relation = headers.get(b"origin", b""), headers.get(b"sec-fetch-site", b"")
            if (origin or relation) and scope["method"] not in _READS:
                self._require_own_page(host, origin, relation)
        await self._app(scope, receive, send)

    def _require_own_host(self, host: bytes, own_address: str) -> None:
        """The address that the request came to is no name, so no other site can have it."""
        site = site_of(text := host.decode("latin-1"))
        if not (site and (site.name in (own_address, *self._names) or is_loopback(site.name))):
            raise _refusal(f"a request for the host {_brief.repr(text)}", site and Site(site.name))

    def _require_own_page(self, host: bytes, origin: bytes, relation: bytes) -> None:
        """The browser's own word comes first, since a proxy may have rewritten `Host`."""
        if relation in _OWN_PAGES or (not relation and origin.partition(b"://")[2] == host != b""):
            return
        text = origin.decode("latin-1")
        site = site_of(text) if "://" in text else None
        if not (site and self._sites & {site, Site(site.name)}):
            raise _refusal(f"a write from a page of another origin ({_brief.repr(text)})", site)


def _refusal(what: str, site: Site | None) -> ForbiddenError:
    return ForbiddenError(
        f"this server has no token, so it refuses {what}; if that is yours, start it with "
        f"`--allow-host {site or 'NAME'}` (or TSDT_ALLOW_HOST), or with `--write-token`"
    )
