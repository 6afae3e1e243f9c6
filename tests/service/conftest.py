import shutil
from contextlib import ExitStack
from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from fastapi import routing
from fastapi.testclient import TestClient

from tsdt_service._config import Config
from tsdt_service._http.app import create_app

MODEL = "/v1/models/m"


@pytest.fixture(scope="package", autouse=True)
def _shared_response_models():
    """FastAPI would build them for each test's service, which takes longer than most tests."""
    with patch.object(routing, "create_model_field", cache(routing.create_model_field)):
        yield


@pytest.fixture
def clock():
    return SimpleNamespace(now=1_800_000_000.0)


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture
def start(data, clock):
    """Starts a service in this process, on the data folder or another."""
    with ExitStack() as services:

        def start(folder=data, warm_up=lambda: None, **settings):
            app = create_app(Config(data_dir=folder, **settings), warm_up, lambda: clock.now)
            return services.enter_context(TestClient(app, "http://localhost"))

        yield start


@pytest.fixture
def client(start):
    return start()


@pytest.fixture
def crash(data, tmp_path_factory):
    """Gives the data folder as a kill would leave it now."""
    return lambda: shutil.copytree(data, tmp_path_factory.mktemp("crash") / "data")


def as_events(rows, first_id=None):
    events = [{"x": x, "y": y} for x, y in rows]
    return events if first_id is None else [e | {"id": i} for i, e in enumerate(events, first_id)]


def post(client, route, body, model=MODEL):
    return client.post(f"{model}/{route}", json=body).raise_for_status().json()


def state(client, model=MODEL):
    parts = ("", "/tree", "/metrics", "/history")
    return [client.get(model + part).raise_for_status().json() for part in parts]
