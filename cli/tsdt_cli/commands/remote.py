"""A model on a server, as the commands reach it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tsdt_stream.client import Client, Model, ServiceError


@contextmanager
def reaching(url: str, name: str, token: str | None, **settings: Any) -> Iterator[Model]:
    try:
        with Client(url, token, **settings) as client:
            yield client.model(name)
    except ServiceError as error:
        if error.status == 401 or (error.status == 403 and "write token" in error.detail):
            raise ValueError("the server needs its write token: set TSDT_WRITE_TOKEN") from None
        prefix = f"the server answered {error.status}: " if error.status else ""
        detail = error.detail.replace("?replace=true", "--replace")
        raise ValueError(f"{prefix}{detail}") from None
