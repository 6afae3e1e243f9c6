"""Bodies that are within the limits, and as costly as such bodies get."""

import json
import random
from concurrent.futures import Future, ThreadPoolExecutor

import httpx2

from loadtests.servers import Server

JSON = {"content-type": "application/json"}


def wide(n_rows: int, n_features: int, seed: int = 0) -> bytes:
    rng = random.Random(seed)
    rows = ([round(rng.random(), 2) for _ in range(n_features)] for _ in range(n_rows))
    events = [
        {"x": {f"f{i}": v for i, v in enumerate(row)}, "y": sum(row[:6]) + rng.gauss(0, 0.5) > 3}
        for row in rows
    ]
    return json.dumps(events, separators=(",", ":")).encode()


def sparse(n_rows: int, n_words: int = 2000, seed: int = 0) -> bytes:
    """Like text: each row has ten of the words."""
    rng = random.Random(seed)
    rows = (rng.sample(range(n_words), 10) for _ in range(n_rows))
    events = [{"x": {f"w{word}": 1 for word in row}, "y": min(row) < n_words / 20} for row in rows]
    return json.dumps(events, separators=(",", ":")).encode()


def post(server: Server, model: str, body: bytes, route: str = "events") -> httpx2.Response:
    return server.client.post(f"/v1/models/{model}/{route}", content=body, headers=JSON)


def start_long_search(
    server: Server, pool: ThreadPoolExecutor, model: str
) -> Future[httpx2.Response]:
    """It would take minutes."""
    server.client.put(f"/v1/models/{model}", json={"effort": 1000}).raise_for_status()
    return pool.submit(post, server, model, wide(10_000, 100))
