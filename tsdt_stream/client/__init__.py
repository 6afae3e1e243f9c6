"""A client of the HTTP service, with a method for each route."""

from tsdt_stream.client._client import Client
from tsdt_stream.client._connection import ServiceError
from tsdt_stream.client._model import Model

__all__ = ["Client", "Model", "ServiceError"]
