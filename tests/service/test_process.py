"""The real `tsdt serve`, in a separate process."""

import json
import os
import resource
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx2
import pytest

from loadtests.crash import crash_test
from loadtests.heavy import start_long_search
from loadtests.servers import serving
from tests.service.conftest import MODEL, as_events, post, state
from tests.streams import mixed, signs

pytestmark = pytest.mark.slow


def tsdt(*arguments):
    command = [sys.executable, "-m", "tsdt_cli", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def post_until_refused(client, writer):
    n_acknowledged = 0
    with suppress(httpx2.TransportError):
        for seed in count():
            n_acknowledged += post(client, "events", as_events(signs(50, seed + writer)))[
                "accepted"
            ]
    return n_acknowledged


def wait_for_rows(client, n_rows):
    while client.get(MODEL).json().get("n_seen", 0) < n_rows:
        time.sleep(0.01)


def test_kills_under_concurrent_writers_lose_and_double_nothing(capsys):
    crash_test(kills=3)
    assert "3 kills" in capsys.readouterr().out


def test_sigterm_answers_every_write_that_it_keeps_and_leaves_whole_files(tmp_path):
    with serving(tmp_path) as server, ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(post_until_refused, server.client, n) for n in range(8)]
        wait_for_rows(server.client, 5000)
        server.process.terminate()
        server.process.wait(60)
    assert sorted(path.name for path in (tmp_path / "data").glob("m.*")) == ["m.sqlite"]
    with serving(tmp_path) as server:
        assert "tsdt_models_loaded 0" in server.client.get("/metrics").text  # nothing to replay
        assert server.client.get(MODEL).json()["n_seen"] == sum(w.result() for w in writers)


def test_sigterm_stops_a_long_search_and_a_stalled_body_with_503s(tmp_path):
    with serving(tmp_path) as server, ThreadPoolExecutor() as pool:
        search = start_long_search(server, pool, "m")
        with socket.create_connection(tuple(server.address.split(":"))) as stalled:
            stalled.sendall(f"POST {MODEL}/events HTTP/1.1\r\nContent-Length: 9\r\n\r\n[".encode())
            time.sleep(1)
            server.process.terminate()
            assert server.process.wait(60) == -signal.SIGTERM  # and not by its last resort
            assert (search.result().status_code, stalled.recv(12)) == (503, b"HTTP/1.1 503")


def test_a_second_server_on_the_same_folder_says_why_it_refuses(tmp_path):
    with serving(tmp_path) as server:
        second = tsdt("serve", "--port", 0, "--data-dir", tmp_path / "data")
        assert second.returncode == 1
        assert second.stderr == f"tsdt: another server is using {tmp_path / 'data'}\n"
        assert server.client.put(MODEL).status_code == 201


def test_a_backup_taken_under_load_restores_a_moment_of_each_model(tmp_path):
    (tmp_path / "restored").mkdir()
    copy, quiet = tmp_path / "restored" / "data", "/v1/models/Quiet"
    with ThreadPoolExecutor() as pool, serving(tmp_path) as server:
        post(server.client, "events", as_events(mixed(500), 0), quiet)
        post(server.client, "predict", {"x": {}, "id": "late"}, quiet)
        expected = state(server.client, quiet)
        pool.submit(post_until_refused, server.client, 0)
        wait_for_rows(server.client, 1000)
        assert "Copied 2 models" in tsdt("backup", copy, "--data-dir", tmp_path / "data").stdout
        assert "not empty" in tsdt("backup", copy, "--data-dir", tmp_path / "data").stderr
    with serving(tmp_path / "restored") as server:
        assert state(server.client, quiet) == expected
        n_seen = server.client.get(MODEL).json()["n_seen"]
        assert (n_seen >= 1000, n_seen % 50) == (True, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_writes_that_the_system_refuses_give_503_until_it_takes_them_again(tmp_path):
    def limit_files_to(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    events = as_events(mixed(3000), 100)
    with serving(tmp_path) as server:
        post(server.client, "events", as_events(mixed(100), 0))
        before = state(server.client)
        limit_files_to(50_000)
        for model in (MODEL, MODEL, "/v1/models/new"):
            assert server.client.post(f"{model}/events", json=events).status_code == 503
        assert server.client.get(f"{MODEL}/tree").json() == before[1]
        limit_files_to(resource.RLIM_INFINITY)
        assert state(server.client) == before
        assert post(server.client, "events", events)["n_seen"] == 3100
    with serving(tmp_path) as server:
        assert [model["n_seen"] for model in server.client.get("/v1/models").json()] == [3100]


def test_logs_are_json_lines_without_values_or_tokens(tmp_path):
    with serving(tmp_path, "--write-token", "secret-token") as server:
        server.client.headers["authorization"] = "Bearer secret-token"
        post(server.client, "events", {"x": {"a": 1, "b": "secret"}, "y": "secret", "id": "secret"})
        refusal = server.client.post(f"{MODEL}/events", json={"x": {"a": "secret"}, "y": 1})
        assert "secret" in refusal.text
        server.process.terminate()
        server.process.wait(60)
    text = (tmp_path / "log").read_text()
    [failure] = [line for line in map(json.loads, text.splitlines()) if "status" in line]
    assert (failure["model"], failure["status"], failure["level"]) == ("m", 422, "warning")
    assert "secret" not in text.replace(str(tmp_path), "")


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_specification(tmp_path):
    checks = "not_a_server_error,response_schema_conformance,status_code_conformance"
    with serving(tmp_path) as server:
        post(server.client, "events", as_events(mixed(300)), "/v1/models/0")
        options = ["--checks", checks, "--max-examples", "25", "--seed", "0"]
        url = f"http://{server.address}/openapi.json"
        run = subprocess.run(
            [sys.executable, "-m", "schemathesis.cli", "run", url, *options],
            cwd=tmp_path,
            env=os.environ | {"no_proxy": "*"},
            capture_output=True,
            text=True,
            check=False,
        )
        assert run.returncode == 0, run.stdout + run.stderr
        assert 'route="learn_events",status="200"' in server.client.get("/metrics").text
