"""Locust scenarios. Choose by class: `locust -f loadtests/locustfile.py Batches Reads`."""

import json
import random
import secrets
from collections import defaultdict
from functools import cache
from itertools import count, cycle
from pathlib import Path
from typing import Any

import gevent
import pyarrow as pa
from locust import FastHttpUser, constant, events, task

from tsdt_stream.client._arrow import MEDIA_TYPE, encode_table

_MODEL = "/v1/models/load"
_JSON = "application/json"
_BLANK = "@" * 16  # in each id, for a prefix of the same length that makes it unique
_N_DISTINCT_EVENTS = 100_000  # more than a window holds

_milliseconds: dict[str, list[float]] = defaultdict(list)
_accepted: list[int] = []


def _event(rng: random.Random) -> dict[str, Any]:
    """Ten numbers, a boundary that curves through four of them, and 5% of labels flipped."""
    f = [round(rng.random(), 6) for _ in range(10)]
    y = (f[0] + f[1] * f[2] + 0.5 * (f[3] > 0.5) > 1) != (rng.random() < 0.05)
    return {"x": {f"f{i}": value for i, value in enumerate(f)}, "y": y}


@cache
def _bodies(size: int, media_type: str) -> Any:
    """Encoded beforehand, so that the client is not the limit."""
    rng = random.Random(0)
    batches = (
        [_event(rng) | {"id": f"{_BLANK}-{position}"} for position in range(size)]
        for _ in range(min(_N_DISTINCT_EVENTS // size, 20_000))
    )
    if media_type == MEDIA_TYPE:
        return cycle([encode_table(pa.Table.from_pylist(batch)) for batch in batches])
    return cycle([json.dumps(batch if size > 1 else batch[0]).encode() for batch in batches])


class _Writes(FastHttpUser):
    abstract = True
    size: int
    media_type = _JSON

    def on_start(self) -> None:
        sender = secrets.token_hex(4)
        self._prefixes = (f"{sender}{number:08}".encode() for number in count())

    @task
    def post(self) -> None:
        body = next(_bodies(self.size, self.media_type)).replace(
            _BLANK.encode(), next(self._prefixes)
        )
        headers = {"content-type": self.media_type}
        answer = self.client.post(f"{_MODEL}/events", body, name="events", headers=headers)
        if answer.status_code == 200:
            _accepted.append(answer.json()["accepted"])


class SingleEvents(_Writes):
    size = 1


class Batches(_Writes):
    size = 1000


class ArrowBatches(Batches):
    media_type = MEDIA_TYPE


class Reads(FastHttpUser):
    wait_time = constant(0.005)

    @task
    def predict(self) -> None:
        query = {"x": _event(random.Random())["x"]}
        self.client.post(f"{_MODEL}/predict", json=query, name="predict")

    @task
    def tree(self) -> None:
        self.client.get(f"{_MODEL}/tree", name="tree")


@events.init_command_line_parser.add_listener
def _add_option(parser: Any) -> None:
    parser.add_argument("--record", type=Path, help="Where to write each request's exact time.")


@events.init.add_listener
def _encode_bodies(environment: Any, **_: Any) -> None:
    for user in environment.user_classes:
        if issubclass(user, _Writes):
            _bodies(user.size, user.media_type)
    gevent.sleep(
        0.01
    )  # This renews the loop's clock, or the encoding would count as part of the run.


@events.request.add_listener
def _note(name: str, response_time: float, **_: Any) -> None:
    # Locust's own percentiles are in whole milliseconds, and a read takes less than one.
    _milliseconds[name].append(response_time)


@events.quitting.add_listener
def _write_record(environment: Any, **_: Any) -> None:
    total, path = environment.stats.total, environment.parsed_options.record
    seconds = (total.last_request_timestamp or 0) - total.start_time
    record = {"milliseconds": _milliseconds, "accepted": sum(_accepted), "seconds": seconds}
    if path:
        path.write_text(json.dumps(record))
