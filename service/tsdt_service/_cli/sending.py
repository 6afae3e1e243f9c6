"""`tsdt send`: a file's rows as events, each with an id, so that sending one again is harmless."""

import hashlib
import re
from collections.abc import Iterator
from itertools import islice
from reprlib import repr as show
from typing import Any

import httpx2
import numpy as np
import tenacity
from pydantic_core import to_json

from tsdt_service._cli.terminal import output, progress_bar, warn
from tsdt_service._limits import MAX_BODY_BYTES, NAME_PATTERN
from tsdt_service._tables.examples import Examples, Roles
from tsdt_service._tables.layout import Layout
from tsdt_service._tables.order import SORTED, LabelOrder
from tsdt_service._tables.table import open_table
from tsdt_stream._engine import REGRESSION

_BATCH = 2000
_PASSING_FAULTS = {429, 502, 503, 504}
_NO_ANSWER = (httpx2.NetworkError, httpx2.TimeoutException, httpx2.RemoteProtocolError)
_backoff = tenacity.wait_exponential(0.25, 10) + tenacity.wait_random(0, 0.25)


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
        self._retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            stop=tenacity.stop_after_attempt(1 + n_retries),
            wait=_wait,
            reraise=True,
        )

    def expect(self, task: str | None, categorical: set[str]) -> None:
        """Create the model with this task and these nominal attributes, unless it has them."""
        wanted = {"task": task, "nominal_attributes": sorted(categorical)}
        self._call("PUT", "", to_json({k: v for k, v in wanted.items() if v}), allowed=409)
        given = self._call("GET", "", None)["parameters"]
        if task not in (None, given.get("task", task)):
            raise ValueError(f"the model exists, and its task is {given['task']}")
        if lacking := categorical.difference(given["nominal_attributes"] or ()):
            raise ValueError(f"the model exists, without {show(min(lacking))} as a category")

    def is_regression(self) -> bool:
        found = self._call("GET", "", None, allowed=404)
        return isinstance(found, dict) and found["parameters"].get("task") == REGRESSION

    def warnings(self) -> list[str]:
        return list(self._call("GET", "", None).get("warnings", ()))

    def post(self, events: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        """The receipts: several, if the events do not fit in one body."""
        body, half = to_json(events), len(events) // 2
        if len(body) > MAX_BODY_BYTES and half:
            yield from self.post(events[:half])
            yield from self.post(events[half:])
        else:
            yield self._call("POST", "/events", body)

    def _call(self, method: str, route: str, body: bytes | None, allowed: int = 200) -> Any:
        def attempt() -> Any:
            response = self.client.request(method, self._url + route, content=body)
            return response.status_code == allowed != 200 or response.raise_for_status().json()

        try:
            return self._retrying(attempt)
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


def send_file(
    remote: Remote,
    layout: Layout,
    roles: Roles,
    shuffle_seed: int | None,
    n_done: int,
    task: str | None,
) -> None:
    with remote.client, open_table(layout, roles.label, warn) as table:
        is_regression = task == REGRESSION
        examples = Examples(table, roles._replace(is_regression=is_regression), warn)
        if task is None and examples.advice_on_label():
            is_regression = remote.is_regression()
        examples.advise(on_label=not is_regression)
        # A first pass, so that a fault late in the file stops it before any row is sent.
        order = LabelOrder(is_regression=is_regression)
        for rows in examples.batches(None, with_ids=True):
            order.add(rows.y)
        if order.is_sorted and shuffle_seed is None:
            warn(SORTED)
        examples.check_ids()
        with table.source.file.open("rb") as file:
            prefix = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        if task or examples.numbers_as_categories:
            remote.expect(task, examples.numbers_as_categories)
        events = islice(_events(examples, prefix, shuffle_seed), n_done, None)
        totals = {"accepted": 0, "duplicates": 0}
        with progress_bar("Sending", lambda: order.n_rows) as advance:
            try:
                while batch := list(islice(events, _BATCH)):
                    for receipt in remote.post(batch):
                        totals = {name: total + receipt[name] for name, total in totals.items()}
                        n_done += receipt["accepted"] + receipt["duplicates"]
                        advance(n_done)
            except BaseException:
                if n_done:
                    warn(f"{n_done:,} rows have arrived; to send the rest, pass --after {n_done}")
                raise
        for warning in remote.warnings() if any(totals.values()) else ():
            warn(warning)
    output.print("Learnt {accepted:,} events; {duplicates:,} were there already.".format(**totals))


def _events(examples: Examples, prefix: str, shuffle_seed: int | None) -> Iterator[dict[str, Any]]:
    for X, y, w, ids in examples.batches(shuffle_seed, with_ids=True):
        labels = y if isinstance(y, list) else y.tolist()
        columns = X.to_pylist(), labels, np.broadcast_to(w, len(X)).tolist(), ids.to_pylist()
        for x, label, weight, own in zip(*columns, strict=True):
            event = {"x": x, "y": label, "id": own if isinstance(own, str) else f"{prefix}-{own}"}
            yield event if weight == 1 else event | {"w": weight}
