"""Answers: JSON, and one shape for every refusal."""

from typing import Any

import pydantic_core
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError

from tsdt_service._api import errors
from tsdt_service._api.messages import Problem

_STATUS = {
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.StalledError: 408,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.MediaTypeError: 415,
    errors.EncodingError: 415,
    errors.BadInputError: 422,
    errors.BusyError: 429,
    errors.DamagedError: 500,
    errors.FaultError: 500,
    errors.StorageError: 503,
    errors.StoppingError: 503,
}
_HEADERS = {
    errors.UnauthorizedError: {"WWW-Authenticate": "Bearer"},
    errors.EncodingError: {"Accept-Encoding": "gzip"},
    errors.BusyError: {"Retry-After": "1"},
    errors.StalledError: {"Connection": "close"},
    errors.StorageError: {"Retry-After": "5"},
    errors.StoppingError: {"Retry-After": "5", "Connection": "close"},
}
REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Refused. Nothing has changed."},
    "5XX": {"model": Problem, "description": "The disk or the model failed, or it is stopping."},
}


def json_response(content: Any, status: int = 200) -> Response:
    return Response(pydantic_core.to_json(content), status, media_type="application/json")


async def refuse(_request: Request, error: errors.RefusalError) -> Response:
    problem: Problem = {"detail": str(error)}
    if error.position is not None:
        problem["position"] = error.position
    response = json_response(problem, _STATUS[type(error)])
    response.headers.update(_HEADERS.get(type(error), {}))
    return response


async def refuse_invalid(request: Request, invalid: RequestValidationError) -> Response:
    error = invalid.errors()[0]
    place = ".".join(map(str, error["loc"][1:])) or error["loc"][0]
    return await refuse(request, errors.BadInputError(f"{place}: {error['msg']}"))
