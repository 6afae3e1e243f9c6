"""The crash test's client of uploads, parameters, releases and decisions."""

import io
from typing import Any

import httpx2

from tsdt_stream._engine import Engine

_STEPS_PER_MODEL = 13  # an upload, and three rounds of the other four writes


class Approver:
    """After a kill, a model must be as its acknowledged steps left it, or one step further."""

    def __init__(self) -> None:
        engine, self._file, self._n_done = Engine(seed=0), io.BytesIO(), 0
        for value in range(100):
            engine.learn_one({"a": value % 10}, value % 10 > 4, 1.0)
        engine.dump(self._file)

    def step(self, http: httpx2.Client) -> None:
        number, step = divmod(self._n_done, _STEPS_PER_MODEL)
        url, turn = f"/v1/models/approved{number}", (step + 3) // 4
        if step:
            method, route, body = [
                ("PATCH", "", {"max_leaves": turn}),
                ("POST", "/releases", {}),
                ("PUT", "/serving", {"release": turn}),
                ("POST", "/predict", {"id": "case", "x": {"a": turn}}),
            ][(step - 1) % 4]
            http.request(method, url + route, json=body).raise_for_status()
        else:
            http.put(f"{url}/file", content=self._file.getvalue()).raise_for_status()
        self._n_done += 1

    def check(self, http: httpx2.Client) -> None:
        last, n_steps = divmod(self._n_done, _STEPS_PER_MODEL)
        if last and _state(http, last - 1) != _expected(_STEPS_PER_MODEL):
            raise SystemExit(f"approved{last - 1} has lost a write")
        if (found := _state(http, last)) == _expected(n_steps + 1):
            self._n_done += 1
        elif found != _expected(n_steps):
            raise SystemExit(f"approved{last} has {found} after {n_steps} steps")


def _expected(n_steps: int) -> list[int] | None:
    """How many times each of the four writes has been made."""
    return [(n_steps + 2 - kind) // 4 for kind in range(4)] if n_steps else None


def _state(http: httpx2.Client, number: int) -> list[int] | None:
    def get(route: str) -> Any:
        response = http.get(f"/v1/models/approved{number}{route}")
        return None if response.status_code == 404 else response.raise_for_status().json()

    if (model := get("")) is None:
        return None
    decision = get("/predictions/case")
    return [
        model["parameters"]["max_leaves"] or 0,
        len(get("/releases")),
        model.get("release", 0),
        decision["n_earlier"] + 1 if decision else 0,
    ]
