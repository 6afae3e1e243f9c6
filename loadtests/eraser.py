"""The crash test's client of sources, corrections, erasures, replacements and deletions."""

from pathlib import Path
from typing import Any, NamedTuple

import httpx2

_N_ROWS, _PARAMETERS = 20, {"exclude": ["sex"], "effort": 0}


class _State(NamedTuple):
    n_held: int
    n_pending: int
    changes: list[str]
    label: Any  # of the customer's decision: None before it comes, and False with no decision


_AMENDED = ["correction", "erasure", "erasure", "replacement"]
# After each step. With None there is no model.
_STATES = [
    None,
    _State(0, 0, [], label=False),
    _State(_N_ROWS, 0, [], label=False),
    _State(_N_ROWS, 1, [], None),
    _State(_N_ROWS + 1, 0, [], 0),
    _State(_N_ROWS + 1, 0, _AMENDED[:1], 1),
    _State(_N_ROWS, 1, _AMENDED[:2], None),
    _State(_N_ROWS, 0, _AMENDED[:3], label=False),
    _State(_N_ROWS, 0, _AMENDED, label=False),
    None,
]
_N_STEPS, _ERASING_STEP = len(_STATES) - 1, 6


class Eraser:
    """After a kill, a model must be as its acknowledged steps left it, or one step further."""

    def __init__(self, data: Path) -> None:
        self._data, self._n_done, self._n_clean = data, 0, 0

    def step(self, http: httpx2.Client) -> None:
        number, step = divmod(self._n_done, _N_STEPS)
        url, events = f"/v1/models/erased{number}", [{"x": {"a": 1}, "y": 0}] * _N_ROWS
        customer = {"id": "customer", "x": {"name": _secret(number)}}
        method, route, body = [
            ("PUT", "", _PARAMETERS),
            ("POST", f"/events?source=file&stop={_N_ROWS}", events),
            ("POST", "/predict", customer),
            ("POST", "/labels", {"id": "customer", "y": 0}),
            ("POST", "/labels?correct=true", {"id": "customer", "y": 1}),
            ("POST", "/erase", {"events": [_N_ROWS + 1] * 2}),
            ("POST", "/erase", {"ids": ["customer"]}),
            ("PUT", "/file?replace=true", None),
            ("DELETE", "", None),
        ][step]
        content = http.get(f"{url}/file").content if route.startswith("/file") else None
        http.request(method, url + route, json=body, content=content).raise_for_status()
        self._n_done += 1
        self._n_clean = number + 1 if step == _ERASING_STEP else self._n_clean

    def check(self, http: httpx2.Client) -> None:
        number, step = divmod(self._n_done, _N_STEPS)
        if repr(found := _state(http, number)) == repr(_STATES[step + 1]):
            self._n_done += 1
        elif repr(found) != repr(_STATES[step]):
            raise SystemExit(f"erased{number} has {found} after {step} steps")
        url, retry = f"/v1/models/erased{number}/events", {"id": "customer", "x": {}, "y": 1}
        if found and found.changes[2:] and http.post(url, json=retry).json().get("accepted"):
            raise SystemExit(f"a retry has brought a row back to erased{number}")
        if number and http.post(f"/v1/models/erased{number - 1}/events", json=[]).is_success:
            raise SystemExit(f"erased{number - 1} has come back")

    def check_bytes(self) -> None:
        """The files are searched as the kill left them."""
        for path in self._data.glob(f"erased{self._n_clean - 1}.*"):
            if _secret(self._n_clean - 1).encode() in path.read_bytes():
                raise SystemExit(f"{path.name} has a value that was erased")


def _secret(number: int) -> str:
    return f"<customer {number}>"


def _state(http: httpx2.Client, number: int) -> _State | None:
    url = f"/v1/models/erased{number}"
    if (response := http.get(url)).status_code == httpx2.codes.NOT_FOUND:
        return None
    model, decision = response.raise_for_status().json(), http.get(f"{url}/predictions/customer")
    changes = [item["change"] for item in http.get(f"{url}/history").json()]
    amended = [change for change in changes if change in _AMENDED]
    label = decision.is_success and decision.json()["y"]
    return _State(model["n_rows_held"], model["n_pending"], amended, label)
