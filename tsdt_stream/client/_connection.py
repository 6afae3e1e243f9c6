"""Requests, with the retries that are safe and errors that carry the server's message."""

import ssl
from collections.abc import Mapping
from functools import partial
from typing import Any

import httpx2
import tenacity
from pydantic_core import from_json

from tsdt_stream._core.hosts import is_loopback

_NOT_TSDT = "the answer is not that of a tsdt server, so nothing may have arrived; check the URL"
_REDIRECTS, _BUSY, _PASSING_FAULTS = range(300, 400), 429, {502, 503, 504}
_NOT_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)
_NO_ANSWER = (httpx2.NetworkError, httpx2.TimeoutException, httpx2.RemoteProtocolError)
_CUT_SHORT = (ssl.SSLEOFError, ssl.SSLZeroReturnError, ssl.SSLSyscallError)
_ANY_ADDRESS = ("0.0.0.0", "::")  # A connection to one of these goes to loopback.
# A request is lost if the other side closes an idle connection meanwhile, as many do after 5 s.
_LIMITS = httpx2.Limits(max_connections=100, max_keepalive_connections=20, keepalive_expiry=2)
_backoff = tenacity.wait_exponential(0.25, 10) + tenacity.wait_random(0, 0.25)


class ServiceError(Exception):
    """The server refused a request, or gave no answer.

    `status` is None if there was no answer. Of the rows in a call, `position` is the one at fault,
    if any, and the first `n_done` have been taken.
    """

    def __init__(self, detail: str, status: int | None = None, position: int | None = None) -> None:
        super().__init__(detail)
        self.detail, self.status, self.position, self.n_done = detail, status, position, 0

    def __str__(self) -> str:
        return self.detail if self.position is None else f"position {self.position}: {self.detail}"


class Connection:
    def __init__(self, url: str, token: str | None, n_retries: int, timeout: float) -> None:
        if token and not (token.isascii() and token.isprintable()):
            raise ValueError("a token takes printable ASCII characters only")
        self._url = (url if "://" in url else f"http://{url}").rstrip("/")
        self._n_attempts = 1 + n_retries
        host = _host_of(self._url)
        # Given a transport, httpx2 uses no proxy, but still finds the user's certificates.
        is_direct = is_loopback(host) or host in _ANY_ADDRESS
        try:
            self.http = httpx2.Client(
                headers={"Authorization": f"Bearer {token.strip()}"} if token else {},
                timeout=httpx2.Timeout(timeout, connect=10),
                limits=_LIMITS,
                transport=httpx2.HTTPTransport(limits=_LIMITS) if is_direct else None,
            )
        except (ImportError, ValueError, httpx2.InvalidURL) as error:
            cause = "SOCKS needs `pip install socksio`" if isinstance(error, ImportError) else error
            raise ServiceError(
                f"cannot use the proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY: {cause}"
            ) from None

    def json(self, method: str, path: str, body: bytes | None = None, **options: Any) -> Any:
        try:
            return from_json(self.request(method, path, body, **options))
        except ValueError:
            raise not_tsdt() from None

    def request(self, method: str, path: str, body: bytes | None = None, **options: Any) -> bytes:
        return self.respond(method, path, body, **options).content

    def respond(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        *,
        query: Mapping[str, Any] | None = None,
        media_type: str = "application/json",
        may_repeat: bool = True,
        if_match: str | None = None,
    ) -> httpx2.Response:
        """Without `may_repeat`, a request is sent again only if it cannot have had an effect."""
        given = {name: value for name, value in (query or {}).items() if value is not None}
        headers = {"Content-Type": media_type} | ({"If-Match": if_match} if if_match else {})
        options: dict[str, Any] = {"params": given or None, "headers": headers}

        def attempt() -> httpx2.Response:
            response = self.http.request(method, self._url + path, content=body, **options)
            return response.raise_for_status()

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(partial(_may_pass, may_repeat=may_repeat)),
            stop=tenacity.stop_after_attempt(self._n_attempts),
            wait=_wait,
            reraise=True,
        )
        try:
            return retrying(attempt)
        except httpx2.HTTPStatusError as error:
            raise _refusal(error.response) from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise ServiceError(_tls_fault(error) or f"cannot reach the server: {error}") from error


def not_tsdt() -> ServiceError:
    return ServiceError(_NOT_TSDT, 200)


def is_misdirected(error: ServiceError) -> bool:
    return error.status in _REDIRECTS or _tls_fault(error) is not None


def is_passing(error: ServiceError) -> bool:
    """Whether the same request may succeed later."""
    return error.status in (None, _BUSY, *_PASSING_FAULTS) and not _tls_fault(error)


def _host_of(url: str) -> str:
    """No message quotes the URL, which may hold a password."""
    try:
        parsed = httpx2.URL(url)
    except httpx2.InvalidURL:
        raise ValueError("the URL is not valid; write it as http://HOST:PORT") from None
    if parsed.userinfo:
        raise ValueError(
            "the URL has a user or a password, which would be sent in place of the token; "
            "take it out, and give the token apart from the URL"
        )
    return parsed.host


def _tls_fault(error: BaseException | None) -> str | None:
    """The message for a failure of TLS that another try would meet too."""
    while error and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    if error is None or isinstance(error, _CUT_SHORT):
        return None
    if isinstance(error, ssl.SSLCertVerificationError):
        advice = "check the URL's name, or set SSL_CERT_FILE to the certificate of its issuer"
    else:
        advice = "with no proxy in front of it, the server takes http:// and not https://"
    return f"TLS failed ({error}); {advice}"


def _refusal(response: httpx2.Response) -> ServiceError:
    status = response.status_code
    if response.next_request:  # To follow it would send the rows to an address that nobody chose.
        detail = f"the request was redirected to {response.next_request.url}; correct the URL"
        return ServiceError(detail, status)
    try:
        problem = response.json()
        position = problem.get("position")
        detail = problem["detail"].removeprefix(f"position {position}: ")
    except (ValueError, LookupError, AttributeError):  # A proxy has answered.
        position, detail = None, f"{status} {response.reason_phrase}: {response.text[:300]}"
    return ServiceError(detail, status, position)


def _may_pass(error: BaseException, *, may_repeat: bool) -> bool:
    if isinstance(error, httpx2.HTTPStatusError):
        status = error.response.status_code
        return status == _BUSY or (may_repeat and status in _PASSING_FAULTS)
    return isinstance(error, _NO_ANSWER if may_repeat else _NOT_SENT) and not _tls_fault(error)


def _wait(state: tenacity.RetryCallState) -> float:
    response = getattr(state.outcome and state.outcome.exception(), "response", None)
    asked = response.headers.get("retry-after", "") if response is not None else ""
    return max(_backoff(state), min(int(asked), 60) if asked.isdecimal() else 0)
