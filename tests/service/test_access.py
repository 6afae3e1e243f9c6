import pytest

from tests.cli.conftest import refusal
from tests.service.conftest import MODEL
from tsdt_service._config import Config

READS = [
    ("GET", path, None)
    for path in ("/v1/models", "/metrics", MODEL, f"{MODEL}/tree", f"{MODEL}/history")
] + [("POST", f"{MODEL}/predict", {"x": {}})]
WRITES = [
    ("POST", f"{MODEL}/events", {"x": {}, "y": 1}),
    ("POST", f"{MODEL}/predict", [{"x": {}}, {"x": {}, "id": 0}]),
    ("POST", f"{MODEL}/labels", []),
    ("PUT", "/v1/models/predict", None),
    ("DELETE", MODEL, None),
]


@pytest.fixture
def client(start):
    client = start(read_token="r", write_token="w")
    client.put(MODEL, headers={"authorization": "Bearer w"}).raise_for_status()
    return client


@pytest.mark.parametrize("request_", READS + WRITES, ids=str)
def test_each_route_takes_the_right_tokens_only(client, request_):
    def status(authorization):
        method, path, body = request_
        headers = {"authorization": authorization} if authorization else {}
        return client.request(method, path, json=body, headers=headers).status_code

    assert {status(wrong) for wrong in (None, "Bearer", "Bearer x", "Basic w", b"Bearer \xe9")} == {
        401
    }
    assert status("bearer r") == (200 if request_ in READS else 403)
    assert status("Bearer w") in (200, 201, 204)


def test_probes_and_the_specification_need_no_token(client):
    assert client.get("/health/live").status_code == 200
    assert client.get("/v1/models").headers["www-authenticate"] == "Bearer"
    paths = client.get("/openapi.json").json()["paths"]
    assert paths["/v1/models"]["get"]["security"] == [{"token": []}]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "example.com"])
def test_binding_beyond_loopback_needs_a_token_or_the_flag(host):
    with pytest.raises(ValueError, match="--allow-no-token"):
        Config(host)
    assert Config(host, write_token="w").host == Config(host, allow_no_token=True).host == host


@pytest.mark.parametrize("write_token", [None, "", "r"])
def test_a_read_token_needs_a_different_write_token(write_token):
    with pytest.raises(ValueError, match="token"):
        Config(read_token="r", write_token=write_token)


@pytest.fixture
def open_client(start):
    hosts = "Trees.example", "https://bücher.example/tsdt", "fd00::7", "localhost:3000"
    return start(allowed_hosts=hosts, prefix="/tsdt")


def test_with_no_token_only_loopback_and_allowed_hosts_are_answered(open_client):
    def get(host, path="/tsdt/v1/models"):
        return open_client.get(path, headers={"host": host})

    for host in (
        *("localhost", "LOCALHOST.:81", "app.localhost", "127.0.0.1:8000", "127.8.0.1", "[::1]:80"),
        *("[::ffff:127.0.0.1]", "trees.example:8443", "xn--bcher-kva.example", "[fd00::7]:8000"),
    ):
        assert get(host).status_code == 200, host
    for host in (
        *("other.example", "localhost.other.example", "127.0.0.1.other.example", "notlocalhost"),
        *("a.trees.example", "other.example@localhost", "10.0.0.7:8000", "[::1", "localhost:x"),
    ):
        assert {get(host, path).status_code for path in ("/", "/metrics", MODEL)} == {403}, host
        assert get(host, "/tsdt/health/live").status_code == 200
    assert "`--allow-host other.example`" in get("other.example:8000").json()["detail"]


def test_the_address_that_a_request_came_to_is_no_foreign_host(open_client):
    """The test's client names the server's address by its URL, and opens no socket."""
    assert open_client.get("http://10.0.0.7:8000/metrics").status_code == 200


@pytest.mark.parametrize(
    ("host", "origin", "relation", "is_taken"),
    [
        ("localhost:8000", "http://localhost:8000", None, True),
        ("[::1]:8000", "http://[::1]:8000", None, True),
        ("127.0.0.1:8000", "https://proxy.example", "same-origin", True),
        ("127.0.0.1:8000", "http://trees.example", None, True),
        ("trees.example", "http://trees.example:8080", None, True),
        ("localhost:8000", "http://localhost:3000", "same-site", True),
        ("localhost:8000", "http://localhost:3001", "same-site", False),
        ("localhost:8000", "http://localhost:3001", None, False),
        ("localhost:8000", "https://other.example", None, False),
        ("localhost:8000", "https://other.example", "cross-site", False),
        ("localhost:8000", "null", None, False),
        ("localhost:8000", None, "cross-site", False),
    ],
)
def test_with_no_token_another_origin_cannot_write(open_client, host, origin, relation, is_taken):
    given = {"host": host, "origin": origin, "sec-fetch-site": relation}
    headers = {name: value for name, value in given.items() if value}
    for method, path, body in [*WRITES[:3], ("POST", f"{MODEL}/releases", None), *WRITES[3:]]:
        answer = open_client.request(method, path, json=body, headers=headers)
        assert answer.is_success if is_taken else "--allow-host" in answer.json()["detail"]
    assert len(open_client.get("/v1/models", headers=headers).json()) == is_taken


def test_with_a_token_any_host_and_origin_will_do(client):
    headers = {"authorization": "Bearer w", "host": "a.example", "origin": "https://b.example"}
    assert client.delete(MODEL, headers=headers).status_code == 204


def test_hosts_are_allowed_by_flags_or_by_the_variable(monkeypatch):
    def refuse(config):
        raise OSError(" ".join(sorted(map(str, config.allowed_sites))))

    monkeypatch.setattr("tsdt_service._server.prepared_server", refuse)
    assert refusal("serve", "--allow-host", "a", "--allow-host", "::1") == "tsdt: [::1] a\n"
    assert "takes one name" in refusal("serve", "--allow-host", "*")
    monkeypatch.setenv("TSDT_ALLOW_HOST", "a, b:81,c d")
    assert refusal("serve") == "tsdt: a b:81 c d\n"
