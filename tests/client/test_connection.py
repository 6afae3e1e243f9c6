"""Proxies, redirects, TLS and idle connections, against small servers on loopback."""

import ssl
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock

import pytest

from tests.cli.conftest import refusal
from tsdt_stream.client import Client, ServiceError


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        if self.rfile.peek(1).startswith(b"\x16"):  # TLS begins so.
            self.rfile.read1()
            self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")
        else:
            super().handle()

    def do_GET(self):
        self.server.seen.append((self.path, self.client_address))
        status, body = 200, b"[]"
        if self.path.startswith("/moved"):
            status = 308
        elif self.path.startswith("/closed"):
            status, body = 403, b'{"detail": "use --allow-host"}'
        self.send_response(status)
        self.send_header("Location", "/new/v1/models")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def listener():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def address(listener, monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    listener.seen = []
    return f"127.0.0.1:{listener.server_port}"


@pytest.fixture(autouse=True)
def naps(monkeypatch):
    monkeypatch.setattr("tenacity.nap.time", clock := Mock())
    return clock.sleep


def models(url):
    with Client(url) as client:
        return client.models()


def test_only_other_machines_are_reached_through_a_proxy(listener, address, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://{address}")
    for host in ("127.0.0.1", "LocalHost", "127.1", "trees.invalid"):
        models(f"{host}:{listener.server_port}")
    paths = [path for path, _ in listener.seen]
    assert paths == ["/v1/models"] * 3 + [f"http://trees.invalid:{listener.server_port}/v1/models"]


@pytest.mark.parametrize("scheme", ["socks5", "socks"])
def test_a_proxy_that_cannot_be_used_is_one_line_and_spares_loopback(address, monkeypatch, scheme):
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://ann:secret@{address}")
    said = refusal("pull", "m.tsdt", "--model", "m", "--url", "http://trees.invalid")
    assert (said.count("\n"), "ALL_PROXY" in said, "secret" in said) == (1, True, False)
    for host in ("[::1]", "[::ffff:127.0.0.1]", "app.localhost.", "127.9.9.9", "0.0.0.0"):
        Client(f"https://{host}:8000").close()
    assert models(address) == []


def test_a_redirect_says_where_to_and_is_not_followed(listener, address):
    with pytest.raises(ServiceError, match=f"redirected to http://{address}/new/") as caught:
        models(f"{address}/moved")
    assert (caught.value.status, len(listener.seen)) == (308, 1)


@pytest.mark.parametrize(("url", "said"), [("{}/moved", "redirected"), ("https://{}", "TLS")])
def test_a_wrong_url_is_not_taken_for_a_server_that_is_not_ready(address, url, said):
    with Client(url.format(address)) as client, pytest.raises(ServiceError, match=said):
        client.is_ready()


def test_a_failure_of_tls_is_not_tried_again(address, naps):
    with pytest.raises(ServiceError, match=r"TLS failed.*http://"):
        models(f"https://{address}")
    assert not naps.called


@pytest.mark.parametrize(
    ("fault", "said", "n_naps"),
    [(ssl.SSLCertVerificationError, "SSL_CERT_FILE", 0), (ssl.SSLEOFError, "cannot reach", 6)],
)
def test_only_a_handshake_cut_short_is_tried_again(address, naps, monkeypatch, fault, said, n_naps):
    monkeypatch.setattr(ssl.SSLSocket, "do_handshake", Mock(side_effect=fault))
    with pytest.raises(ServiceError, match=said):
        models(f"https://{address}")
    assert naps.call_count == n_naps


@pytest.mark.parametrize("start", ["http://ann:secret@", "secret@", "http://ann:secret/1@"])
def test_a_password_in_the_url_is_refused_and_not_shown(address, start):
    with pytest.raises(ValueError, match="the URL") as caught:
        Client(start + address, "token")
    assert "secret" not in str(caught.value)


def test_a_command_shows_why_a_host_was_refused(address):
    assert "--allow-host" in refusal("pull", "m.tsdt", "--model", "m", "--url", f"{address}/closed")


def test_a_connection_is_not_used_again_when_a_server_may_be_closing_it(
    listener, address, monkeypatch
):
    now = time.monotonic
    with Client(address) as client:
        client.models()
        client.models()
        monkeypatch.setattr(time, "monotonic", lambda: now() + 3)
        client.models()
    first, second, third = (peer for _, peer in listener.seen)
    assert first == second != third
