import pytest
from fastapi.testclient import TestClient

from tsdt_service._http.app import create_app
from tsdt_service._registry import Registry


@pytest.fixture
def client():
    with TestClient(create_app(Registry(), warm_up=lambda: None)) as client:
        yield client


def as_events(rows):
    return [{"x": x, "y": y} for x, y in rows]
