"""What ordinary clients, proxies and hosts do."""

import gzip
import json
import os
import re
import socket
import subprocess
from urllib.parse import urljoin

import pytest
from typer.testing import CliRunner

from loadtests.servers import serving
from tests.service.conftest import MODEL, as_events, post
from tests.streams import signs
from tsdt_cli import commands as _cli

EVENTS = json.dumps(as_events(signs(50))).encode()
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as server:
        yield server


def test_an_offer_of_http2_loses_no_body(server):
    def curl(route, *options):
        command = ["curl", "-sS", "--http2", "-H", "Content-Type: application/json", *options]
        url = f"http://{server.address}/v1/models/curl{route}"
        return json.loads(
            subprocess.check_output([*command, url], env=os.environ | {"no_proxy": "*"})
        )

    assert curl("", "-X", "PUT", "-d", '{"max_depth": 3}')["parameters"]["max_depth"] == 3
    assert curl("/events", "-d", EVENTS, "-H", "Transfer-Encoding: chunked")["accepted"] == 50
    assert curl("/events", "-d", EVENTS, "-H", "Expect: 100-continue")["n_seen"] == 100


@pytest.mark.parametrize("step", [7, 100_000])
def test_the_connection_goes_on_after_offers_however_its_bytes_arrive(server, step):
    head = (
        f"POST /v1/models/java{step}/events HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\n"
        f"Upgrade: h2c\r\nContent-Type: application/json\r\nContent-Length: {len(EVENTS)}\r\n\r\n"
    )
    last = f"HEAD /v1/models/java{step} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
    data, (host, port) = 2 * (head.encode() + EVENTS) + last.encode(), server.address.split(":")
    with socket.create_connection((host, int(port)), 30) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start in range(0, len(data), step):
            connection.sendall(data[start : start + step])
        answers = b"".join(iter(lambda: connection.recv(2**16), b""))
    assert re.findall(rb'"n_seen":(\d+)', answers) == [b"50", b"100"]
    assert (answers.count(b"HTTP/1.1 200"), answers[-4:]) == (3, b"\r\n\r\n")


def test_head_answers_as_get_does_also_to_the_read_token(start):
    client = start(write_token="w", read_token="r")
    client.post(f"{MODEL}/events", content=EVENTS, headers=JSON | {"Authorization": "Bearer w"})
    client.headers["Authorization"] = "Bearer r"
    for path in ("/", "/health/live", MODEL, f"{MODEL}/tree", "/v1/models/absent"):
        got, head = client.get(path), client.head(path)
        assert (head.status_code, head.headers) == (got.status_code, got.headers)


@pytest.mark.parametrize(
    ("body", "coding", "status"),
    [
        (gzip.compress(EVENTS[:99]) + gzip.compress(EVENTS[99:]), "GZIP", 200),
        (EVENTS, "identity", 200),
        (gzip.compress(EVENTS)[:-9], "gzip", 422),
        (EVENTS, "gzip", 422),
        (gzip.compress(b" " * 2**24 + EVENTS), "gzip", 413),
        (EVENTS, "br", 415),
    ],
    ids=["gzip", "none", "cut short", "not gzip", "too large", "another"],
)
def test_a_gzip_body_is_read_within_the_limit(client, body, coding, status):
    response = client.post(
        f"{MODEL}/events", content=body, headers=JSON | {"Content-Encoding": coding}
    )
    assert response.status_code == status
    assert client.get(MODEL).json().get("n_seen") == (50 if status == 200 else None)


@pytest.mark.parametrize("prefix", ["", "/tsdt"])
def test_behind_a_proxy_nothing_names_a_host_or_loses_the_prefix(start, prefix):
    client, outside = start(prefix="tsdt/", write_token="w"), "https://proxy.example/tsdt"
    client.follow_redirects = False
    page = client.get(f"{prefix}/docs").text
    links = [
        urljoin(f"{outside}/docs", link)
        for link in re.findall(r"""(?:src=|href=|url: )["'](.*?)["']""", page)
    ]
    assert len(links) == 4
    for link in links:
        assert client.get(prefix + link.removeprefix(outside)).status_code == 200
    [server] = client.get(f"{prefix}/openapi.json").json()["servers"]
    assert urljoin(f"{outside}/openapi.json", server["url"]) == f"{outside}/"
    assert (
        urljoin(f"{outside}/docs/", client.get(f"{prefix}/docs/").headers["location"])
        == f"{outside}/docs"
    )
    assert urljoin(outside, client.get("/tsdt").headers["location"]) == f"{outside}/"
    assert client.get(f"{prefix}/v1/models/").status_code == 401
    client.headers["Authorization"] = "Bearer w"
    assert (
        client.post(f"{prefix}{MODEL}/events/", content=EVENTS, headers=JSON).json()["accepted"]
        == 50
    )


def test_a_query_that_a_route_would_ignore_is_refused(client):
    post(client, "events", as_events(signs(50)))
    refusal = client.post(f"{MODEL}/predict?version=28", json={"x": {}})
    assert (refusal.status_code, "'version'" in refusal.text) == (422, True)
    assert "takes only format" in client.get(f"{MODEL}/tree?fromat=sql").text
    assert client.post(f"{MODEL}/predict?_=1700000000", json={"x": {}}).status_code == 200


def test_sql_comes_in_the_dialect_asked_for(client):
    post(client, "events", as_events(signs(50)))
    plain, mysql = (
        client.get(f"{MODEL}/tree?format=sql{query}")
        for query in ("&dialect=sqlite", "&dialect=mysql")
    )
    assert ("`a`" in mysql.text, mysql.headers["etag"] == plain.headers["etag"]) == (True, False)
    for query in ("format=sql", "format=sql&dialect=oracle", "dialect=mysql"):
        assert "dialect" in client.get(f"{MODEL}/tree?{query}").json()["detail"]


def test_nested_events_are_learnt_and_an_excluded_part_reaches_no_file(client, data):
    client.put(MODEL, json={"exclude": ["user.name"]})
    events = [
        {"x": {"user": {"months": x["a"], "name": "Secretname"}}, "y": y} for x, y in signs(200)
    ]
    post(client, "events", events)
    answer = post(client, "predict", {"x": events[0]["x"], "id": 1})
    assert (answer["prediction"], answer["path"][0]["feature"]) == (events[0]["y"], "user.months")
    assert not any(b"Secretname" in file.read_bytes() for file in data.rglob("*") if file.is_file())


def test_a_prediction_says_when_its_row_is_spelt_another_way(client):
    post(client, "events", as_events(signs(200)))
    assert "warnings" not in post(client, "predict", {"x": {"b": 1}})
    assert "'A'" in post(client, "predict", {"x": {"A": 1}})["warnings"][0]


def test_a_client_that_sent_text_first_is_never_refused(client):
    post(client, "events", {"x": {"a": "unknown"}, "y": True})
    assert "also text" in post(client, "events", as_events(signs(300)))["warnings"][0]
    assert "threshold" in client.get(f"{MODEL}/tree").json()["root"]
    post(client, "predict", {"x": {"a": "unknown"}, "id": 1})
    assert post(client, "labels", {"id": 1, "y": True})["accepted"] == 1


def test_the_address_that_kubernetes_sets_is_not_taken_for_the_port(monkeypatch):
    def refuse(config):
        raise OSError(f"port {config.port}")

    monkeypatch.setattr("tsdt_service._server.prepared_server", refuse)
    for given, said in (
        ("tcp://10.0.0.7:80", "port 8000"),
        ("81", "port 81"),
        ("http", "not a number"),
    ):
        assert said in CliRunner().invoke(_cli.app, ["serve"], env={"TSDT_PORT": given}).stderr
