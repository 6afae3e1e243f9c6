"""The client of one server."""

from typing import Any, Self

from tsdt_stream.client._connection import Connection, ServiceError, is_misdirected
from tsdt_stream.client._model import Model


class Client:
    """A tsdt server. `timeout` is in seconds, and `batch_size` is the most rows in one request."""

    def __init__(
        self,
        url: str = "http://localhost:8000",
        token: str | None = None,
        *,
        retries: int = 6,
        timeout: float = 120,
        batch_size: int = 2000,
    ) -> None:
        if batch_size < 1:
            raise ValueError(f"batch_size must be 1 or more, not {batch_size}")
        self._connection, self._batch_size = Connection(url, token, retries, timeout), batch_size

    def model(self, name: str) -> Model:
        """No request is sent, so the model need not exist yet."""
        return Model(self._connection, name, self._batch_size)

    def models(self) -> list[dict[str, Any]]:
        return list(self._connection.json("GET", "/v1/models"))

    def is_ready(self) -> bool:
        """A redirect or a failure of TLS raises, since no wait would mend it."""
        try:
            return bool(self._connection.json("GET", "/health/ready", may_repeat=False))
        except ServiceError as error:
            if is_misdirected(error):
                raise
            return False

    def close(self) -> None:
        self._connection.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
