import pytest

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
