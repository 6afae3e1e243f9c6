"""A model on a server, as the commands reach it."""

from collections.abc import Iterator
from contextlib import contextmanager
from reprlib import repr as show
from typing import Any

from tsdt_stream.client import Client, Model, ServiceError


@contextmanager
def reaching(url: str, name: str, token: str | None, **settings: Any) -> Iterator[Model]:
    try:
        with Client(url, token, **settings) as client:
            yield client.model(name)
    except ServiceError as error:
        if error.status in (401, 403):
            raise ValueError("the server needs its write token: set TSDT_WRITE_TOKEN") from None
        prefix = f"the server answered {error.status}: " if error.status else ""
        raise ValueError(f"{prefix}{error.detail}") from None


def parameters_of(model: Model) -> dict[str, Any] | None:
    """None if there is no such model."""
    try:
        return dict(model.describe()["parameters"])
    except ServiceError as error:
        if error.status != 404:
            raise
        return None


def expect(model: Model, task: str | None, categorical: set[str]) -> None:
    """Create the model with this task and these nominal attributes, unless it has them."""
    wanted = {"task": task, "nominal_attributes": sorted(categorical)}
    try:
        given = model.create(**{name: own for name, own in wanted.items() if own})["parameters"]
    except ServiceError as error:
        if error.status != 409 or (given := parameters_of(model)) is None:
            raise
    if task not in (None, given.get("task", task)):
        raise ValueError(f"the model exists, and its task is {given['task']}")
    if lacking := categorical.difference(given.get("nominal_attributes") or ()):
        raise ValueError(f"the model exists, without {show(min(lacking))} as a category")
