"""A model on a server, as `tsdt send` reaches it: with retries, and through any proxy."""

import re
from collections.abc import Iterator
from reprlib import repr as show
from typing import Any, TypeVar

import httpx2
import msgspec
import tenacity
from pydantic_core import to_json

from tsdt_service._limits import MAX_BODY_BYTES, NAME_PATTERN
from tsdt_stream._engine import REGRESSION

_FOREIGN = "the answer is not that of a tsdt server, so nothing may have arrived; check --url"
_PASSING_FAULTS = {429, 502, 503, 504}
_NO_ANSWER = (httpx2.NetworkError, httpx2.TimeoutException, httpx2.RemoteProtocolError)
_backoff = tenacity.wait_exponential(0.25, 10) + tenacity.wait_random(0, 0.25)


class _Receipt(msgspec.Struct):
    accepted: int
    duplicates: int


class _Description(msgspec.Struct):
    parameters: dict[str, Any]
    warnings: tuple[str, ...] = ()


_Answer = TypeVar("_Answer", _Receipt, _Description)


class Remote:
    """A model on a server."""

    def __init__(self, url: str, name: str, token: str | None, n_retries: int) -> None:
        if not re.fullmatch(NAME_PATTERN, name):
            raise ValueError(f"a model's name takes letters, digits, _, . and -, not {show(name)}")
        if token and not (token.isascii() and token.isprintable()):
            raise ValueError("a token takes printable ASCII characters only")
        self._url = f"{url if '://' in url else f'http://{url}'}".rstrip("/") + f"/v1/models/{name}"
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {token.strip()}"} if token else {}
        self.client = httpx2.Client(headers=headers, timeout=httpx2.Timeout(120, connect=10))
        self._most_bytes = MAX_BODY_BYTES
        self._retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            stop=tenacity.stop_after_attempt(1 + n_retries),
            wait=_wait,
            reraise=True,
        )

    def expect(self, task: str | None, categorical: set[str]) -> None:
        """Create the model with this task and these nominal attributes, unless it has them."""
        wanted = {"task": task, "nominal_attributes": sorted(categorical)}
        body = to_json({name: value for name, value in wanted.items() if value})
        found = self._call("PUT", "", body, _Description, allowed=409) or self._describe()
        given = found.parameters if found else {}
        if task not in (None, given.get("task", task)):
            raise ValueError(f"the model exists, and its task is {given['task']}")
        if lacking := categorical.difference(given.get("nominal_attributes") or ()):
            raise ValueError(f"the model exists, without {show(min(lacking))} as a category")

    def is_regression(self) -> bool:
        found = self._describe(allowed=404)
        return found is not None and found.parameters.get("task") == REGRESSION

    def warnings(self) -> list[str]:
        found = self._describe()
        return list(found.warnings) if found else []

    def post(self, events: list[dict[str, Any]]) -> Iterator[_Receipt]:
        """The receipts: several, if the events do not fit in one body."""
        body, half = to_json(events), len(events) // 2
        if len(body) <= self._most_bytes or not half:
            if receipt := self._call("POST", "/events", body, _Receipt, allowed=413 * bool(half)):
                yield receipt
                return
            self._most_bytes = len(body) * 3 // 4  # A proxy has a lower limit than the server's.
        yield from self.post(events[:half])
        yield from self.post(events[half:])

    def _describe(self, allowed: int = 0) -> _Description | None:
        return self._call("GET", "", None, _Description, allowed)

    def _call(
        self, method: str, route: str, body: bytes | None, kind: type[_Answer], allowed: int = 0
    ) -> _Answer | None:
        """None if the answer has the `allowed` status."""

        def attempt() -> _Answer | None:
            response = self.client.request(method, self._url + route, content=body)
            if response.status_code == allowed:
                return None
            return msgspec.json.decode(response.raise_for_status().content, type=kind)

        try:
            return self._retrying(attempt)
        except msgspec.DecodeError:
            raise ValueError(_FOREIGN) from None
        except httpx2.HTTPStatusError as error:
            if error.response.status_code in (401, 403):
                raise ValueError("the server needs its write token: set TSDT_WRITE_TOKEN") from None
            status = f"{error.response.status_code} {error.response.reason_phrase}"
            raise ValueError(f"the server answered {status}: {error.response.text[:300]}") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise ValueError(f"cannot reach the server: {error}") from None


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, httpx2.HTTPStatusError):
        return error.response.status_code in _PASSING_FAULTS
    return isinstance(error, _NO_ANSWER)


def _wait(state: tenacity.RetryCallState) -> float:
    response = getattr(state.outcome and state.outcome.exception(), "response", None)
    asked = response.headers.get("retry-after", "") if response is not None else ""
    return max(_backoff(state), min(int(asked), 60) if asked.isdecimal() else 0)
