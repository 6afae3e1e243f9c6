"""Requests, with the retries that are safe and errors that carry the server's message."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import httpx2
import tenacity
from pydantic_core import from_json

_NOT_TSDT = "the answer is not that of a tsdt server, so nothing may have arrived; check the URL"
_BUSY, _PASSING_FAULTS = 429, {502, 503, 504}
_NOT_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)
_NO_ANSWER = (httpx2.NetworkError, httpx2.TimeoutException, httpx2.RemoteProtocolError)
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
        self.http = httpx2.Client(
            headers={"Authorization": f"Bearer {token.strip()}"} if token else {},
            timeout=httpx2.Timeout(timeout, connect=10),
        )

    def json(self, method: str, path: str, body: bytes | None = None, **options: Any) -> Any:
        try:
            return from_json(self.request(method, path, body, **options))
        except ValueError:
            raise not_tsdt() from None

    def request(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        *,
        query: Mapping[str, Any] | None = None,
        media_type: str = "application/json",
        may_repeat: bool = True,
    ) -> bytes:
        """Without `may_repeat`, a request is sent again only if it cannot have had an effect."""
        given = {name: value for name, value in (query or {}).items() if value is not None}
        options: dict[str, Any] = {"params": given, "headers": {"Content-Type": media_type}}

        def attempt() -> bytes:
            response = self.http.request(method, self._url + path, content=body, **options)
            return response.raise_for_status().content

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
            raise ServiceError(f"cannot reach the server: {error}") from error


def not_tsdt() -> ServiceError:
    return ServiceError(_NOT_TSDT, 200)


def _refusal(response: httpx2.Response) -> ServiceError:
    status = response.status_code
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
    return isinstance(error, _NO_ANSWER if may_repeat else _NOT_SENT)


def _wait(state: tenacity.RetryCallState) -> float:
    response = getattr(state.outcome and state.outcome.exception(), "response", None)
    asked = response.headers.get("retry-after", "") if response is not None else ""
    return max(_backoff(state), min(int(asked), 60) if asked.isdecimal() else 0)
