"""The routes that move a saved model in and out."""

import asyncio
import tempfile
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from tsdt_service._api.errors import EncodingError, MediaTypeError
from tsdt_service._api.limits import MAX_FILE_BYTES
from tsdt_service._api.messages import Description
from tsdt_service._disk.faults import on_disk
from tsdt_service._hosting.handle import ModelHandle
from tsdt_service._hosting.memory import Claim
from tsdt_service._http.access import require_write_access
from tsdt_service._http.bodies import media_type_of, receive
from tsdt_service._http.requests import KNOWN_QUERY, Name, registry_of
from tsdt_service._http.responses import REFUSALS, json_response

router = APIRouter(prefix="/v1/models/{name}", responses=REFUSALS, dependencies=[KNOWN_QUERY])

_BYTES = "application/octet-stream"
_CONTENT = {"content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}}}


@router.get("/file", response_class=Response, responses={200: _CONTENT})
async def download_model(request: Request, name: Name) -> Response:
    """The learner as a saved model, up to date. Needs the write token."""
    require_write_access(request, "a model's file holds users' rows")
    headers = {"Content-Disposition": f'attachment; filename="{name}.tsdt"'}
    return Response(await registry_of(request).call(name, ModelHandle.saved), 200, headers, _BYTES)


@router.put(
    "/file",
    status_code=201,
    response_model=Description,
    responses={200: {"model": Description}},
    openapi_extra={"requestBody": _CONTENT},
)
async def upload_model(
    request: Request,
    name: Name,
    *,
    replace: Annotated[bool, Query(description="Replace an existing model's learner.")] = False,
) -> Response:
    """Create a model from a saved one. A replacement keeps the releases and the decisions."""
    if media_type_of(request) not in ("", _BYTES):
        raise MediaTypeError(f"the Content-Type must be {_BYTES}")
    if request.headers.get("content-encoding", "identity") != "identity":
        raise EncodingError("send a model's file as it was saved, with no Content-Encoding")
    registry = registry_of(request)
    # The body goes to a file, so that uploads that wait take no memory.
    with Claim(registry.uploads) as claim, on_disk(name), tempfile.TemporaryFile() as file:
        await receive(
            request, MAX_FILE_BYTES, claim, lambda part: asyncio.to_thread(file.write, part)
        )
        async with registry.upload_turn:
            upload = partial(ModelHandle.upload, file=file, may_replace=replace)
            description, is_new = await registry.call(name, upload, may_create=True)
    return json_response(description, 201 if is_new else 200)
