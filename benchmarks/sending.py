"""`tsdt send` from Kafka, beside the same rows as JSON Lines. Each run is a whole command."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.report import print_table, with_progress
from benchmarks.streams import noisy_frame
from loadtests.broker import Broker
from loadtests.servers import serving

_N_ROWS, _N_TURNS = 500_000, 3  # The broker keeps little more than this.


def race() -> None:
    X, y = noisy_frame(_N_ROWS)
    lines = X.round(2).assign(y=y).to_json(orient="records", lines=True).encode()
    (broker := Broker()).produce("rows", lines.splitlines())
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as server:
        (file := Path(folder, "rows.jsonl")).write_bytes(lines)
        (newer := Path(folder, "kafka")).write_text("group.protocol=consumer")
        sources = {
            "JSON Lines": [str(file)],
            "Kafka": [broker.url("rows")],
            "Kafka, `group.protocol=consumer`": [broker.url("rows"), "--kafka-config", str(newer)],
        }

        def seconds(source: list[str], model: str) -> float:
            flags, start = ("--url", server.address, "--model", model, "-l", "y"), time.monotonic()
            command = [sys.executable, "-m", "tsdt_cli", "send", *source, *flags]
            if f"Learnt {_N_ROWS:,} " not in (said := subprocess.check_output(command, text=True)):
                raise SystemExit(said)
            return time.monotonic() - start

        turns = [
            [seconds(source, f"m{turn}-{at}") for at, source in enumerate(sources.values())]
            for turn in with_progress(range(_N_TURNS), "Sending")
        ]
    rows = (
        [
            name,
            f"{_N_ROWS / median(turn[at] for turn in turns):,.0f}",
            f"{median(turn[0] / turn[at] for turn in turns):.2f}",
        ]
        for at, name in enumerate(sources)
    )
    print_table(["from", "rows/s", "÷ JSON Lines"], rows)
