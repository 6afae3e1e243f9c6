"""Kills two Kafka consumers and the server in turn, and checks that each record is learnt once.

Each stretch of records has a label of its own, so the root's counts say what was learnt.
"""

import json
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import typer

from benchmarks.report import with_progress
from loadtests.broker import Broker
from loadtests.servers import Server, forked, free_port

_N_LABELS, _STRETCH, _PATIENCE_SECONDS = 97, 20, 120
_COUNTING = {"window_size": 10**9, "max_size": 1024, "detect_drift": False}
_URL = "/v1/models/counted"


def kill_and_check(kills: int) -> int:
    """Return the number of records."""
    broker, sent, is_over, port = Broker(), Counter[int](), threading.Event(), free_port()

    def produce() -> None:
        while not is_over.wait(0.05):
            label = sent.total() // _STRETCH % _N_LABELS
            broker.produce(
                "events", [json.dumps({"a": 0, "y": label}).encode()] * _STRETCH + [b"?"]
            )
            sent[label] += _STRETCH

    def consumer() -> subprocess.Popen[bytes]:
        flags = "--url", f"127.0.0.1:{port}", "--model", "counted", "-l", "y", "--batch-size", "50"
        command = [sys.executable, "-m", "tsdt_cli", "send", broker.url("events"), "--follow"]
        process = subprocess.Popen([*command, *flags, "--kafka-config", config], stderr=log)
        outer.callback(process.wait)
        outer.callback(process.kill)
        return process

    with tempfile.TemporaryDirectory() as name, ExitStack() as outer, ExitStack() as servers:
        config, log = Path(name, "kafka"), outer.enter_context(Path(name, "sent").open("wb"))
        # This broker makes a group's first member wait 3 s, so a session must last longer.
        config.write_text("session.timeout.ms=4000\nheartbeat.interval.ms=200")
        server = servers.enter_context(forked(Path(name), port))
        server.client.put(_URL, json=_COUNTING).raise_for_status()
        broker.produce("events", [b"?"])
        (producer := threading.Thread(target=produce)).start()
        outer.callback(is_over.set)
        consumers = [consumer(), consumer()]
        for turn in with_progress(range(kills), "Killing"):
            _wait_for(server, _n_seen(server) + 1)
            time.sleep(random.uniform(0, 2))
            if turn % 3 == 2:
                servers.close()
                time.sleep(random.uniform(0, 3))
                server = servers.enter_context(forked(Path(name), port))
            else:
                consumers.pop(random.randrange(2)).kill()
                consumers.append(consumer())
        is_over.set()
        producer.join()
        _wait_for(server, sent.total())
        time.sleep(1)
        tree = server.client.get(f"{_URL}/tree").json()
        if dict(zip(tree["classes"], tree["root"]["counts"], strict=True)) != sent:
            raise SystemExit(f"{tree['n_seen']:,} records were learnt, of {sent.total():,}")
        if any(process.poll() is not None for process in consumers):
            raise SystemExit("a consumer has stopped by itself")
    return sent.total()


def _n_seen(server: Server) -> int:
    return int(server.client.get(_URL).raise_for_status().json()["n_seen"])


def _wait_for(server: Server, n_records: int) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (n_seen := _n_seen(server)) < n_records:
        if time.monotonic() > deadline:
            raise SystemExit(f"the model stays at {n_seen:,} records, of {n_records:,}")
        time.sleep(0.05)


def crash_test(kills: int = 50) -> None:
    print(f"{kills:,} kills, {kill_and_check(kills):,} records: none lost, none doubled")


if __name__ == "__main__":
    typer.run(crash_test)
