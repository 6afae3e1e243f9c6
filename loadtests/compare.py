"""Runs the Locust scenarios on the service and on the baseline, in turn, and prints the ratios."""

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from benchmarks.report import print_table, with_progress
from loadtests.heavy import start_long_search
from loadtests.servers import Server, running, serving
from loadtests.watching import resident_mib, watching

_SECONDS, _REPEATS, _N_MODELS = 10, 3, 1000
_WRITERS = {"SingleEvents": 16, "Batches": 4, "ArrowBatches": 4}  # connections
_BASELINE = ["uvicorn", "loadtests.baseline:app", "--no-access-log"]


def main() -> None:
    runs = [_run_once() for _ in with_progress(range(_REPEATS), "Loading")]
    rows = []
    for measure in runs[0]:
        pairs = [run[measure] for run in runs]
        form = ".2f" if "p99" in measure else ",.0f"
        figures = [format(median(column), form) for column in zip(*pairs, strict=True)]
        ratios = [own / other for own, other in pairs]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        rows.append([measure, *figures, f"{median(ratios):.2f}", spread])
    print_table(["measure", "service", "baseline, or idle", "ratio", "its range"], rows)
    print(f"{_N_MODELS:,} small models in memory: {_memory_of_many_models():.0f} MiB resident")


def _run_once() -> dict[str, tuple[float, float]]:
    results = {}
    for scenario, n_users in _WRITERS.items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            with running(folder, _BASELINE) as baseline:
                theirs = _locust(baseline, scenario.removeprefix("Arrow"), n_users)
            with serving(folder) as service:
                ours = _locust(service, scenario, n_users)
                n_seen = service.client.get("/v1/models/load").json()["n_seen"]
                if n_seen != ours["accepted"]:
                    raise SystemExit(f"{ours['accepted']} were acknowledged, but {n_seen} learnt")
                results[f"{scenario}: events/s"] = _rate(ours), _rate(theirs)
                for route, pair in _read_times(service, scenario, n_users).items():
                    results[f"{scenario}: {route} p99, ms"] = pair
                _serve_a_release(service)
                ours = _locust(service, scenario, n_users)
                results[f"{scenario}: events/s, with a release"] = _rate(ours), _rate(theirs)
    return results | _beside_a_search()


def _rate(run: Any) -> float:
    return float(run["accepted"] / run["seconds"])


def _serve_a_release(service: Server) -> None:
    service.client.post("/v1/models/load/releases", json={}).raise_for_status()
    service.client.put("/v1/models/load/serving", json={"release": 1}).raise_for_status()


def _beside_a_search() -> dict[str, tuple[float, float]]:
    """A bystander's p99 while another model is in a search of minutes, and when idle."""
    with (
        tempfile.TemporaryDirectory() as name,
        ThreadPoolExecutor() as pool,
        serving(Path(name)) as service,
    ):
        with watching(service) as idle:
            time.sleep(_SECONDS)
        search = start_long_search(service, pool, "heavy")
        with watching(service) as busy:
            time.sleep(_SECONDS)
        if search.done():
            raise SystemExit("the search ended too soon")
    return {f"A search: {k} p99, ms": (busy.p99_ms(k), idle.p99_ms(k)) for k in idle.seconds}


def _read_times(service: Server, scenario: str, n_users: int) -> dict[str, tuple[float, float]]:
    """By route, the p99 of reads during full ingest, and when idle."""
    idle = _locust(service, "Reads", 2)["milliseconds"]
    # Writers get a process of their own, so that a read never waits in the client.
    with ThreadPoolExecutor() as pool:
        before = service.client.get("/v1/models/load").json()
        ingest = pool.submit(_locust, service, scenario, n_users, _SECONDS + 5)
        while not ingest.done() and service.client.get("/v1/models/load").json() == before:
            time.sleep(0.1)
        busy = _locust(service, "Reads", 2)["milliseconds"]
        ingest.result()
    return {route: (_p99(busy[route]), _p99(idle[route])) for route in sorted(idle)}


def _p99(times: list[float]) -> float:
    return quantiles(times, n=100)[-1]


def _locust(server: Server, scenario: str, n_users: int, seconds: int = _SECONDS) -> Any:
    """Any failed request fails the run."""
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder, "record.json")
        options = {
            "locustfile": Path(__file__).with_name("locustfile.py"),
            "host": f"http://{server.address}",
            "users": n_users,
            "spawn-rate": n_users,
            "run-time": seconds,
            "stop-timeout": 30,
            "record": record,
        }
        flags = [f"--{name}={value}" for name, value in options.items()]
        command = [sys.executable, "-m", "locust", "--headless", *flags, scenario]
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        if finished.returncode:
            raise SystemExit(finished.stdout + finished.stderr)
        return json.loads(record.read_text())


def _memory_of_many_models() -> float:
    events = [
        {"x": {f"f{i}": (row * i) % 17 for i in range(10)}, "y": row % 3} for row in range(500)
    ]
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder), "--memory-budget", "100000") as service,
    ):
        for number in with_progress(range(_N_MODELS), "Creating models"):
            service.client.post(f"/v1/models/m{number}/events", json=events).raise_for_status()
        return resident_mib(service)


if __name__ == "__main__":
    main()
